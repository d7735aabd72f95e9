package profile

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/racehunt/racehunt/internal/sched"
	"github.com/racehunt/racehunt/internal/worker/wire"
)

// Goroutine 1 starts 2 and 3. Each one's key is ten times its index.
var goroutines = []wire.Goroutine{{Key: sched.ClockKey}, {Key: 10}, {Key: 20, Parent: 1}, {Key: 30, Parent: 1}}

func steps(n int, task int32, op sched.Op, site uint32, object uint64) []sched.Record {
	return slices.Repeat([]sched.Record{{Task: task, Op: op, Site: site, Object: object, Flags: sched.TimerReady}}, n)
}

func profileOf(traces ...[]sched.Record) *sched.Profile {
	var b Builder
	for _, records := range traces {
		b.Add(&wire.Run{Goroutines: goroutines, Records: records})
	}
	return b.Profile()
}

func TestOnlyContestedObjectsAreGroups(t *testing.T) {
	p := profileOf(slices.Concat(
		steps(2, 2, sched.OpStore, 1, 1), steps(1, 3, sched.OpLoad, 2, 1),
		steps(5, 2, sched.OpStore, 3, 2), // private
		steps(1, 2, sched.OpLoad, 4, 3), steps(1, 3, sched.OpLoad, 4, 3),
		steps(1, 1, sched.OpGroupAdd, 5, 4), steps(1, 2, sched.OpGroupDone, 6, 4)))
	assert.Equal(t, []sched.Group{{Sites: []uint32{1, 2}, Total: 3,
		Weights: []sched.Weight{{Key: 10, Count: 3}, {Key: 20, Count: 2}, {Key: 30, Count: 1}}}}, p.Groups)
}

func TestQuietSitesOfABusyObjectAreAGroup(t *testing.T) {
	p := profileOf(slices.Concat(steps(50, 2, sched.OpLock, 1, 1), steps(1, 2, sched.OpLock, 2, 1), steps(1, 3, sched.OpLock, 3, 1)))
	assert.Contains(t, p.Groups, sched.Group{Focus: sched.OnSites, Sites: []uint32{2, 3}, Total: 2,
		Weights: []sched.Weight{{Key: 10, Count: 2}, {Key: 20, Count: 1}, {Key: 30, Count: 1}}})
}

func TestAnObjectAtABusySiteIsKnownByItsVisit(t *testing.T) {
	trace := func(noise int) []sched.Record {
		return slices.Concat(steps(noise, 2, sched.OpLock, 1, 1), steps(1, 2, sched.OpLock, 1, 2), steps(1, 3, sched.OpLock, 1, 2))
	}
	assert.Contains(t, profileOf(trace(50), trace(50), trace(60)).Groups, sched.Group{Focus: sched.OnOne, Total: 2,
		Weights: []sched.Weight{{Key: 10, Count: 2}, {Key: 20, Count: 1, Site: 1, Visit: 51}, {Key: 30, Count: 1, Site: 1, Visit: 1}}})
	assert.Len(t, profileOf(trace(50), trace(55), trace(60)).Groups, 1, "visits that vary name nothing")
}

func TestTimersAreAimedAtWhatTheirWaitersTouch(t *testing.T) {
	const timer, load, store, unrelated = 9, 1, 2, 3
	fired := slices.Concat([]sched.Record{{Op: sched.OpClock, Site: timer}, {Op: sched.MarkWake, Arg: 2}},
		steps(1, 2, sched.OpCAS, 4, 1), steps(1, 1, sched.OpLoad, load, 1))
	stopped := slices.Concat(steps(7, 1, sched.OpStore, unrelated, 2), steps(1, 1, sched.OpLoad, load, 1), steps(3, 1, sched.OpStore, store, 1))
	assert.Equal(t, []sched.Aim{{Site: store, Timer: timer, Count: 3}, {Site: load, Timer: timer, Count: 1}}, profileOf(fired, stopped).Aims)
}

func TestSuspectsGetHalfOfTheSchedules(t *testing.T) {
	var trace []sched.Record
	for site := range uint32(2 * maxGroups) {
		trace = slices.Concat(trace, steps(1, 2, sched.OpStore, site+1, uint64(site+1)), steps(1, 3, sched.OpStore, site+1, uint64(site+1)))
	}
	const suspect = 9 // among the last by name, so it would be left out
	var b Builder
	b.Add(&wire.Run{Goroutines: goroutines, Records: trace})
	elsewhere := func(g sched.Group) bool { return g.Sites[0] != suspect }
	assert.Empty(t, slices.DeleteFunc(b.Profile().Groups, elsewhere))
	b.Suspect(suspect)
	assert.Len(t, b.Profile().Groups, 2*maxGroups)
	assert.Len(t, slices.DeleteFunc(b.Profile().Groups, elsewhere), maxGroups)
}
