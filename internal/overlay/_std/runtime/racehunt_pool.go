package runtime

import (
	rhsched "internal/runtime/racehunt/sched"
	"unsafe"
)

// RhPool is a sync.Pool's content in controlled goroutines. It starts each
// schedule empty. Sharing items shows up misuse of them, but also orders the
// goroutines for the race detector; so only the program's own pools share, and
// only in half of the schedules.
type RhPool struct {
	top   *rhPooled
	spare *rhPooled // so that a pool in steady use allocates nothing
	epoch uint32
}

type rhPooled struct {
	item  any
	by    rhTask
	below *rhPooled
	aged  bool // it has outlasted a collection
}

// rhUsedPools lists the pools that this schedule has put something in.
var rhUsedPools *rhUsedPool

type rhUsedPool struct {
	*RhPool
	next *rhUsedPool
}

// rhAgePools comes before a collection that the program asks for. As in Go, no item outlasts two.
func rhAgePools() {
	for p := rhUsedPools; p != nil; p = p.next {
		link := &p.top
		for ; *link != nil && !(*link).aged; link = &(*link).below {
			(*link).aged = true
		}
		*link = nil
	}
}

// rhPoolDepth is how many items Get looks at.
const rhPoolDepth = 16

// Put keeps item.
func (p *RhPool) Put(item any) {
	if item == nil || rhChecks.active {
		return
	}
	RhStep(rhsched.OpPoolPut, unsafe.Pointer(p))
	if p.epoch != rh.sched.Epoch() {
		*p, rhUsedPools = RhPool{epoch: rh.sched.Epoch()}, &rhUsedPool{p, rhUsedPools}
	}
	slot := p.spare
	if slot == nil {
		slot = new(rhPooled)
	}
	p.spare = slot.below
	*slot = rhPooled{item: item, by: getg().rh, below: p.top}
	p.top = slot
	racerelease(unsafe.Pointer(slot))
}

// Get returns an item that the caller may have, or nil. Usually that is the
// latest; but a real pool may give any, or have dropped them all.
func (p *RhPool) Get() any {
	if rhChecks.active {
		return nil
	}
	stepped := RhStep(rhsched.OpPoolGet, unsafe.Pointer(p))
	if p.epoch != rh.sched.Epoch() {
		return nil
	}
	t, shares := getg().rh, stepped && rh.plan.Data%2 == 0
	var links [rhPoolDepth]**rhPooled
	found, picked := 0, 0
	for link, depth := &p.top, 0; *link != nil && depth < rhPoolDepth; link, depth = &(*link).below, depth+1 {
		if shares || (*link).by == t {
			links[found] = link
			if found++; !stepped {
				break
			}
		}
	}
	if stepped {
		picked = rhOption(t, found)
	}
	if picked == found {
		return nil
	}
	slot := *links[picked]
	item := slot.item
	raceacquire(unsafe.Pointer(slot))
	*links[picked] = slot.below
	*slot = rhPooled{below: p.spare}
	p.spare = slot
	return item
}

// rhOption returns a number up to most, and usually 0, as part of t's latest step.
func rhOption(t rhTask, most int) int {
	mp := acquirem()
	option := rh.sched.Option(t, most)
	releasem(mp)
	return option
}
