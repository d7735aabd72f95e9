package trial

import (
	"context"
	"slices"
	"strings"

	"github.com/racehunt/racehunt/internal/sched"
	"github.com/racehunt/racehunt/internal/supervise"
	"github.com/racehunt/racehunt/internal/wire"
)

// RunPlainly runs t once in a new process, exactly as go test -race would: on
// Go's own scheduler, with the usual callers on its stack.
func (t Test) RunPlainly(ctx context.Context) (*Result, error) {
	output, passed, err := supervise.RunPlainly(ctx, t.Program, t.Name)
	if err != nil {
		return nil, err
	}
	r := &Result{Stacks: [][]wire.Frame{nil}}
	r.End, r.Totals.Schedules = sched.Finished, 1
	r.Output = strings.Join(slices.DeleteFunc(slices.Collect(strings.Lines(output)), func(line string) bool {
		return line == "PASS\n" || line == "FAIL\n" || !passed && strings.HasPrefix(line, "=== ")
	}), "")
	switch {
	case passed && strings.Contains("\n"+output, "\n--- SKIP: "+t.Name+" "):
		r.Totals.Skipped = 1
	case passed:
	case strings.Contains(output, "WARNING: DATA RACE"):
		r.Fault = raceFault(output, t.Std)
	case lastWords.MatchString(output):
		r.Fault = &Fault{Kind: Panic, Message: lastWords.FindString(output)}
	default:
		r.Fault = &Fault{Kind: Assert, Message: strings.TrimSpace(r.Output)}
	}
	return r, nil
}
