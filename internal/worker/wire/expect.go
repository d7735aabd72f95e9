package wire

import (
	"slices"

	"github.com/racehunt/racehunt/internal/sched"
)

// Expect describes the schedules of a batch that the judge need not see.
type Expect struct {
	Known []Known `json:",omitempty"`

	AnyLeaks bool   `json:",omitempty"`
	Leaks    []Leak `json:",omitempty"` // the usual ones
	Ignored  []Leak `json:",omitempty"` // origins whose goroutines may come and go
	Slow     []Leak `json:",omitempty"` // the same, as long as timers are still firing
}

// A Known check has already been found to fail after so long a stall.
type Known struct {
	Mark  uint64 // a run's FailureSet
	Stall int64
}

// Allows reports whether run is as expected.
func (e *Expect) Allows(run *Run) bool {
	switch {
	case run.End != sched.Finished:
		return false
	case len(run.Faults) > 0:
		return !run.Raced && slices.ContainsFunc(e.Known, func(k Known) bool { return k.Mark == run.FailureSet && k.Stall <= run.Stall })
	}
	more, fewer := e.OddLeaks(run)
	return len(more)+len(fewer) == 0
}

// OddLeaks returns the go statements that leave more goroutines behind in run
// than they usually do, and those that leave fewer. Each count is the least
// that tells the greater number from the smaller.
func (e *Expect) OddLeaks(run *Run) (more, fewer []Leak) {
	if e.AnyLeaks || run.Totals.Skipped > 0 {
		return nil, nil
	}
	excess := func(these, others []Leak) (odd []Leak) {
		for _, leak := range these {
			origin, n := leak.Origin(), 0
			if i := slices.IndexFunc(others, func(l Leak) bool { return l.Origin() == origin }); i >= 0 {
				n = others[i].N
			}
			excused := slices.Contains(e.Ignored, origin) || run.TimerSet && slices.Contains(e.Slow, origin)
			if leak.N > n && !excused {
				odd = append(odd, Leak{leak.Func, leak.Line, n + 1})
			}
		}
		return odd
	}
	return excess(run.Leaks, e.Leaks), excess(e.Leaks, run.Leaks)
}
