package shrink

import (
	"cmp"
	"path"
	"slices"

	"github.com/racehunt/racehunt/internal/probe"
	"github.com/racehunt/racehunt/internal/runner"
	"github.com/racehunt/racehunt/internal/sched"
	"github.com/racehunt/racehunt/internal/worker/wire"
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
	others, later := s.otherSubtests()
	if len(others) == 0 {
		return
	}
	alone := s.without(others)
	// One that cannot pass alone may fail there for want of the others. It can want none that come after it.
	if !passes(s.run(alone.With(nil), runner.Verdict)) {
		if len(later) > 0 {
			if r := s.run(s.without(later), runner.Verdict); s.fails(r) && !s.hasNewFault(r) {
				s.best = r
			}
		}
		return
	}
	found := s.run(alone, runner.Verdict)
	if !s.fails(found) {
		found = s.search(alone, 0, workloadTries)
	}
	s.best = cmp.Or(found, s.best)
}

// otherSubtests returns those beside the failing one and its parents, and those of them that begin only once it has ended.
func (s *shrinker) otherSubtests() (others, later []string) {
	failing, begun, parallel := s.fault.Test, false, false
	for _, t := range s.best.Tests {
		parent := path.Dir(t.Name)
		switch {
		case runner.Within(failing, t.Name):
			begun, parallel = t.Name == failing, parallel || t.Parallel && parent != "."
		case parent != "." && runner.Within(failing, parent) && failing != parent && !slices.Contains(s.best.Schedule.Scope.Without, t.Name):
			others = append(others, t.Name)
			if begun && !parallel {
				later = append(later, t.Name)
			}
		}
	}
	return others, later
}

func (s *shrinker) without(subtests []string) runner.Schedule {
	schedule := s.best.Schedule
	schedule.Scope.Without = slices.Concat(schedule.Scope.Without, subtests)
	return schedule
}

// hasNewFault reports whether r goes wrong in a way that the best run does not.
func (s *shrinker) hasNewFault(r *runner.Result) bool {
	return slices.ContainsFunc(r.Faults, func(f *wire.Fault) bool { return !slices.ContainsFunc(s.best.Faults, f.Same) })
}
