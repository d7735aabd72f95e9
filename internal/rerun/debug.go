package rerun

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"time"

	"github.com/racehunt/racehunt/internal/finding/trace"
	"github.com/racehunt/racehunt/internal/runner"
)

// debug runs a known run again once a debugger has attached, and traps before the step.
func debug(ctx context.Context, t *runner.Target, known *runner.Result, step int64, out io.Writer) error {
	if step > known.Steps && !known.Crashed {
		return fmt.Errorf("-step %d is past the end: the schedule has %d steps", step, known.Steps)
	}
	// A goroutine can only be stopped in front of an operation.
	run := trace.New(known, trace.NewSource(t.Package), nil)
	for next := run.Step(int(step)); next != nil && !next.Stoppable(); next = run.Step(int(step)) {
		if step++; step > known.Steps {
			return errors.New("no goroutine can be stopped from that step on; choose an earlier -step")
		}
	}
	where := ""
	if s := run.Step(int(step)); s != nil {
		where = fmt.Sprintf(" (%s by %s at %s)", s.OpName, run.Who(s), run.Top(s).Place())
	}
	lab := &runner.Runner{Test: t.Test, Started: func(pid int) {
		fmt.Fprintf(out, "racehunt: to stop before step %d%s, run this in another terminal, then type continue:\n\n\tdlv attach %d\n\n", step, where, pid)
		awaitDebugger(ctx, pid, out)
	}}
	defer lab.Close()
	schedule := known.Schedule
	schedule.Plan.BreakAt = step
	_, err := lab.Run(ctx, schedule, runner.Verdict)
	return err
}

var untraced = regexp.MustCompile(`(?m)^TracerPid:\s+0$`)

// awaitDebugger returns once the process is traced. Only Linux tells; elsewhere the user does.
func awaitDebugger(ctx context.Context, pid int, out io.Writer) {
	status := fmt.Sprintf("/proc/%d/status", pid)
	entered := make(chan struct{})
	_, err := os.Stat(status)
	if err != nil {
		fmt.Fprintln(out, "racehunt: then press Enter here")
		go func() {
			_, _ = fmt.Scanln() // whatever was typed will do
			close(entered)
		}()
	}
	ticks := time.NewTicker(50 * time.Millisecond)
	defer ticks.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-entered:
			return
		case <-ticks.C:
			if text, _ := os.ReadFile(status); err == nil && !untraced.Match(text) { // traced, or gone
				return
			}
		}
	}
}
