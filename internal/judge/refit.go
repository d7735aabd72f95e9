package judge

import (
	"context"

	"github.com/racehunt/racehunt/internal/judge/landmark"
	"github.com/racehunt/racehunt/internal/runner"
	"github.com/racehunt/racehunt/internal/sched"
	"github.com/racehunt/racehunt/internal/worker/wire"
)

// refit returns a run of onto that has failed's fault, or nil. It makes failed's
// choices there, and moves them to where their operations have gone.
func (j Judge) refit(ctx context.Context, failed *runner.Result, onto runner.Schedule) (again *runner.Result, err error) {
	var schedule runner.Schedule
	landmark.Refit(failed.Choices, func() *landmarks { return landmarksOf(failed) }, func(choices []sched.Choice) *landmarks {
		schedule = onto.With(choices)
		schedule.Plan.Journal = failed.Crashed
		var result *runner.Result
		if result, err = j.fresh(ctx, schedule, runner.Steps); err != nil || result.Fault.Same(failed.Fault) {
			again = result
			return nil
		}
		return landmarksOf(result)
	})
	if err == nil && again == nil {
		return j.jittered(ctx, schedule, failed.Fault)
	}
	return again, err
}

// jitters is how many more chances the detector gets to see a race again. It can lose one by luck alone.
const jitters = 4

// jittered returns a run of a schedule that has the given race after all, or nil.
func (j Judge) jittered(ctx context.Context, s runner.Schedule, fault *wire.Fault) (*runner.Result, error) {
	for try := 0; try < jitters && fault.Kind == sched.Race; try++ {
		s.Plan.Jitter++
		if result, err := j.fresh(ctx, s, runner.Steps); err != nil || result.Fault.Same(fault) {
			return result, err
		}
	}
	return nil, nil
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

// shortestScript returns a run with failed's fault that makes only the first of its choices, as few as halving finds.
func (j Judge) shortestScript(ctx context.Context, failed *runner.Result) (*runner.Result, error) {
	best := failed
	for low, high, n := 0, len(failed.Choices), 0; low < high; n = (low + high) / 2 {
		result, err := j.fresh(ctx, failed.Schedule.With(failed.Choices[:n]), runner.Steps)
		switch {
		case err != nil:
			return nil, err
		case result.Fault.Same(failed.Fault):
			best, high = result, n
		default:
			low = n + 1
		}
	}
	return best, nil
}
