package hunt

import (
	"context"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/racehunt/racehunt/internal/search"
)

const (
	// No job keeps its workers for longer than this while others wait.
	maxStretch = 5 * time.Second
	// A saturated job gets this much less time than one that still shows new orders.
	saturatedShare = 8
	// Schedules that still run when the time is up get this long to end.
	overtime = 2 * time.Second
)

// share runs the jobs in rounds, breadth first, until all are done or the time is up.
func (r *run) share(ctx context.Context) error {
	defer func() {
		for _, j := range r.jobs {
			j.search.Close()
		}
	}()
	for {
		open := slices.DeleteFunc(slices.Clone(r.jobs), func(j *job) bool { return !r.wantsTime(j) })
		if len(open) == 0 {
			return nil
		}
		stretch := maxStretch
		if !r.deadline.IsZero() {
			stretch = min(stretch, time.Until(r.deadline)*time.Duration(min(r.Workers, len(open)))/time.Duration(len(open)))
		}
		together := slices.DeleteFunc(slices.Clone(open), func(j *job) bool { return j.search.NeedsQuiet() })
		group, groupCtx := errgroup.WithContext(ctx)
		group.SetLimit(r.Workers)
		for _, j := range together {
			group.Go(func() error { return r.turn(groupCtx, j, stretch, max(r.Workers/len(together), 1), len(together) == 1) })
		}
		if err := group.Wait(); err != nil {
			return err
		}
		for _, j := range open {
			if j.search.NeedsQuiet() {
				if err := r.turn(ctx, j, stretch/time.Duration(r.Workers), 1, true); err != nil {
					return err
				}
			}
		}
	}
}

// wantsTime reports whether j is to get another turn. The default time limit
// never keeps a test from running at all.
func (r *run) wantsTime(j *job) bool {
	return !j.closed && (r.deadline.IsZero() || time.Now().Before(r.deadline) ||
		r.thrifty && (j.search.Next == 0 || j.search.Uncontrolled != ""))
}

func (r *run) turn(ctx context.Context, j *job, stretch time.Duration, workers int, alone bool) error {
	if err := ctx.Err(); err != nil || !r.wantsTime(j) {
		return err
	}
	budget := search.Budget{Workers: workers, Alone: alone, Until: r.deadline}
	if len(r.jobs) > 1 || r.thrifty || r.Search.KeepGoing {
		if j.search.Saturated() && !r.deadline.IsZero() && !r.thrifty {
			stretch /= saturatedShare
		}
		if until := time.Now().Add(stretch); r.deadline.IsZero() || until.Before(r.deadline) {
			budget.Until = until
		}
	}
	if !r.deadline.IsZero() && !r.thrifty {
		budget.Cutoff = r.deadline.Add(overtime)
	}
	return r.advance(ctx, j, budget)
}
