package trace

import (
	"slices"

	"github.com/racehunt/racehunt/internal/runner"
	"github.com/racehunt/racehunt/internal/sched"
)

// A sync.WaitGroup tells the race detector of its misuse as a read, in an Add that raises it from zero,
// and a write, in a Wait that blocks. The report names neither call, nor the line that made it. The steps do.

// The kinds of Access in such a race.
const (
	GroupAdd  = "Add"
	GroupWait = "Wait"
)

var groupCalls = map[string]struct {
	kind string
	op   sched.Op
}{
	"runtime.raceread":  {GroupAdd, sched.OpGroupAdd},
	"runtime.racewrite": {GroupWait, sched.OpGroupWait},
}

// RacesOnGroup reports whether the data race is between Add and Wait of a sync.WaitGroup.
func (t *Trace) RacesOnGroup() bool {
	return len(t.Race) == 2 && (t.Race[0].Kind == GroupAdd || t.Race[0].Kind == GroupWait)
}

// readGroupRace turns the accesses of such a race into the calls that made them.
func (t *Trace) readGroupRace(reported []runner.Access) {
	failed := t.Step(t.Failed)
	if failed == nil || len(reported) != 2 || len(reported[0].Stack) == 0 || len(reported[1].Stack) == 0 {
		return
	}
	second, first := groupCalls[reported[0].Stack[0].Func], groupCalls[reported[1].Stack[0].Func]
	if first.kind == "" || second.kind == "" || first == second || failed.Op != second.op {
		return
	}
	later, earlier := &t.Race[0], &t.Race[1]
	later.Kind, later.Stack, later.Step = second.kind, failed.Stack, failed.N
	earlier.Kind = first.kind

	var calls []*Step
	for n := 1; n < failed.N; n++ {
		s := t.Step(n)
		byRacer := s.Goroutine == earlier.Goroutine || earlier.Goroutine < 0 && s.Goroutine != failed.Goroutine
		if byRacer && s.Op == first.op && s.Shares(failed) && (s.Op == sched.OpGroupAdd || s.Blocks) {
			calls = append(calls, s)
		}
	}
	if len(calls) == 0 {
		return
	}
	// If nothing orders one call of a goroutine before the failure, nothing orders its last.
	last := calls[len(calls)-1]
	if !slices.ContainsFunc(calls, func(s *Step) bool { return s.Goroutine != last.Goroutine }) {
		earlier.Goroutine, earlier.Stack, earlier.Step = last.Goroutine, last.Stack, last.N
	} else if !slices.ContainsFunc(calls, func(s *Step) bool { return t.Top(s) != t.Top(last) }) {
		earlier.Stack = last.Stack // whichever of them it was
	}
}
