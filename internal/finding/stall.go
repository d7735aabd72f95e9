package finding

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/racehunt/racehunt/internal/finding/shrink"
	"github.com/racehunt/racehunt/internal/finding/trace"
	"github.com/racehunt/racehunt/internal/sched"
	"github.com/racehunt/racehunt/internal/text"
)

// stall returns the sentence for a failure that needs something to be held up.
func (s *story) stall() string {
	if s.result.Stall == 0 {
		return ""
	}
	length := text.Duration(time.Duration(s.result.Stall))
	runnable := map[int]bool{}
	for i := range s.run.Steps {
		step := &s.run.Steps[i]
		switch {
		case step.Early:
			return fmt.Sprintf("It fails if %s is held up for %s, so that %s fires first.", s.heldUp(step, runnable), length, s.timer(s.run, s.harmfulTimer(step)))
		case step.Op == sched.OpClock && step.Chosen && max(len(step.Objects), len(step.Wakes)) > 1: // other timers were kept waiting too
			return fmt.Sprintf("It fails if the whole program is held up for %s, just as %s is due.", length, s.timer(s.run, step))
		case step.Op == sched.OpClock && step.Chosen:
			return fmt.Sprintf("It fails if %s runs over by %s.", s.timer(s.run, step), length)
		}
		runnable[step.Goroutine] = step.Goroutine != trace.Clock && !step.Blocks && !step.Exits
		for _, g := range step.Wakes {
			runnable[g] = true
		}
	}
	return fmt.Sprintf("It fails if goroutines are held up for %s.", length)
}

// harmfulTimer returns the timer that the cause hangs on, of all that fire during a stall. Failing that, it is the first.
func (s *story) harmfulTimer(first *trace.Step) *trace.Step {
	pivot := s.run.Step(s.contrast.Pivot)
	if pivot == nil || s.contrast.Needed == 0 {
		return first
	}
	for n := pivot.N; n > first.N; n-- {
		if step := s.run.Step(n); step.Op == sched.OpClock && (step == pivot || rouses(step, pivot.Goroutine)) {
			return step
		}
	}
	return first
}

// rouses reports whether a step wakes or starts a goroutine.
func rouses(step *trace.Step, goroutine int) bool {
	return slices.Contains(step.Wakes, goroutine) || slices.Contains(step.Starts, goroutine)
}

// heldUp names the goroutines that could have run when the clock went ahead, or those of them that the cause names.
func (s *story) heldUp(clock *trace.Step, runnable map[int]bool) string {
	var names, needed []string
	for _, g := range slices.Sorted(maps.Keys(runnable)) {
		if !runnable[g] || slices.Contains(clock.Wakes, g) {
			continue
		}
		names = append(names, s.run.Goroutines[g].Name)
		if slices.ContainsFunc(s.contrast.Pauses, func(p shrink.Pause) bool { return p.Goroutine == g && p.Decides }) {
			needed = append(needed, s.run.Goroutines[g].Name)
		}
	}
	if len(needed) > 0 {
		names = needed
	}
	if len(names) == 1 {
		return names[0]
	}
	return "each of " + text.List(names, 2)
}
