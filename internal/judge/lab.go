package judge

import (
	"context"
	"errors"

	"github.com/racehunt/racehunt/internal/finding/shrink"
	"github.com/racehunt/racehunt/internal/runner"
	"github.com/racehunt/racehunt/internal/worker/wire"
)

// A Lab runs the judge's experiments.
type Lab interface {
	// Fresh runs a schedule in a new process, and Run in the one before.
	Fresh(context.Context, runner.Schedule, runner.Detail) (*runner.Result, error)
	Run(context.Context, runner.Schedule, runner.Detail) (*runner.Result, error)
	Relive(context.Context, runner.History, *wire.Fault) (failed bool, err error)
	Natively(context.Context, runner.Native) (*runner.NativeRun, error)
	// Explore tries up to count other schedules like one, until it has a wanted fault.
	Explore(ctx context.Context, like runner.Schedule, count int, wanted func(*wire.Fault) bool) (found *runner.Result, tried int)
}

// Processes is the Lab of a real test. It must be closed.
type Processes struct{ *runner.Runner }

// Explore implements Lab.
func (p Processes) Explore(ctx context.Context, like runner.Schedule, count int, wanted func(*wire.Fault) bool) (*runner.Result, int) {
	return shrink.Search(ctx, p.Test, like, like.Plan.Data+1, count, wanted)
}

// fresh is Lab.Fresh, except that a ruined warm-up gives a result that neither passed nor failed.
func (j Judge) fresh(ctx context.Context, s runner.Schedule, detail runner.Detail) (*runner.Result, error) {
	result, err := j.Lab.Fresh(ctx, s, detail)
	if errors.Is(err, runner.ErrWarmUp) {
		return &runner.Result{Schedule: s}, nil
	}
	return result, err
}

// Work is counted in steps, so that no ruling depends on the machine's speed.
const (
	scheduleWork = 100
	// searchWork is what one search for a known fault may spend: about two seconds.
	searchWork = 2_000_000
	// fewestTries is the length of the shortest search.
	fewestTries = 32
)

// affordable returns how many schedules like a run's fit into searchWork.
func affordable(r *runner.Result, cold bool) int {
	work := r.Steps + scheduleWork
	if cold {
		work += runner.ProcessSteps
	}
	return max(int(searchWork/work), fewestTries/2)
}
