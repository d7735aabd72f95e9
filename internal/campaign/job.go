package campaign

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/racehunt/racehunt/internal/finding"
	"github.com/racehunt/racehunt/internal/judge"
	"github.com/racehunt/racehunt/internal/runfolder/summary"
	"github.com/racehunt/racehunt/internal/runner"
	"github.com/racehunt/racehunt/internal/search"
	"github.com/racehunt/racehunt/internal/worker/wire"
)

// A job is one search, and what has become of its findings. Only the goroutine
// whose turn it is may touch it, apart from the fields that the run's lock guards.
type job struct {
	group     *group
	target    *runner.Target
	search    *search.Search
	expect    summary.Verdict
	explained map[*judge.Finding]*finding.Explained // an empty one for those that need no explaining
	trouble   string                                // why it could not go on
	retry     bool                                  // that was a limit, with which -resume may fare better
	closed    bool
	settled   bool              // by the census, so there is nothing to save
	carried   []summary.Finding // from before -resume, until the search has come to them again

	running   bool // the pool's own
	turns     int
	spent     time.Duration
	fruitless time.Duration // the longest turn in which no schedule ended
	timed     time.Time     // when spent was last brought up to date
	next      int           // the search's Next when it last reported
	held      []byte        // lines for the transient log that no saved state has counted yet

	// Under the run's lock:
	shown snapshot
	saved json.RawMessage // its latest savedJob
}

// A snapshot is a job as the progress display and the summary see it.
type snapshot struct {
	test       summary.Test // its own part in its test's result
	totals     wire.Totals
	sightings  []sighting
	unjudged   []sighting
	outsiders  []search.Outsider
	subtests   []runner.NativeTest
	native     *search.NativeWork
	share      float64
	done       bool // its search is
	closed     bool
	unmatched  bool
	passedOnce bool // in the census, or in a run that has not been counted
	trouble    string
}

// A sighting is a finding as one job has it.
type sighting struct {
	summary.Finding
	text      string // its explanation, if it has one
	native    bool
	accepted  bool
	entry     string // in a baseline
	duplicate bool   // another job has explained it
}

func (r *run) addJob(g *group, t *runner.Target, s *search.Search) *job {
	j := &job{group: g, target: t, search: s, explained: map[*judge.Finding]*finding.Explained{}}
	s.Advanced = func(log []byte) error { return r.advanced(j, log) }
	j.carried = r.carried[j.key()]
	j.shown = r.snapshot(j)
	r.mu.Lock()
	defer r.mu.Unlock()
	g.jobs, g.open = append(g.jobs, j), append(g.open, j)
	return j
}

// A search reports after every batch, which is too often to copy its state.
const showEvery = 200 * time.Millisecond

func (r *run) advanced(j *job, log []byte) error {
	if j.search.Next < j.next { // it has started over
		j.held = nil
	}
	j.next = j.search.Next
	if r.Matrix {
		log = named(log, j.target.Name())
	}
	if j.target.Scenario != "" {
		j.held = append(j.held, log...)
	}
	if time.Since(j.timed) < showEvery && len(j.search.Findings) == len(j.shown.sightings) {
		return nil
	}
	j.clock()
	return r.save(j)
}

// named says whose each line is, for a log that several variants share.
func named(log []byte, test string) (lines []byte) {
	start := fmt.Sprintf(`{"test":%q,`, test)
	for line := range bytes.Lines(log) {
		lines = append(append(lines, start...), line[1:]...)
	}
	return lines
}

func (j *job) clock() {
	now := time.Now()
	j.spent, j.timed = j.spent+now.Sub(j.timed), now
}

// show brings what others see of j up to date.
func (r *run) show(j *job) {
	shown := r.snapshot(j)
	r.mu.Lock()
	defer r.mu.Unlock()
	j.shown = shown
}

func (r *run) snapshot(j *job) snapshot {
	s := j.search
	shown := snapshot{totals: s.Totals, subtests: slices.Clip(s.Subtests), outsiders: slices.Clone(s.Outsiders), done: s.Over(), closed: j.closed, unmatched: s.Unmatched, passedOnce: s.PassedOnce || s.Entry.Passed(), trouble: j.trouble}
	shown.test = summary.Test{Package: j.target.PackageName(), Name: j.target.Name(), Reason: s.Covered,
		Schedules: s.Totals.Schedules, Iters: s.Totals.Iters, Exhausted: s.Exhausted, Expect: j.expect,
		Orders: len(s.Coverage.Orders), Saturated: s.Saturated(), Notes: s.AllNotes(), Seconds: j.spent.Seconds()}
	for _, f := range s.Findings {
		shown.sightings = append(shown.sightings, r.sighting(j, f))
	}
	if !r.failedFast.Load() { // go test would not have come to them
		shown.unjudged = r.unjudged(j)
	}
	if s.Native != nil {
		work := *s.Native
		work.Served = maps.Clone(work.Served)
		shown.native = &work
	}
	if s.Runs > 0 {
		shown.share = float64(s.Next) / float64(s.Runs)
	}
	if s.Workload != nil && s.Workload.Iters > 0 {
		shown.share = max(shown.share, float64(s.NextIter)/float64(s.Workload.Iters))
	}
	if j.closed {
		shown.share = 1
	}
	return shown
}

// thriftyTime is how long a default run stays with a test that has saturated.
const thriftyTime = 5 * time.Second

// advance gives j one stretch, and explains what that finds. If others wait for
// workers, it leaves no process behind.
func (r *run) advance(ctx context.Context, j *job, budget search.Budget, crowded bool) error {
	s, before, spent := j.search, j.search.Next, j.spent
	j.timed = time.Now()
	late, err := r.inTime(ctx, func(ctx context.Context) error { return s.Advance(ctx, budget) })
	j.clock()
	j.turns++
	if s.Next == before && !s.Done {
		j.fruitless = max(j.fruitless, j.spent-spent)
	}
	if r.thrifty && s.Saturated() && !s.Exhaustive && !s.Test.Invented && j.spent > thriftyTime {
		s.Done = true
	}
	if crowded || s.Done || s.NeedsQuiet() || j.group.hasQuietJobs() {
		s.Close()
	}
	if err == nil && j.expect == summary.Fail && j.turns == 1 && crowded && !r.deadline.IsZero() {
		return r.save(j) // an expected finding can be explained once all have had a turn
	}
	// An error can leave a schedule half judged, which is no state to resume from.
	consistent := err == nil && !late
	// One test's trouble must not cost the others their run.
	if crash, ok := errors.AsType[*runner.Crash](err); ok {
		j.trouble, err = fmt.Sprintf("%v\n%s", crash, crash.Output), nil
	} else if stopped, ok := errors.AsType[*runner.Stopped](err); ok {
		j.trouble, j.retry, err = stopped.Error(), true, nil
	} else if errors.Is(err, runner.ErrTimeout) {
		j.trouble, j.retry, err = fmt.Sprintf("a schedule took more than %v; raise -timeout", r.Flags.Timeout), true, nil
	}
	err = cmp.Or(err, r.explain(ctx, j, consistent))
	if s.Over() || j.trouble != "" {
		s.Close()
		j.closed = true
		r.show(j)
	}
	return err
}

// inTime runs work, and ends it once -time is up, even if it is judging a failure.
// The search has then set that aside, so it is reported all the same.
func (r *run) inTime(ctx context.Context, work func(context.Context) error) (late bool, err error) {
	if r.deadline.IsZero() || r.thrifty {
		return false, work(ctx)
	}
	limited, cancel := context.WithDeadline(ctx, r.deadline.Add(judgeOvertime))
	defer cancel()
	err = work(limited)
	if errors.Is(err, context.DeadlineExceeded) && ctx.Err() == nil {
		return true, nil
	}
	return false, err
}
