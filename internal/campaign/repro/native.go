package repro

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/racehunt/racehunt/internal/judge"
	"github.com/racehunt/racehunt/internal/runner"
	"github.com/racehunt/racehunt/internal/sched"
	"github.com/racehunt/racehunt/internal/testlog"
	"github.com/racehunt/racehunt/internal/text"
	"github.com/racehunt/racehunt/internal/worker/wire"
)

const (
	// maxRepeats bounds -count. A process is planned to take a fraction of a turn.
	maxRepeats = 1024
	// hangTime is how long a test must have waited, where the log has it waiting, to count as hanging.
	hangTime = 10 * time.Second
)

// native runs tests on Go's own scheduler, as go test -race -count would. It
// reaches whatever the model of Go may lack, as far as the guard allows.
type native struct {
	hunt        *hunt
	scope       sched.Scope
	mostRepeats int

	state     progress
	processes int
	repeats   int
	passes    int // of the hunt's test
	skipped   bool
}

func (n *native) progress() progress { return n.state }

func (n *native) advance(ctx context.Context, budget turn) error {
	request := runner.Native{Scope: n.scope, Linger: n.hunt.Test == "", SeeksRace: n.hunt.SeeksRace}
	cutoff := budget.cutoff
	if n.hunt.reports(sched.Deadlock) && len(n.scope.Only) > 0 {
		request.Timeout, cutoff = hangTime, budget.end
	}
	limited, cancel := context.WithDeadline(ctx, cutoff)
	defer cancel()
	for known := len(n.state.findings); !n.state.done && len(n.state.findings) == known && time.Now().Before(budget.Until); n.processes++ {
		request.Count = max(n.repeats, n.scope.Count, 1)
		if turn := n.processes % (2 * len(processors)); turn%2 == 1 { // every other one has this machine's own
			request.CPU = cmp.Or(n.scope.CPU, processors[turn/2])
		} else {
			request.CPU = n.scope.CPU
		}
		started := time.Now()
		run, err := n.run(limited, request)
		if err != nil {
			return err
		}
		n.take(run, request)
		if len(run.Faults) > 0 { // only a test's first fault is told, so it would hide those of later repeats
			n.repeats /= 2
		} else if time.Since(started) < turnTime/2 {
			n.repeats = min(2*request.Count, n.mostRepeats)
		}
	}
	return nil
}

func (n *native) run(ctx context.Context, request runner.Native) (*runner.NativeRun, error) {
	if plain := n.hunt.plain; plain != nil {
		return plain.natively(ctx, n.hunt, request), nil
	}
	return n.hunt.suite.Test.Natively(ctx, request)
}

func (n *native) take(run *runner.NativeRun, request runner.Native) {
	for _, name := range []string{wire.TopLevel(n.hunt.Test), n.hunt.Test} {
		own := run.Test(name)
		n.skipped = n.skipped || own != nil && own.State == sched.Skipped && !run.Cut && run.Stopped == ""
	}
	if !run.Cut && !n.skipped && run.Stopped == "" {
		n.state.runs += request.Count
	}
	if own := run.Test(n.hunt.Test); own != nil && own.State == sched.Passed || n.hunt.Test == "" && !run.Cut && len(run.Faults) == 0 {
		n.passes++
	}
	most := n.hunt.options.Runs
	n.state.done = n.skipped || run.Stopped != "" || most > 0 && n.state.runs >= most
	for _, fault := range run.Faults {
		if fault.Kind == sched.Deadlock {
			fault.Where = n.waitOf(fault.Test, run.Output)
		}
		f := judge.NewFinding(run.Result(fault))
		f.Unreplayable, f.Remarks = cmp.Or(n.hunt.uncontrolled(), "no schedule showed it"), []string{"It failed under " + n.command(request) + "."}
		matches := n.hunt.matches(f)
		// A run that was only cut short is no other fault.
		if matches || fault.Kind != sched.Deadlock && !slices.ContainsFunc(n.state.findings, func(known *judge.Finding) bool { return known.Fault.Same(fault) }) {
			n.state.findings = append(n.state.findings, f)
		}
	}
}

// waitOf returns where a test stood when its time was up.
func (n *native) waitOf(test, output string) []wire.Frame {
	log, _ := testlog.Read(strings.NewReader(output)) // reading a string cannot fail
	for _, f := range log.Failures {
		f.MarkStd(n.hunt.suite.Package)
		if len(f.Signs) > 0 && f.Test == test {
			return runner.Own(f.Signs[len(f.Signs)-1].Stack)
		}
	}
	return nil
}

func (n *native) command(request runner.Native) string {
	words := "go test"
	if n.hunt.plain == nil {
		words += " -race"
	}
	if len(request.Only) > 0 {
		words += " -run " + text.ShellWord("^("+strings.Join(request.Only, "|")+")$")
	}
	if request.Count > 1 {
		words += fmt.Sprint(" -count ", request.Count)
	}
	if request.CPU != "" {
		words += " -cpu " + request.CPU
	}
	if request.Shuffle != "" {
		words += " -shuffle " + request.Shuffle
	}
	if request.Timeout > 0 {
		words += fmt.Sprint(" -timeout ", request.Timeout)
	}
	return words
}
