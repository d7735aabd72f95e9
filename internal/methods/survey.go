package methods

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"slices"
	"sync/atomic"
	"time"

	"github.com/racehunt/racehunt/internal/methods/calls"
	"github.com/racehunt/racehunt/internal/probe"
	"github.com/racehunt/racehunt/internal/runner"
	"github.com/racehunt/racehunt/internal/sched"
	"github.com/racehunt/racehunt/internal/worker/wire"
)

// A surveyor tries the types of one package, and keeps what their runs show.
type surveyor struct {
	guards  guards
	budget  *Budget
	reached map[wire.Frame]bool
}

// surveyTime is far more than one call of each method takes, even on a busy machine.
const surveyTime = 30 * time.Second

// leastSurveyTime is what each type gets once a Budget is spent. It is enough to see a constructor spin.
const leastSurveyTime = 2 * probe.Spin

// A Budget is the time for the trial calls of all of a run's types. A nil one has no limit.
type Budget struct {
	Total time.Duration
	spent atomic.Int64
}

// Spent returns how much of the total has been used.
func (b *Budget) Spent() time.Duration {
	if b == nil {
		return 0
	}
	return min(time.Duration(b.spent.Load()), b.Total)
}

// allows returns how long one more try may take, and whether there is time for it.
func (b *Budget) allows() (time.Duration, bool) {
	if b == nil {
		return surveyTime, true
	}
	left := b.Total - b.Spent()
	return min(max(left/2, leastSurveyTime), surveyTime), left > 0
}

func (b *Budget) charge(since time.Time) {
	if b != nil {
		b.spent.Add(int64(time.Since(since)))
	}
}

// survey tries a type's constructors and methods, one at a time.
func (s *surveyor) survey(ctx context.Context, test runner.Test, makers int) (calls.Plan, error) {
	return withUsable(makers, s.budget, func(bits int, limit time.Duration) (calls.Plan, bool, error) {
		defer s.budget.charge(time.Now())
		test.Timeout = limit
		return s.surveyWith(ctx, test, bits)
	})
}

// withUsable surveys with all the constructors. If that does not get through, it
// tries each constructor apart, and goes on with those that do.
func withUsable(makers int, budget *Budget, survey func(bits int, limit time.Duration) (plan calls.Plan, through bool, err error)) (calls.Plan, error) {
	limit, _ := budget.allows()
	plan, through, err := survey(1<<makers-1, limit)
	if through || err != nil || makers == 1 {
		return plan, err
	}
	usable, deadline := 0, time.Now().Add(2*limit) // if the methods are what is slow, every constructor would take that long
	for i := 0; i < makers && time.Now().Before(deadline); i++ {
		limit, inTime := budget.allows()
		if !inTime {
			break
		}
		_, through, err := survey(1<<i, limit)
		if err != nil {
			return plan, err
		}
		if through {
			usable |= 1 << i
		}
	}
	if usable != 0 {
		plan, _, err = survey(usable, limit)
	}
	return plan, err
}

// surveyWith tries the constructors whose bits are set. Unless it gets through, the plan only says why not.
func (s *surveyor) surveyWith(ctx context.Context, test runner.Test, makers int) (plan calls.Plan, through bool, err error) {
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
			s.reached[frame] = true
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
