package hunt

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/racehunt/racehunt/internal/explain"
	"github.com/racehunt/racehunt/internal/search"
	"github.com/racehunt/racehunt/internal/summary"
	"github.com/racehunt/racehunt/internal/supervise"
	"github.com/racehunt/racehunt/internal/target"
	"github.com/racehunt/racehunt/internal/wire"
)

// A job is the search of one target.
type job struct {
	target    *target.Target
	search    *search.Search
	expect    summary.Verdict
	spent     time.Duration
	explained []*explain.Explained // one for each of the search's findings so far
	trouble   string               // why it could not go on
	closed    bool                 // its result has been printed

	// A snapshot for the progress display.
	totals wire.Totals
	share  float64
}

func (r *run) addJob(t *target.Target, options search.Options) *job {
	j := &job{target: t, search: &search.Search{Options: options, Test: t.Test}}
	j.search.Uncontrolled = t.Uncontrolled
	j.search.Advanced = func(log []byte) error { return r.advanced(j, log) }
	r.jobs = append(r.jobs, j)
	return j
}

func (r *run) advanced(j *job, log []byte) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	s := j.search
	j.totals = s.Totals
	if s.Runs > 0 {
		j.share = float64(s.Next) / float64(s.Runs)
	}
	if s.Workload != nil && s.Workload.Iters > 0 {
		j.share = max(j.share, float64(s.NextIter)/float64(s.Workload.Iters))
	}
	if r.log == nil {
		return nil
	}
	return r.log.Add(log)
}

// advance gives j one stretch, and explains what that finds.
func (r *run) advance(ctx context.Context, j *job, budget search.Budget) error {
	started := time.Now()
	err := j.search.Advance(ctx, budget)
	j.spent += time.Since(started)
	if len(r.jobs) > 1 || j.search.Done {
		j.search.Close()
	}
	// One test's trouble must not cost the others their run.
	if crash, ok := errors.AsType[*supervise.Crash](err); ok {
		j.trouble, err = fmt.Sprintf("%v\n%s", crash, crash.Output), nil
	} else if stopped, ok := errors.AsType[*supervise.Stopped](err); ok {
		j.trouble, err = stopped.Error(), nil
	} else if errors.Is(err, supervise.ErrTimeout) {
		j.trouble, err = fmt.Sprintf("a schedule took more than %v; raise -timeout", r.Flags.Timeout), nil
	}
	// What was found is saved even if the run has been interrupted.
	for _, f := range j.search.Findings[len(j.explained):] {
		folder, claimErr := r.ensureFolder()
		if claimErr != nil {
			return claimErr
		}
		explained, explainErr := explain.Finding(ctx, j.target, f, folder, r.Save)
		if explainErr != nil {
			return explainErr
		}
		j.explained = append(j.explained, explained)
	}
	if r.thrifty && j.search.Saturated() && !j.search.Exhaustive && j.spent > thriftyTime {
		j.search.Done = true
	}
	if j.search.Done || j.trouble != "" {
		r.close(j)
	}
	return err
}

// thriftyTime is how long a default run stays with a test that has saturated.
const thriftyTime = 5 * time.Second

func (j *job) result() summary.Test {
	s := j.search
	t := summary.Test{Package: j.target.PackageName(), Name: j.target.Name(), Verdict: summary.Pass, Reason: s.Covered,
		Schedules: s.Totals.Schedules, Iters: s.Totals.Iters, Exhausted: s.Exhausted, Expect: j.expect,
		Orders: len(s.Coverage.Orders), Saturated: s.Saturated(), Notes: s.AllNotes(), Seconds: j.spent.Seconds()}
	switch {
	case len(s.Findings) > 0:
		t.Verdict, t.Reason = summary.Fail, s.Uncontrolled
	case j.trouble != "":
		t.Verdict, t.Reason = summary.Incomplete, j.trouble
	case !s.Done && (s.Next == 0 || s.Uncontrolled != ""):
		t.Verdict, t.Reason = summary.Incomplete, "the run ended before this test had run"
	case s.Skipped:
		t.Verdict = summary.Skip
	case s.Uncontrolled != "":
		t.Verdict, t.Reason = summary.Uncontrolled, s.Uncontrolled
	}
	return t
}

func (j *job) explanations() (texts []string) {
	for i, e := range j.explained {
		text := e.Text
		if n := j.search.Findings[i].Repeats; n > 1 {
			text += fmt.Sprintf("seen in %d schedules\n", n)
		}
		texts = append(texts, text)
	}
	return texts
}
