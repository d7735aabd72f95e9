package campaign

import (
	"context"
	"time"

	"github.com/racehunt/racehunt/internal/judge"
	"github.com/racehunt/racehunt/internal/runfolder/report"
	"github.com/racehunt/racehunt/internal/runner"
	"github.com/racehunt/racehunt/internal/sched"
	"github.com/racehunt/racehunt/internal/worker/wire"
)

// go test takes ten minutes to give up on a test that hangs. The hunt can often tell why within one second.

const (
	// hangShare is how much less time the search for a hang gets than the test has had.
	hangShare = 2
	// hangSchedules bounds that search, since most such tests are merely slow.
	hangSchedules = 300
)

// seekHang looks for a deadlock of a test that the plain run has long been waiting for, and prints it.
// It uses one process at a time, and only the processor time that the plain run does not want.
func (r *run) seekHang(ctx context.Context, g *group, suite *runner.Suite, test string, waited time.Duration) (found bool) {
	ctx, cancel := context.WithTimeout(ctx, waited/hangShare)
	defer cancel()
	lab := &runner.Runner{Test: suite.Named(wire.TopLevel(test)).Test}
	lab.Gentle = true
	hangs := func(f *wire.Fault) bool { return f.Kind == sched.Deadlock }
	result, err := lab.Run(ctx, runner.Schedule{Plan: runner.WarmUp(0)}, runner.Steps)
	lab.Close()
	if err != nil {
		return false
	}
	hung, usual := result.Seek(hangs), true
	if hung == nil && result.Passed() && result.Varies() {
		warm := result.Schedule
		warm.Plan.Cold, warm.Plan.MaxSteps = false, max(runner.MinSteps, 10*result.Steps)
		hung, _ = judge.Processes{Runner: lab}.Explore(ctx, warm, hangSchedules, hangs)
		usual = false
	}
	if hung == nil {
		return false
	}
	g.failures.Ledger.EnterOne(lab.Name, judge.Case{Result: hung, Number: 1, Usual: usual})
	r.say(g.Target.PackageName(), report.Hang(test, hung.Fault.Message))
	return true
}
