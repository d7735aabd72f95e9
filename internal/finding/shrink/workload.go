package shrink

import (
	"cmp"
	"path"
	"slices"

	"github.com/racehunt/racehunt/internal/probe"
	"github.com/racehunt/racehunt/internal/runner"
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

// leaveOutSubtests runs a failing subtest without the others, if its fault needs none of them.
// They are named one by one, so that a saved schedule still runs if any is renamed.
func (s *shrinker) leaveOutSubtests() {
	alone, failing := s.best.Schedule, s.fault.Test
	alone.Scope.Without = slices.Clone(alone.Scope.Without)
	for _, t := range s.best.Tests {
		parent := path.Dir(t.Name)
		if parent != "." && runner.Within(failing, parent) && failing != parent && !runner.Within(failing, t.Name) && !slices.Contains(alone.Scope.Without, t.Name) {
			alone.Scope.Without = append(alone.Scope.Without, t.Name)
		}
	}
	// One that cannot pass alone may fail there for want of the others.
	if len(alone.Scope.Without) == len(s.best.Schedule.Scope.Without) || !passes(s.run(alone.With(nil), runner.Verdict)) {
		return
	}
	found := s.run(alone, runner.Verdict)
	if !s.fails(found) {
		found = s.search(alone, 0, workloadTries)
	}
	s.best = cmp.Or(found, s.best)
}
