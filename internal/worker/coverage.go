package worker

import (
	"github.com/racehunt/racehunt/internal/sched"
	"github.com/racehunt/racehunt/internal/worker/wire"
)

// coverage collects orders: pairs of sites where one goroutine's operation on
// an object directly followed another's, and the cases that each select took.
// It runs after every schedule, so it avoids maps, which the race detector slows.
type coverage struct {
	latest table // by object: the goroutine and site that last touched it
	seen   table // by order, for the current request
}

func (c *coverage) reset() { c.seen.clear() }

func (c *coverage) add(records []sched.Record, index int, reply *wire.Reply) {
	note := func(order uint64) {
		if _, known := c.seen.swap(order, 0); !known {
			reply.Orders, reply.SeenAt = append(reply.Orders, order), append(reply.SeenAt, index)
		}
	}
	c.latest.clear()
	var site uint64
	for i := range records {
		r := &records[i]
		if !r.Op.IsMark() {
			site = uint64(r.Site)
		}
		switch {
		case r.Op == sched.MarkCase:
			note(uint64(r.Arg)<<32 | site | 1<<63)
		case r.Object != 0 && r.Op.HasObject() && (!r.Op.IsMark() || r.Op == sched.MarkTouch):
			by := uint64(r.Task)
			if last, ok := c.latest.swap(r.Object, by<<32|site); ok && last>>32 != by {
				note(last<<32 | site)
			}
		}
	}
}

// table is a hash table that is emptied in constant time.
type table struct {
	slots      []slot
	used       int
	generation uint32
}

type slot struct {
	key, value uint64
	generation uint32
}

func (t *table) clear() { t.used, t.generation = 0, t.generation+1 }

// swap stores value under key and returns what was there.
func (t *table) swap(key, value uint64) (old uint64, ok bool) {
	if 2*t.used >= len(t.slots) {
		t.grow()
	}
	mask := uint64(len(t.slots) - 1)
	for i := key * 0x9e3779b97f4a7c15 >> 32 & mask; ; i = (i + 1) & mask {
		switch s := &t.slots[i]; {
		case s.generation != t.generation:
			*s = slot{key, value, t.generation}
			t.used++
			return 0, false
		case s.key == key:
			old, s.value = s.value, value
			return old, true
		}
	}
}

func (t *table) grow() {
	old := t.slots
	t.slots, t.used = make([]slot, max(2*len(old), 256)), 0
	for _, s := range old {
		if s.generation == t.generation {
			t.swap(s.key, s.value)
		}
	}
}
