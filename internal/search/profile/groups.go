package profile

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/racehunt/racehunt/internal/sched"
	"github.com/racehunt/racehunt/internal/worker/wire"
)

// A profile travels with every request, so it is kept small.
const (
	maxGroups  = 48
	maxSingles = 6 // groups of one object among many
	maxWeights = 128
)

// drowned is by what factor other operations must outnumber some for those to
// get a group of their own.
const drowned = 8

type group struct {
	name    string
	focus   sched.Focus
	sites   []uint32
	weights map[uint64]sched.Weight
	total   int
	traces  int // that showed it
}

// addGroups adds an object, and any part of it that would be lost in the whole.
// traffic counts the visits to each site, on whatever object.
func (b *Builder) addGroups(goroutines []wire.Goroutine, accesses []access, traffic map[uint32]int) {
	// Little hangs on the order of a WaitGroup's operations, and nearly every test has one.
	accesses = slices.DeleteFunc(slices.Clone(accesses), func(a access) bool {
		return a.task == 0 || a.op == sched.OpGroupAdd || a.op == sched.OpGroupDone || a.op == sched.OpGroupWait
	})
	b.addGroup(goroutines, sched.OnObjects, accesses)

	own, all := map[uint32]int{}, 0
	for _, a := range accesses {
		if own[a.site]++; own[a.site] == 1 {
			all += traffic[a.site]
		}
	}
	// A select has not named its channels when the strategy sees it.
	selects := func(a access) bool { return a.op == sched.OpSelect || a.op == sched.OpTrySelect }
	if all >= drowned*len(accesses) && !slices.ContainsFunc(accesses, selects) {
		b.addGroup(goroutines, sched.OnOne, accesses)
	}
	quiet := slices.DeleteFunc(slices.Clone(accesses), func(a access) bool { return drowned*own[a.site] > len(accesses) })
	if drowned*len(quiet) <= len(accesses) {
		b.addGroup(goroutines, sched.OnSites, quiet)
	}
}

func (b *Builder) addGroup(goroutines []wire.Goroutine, focus sched.Focus, accesses []access) {
	if !contested(accesses) {
		return
	}
	sites, counts, firsts := map[uint32]bool{}, map[int32]int32{}, map[uint64]sched.Weight{}
	for _, a := range accesses {
		sites[a.site] = true
		if counts[a.task]++; counts[a.task] == 1 && focus == sched.OnOne && int(a.task) < len(goroutines) {
			firsts[goroutines[a.task].Key] = sched.Weight{Site: a.site, Visit: a.visit}
		}
	}
	sorted := slices.Sorted(maps.Keys(sites))
	name := fmt.Sprint(focus, sorted)
	if focus == sched.OnOne {
		name, sorted = fmt.Sprint(focus, firsts), nil // fmt sorts a map
	}
	g := b.groups[name]
	if g == nil {
		g = &group{name: name, focus: focus, sites: sorted, weights: map[uint64]sched.Weight{}}
		b.groups[name] = g
	}
	g.total, g.traces = max(g.total, len(accesses)), g.traces+1

	families := map[uint64]int32{}
	for task, count := range counts {
		for ; task > 0 && int(task) < len(goroutines); task = goroutines[task].Parent {
			families[goroutines[task].Key] += count
		}
	}
	for key, count := range families {
		w := firsts[key]
		w.Key, w.Count = key, max(g.weights[key].Count, count)
		g.weights[key] = w
	}
}

// bestGroups prefers those with many sites or operations, which have many orders.
func (b *Builder) bestGroups() (groups []sched.Group) {
	var singles, others []*group
	for _, g := range b.groups {
		if g.focus != sched.OnOne {
			others = append(others, g)
		} else if 2*g.traces >= len(b.decisions) { // else its visits depend on the schedule
			singles = append(singles, g)
		}
	}
	best := func(from []*group, n int) []*group {
		slices.SortFunc(from, func(x, y *group) int {
			return cmp.Or(len(y.sites)-len(x.sites), y.total-x.total, cmp.Compare(x.name, y.name))
		})
		return favour(from, n, func(g *group) bool { return b.suspected(g.sites...) })
	}
	for _, g := range slices.Concat(best(others, maxGroups), best(singles, maxSingles)) {
		weights := slices.SortedFunc(maps.Values(g.weights), func(x, y sched.Weight) int {
			return cmp.Or(cmp.Compare(y.Count, x.Count), cmp.Compare(x.Key, y.Key))
		})
		weights = weights[:min(len(weights), maxWeights)]
		slices.SortFunc(weights, func(x, y sched.Weight) int { return cmp.Compare(x.Key, y.Key) })
		groups = append(groups, sched.Group{Focus: g.focus, Sites: g.sites, Weights: weights, Total: g.total})
	}
	return groups
}
