package judge

import (
	"context"
	"fmt"
	"time"

	"github.com/racehunt/racehunt/internal/runner"
	"github.com/racehunt/racehunt/internal/sched"
)

const (
	// pollingSteps is how long a schedule that only polls, with no timer set,
	// must go on to be a livelock. One that does more gets runner.MaxSteps.
	pollingSteps = 10_000_000
	// spinTime is how long a test that only polls under control has to end natively.
	spinTime = 20 * time.Second
)

// length tells a schedule that never ends, which is Found, from one that is merely long.
func (j Judge) length(ctx context.Context, c Case) (Verdict, error) {
	onlyPolls := c.Polling && !c.TimerSet && c.BusyTime == 0
	tooLong := fmt.Sprintf("it takes more than %d million steps", runner.MaxSteps/1_000_000)
	switch {
	case j.Invented: // the schedule ended before the serial orders could be tried
		return Verdict{Ruling: Unfinished, Why: "it loops without end" + inParens(runner.Place(c.Fault.Where))}, nil
	case c.End == sched.Spun && c.Usual:
		return Verdict{Ruling: Uncontrolled, Why: "it computes for 10 s without synchronising" + inParens(runner.Place(c.Fault.Where))}, nil
	case c.End == sched.Spun:
		return Verdict{}, nil // the usual schedule has no such stretch
	case c.Usual && onlyPolls && !j.Reused:
		native, err := j.Lab.Natively(ctx, runner.Native{Scope: c.Schedule.Scope, Timeout: spinTime})
		if err != nil || len(native.Faults) > 0 && native.Faults[0].Kind == sched.Deadlock {
			c.Schedule.Plan.MaxSteps = runner.MinSteps
			return Verdict{}, err
		}
		return Verdict{Ruling: Uncontrolled, Why: tooLong}, nil
	case c.Usual:
		return Verdict{Ruling: Uncontrolled, Why: tooLong}, nil
	case c.Schedule.Plan.MaxSteps >= runner.MaxSteps: // the usual one is too long for this to stand out
		return Verdict{Ruling: Unfinished, Why: tooLong}, nil
	}
	longer := c.Schedule
	longer.Plan.MaxSteps = runner.MaxSteps
	if onlyPolls {
		longer.Plan.MaxSteps = min(max(pollingSteps, 10*c.Schedule.Plan.MaxSteps), runner.MaxSteps)
	}
	result, err := j.fresh(ctx, longer, runner.Ending)
	if err != nil || result.End == sched.OutOfSteps {
		return Verdict{}, err
	}
	return Verdict{Ruling: TooFewSteps, Steps: result.Steps}, nil
}

func inParens(place string) string {
	if place == "" {
		return ""
	}
	return " (" + place + ")"
}
