package methods

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"slices"
	"time"

	"github.com/racehunt/racehunt/internal/methods/calls"
	"github.com/racehunt/racehunt/internal/probe"
	"github.com/racehunt/racehunt/internal/runner"
	"github.com/racehunt/racehunt/internal/sched"
	"github.com/racehunt/racehunt/internal/testlog"
)

// A surveyor tries the types of one package, and keeps what their runs show.
type surveyor struct {
	guards  guards
	reached map[string]bool // functions
}

// surveyTime is far more than one call of each method takes, even on a busy machine.
const surveyTime = 30 * time.Second

// survey tries a type's constructors and methods, one at a time.
func (s *surveyor) survey(ctx context.Context, test runner.Test, makers int) (calls.Plan, error) {
	return withUsable(makers, func(bits int) (calls.Plan, bool, error) { return s.surveyWith(ctx, test, bits) })
}

// withUsable surveys with all the constructors. If that does not get through, it
// tries each constructor apart, and goes on with those that do.
func withUsable(makers int, survey func(bits int) (plan calls.Plan, through bool, err error)) (calls.Plan, error) {
	plan, through, err := survey(1<<makers - 1)
	if through || err != nil || makers == 1 {
		return plan, err
	}
	usable, deadline := 0, time.Now().Add(2*surveyTime) // if the methods are what is slow, every constructor would take that long
	for i := 0; i < makers && time.Now().Before(deadline); i++ {
		_, through, err := survey(1 << i)
		if err != nil {
			return plan, err
		}
		if through {
			usable |= 1 << i
		}
	}
	if usable != 0 {
		plan, _, err = survey(usable)
	}
	return plan, err
}

// surveyWith tries the constructors whose bits are set. Unless it gets through, the plan only says why not.
func (s *surveyor) surveyWith(ctx context.Context, test runner.Test, makers int) (plan calls.Plan, through bool, err error) {
	test.Timeout = surveyTime
	lab := &runner.Runner{Test: test}
	defer lab.Close()
	schedule := runner.Schedule{Plan: runner.WarmUp(0), Params: []sched.Number{{Name: calls.SurveyParam, Value: makers}}}
	schedule.Plan.Spin = int64(probe.Spin)
	result, err := lab.Fresh(ctx, schedule, runner.Stacks)
	_, stopped := errors.AsType[*runner.Stopped](err)
	switch {
	case stopped, errors.Is(err, runner.ErrTimeout), err == nil && result.End == sched.Spun:
		plan.Trouble = "calls of it take too much time or memory"
	case err != nil:
		return plan, false, err
	case len(result.Files) > 0:
		s.guards.learn(result)
		for _, frame := range slices.Concat(result.Stacks...) {
			s.reached[testlog.Function(frame)] = true
		}
		through, err = true, json.Unmarshal(result.Files[0].Data, &plan)
		return plan, through, err
	case result.Fault != nil:
		plan.Trouble = "even one at a time, calls of it end in this: " + result.Fault.Message
	default:
		plan.Trouble = "it " + cmp.Or(result.Escape.Text, "does not get through calls that come one at a time")
	}
	return plan, false, nil
}
