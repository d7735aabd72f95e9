// Package profile learns from a few traces of a test what the strategies need
// to know about it: its length, its shared objects, and where timers matter.
package profile

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/racehunt/racehunt/internal/sched"
	"github.com/racehunt/racehunt/internal/wire"
)

// A profile travels with every request, so it is kept small.
const (
	maxGroups  = 48
	maxWeights = 128
	maxAims    = 48

	// waiterSteps is how many steps after a timer woke it a goroutine is still its waiter.
	waiterSteps = 16
)

// A Builder gathers traces. The zero value is empty.
type Builder struct {
	decisions []int
	tryLocks  bool
	groups    map[string]*group // by their sites
	timed     map[uint32]bool   // sites that touch what a timer's waiter does
	visits    map[uint32]int    // the most times that a site was reached with a timer in reach
}

type group struct {
	sites   []uint32
	weights map[uint64]int32
	total   int
}

// An access is one goroutine's operation on one object.
type access struct {
	task   int32
	site   uint32
	writes bool
	waiter bool
}

// Add adds the trace of one schedule, whose objects must be numbered.
func (b *Builder) Add(run *wire.Run) {
	if b.groups == nil {
		b.groups, b.timed, b.visits = map[string]*group{}, map[uint32]bool{}, map[uint32]int{}
	}
	b.decisions = append(b.decisions, run.Decisions)
	visits := map[uint32]int{}
	for _, r := range run.Records {
		b.tryLocks = b.tryLocks || r.Op == sched.OpTryLock || r.Op == sched.OpTryRLock
		if !r.Op.IsMark() && r.Flags&sched.TimerReady != 0 {
			visits[r.Site]++
			b.visits[r.Site] = max(b.visits[r.Site], visits[r.Site])
		}
	}
	for _, accesses := range byObject(run) {
		b.addObject(run.Goroutines, accesses)
	}
}

func byObject(run *wire.Run) map[uint64][]access {
	objects := map[uint64][]access{}
	waiting := map[int32]int{} // steps left as a timer's waiter
	var step sched.Record
	for _, r := range run.Records {
		if !r.Op.IsMark() {
			step = r
			waiting[r.Task]--
		}
		switch {
		case (r.Op == sched.MarkWake || r.Op == sched.MarkSpawn) && (r.Task == 0 && step.Op == sched.OpClock || waiting[r.Task] > 0):
			waiting[r.Arg] = waiterSteps
		case r.Object == 0 || !r.Op.HasObject() || r.Op == sched.OpResume || r.Op.Smooth(false):
		case !r.Op.IsMark() || r.Op == sched.MarkTouch:
			objects[r.Object] = append(objects[r.Object],
				access{r.Task, step.Site, !step.Op.Reads(), r.Task == 0 || waiting[r.Task] > 0})
		}
	}
	return objects
}

func (b *Builder) addObject(goroutines []wire.Goroutine, accesses []access) {
	if !slices.ContainsFunc(accesses, func(a access) bool { return a.task != accesses[0].task }) ||
		!slices.ContainsFunc(accesses, func(a access) bool { return a.writes }) {
		return
	}
	timed := slices.ContainsFunc(accesses, func(a access) bool { return a.waiter })
	sites, counts := map[uint32]bool{}, map[int32]int32{}
	for _, a := range accesses {
		if a.task != 0 {
			sites[a.site] = true
			counts[a.task]++
			b.timed[a.site] = b.timed[a.site] || timed
		}
	}
	if len(counts) < 2 {
		return
	}
	weights := map[uint64]int32{}
	for task, count := range counts {
		for ; task > 0 && int(task) < len(goroutines); task = goroutines[task].Parent {
			weights[goroutines[task].Key] += count
		}
	}
	sorted := slices.Sorted(maps.Keys(sites))
	name := fmt.Sprint(sorted)
	g := b.groups[name]
	if g == nil {
		g = &group{sites: sorted, weights: map[uint64]int32{}}
		b.groups[name] = g
	}
	g.total = max(g.total, len(accesses))
	for key, weight := range weights {
		g.weights[key] = max(g.weights[key], weight)
	}
}

// Profile returns what the traces showed. It does not depend on map order.
func (b *Builder) Profile() *sched.Profile {
	p := &sched.Profile{Decisions: b.decisions, TryLocks: b.tryLocks}
	groups := slices.SortedFunc(maps.Values(b.groups), func(x, y *group) int {
		return cmp.Or(len(y.sites)-len(x.sites), slices.Compare(x.sites, y.sites))
	})
	for _, g := range groups[:min(len(groups), maxGroups)] {
		keys := slices.SortedFunc(maps.Keys(g.weights), func(x, y uint64) int {
			return cmp.Or(cmp.Compare(g.weights[y], g.weights[x]), cmp.Compare(x, y))
		})
		keys = keys[:min(len(keys), maxWeights)]
		slices.Sort(keys)
		out := sched.Group{Sites: g.sites, Total: g.total}
		for _, key := range keys {
			out.Weights = append(out.Weights, sched.Weight{Key: key, Count: g.weights[key]})
		}
		p.Groups = append(p.Groups, out)
	}
	for _, site := range slices.Sorted(maps.Keys(b.visits)) {
		if b.timed[site] && len(p.Aims) < maxAims {
			p.Aims = append(p.Aims, sched.Aim{Site: site, Count: b.visits[site]})
		}
	}
	return p
}
