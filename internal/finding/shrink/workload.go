package shrink

import (
	"slices"

	"github.com/racehunt/racehunt/internal/probe"
	"github.com/racehunt/racehunt/internal/sched"
)

// workloadTries is how many schedules a smaller workload gets to show the fault.
const workloadTries = 400

// shrinkWorkload searches smaller conversations afresh: the choices of a long
// one mean nothing in a short one.
func (s *shrinker) shrinkWorkload() {
	if len(s.best.Schedule.Params) == 0 {
		return
	}
	size := func(name string) int { return sched.Find(s.best.Schedule.Params, name) }
	try := func(calls, subagents, batch int) bool {
		for _, minimal := range []int{1, 0} {
			smaller := s.best.Schedule
			smaller.Plan.Cold = false // no scenario needs a process of its own
			smaller.Params = []sched.Number{
				{Name: probe.Calls, Value: calls}, {Name: probe.Subagents, Value: subagents},
				{Name: probe.Batch, Value: min(batch, calls)}, {Name: probe.Minimal, Value: minimal},
				{Name: probe.Schedule, Value: 1}, {Name: probe.FirstIter, Value: 1},
			}
			if found := s.search(smaller, 0, workloadTries); found != nil {
				s.best = found
				return true
			}
		}
		return false
	}
	if try(1, 1, 1) {
		return
	}
	// Each size in turn rises from 1 until the fault shows, with the others as they are.
	names := []string{probe.Calls, probe.Subagents, probe.Batch}
	for i, name := range names {
		sizes := []int{size(names[0]), size(names[1]), size(names[2])}
		for sizes[i] = 1; sizes[i] < size(name) && !s.spent(); sizes[i] += max(1, sizes[i]/2) {
			if !slices.Equal(sizes, []int{1, 1, 1}) && try(sizes[0], sizes[1], sizes[2]) {
				break
			}
		}
	}
	if size(probe.Minimal) == 0 {
		try(size(names[0]), size(names[1]), size(names[2]))
	}
}
