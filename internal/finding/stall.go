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

// A leap is a step in which the clock went ahead of the goroutines, or ran over.
type leap struct {
	clock *trace.Step
	held  []int // the goroutines that could have run instead
}

func (s *story) leaps() (leaps []leap) {
	runnable := map[int]bool{}
	for i := range s.run.Steps {
		step := &s.run.Steps[i]
		if step.Op == sched.OpClock && (step.Early || step.Chosen) {
			leaps = append(leaps, leap{step, slices.Sorted(maps.Keys(runnable))})
		}
		if step.Fails { // what follows the failure is no part of its cause
			break
		}
		runnable[step.Goroutine] = true
		if step.Goroutine == trace.Clock || step.Blocks || step.Exits {
			delete(runnable, step.Goroutine)
		}
		for _, g := range step.Wakes {
			runnable[g] = true
		}
	}
	return leaps
}

// stall returns the sentence for a failure that needs something to be held up.
func (s *story) stall() string {
	if s.result.Stall == 0 {
		return ""
	}
	length, leaps := text.Duration(time.Duration(s.result.Stall)), s.leaps()
	if len(leaps) == 0 {
		return fmt.Sprintf("It fails if goroutines are held up for %s.", length)
	}
	first, timers, held := leaps[0].clock, s.timers(s.suspectTimers(leaps)), s.heldThroughout(leaps)
	fire := "fires"
	if len(timers) > 1 {
		fire = "fire"
	}
	switch names := text.List(timers, 3); {
	case len(held) == 1:
		return fmt.Sprintf("It fails if %s is held up for %s, so that %s %s first.", held[0], length, names, fire)
	case len(held) > 1:
		return fmt.Sprintf("It fails if each of %s is held up for %s, so that %s %s first.", text.List(held, 2), length, names, fire)
	case len(leaps) > 1 || first.Early:
		return fmt.Sprintf("It fails if goroutines are held up for %s in all, while %s %s.", length, names, fire)
	case max(len(first.Objects), len(first.Wakes)) > 1: // other timers were kept waiting too
		return fmt.Sprintf("It fails if the whole program is held up for %s, just as %s is due.", length, names)
	default:
		return fmt.Sprintf("It fails if %s runs over by %s.", names, length)
	}
}

// suspectTimers returns the leap that led to the cause, or all of them if none is known to.
func (s *story) suspectTimers(leaps []leap) []leap {
	pivot := s.run.Step(s.contrast.Pivot)
	if pivot == nil || s.contrast.Needed == 0 {
		return leaps
	}
	for _, l := range slices.Backward(leaps) {
		if l.clock == pivot || l.clock.N < pivot.N && rouses(l.clock, pivot.Goroutine) {
			return []leap{l}
		}
	}
	return leaps
}

func (s *story) timers(leaps []leap) (names []string) {
	for _, l := range leaps {
		if name := s.timer(s.run, l.clock); !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}

// rouses reports whether a step wakes or starts a goroutine.
func rouses(step *trace.Step, goroutine int) bool {
	return slices.Contains(step.Wakes, goroutine) || slices.Contains(step.Starts, goroutine)
}

// heldThroughout names the goroutines that sat out every leap, and so the whole
// stall, or those of them that the cause names.
func (s *story) heldThroughout(leaps []leap) []string {
	var names, needed []string
	for _, g := range leaps[0].held {
		if slices.ContainsFunc(leaps, func(l leap) bool { return !slices.Contains(l.held, g) }) {
			continue
		}
		names = append(names, s.run.Goroutines[g].Name)
		if slices.ContainsFunc(s.contrast.Pauses, func(p shrink.Pause) bool { return p.Goroutine == g && p.Decides }) {
			needed = append(needed, s.run.Goroutines[g].Name)
		}
	}
	if len(needed) > 0 {
		return needed
	}
	return names
}
