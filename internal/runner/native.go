package runner

import (
	"context"
	"slices"
	"strings"
	"sync"

	"github.com/racehunt/racehunt/internal/sched"
	"github.com/racehunt/racehunt/internal/worker/wire"
)

// A Suite is what the tests of one package share.
type Suite struct {
	Std  string // the prefix of the standard library's file names
	Solo bool   // its TestMain must not run beside another

	once   sync.Once
	output string // of one plain run of them all
}

// PassesAmongOthers reports whether t passes when go test runs its whole package.
func (t Test) PassesAmongOthers(ctx context.Context) bool {
	t.Suite.once.Do(func() {
		t.Suite.output, _, _ = RunPlainly(ctx, t.Program, "*") // after an error, none has passed
	})
	return strings.Contains(t.Suite.output, "\n--- PASS: "+t.Name+" ")
}

// RunPlainly runs t once in a new process, exactly as go test -race would: on
// Go's own scheduler, with the usual callers on its stack.
func (t Test) RunPlainly(ctx context.Context) (*Result, error) {
	output, passed, err := RunPlainly(ctx, t.Program, t.Name)
	if err != nil {
		return nil, err
	}
	r := &Result{Std: t.Suite.Std, Stacks: [][]wire.Frame{nil}}
	r.End, r.Totals.Schedules = sched.Finished, 1
	r.Output = strings.Join(slices.DeleteFunc(slices.Collect(strings.Lines(output)), func(line string) bool {
		return line == "PASS\n" || line == "FAIL\n" || !passed && strings.HasPrefix(line, "=== ")
	}), "")
	switch {
	case passed && strings.Contains("\n"+output, "\n--- SKIP: "+t.Name+" "):
		r.Totals.Skipped = 1
	case passed:
	case strings.Contains(output, "WARNING: DATA RACE"):
		r.Fault = raceFault(ReadRace(output, r.Std))
	case lastWords.MatchString(output):
		r.Fault = &Fault{Kind: Panic, Message: lastWords.FindString(output)}
	default:
		r.Fault = &Fault{Kind: Assert, Message: strings.TrimSpace(r.Output)}
	}
	return r, nil
}
