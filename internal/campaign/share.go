package campaign

import (
	"cmp"
	"context"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/racehunt/racehunt/internal/runfolder/summary"
	"github.com/racehunt/racehunt/internal/search"
)

const (
	// No job keeps its workers for longer than this while others wait.
	maxStretch = 5 * time.Second
	// A shorter turn would go mostly on starting processes.
	minStretch = 100 * time.Millisecond
	// How many brief turns a job gets, at most, to run a schedule or to fail as expected.
	glances = 8
	// A saturated job gets this much less time than one that still shows new orders.
	saturatedShare = 8
	// Schedules that still run when the time is up get this long to end.
	overtime = 2 * time.Second
)

// share runs the jobs in rounds, breadth first, until all are done or the time is up.
func (r *run) share(ctx context.Context) (err error) {
	defer func() {
		for _, j := range r.jobs {
			j.search.Close()
		}
	}()
	// A resumed run has jobs that are over, or have findings yet to be explained.
	for _, j := range r.jobs {
		if j.saved != nil {
			if err := r.settle(ctx, j, true); err != nil {
				return err
			}
		}
	}
	defer func() { err = cmp.Or(err, r.settleLeftovers(ctx)) }()
	if err := r.glance(ctx); err != nil {
		return err
	}
	for {
		open := slices.DeleteFunc(slices.Clone(r.jobs), func(j *job) bool { return !r.wantsTime(j) })
		if len(open) == 0 {
			return nil
		}
		if err := r.round(ctx, open); err != nil {
			return err
		}
	}
}

// glance makes sure that even a short -time reaches every job: all get brief
// turns before any gets a long one.
func (r *run) glance(ctx context.Context) error {
	if r.deadline.IsZero() || r.thrifty || len(r.jobs) <= r.Workers {
		return nil
	}
	r.glancing = true
	defer func() { r.glancing = false }()
	for range glances {
		unseen := slices.DeleteFunc(slices.Clone(r.jobs), func(j *job) bool {
			s := j.search
			return s.Done || len(s.Findings) > 0 || s.NeedsQuiet() || s.Totals.Schedules > 0 && j.expect != summary.Fail
		})
		if err := r.turns(ctx, unseen, minStretch); err != nil {
			return err
		}
	}
	return nil
}

// settleLeftovers writes the files of findings that there was no time to shrink.
func (r *run) settleLeftovers(ctx context.Context) (err error) {
	ctx, cancel := context.WithCancel(ctx)
	cancel()
	for _, j := range r.jobs {
		if !j.closed && len(j.search.Findings) > len(j.explained) {
			err = cmp.Or(err, r.settle(ctx, j, false))
		}
	}
	return err
}

// round gives each job one turn. The saturated ones have theirs together, so
// that no worker idles while it waits for a longer turn to end.
func (r *run) round(ctx context.Context, open []*job) error {
	// Those that have had least go first, in case this round is cut short.
	slices.SortStableFunc(open, func(a, b *job) int { return cmp.Compare(a.spent, b.spent) })
	var growing, saturated, quiet []*job
	for _, j := range open {
		switch {
		case j.search.NeedsQuiet():
			quiet = append(quiet, j)
		case j.search.Saturated() && !r.deadline.IsZero() && !r.thrifty:
			saturated = append(saturated, j)
		default:
			growing = append(growing, j)
		}
	}
	// Each job's allowance is of one worker's time.
	allowance := maxStretch * time.Duration(max(r.Workers/len(open), 1))
	if !r.deadline.IsZero() {
		// Turns overrun, so a round plans for only half of what is left.
		allowance = min(allowance, time.Until(r.deadline)/time.Duration(2*len(open))*time.Duration(r.Workers))
	}
	if err := r.turns(ctx, growing, allowance); err != nil {
		return err
	}
	lesser := allowance
	if len(saturated) < len(open) {
		lesser /= saturatedShare
	}
	if err := r.turns(ctx, saturated, lesser); err != nil {
		return err
	}
	for _, j := range quiet {
		stretch := allowance / time.Duration(r.Workers)
		if err := r.turn(ctx, j, stretch, 1, true); err != nil {
			return err
		}
	}
	return nil
}

// turns spreads all the workers over some jobs.
func (r *run) turns(ctx context.Context, jobs []*job, allowance time.Duration) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(r.Workers)
	for i, j := range jobs {
		workers := max((r.Workers+len(jobs)-1-i)/len(jobs), 1)
		stretch := allowance / time.Duration(max(r.Workers/len(jobs), 1))
		group.Go(func() error { return r.turn(ctx, j, stretch, workers, len(jobs) == 1) })
	}
	return group.Wait()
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
		if until := time.Now().Add(max(stretch, minStretch)); r.deadline.IsZero() || until.Before(r.deadline) {
			budget.Until = until
		}
	}
	if !r.deadline.IsZero() && !r.thrifty {
		budget.Cutoff = r.deadline.Add(overtime)
	}
	return r.advance(ctx, j, budget)
}
