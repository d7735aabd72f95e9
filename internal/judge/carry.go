package judge

import (
	"context"

	"github.com/racehunt/racehunt/internal/finding/shrink"
	"github.com/racehunt/racehunt/internal/judge/landmark"
	"github.com/racehunt/racehunt/internal/runner"
	"github.com/racehunt/racehunt/internal/sched"
	"github.com/racehunt/racehunt/internal/worker/wire"
)

// A choice is placed by a count of steps, which changes when a library sets itself up
// on first use, or when other tests run. This file carries a failure over such changes.

// carry returns a run of onto that has the trial's fault, or nil.
func (t *trial) carry(ctx context.Context, onto runner.Schedule) (*runner.Result, error) {
	again, err := t.refit(ctx, onto)
	if err != nil || again != nil || len(t.failed.Records) == 0 || t.failed.Decisions == 0 {
		return again, err
	}
	// Each goroutine is held at its line, however many steps the others take meanwhile.
	held := shrink.InOrder(t.failed)
	held.Scope, held.Plan.Cold, held.Plan.AsWarm, held.Plan.Boot = onto.Scope, onto.Plan.Cold, onto.Plan.AsWarm, onto.Plan.Boot
	held.Plan.Order.Patience += setUpSteps
	return t.again(ctx, held, runner.Steps)
}

// setUpSteps is how much longer goroutines are held than the failing run took.
const setUpSteps = 1_000_000

// refit makes the failing run's choices in onto, and moves them to where their operations have gone.
func (t *trial) refit(ctx context.Context, onto runner.Schedule) (again *runner.Result, err error) {
	var schedule runner.Schedule
	landmark.Refit(t.failed.Choices, func() *landmarks { return landmarksOf(t.failed) }, func(choices []sched.Choice) *landmarks {
		schedule = onto.With(choices)
		schedule.Plan.Journal = t.Crashed
		var result *runner.Result
		if result, err = t.fresh(ctx, schedule, runner.Steps); err != nil {
			return nil
		}
		if again = result.Seek(t.failed.Fault.Same); again != nil {
			return nil
		}
		return landmarksOf(result)
	})
	if err != nil || again != nil {
		return again, err
	}
	return t.jittered(ctx, schedule)
}

// jitters is how many more chances the detector gets to see a race again. It can lose one by luck alone.
const jitters = 4

// jittered returns a run of a schedule that has the trial's race after all, or nil.
func (t *trial) jittered(ctx context.Context, s runner.Schedule) (*runner.Result, error) {
	for try := 0; try < jitters && t.failed.Fault.Kind == sched.Race; try++ {
		s.Plan.Jitter++
		if again, err := t.again(ctx, s, runner.Steps); err != nil || again != nil {
			return again, err
		}
	}
	return nil, nil
}

// explore searches other schedules like one for the trial's fault, and confirms it in a new
// process. It reports whether all of them ran, so that to find nothing is evidence.
func (t *trial) explore(ctx context.Context, like runner.Schedule, count int) (again *runner.Result, complete bool, err error) {
	like.Plan.Slack = t.Schedule.Plan.Slack
	if t.failed.Stall == 0 {
		like.Plan.Slack = 0 // a stall would make it another finding
	}
	found, tried := t.Lab.Explore(ctx, like, count, t.failed.Fault.Same)
	if found == nil {
		return nil, tried >= count, ctx.Err()
	}
	again, err = t.again(ctx, found.Schedule, runner.Steps)
	return again, false, err
}

// Within one build, a goroutine is known by its go statement, and a step by its site.
type (
	landmarks = landmark.Map[wire.Frame, operation]
	operation struct {
		site uint32
		op   sched.Op
	}
)

func landmarksOf(r *runner.Result) *landmarks {
	l := landmark.New[wire.Frame, operation]()
	for _, g := range r.Goroutines {
		if origin := r.Stacks[g.Origin]; len(origin) > 0 {
			l.AddGoroutine(g.Key, origin[0])
		}
	}
	for _, step := range r.Records {
		if !step.Op.IsMark() && int(step.Task) < len(r.Goroutines) {
			l.AddStep(r.Goroutines[step.Task].Key, step.Step, operation{step.Site, step.Op})
		}
	}
	return l
}
