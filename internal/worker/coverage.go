package worker

import (
	"github.com/racehunt/racehunt/internal/sched"
	"github.com/racehunt/racehunt/internal/worker/wire"
)

// coverage collects orders: pairs of sites where one goroutine's operation on
// an object directly followed another's, and the cases that each select took.
// It runs after every schedule, so it avoids maps, which the race detector slows.
type coverage struct {
	latest sched.Table // by object: the goroutine and site that last touched it
	seen   sched.Table // by order, for the current request
}

func (c *coverage) reset() { c.seen.Clear() }

func (c *coverage) add(records []sched.Record, index int, reply *wire.Reply) {
	note := func(order uint64) {
		if _, known := c.seen.Swap(order, 0); !known {
			reply.Orders, reply.SeenAt = append(reply.Orders, order), append(reply.SeenAt, index)
		}
	}
	c.latest.Clear()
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
			if last, ok := c.latest.Swap(r.Object, by<<32|site); ok && last>>32 != by {
				note(last<<32 | site)
			}
		}
	}
}
