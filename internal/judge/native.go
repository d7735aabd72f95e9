package judge

import (
	"context"
	"slices"

	"github.com/racehunt/racehunt/internal/runner"
	"github.com/racehunt/racehunt/internal/sched"
	"github.com/racehunt/racehunt/internal/worker/wire"
)

// NativeFlag is why a finding of a native search cannot be replayed.
const NativeFlag = "-native was given"

// native rules on a failure under Go's own scheduler. Nothing makes such a run
// repeat, so only one that always follows the same earlier runs is carried over.
func (j Judge) native(ctx context.Context, c Case) (Verdict, error) {
	carried := !j.Reused && !c.Schedule.Plan.Cold && len(c.History) > 0 && c.Fault.Kind != sched.Race
	for try := 0; carried && try < confirmations; try++ {
		first, err := j.Lab.Fresh(ctx, c.Schedule, runner.Verdict)
		if err != nil {
			return Verdict{}, err
		}
		second, err := j.Lab.Run(ctx, c.Schedule, runner.Verdict)
		if err != nil {
			return Verdict{}, err
		}
		carried = first.Passed() && !second.Passed()
	}
	if carried {
		return Verdict{Ruling: CarriedOver}, nil
	}
	f := NewFinding(c.Result)
	f.Unreplayable = NativeFlag
	return Verdict{Finding: f}, nil
}

// FailsAloneNatively reports whether a test that has passed in its package
// always has this fault by itself, and so merely needs the tests before it.
func (j Judge) FailsAloneNatively(ctx context.Context, alone runner.Native, fault *wire.Fault) (bool, error) {
	if fault.Kind == sched.Race {
		return false, nil
	}
	for range confirmations {
		run, err := j.Lab.Natively(ctx, alone)
		if err != nil || !slices.ContainsFunc(run.Faults, fault.Same) {
			return false, err
		}
	}
	return true, nil
}

// Cleared reports whether a native run of the whole package, which may be nil,
// shows that f was only for want of the tests that cannot be controlled.
func Cleared(f *Finding, whole *runner.NativeRun) bool {
	if whole == nil || whole.Cut {
		return false
	}
	if f.Fault.Test == "" {
		return len(whole.Faults) == 0
	}
	t := whole.Test(f.Fault.Test)
	return t != nil && t.State == sched.Passed
}
