package finding

import (
	"maps"
	"slices"

	"github.com/racehunt/racehunt/internal/finding/trace"
	"github.com/racehunt/racehunt/internal/sched"
	"github.com/racehunt/racehunt/internal/text"
	"github.com/racehunt/racehunt/internal/worker/wire"
)

// maxGlobals is how many variables are worth naming. More are only a guess.
const maxGlobals = 3

// others returns the sentence for a failure that needs other tests.
func (s *story) others() string {
	if len(s.with) == 0 {
		return ""
	}
	victim := s.target.Name()
	sentence, complete := s.meeting(victim)
	if complete || len(s.run.Race) > 0 { // a race says itself what is shared
		return sentence + "."
	}
	changed := readGlobals(s.target.Package).shared(s.with, victim)
	if len(changed) == 0 || len(changed) > maxGlobals {
		return sentence + "."
	}
	for i, name := range changed {
		changed[i] = "`" + name + "`"
	}
	// The source shows that they can. Whether they did, the trace does not tell.
	return sentence + ", which can change " + text.List(changed, maxGlobals) + "."
}

// meeting says how the failing test and the others come together. It is
// complete if it already says what one of them leaves behind.
func (s *story) meeting(victim string) (sentence string, complete bool) {
	var earlier, later []string
	place := func(name string) int {
		return slices.IndexFunc(s.result.Tests, func(t *sched.Test) bool { return t.Name == name })
	}
	for _, name := range s.with {
		switch i := place(name); {
		case i >= 0 && s.result.Tests[i].Parallel:
			return victim + " fails beside " + text.List(s.with, 4), false
		case place(victim) >= 0 && i > place(victim):
			later = append(later, name)
		default:
			earlier = append(earlier, name)
		}
	}
	if len(later) == 0 {
		sentence = victim + " fails after " + text.List(earlier, 4)
		for _, name := range earlier {
			if left := s.leftBy(name); left != "" {
				return sentence + ": " + name + " leaves " + left + " running", true
			}
		}
		return sentence, false
	}
	sentence = victim + " fails if it is followed by " + text.List(later, 4)
	if left := s.leftBy(victim); left != "" {
		sentence = victim + " leaves " + left + " running into " + text.List(later, 4)
	}
	if len(earlier) > 0 {
		sentence = "After " + text.List(earlier, 4) + ", " + sentence
	}
	return sentence, false
}

// leftBy names a goroutine of a test, other than its own, that outlives it and that the failure depends on.
func (s *story) leftBy(test string) string {
	last, end := lastSteps(s.run), 0
	for _, t := range s.result.Tests {
		if step := last[int(t.Task)]; t.Name == test && step != nil {
			end = step.N
		}
	}
	for _, g := range slices.Sorted(maps.Keys(s.involved())) {
		own := slices.ContainsFunc(s.result.Tests, func(t *sched.Test) bool { return int(t.Task) == g })
		if g <= trace.Clock || own || wire.TopLevel(s.result.TestOf(s.result.Goroutines[g])) != test {
			continue
		}
		if s.run.Goroutines[g].Alive || last[g] != nil && last[g].N > end {
			return s.run.Goroutines[g].Name
		}
	}
	return ""
}
