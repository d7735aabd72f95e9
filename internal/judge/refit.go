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
	landmarksOf(failed).Refit(failed.Choices, func(choices []sched.Choice) *landmarks {
		schedule := onto.With(choices)
		schedule.Plan.Journal = failed.Crashed
		var result *runner.Result
		if result, err = j.fresh(ctx, schedule, runner.Steps); err != nil || result.Fault.Same(failed.Fault) {
			again = result
			return nil
		}
		return landmarksOf(result)
	})
	return again, err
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
