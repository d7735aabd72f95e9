package judge

import (
	"context"
	"fmt"

	"github.com/racehunt/racehunt/internal/runner"
	"github.com/racehunt/racehunt/internal/sched"
)

// racehunt limits a schedule's steps, and hurries its busy loops. No real machine does either.

// pollingSteps is how long a schedule that only polls, with no timer set,
// must go on to be a livelock. One that does more gets runner.MaxSteps.
const pollingSteps = 10_000_000

// atLimit reports whether the failure is only that the schedule did not end.
func (t *trial) atLimit() bool {
	return t.Fault.Kind == sched.Livelock && (t.End == sched.OutOfSteps || t.End == sched.Spun)
}

// letRunLonger tells a schedule that never ends from one that is merely long.
func (t *trial) letRunLonger(ctx context.Context) error {
	if !t.atLimit() {
		return nil
	}
	onlyPolls := t.Polling && !t.TimerSet && t.BusyTime == 0
	tooLong := fmt.Sprintf("it takes more than %d million steps", runner.MaxSteps/1_000_000)
	if t.End == sched.Spun {
		tooLong = "it computes for too long without synchronising" + inParens(runner.Place(t.Fault.Where))
	}
	switch {
	case t.Usual:
		return t.compareLengthWithGo(ctx, onlyPolls, tooLong)
	case t.Invented: // the schedule ended before the serial orders could be tried
		t.close(NoMachine, "it loops without end"+inParens(runner.Place(t.Fault.Where)))
		return nil
	case t.End == sched.Spun: // the usual schedule has no such stretch
		return nil
	case t.Schedule.Plan.MaxSteps >= runner.MaxSteps:
		if !onlyPolls { // the usual one is too long for this to stand out
			t.close(NoMachine, tooLong)
		}
		return nil
	}
	longer := t.Schedule
	longer.Plan.MaxSteps = runner.MaxSteps
	if onlyPolls {
		longer.Plan.MaxSteps = min(max(pollingSteps, 10*t.Schedule.Plan.MaxSteps), runner.MaxSteps)
	}
	result, err := t.fresh(ctx, longer, runner.Ending)
	if err == nil && result.End != sched.OutOfSteps {
		t.close(NoMachine, "it ends when it may take more steps")
		t.steps = max(result.Steps, 1)
	}
	return err
}

// compareLengthWithGo is for a usual schedule. That is a livelock if it only polls,
// and either another schedule ends or Go's own scheduler does no better.
func (t *trial) compareLengthWithGo(ctx context.Context, onlyPolls bool, tooLong string) error {
	if !onlyPolls || t.End != sched.OutOfSteps || t.Repeatable || t.Invented {
		t.close(NoMachine, tooLong)
		return nil
	}
	shorter := *t.failed
	shorter.Schedule.Plan.MaxSteps = runner.MinSteps
	t.failed = &shorter
	if passes, err := t.passesNatively(ctx); err != nil || !passes {
		return err
	}
	ends, err := t.someSchedulePasses(ctx, 0, variedSchedules)
	if err == nil && !ends {
		t.close(NoMachine, tooLong)
	}
	return err
}

// Hurried is the experiment that closes a failure which only hurrying causes.
const Hurried = "it passes when its busy loops are not hurried"

// runUnhurried closes the failure of a test that counts on how much its busy loops get done.
func (t *trial) runUnhurried(ctx context.Context) error {
	failed := t.failed
	if failed.BusyTime == 0 || failed.Schedule.Plan.Hurry == 0 || failed.Fault.Kind == sched.Race {
		return nil
	}
	// If it hangs on what was chosen after the loops, their length is not to blame.
	if early := choicesUntilIdle(failed); early < len(failed.Choices) {
		result, err := t.fresh(ctx, failed.Schedule.With(failed.Choices[:early]), runner.Verdict)
		if err != nil || result.Passed() {
			return err
		}
	}
	unhurried := failed.Schedule
	unhurried.Plan.Hurry, unhurried.Plan.MaxSteps = 0, runner.MaxSteps
	unhurried.Plan.Cold, unhurried.Plan.Impatient = true, true // a warm-up would have no limit
	result, err := t.fresh(ctx, unhurried, runner.Verdict)
	if err == nil && result.Passed() {
		t.close(NoMachine, Hurried)
	}
	return err
}

// choicesUntilIdle counts the choices that r had made when its last busy loop ended.
func choicesUntilIdle(r *runner.Result) (early int) {
	made := 0
	for _, step := range r.Records {
		if step.Flags&sched.Departed != 0 {
			made++
		}
		if step.Flags&sched.Fair != 0 {
			early = made
		}
	}
	return early
}
