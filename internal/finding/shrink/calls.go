package shrink

import (
	"slices"

	"github.com/racehunt/racehunt/internal/runner"
	"github.com/racehunt/racehunt/internal/sched"
)

// fewestCalls shrinks a run of invented calls, where each value that was chosen is a
// call. Other schedules would mostly have other calls, so none are searched.
func (s *shrinker) fewestCalls() *runner.Result {
	s.allow(4 * second)
	s.best = s.prune(s.best)
	if s.fault.Kind == sched.Race { // each try costs a process, and most races need no switch at all
		return s.best
	}
	// Without a call the others may take other steps, so that the switch has to move.
	s.allow(second / 2)
	for i := 0; i < len(s.best.Choices) && !s.spent(); i++ {
		if s.best.Choices[i].Run != 0 {
			continue
		}
		chooser := s.best.Choices[i].After // which also picks the goroutine that goes first
		calls := slices.DeleteFunc(without(s.best.Choices, i, 1), func(c sched.Choice) bool { return c.After != chooser })
		if s.withOneSwitch(calls) {
			i--
		}
	}
	return s.best
}

// withOneSwitch reports whether one switch makes these calls fail, in a run smaller than the best.
func (s *shrinker) withOneSwitch(calls []sched.Choice) bool {
	base := s.run(s.best.Schedule.With(calls), runner.Steps)
	if base == nil {
		return false
	}
	return s.offer(base) || slices.ContainsFunc(forks(base), func(f fork) bool {
		return !s.spent() && s.offer(s.once(f.added(base), runner.Verdict))
	})
}
