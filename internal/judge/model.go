package judge

import (
	"context"
	"fmt"
	"runtime"
	"slices"
	"time"

	"github.com/racehunt/racehunt/internal/runner"
	"github.com/racehunt/racehunt/internal/sched"
	"github.com/racehunt/racehunt/internal/text"
	"github.com/racehunt/racehunt/internal/worker/wire"
)

// No model of Go and Linux is complete. Where it has a gap, a correct test fails in every schedule.

const (
	// variedSchedules is how many get the chance to pass before a failure is taken to be in all.
	variedSchedules = 32
	// nativeTime is how long a test has on Go's own scheduler, on top of the time that it sleeps.
	nativeTime = 20 * time.Second
	// hangTime is that for a test which soon hangs under control, and so will most likely use it all.
	hangTime = 3 * time.Second
	// messageWidth is how much of the failure is told as the reason.
	messageWidth = 200
)

// compareWithGo closes a failure that every schedule has, and Go's own scheduler lacks.
func (t *trial) compareWithGo(ctx context.Context) error {
	if !t.Usual || t.Repeatable || t.Invented || isOwnCheck(t.Fault) || t.failedPlainly() || t.atLimit() {
		return nil
	}
	// Other schedules cost less than a native run. But they seldom help a test that is not known to vary.
	varies := t.failed.Varies() || t.Package != nil && t.Package.BootVaries()
	if varies {
		if passes, err := t.someSchedulePasses(ctx, 0, variedSchedules); err != nil || passes {
			return err
		}
	}
	failure := text.Clip(text.Squeeze(t.Fault.Message), messageWidth) + inParens(runner.Place(t.Fault.Where))
	lacks := t.Package != nil && t.Package.Lacks(t.Fault.Test)
	passes, err := t.passesNatively(ctx)
	if err == nil && !passes && lacks {
		t.leaveToPlainRun(failure)
	}
	if err != nil || !passes {
		return err
	}
	if !varies {
		if passes, err := t.someSchedulePasses(ctx, 0, variedSchedules); err != nil || passes {
			return err
		}
	}
	if passes, err := t.passesWithOwnProcessors(ctx); err != nil || passes {
		return err
	}
	why := "racehunt's model has a gap here"
	if lacks {
		why = "it needs a test that cannot be controlled, or " + why
	}
	t.close(WrongModel, fmt.Sprintf("it fails in every schedule and passes on Go's own scheduler, so %s: %s", why, failure))
	return nil
}

// isOwnCheck reports whether go test may well miss a fault, so that its pass says nothing.
func isOwnCheck(f *wire.Fault) bool {
	return f.Kind == sched.Race || f.Kind == sched.Leak || f.Kind == sched.Invariant
}

// passesWithOwnProcessors tries with as many as this machine has, and says so if that is what the failure needs.
func (t *trial) passesWithOwnProcessors(ctx context.Context) (bool, error) {
	here := runtime.GOMAXPROCS(0)
	if t.failed.Schedule.Scope.CPU != "" || here == sched.Processors {
		return false, nil
	}
	passes, err := t.someSchedulePasses(ctx, here, variedSchedules/4)
	if passes {
		t.needs = append(t.needs, Processors)
		t.remarks = append(t.remarks, fmt.Sprintf("It fails with four processors, and passes with this machine's %d: try go test -cpu 4.", here))
	}
	return passes, err
}

// leaveToPlainRun is for a test that may fail only for want of one that the guard has stopped.
// The plain run alone can tell. Another shard has that; if no one does, the entry stays open.
func (t *trial) leaveToPlainRun(failure string) {
	t.why = "it fails without the tests that cannot be controlled, and only the plain run has those: " + failure
	if t.Foreign {
		t.close(NoMachine, t.why)
	}
}

// someSchedulePasses tries the usual schedule and others, none of which has a stall. With 0 processors, it has the usual number.
func (t *trial) someSchedulePasses(ctx context.Context, processors, count int) (bool, error) {
	bootVaries := t.Package != nil && t.Package.BootVaries()
	base := sched.Plan{Limits: t.failed.Schedule.Plan.Limits, Cold: true}
	base.Slack, base.Procs = 0, processors
	for index := range count {
		if bootVaries {
			base.Boot = uint64(index)
		}
		result, err := t.fresh(ctx, runner.Schedule{Scope: t.failed.Schedule.Scope, Plan: sched.Search{}.Plan(base, index)}, runner.Verdict)
		if err != nil {
			return false, err
		}
		fails := slices.ContainsFunc(result.Faults, func(f *wire.Fault) bool { return runner.Within(f.Test, t.Fault.Test) })
		if result.End == sched.Finished && !fails {
			return true, nil
		}
	}
	return false, nil
}

func (t *trial) failedPlainly() bool {
	if t.Package == nil {
		return false
	}
	passed, known := t.Package.PassedPlainly(t.Fault.Test)
	return known && !passed
}

// passesNatively reports whether the test passes on Go's own scheduler. Without a plain run, that takes one
// under the guard. So it does after a cached pass, which knows nothing of what init has read since.
func (t *trial) passesNatively(ctx context.Context) (bool, error) {
	cachedPass := false
	if p := t.Package; p != nil {
		passed, known := p.PassedPlainly(t.Fault.Test)
		cachedPass = passed && !p.PlainIsFresh() && !p.Lacks(t.Fault.Test)
		if known && !cachedPass {
			return passed, nil
		}
	}
	scope := t.failed.Schedule.Scope
	if len(scope.Only) > 0 {
		scope.Only, scope.After = slices.Concat(scope.After, scope.Only), nil
	}
	timeout := nativeTime
	if t.Fault.Kind == sched.Deadlock || t.End == sched.Deadlocked {
		timeout = hangTime
	}
	timeout += min(time.Duration(t.failed.Elapsed), timeout)
	native, err := t.Lab.Natively(ctx, runner.Native{Scope: scope, Linger: true, Timeout: timeout})
	if err == nil && native.Cut {
		err = context.DeadlineExceeded
	}
	if err != nil {
		return false, err
	}
	if native.Stopped != "" {
		return cachedPass, nil
	}
	return len(native.Faults) == 0, nil
}

func inParens(place string) string {
	if place == "" {
		return ""
	}
	return " (" + place + ")"
}
