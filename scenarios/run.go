package scenarios

import (
	"cmp"
	"context"
	"errors"
	"runtime"
	"testing"

	"go.uber.org/goleak"
	"golang.org/x/sync/errgroup"

	"github.com/racehunt/racehunt/harness"
	"github.com/racehunt/racehunt/internal/probe"
	"github.com/racehunt/racehunt/pairing"
	"github.com/racehunt/racehunt/registry"
	"github.com/racehunt/racehunt/scenarios/agent"
	"github.com/racehunt/racehunt/scenarios/internal/model"
	"github.com/racehunt/racehunt/scenarios/internal/transient"
)

// Workload is the size of one conversation.
type Workload struct {
	Schedule  int // its number, for the transient log
	FirstIter int // the number of its first call
	Calls     int // structured calls that the parent executes
	Subagents int
	Batch     int // the most calls in one reply
	// Minimal suits exhaustive search: two tools, each subagent at work once, and
	// replies that draw no choices.
	Minimal bool
}

// Run plays one conversation of a variant, which is one schedule. It reports a
// broken invariant as a breach, and fails t if a goroutine outlives the
// conversation.
func Run(t *testing.T, scenario, variant string, w Workload) {
	t.Helper()
	v := find(scenario, variant)
	if v == nil {
		t.Fatalf("there is no scenario %q with a variant %q", scenario, variant)
	}
	if w.Calls < 1 || w.Subagents < 1 || w.Batch < 1 {
		t.Fatalf("a workload needs at least one call, one subagent and a batch of one, not %+v", w)
	}
	harness.Name("parent")
	goroutines := runtime.NumGoroutine()
	err := newRun(w).play(v)
	probe.Current.Settle()
	if err != nil {
		report(t, err)
	}
	verifyNoLeak(t, goroutines)
}

// verifyNoLeak calls goleak, which prints and parses every stack, unless a worker
// has as many goroutines as it had before.
func verifyNoLeak(t testing.TB, before int) {
	if !probe.InWorker || runtime.NumGoroutine() != before {
		goleak.VerifyNone(t)
	}
}

func report(t testing.TB, err error) {
	if rejection, ok := errors.AsType[*model.Rejection](err); ok {
		if body, err := rejection.Body(); err != nil {
			t.Errorf("encoding the rejected request: %v", err)
		} else {
			harness.Attach("request.json", body)
		}
		harness.Breach(t, string(rejection.Finding.Rule), rejection.Error())
	} else if b, ok := errors.AsType[*breach](err); ok {
		harness.Breach(t, string(b.rule), b.message)
	} else {
		t.Error(err)
	}
}

// breach is the error for a scenario's own invariant.
type breach struct {
	rule    pairing.Rule
	message string
}

func (b *breach) Error() string { return string(b.rule) + ": " + b.message }

// run is one conversation: the parent on its correct loop, for a scenario to
// alter, and whatever goes on beside it.
type run struct {
	Workload
	ctx    context.Context
	tools  []*registry.Tool // what the parent loads
	model  *model.Model
	parent *agent.Agent
	log    transient.Log

	others errgroup.Group // every goroutine that may outlast a step
	pace   pace
}

func newRun(w Workload) *run {
	r := &run{Workload: w, ctx: context.Background(), tools: usualTools}
	names := usualNames
	if w.Minimal {
		r.tools, names = r.tools[:2:2], names[:2:2]
	}
	r.model = &model.Model{Script: model.Script{
		Calls: w.Calls, Batch: w.Batch, FirstIter: w.FirstIter, Tools: names, Plain: w.Minimal,
	}}
	// Two messages for each reply of average size, and a quarter to spare.
	history := agent.NewHistory(5*w.Calls/(w.Batch+1) + 4)
	r.parent = &agent.Agent{
		API: r.model, Registry: registry.NewPerAgent(&r.log, r.tools...), History: history, Execute: agent.Execute,
		Missed: func(call *agent.Call, miss *registry.Miss) { r.log.Missed(miss.Window, r.model.Iter(call)) },
	}
	return r
}

// play runs the variant, waits for all it started and accounts for it.
func (r *run) play(v *Variant) error {
	err := v.play(r)
	r.pace.stop()
	err = cmp.Or(err, r.others.Wait())

	probe.Current.Count("iters", r.model.Issued())
	r.log.Report(r.Schedule)
	return err
}

// converse prompts the parent until the model has nothing more to ask.
func (r *run) converse() error {
	for !r.model.Finished() {
		if err := r.parent.Turn(r.ctx, "Carry on."); err != nil {
			return err
		}
	}
	return nil
}

var (
	usualNames = []string{"read", "shell", "patch"}
	usualTools = []*registry.Tool{newTool("read", "# README"), newTool("shell", "exit status 0"), newTool("patch", "Patch applied.")}
)

// newTool returns a tool that gives output, unless it is cancelled.
func newTool(name, output string) *registry.Tool {
	return &registry.Tool{Name: name, Run: func(ctx context.Context, _ string) (string, error) {
		if err := ctx.Err(); err != nil {
			harness.Event("saw the cancellation")
			return "", err
		}
		return output, nil
	}}
}
