package trace

import (
	"regexp"
	"slices"

	"github.com/racehunt/racehunt"
	"github.com/racehunt/racehunt/internal/runner"
	"github.com/racehunt/racehunt/internal/worker/wire"
)

// An Access is one side of a data race.
type Access struct {
	Kind      string `json:"kind"` // such as "read", "atomic write" or a WaitGroup's "Add"
	Goroutine int    `json:"g"`    // -1 if it cannot be told
	Stack     int    `json:"stack"`

	Reported int `json:"-"` // the stack as the detector has it, which lacks a WaitGroup's caller
	Step     int `json:"-"` // the call of a WaitGroup, if it is known
}

// readRace takes the accesses from the detector's first report. Their stacks
// also name goroutines that took no step in the program's own code.
func (t *Trace) readRace(r *runner.Result, ran [][]int) {
	failed := slices.IndexFunc(t.Steps, func(s Step) bool { return s.Fails })
	race := runner.ReadRace(r.Output, r.Std)
	for i, reported := range race {
		stack := t.AddStack(t.source.Stack(withinCall(reported.Stack)))
		access := Access{Kind: reported.Kind, Goroutine: -1, Stack: stack, Reported: stack}
		switch {
		case failed < 0:
		case i == 0:
			access.Goroutine = t.Steps[failed].Goroutine
		default:
			access.Goroutine = t.earlierRacer(failed, t.Stacks[access.Stack].Program(), t.source.Stack(reported.Created).Top(), reported.Finished, ran)
		}
		if access.Goroutine >= 0 {
			ran[access.Goroutine] = append(ran[access.Goroutine], access.Stack)
		}
		t.Race = append(t.Race, access)
	}
	t.readGroupRace(race)
}

// inventedCall matches the frames by which racehunt makes an invented call.
var inventedCall = regexp.MustCompile(`^(runtime\.call\d+$|reflect\.Value\.[cC]all$|(testing/racehunt|` + regexp.QuoteMeta(racehunt.Module) + `/internal/methods)/calls\.)`)

// withinCall cuts those off the end of a stack.
func withinCall(stack []wire.Frame) []wire.Frame {
	for len(stack) > 1 && inventedCall.MatchString(stack[len(stack)-1].Func) {
		stack = stack[:len(stack)-1]
	}
	return stack
}

// earlierRacer returns the goroutine that fits all the report says of it, or -1
// unless there is exactly one: the detector's numbers for goroutines are not ours.
func (t *Trace) earlierRacer(failed int, stack Stack, created Frame, finished bool, ran [][]int) int {
	exited := map[int]bool{}
	for _, s := range t.Steps[:failed] {
		exited[s.Goroutine] = s.Exits
	}
	var sure, possible []int
	for g, gone := range exited {
		origin := t.Stacks[t.Goroutines[g].Origin].Top()
		// The report leaves out some inlined calls.
		elsewhere := !slices.ContainsFunc(t.Stacks[t.Goroutines[g].Origin], func(f Frame) bool { return f.Place() == created.Place() })
		if g == Clock || g == t.Steps[failed].Goroutine || gone != finished || origin.Own && created.Own && elsewhere {
			continue
		}
		switch outermost := t.outermost(append(ran[g], t.Goroutines[g].Stack)); {
		case len(stack) > 0 && ShortFunc(outermost.Func) == ShortFunc(stack[len(stack)-1].Func):
			sure = append(sure, g)
		case (len(stack) == 0 || !outermost.Own) && origin.Own == created.Own:
			possible = append(possible, g)
		}
	}
	if len(sure) == 0 {
		sure = possible
	}
	if len(sure) != 1 {
		return -1
	}
	return sure[0]
}
