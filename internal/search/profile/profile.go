// Package profile learns from a few traces of a test what the strategies need
// to know about it: its length, its shared objects, and where timers matter.
package profile

import (
	"maps"
	"slices"

	"github.com/racehunt/racehunt/internal/sched"
	"github.com/racehunt/racehunt/internal/worker/wire"
)

// waiterSteps is how many steps after a timer woke it a goroutine is still its waiter.
const waiterSteps = 16

// A Builder gathers traces. The zero value is empty.
type Builder struct {
	decisions []int
	tryLocks  bool
	groups    map[string]*group // by what makes two the same
	sites     map[uint32]*site
	objects   map[string][]uint32 // the sites that touch one object, by their list
}

// An access is one goroutine's operation on one object.
type access struct {
	op    sched.Op
	task  int32
	site  uint32
	visit int32  // of that goroutine to that site, counted from 1
	timer uint32 // the site of the timer that it is the waiter of, or 0
}

// Add adds the trace of one schedule, whose objects must be numbered.
func (b *Builder) Add(run *wire.Run) {
	if b.groups == nil {
		b.groups, b.sites, b.objects = map[string]*group{}, map[uint32]*site{}, map[string][]uint32{}
	}
	decisions := run.Decisions
	traffic, inReach := map[uint32]int{}, map[uint32]int{}
	for _, r := range run.Records {
		b.tryLocks = b.tryLocks || r.Op == sched.OpTryLock || r.Op == sched.OpTryRLock
		if r.Flags&(sched.Decided|sched.Fair) == sched.Decided|sched.Fair {
			decisions--
		}
		if r.Op.IsMark() || r.Op == sched.OpResume {
			continue
		}
		if traffic[r.Site]++; r.Flags&(sched.TimerReady|sched.Fair) == sched.TimerReady {
			inReach[r.Site]++
			b.site(r.Site).visits = max(b.site(r.Site).visits, inReach[r.Site])
		}
	}
	b.decisions = append(b.decisions, decisions)
	objects := byObject(run)
	for _, object := range slices.Sorted(maps.Keys(objects)) {
		accesses := objects[object]
		if b.addAims(accesses); contested(accesses) {
			b.addGroups(run.Goroutines, accesses, traffic)
		}
	}
}

// Profile returns what the traces showed. It does not depend on map order.
func (b *Builder) Profile() *sched.Profile {
	return &sched.Profile{Decisions: b.decisions, TryLocks: b.tryLocks, Groups: b.bestGroups(), Aims: b.bestAims()}
}

func byObject(run *wire.Run) map[uint64][]access {
	type waiter struct {
		timer uint32
		steps int // that are left
	}
	objects, waiters, visits := map[uint64][]access{}, map[int32]waiter{}, map[[2]uint32]int32{}
	var step access
	fair := false
	for _, r := range run.Records {
		if !r.Op.IsMark() {
			step, fair = access{op: r.Op, task: r.Task, site: r.Site}, r.Flags&sched.Fair != 0
			if place := [2]uint32{uint32(r.Task), r.Site}; r.Op != sched.OpResume {
				visits[place]++
				step.visit = visits[place]
			}
			if w := waiters[r.Task]; w.steps > 0 {
				step.timer, waiters[r.Task] = w.timer, waiter{w.timer, w.steps - 1}
			} else if r.Op == sched.OpClock {
				step.timer = r.Site
			}
		}
		switch {
		case r.Op == sched.MarkSettle:
			return objects
		case r.Op == sched.MarkSpawn && step.op == sched.OpClock: // several timers may share the step
			waiters[r.Arg] = waiter{r.Site, waiterSteps}
		case r.Op == sched.MarkWake && step.timer != 0 && waiters[r.Arg].steps < waiterSteps:
			waiters[r.Arg] = waiter{step.timer, waiterSteps}
		case fair || r.Object == 0 || !r.Op.HasObject() || r.Op == sched.OpResume || r.Op.Smooth(false) || r.Op.Faint():
		case !r.Op.IsMark() || r.Op == sched.MarkTouch:
			objects[r.Object] = append(objects[r.Object], step)
		}
	}
	return objects
}

// contested reports whether the order of some of the accesses can matter.
func contested(accesses []access) bool {
	return slices.ContainsFunc(accesses, func(a access) bool { return a.task != accesses[0].task }) &&
		slices.ContainsFunc(accesses, func(a access) bool { return !a.op.Reads() })
}
