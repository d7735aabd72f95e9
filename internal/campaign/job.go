package campaign

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"time"

	"github.com/racehunt/racehunt/internal/finding"
	"github.com/racehunt/racehunt/internal/runfolder/summary"
	"github.com/racehunt/racehunt/internal/runner"
	"github.com/racehunt/racehunt/internal/search"
	"github.com/racehunt/racehunt/internal/worker/wire"
)

// A job is the search of one target. Only the goroutine whose turn it is may
// touch it, apart from the fields that the run's lock guards.
type job struct {
	target    *runner.Target
	search    *search.Search
	expect    summary.Verdict
	spent     time.Duration
	explained map[*search.Finding]*finding.Explained
	trouble   string // why it could not go on
	closed    bool   // its result has been printed
	cutShort  bool   // the whole run was, which is not worth a line for each job

	timed time.Time // when spent was last brought up to date
	next  int       // the search's Next when it last reported
	held  []byte    // lines for the transient log that no saved state has counted yet

	// Under the run's lock:
	published published
	saved     json.RawMessage // its latest savedJob
}

// published is a job as the progress display and the summary see it.
type published struct {
	test      summary.Test
	totals    wire.Totals
	findings  []summary.Finding
	share     float64
	closed    bool
	printed   bool
	unmatched bool
}

func (r *run) addJob(t *runner.Target, options search.Options) *job {
	j := &job{target: t, search: &search.Search{Options: options, Test: t.Test}, explained: map[*search.Finding]*finding.Explained{}}
	j.search.Uncontrolled = t.Uncontrolled
	j.search.Advanced = func(log []byte) error { return r.advanced(j, log) }
	r.jobs = append(r.jobs, j)
	return j
}

func (r *run) advanced(j *job, log []byte) error {
	if j.search.Next < j.next { // it has started over
		j.held = nil
	}
	j.next = j.search.Next
	if r.Matrix {
		log = named(log, j.target.Name())
	}
	if len(r.Variants) > 0 {
		j.held = append(j.held, log...)
	}
	if time.Since(j.timed) < publishEvery && len(j.search.Findings) == len(j.published.findings) {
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

func (r *run) publish(j *job) {
	s := j.search
	p := published{test: j.result(), totals: s.Totals, closed: j.closed, unmatched: s.Unmatched}
	for _, f := range s.Findings {
		p.findings = append(p.findings, j.finding(f))
	}
	if s.Runs > 0 {
		p.share = float64(s.Next) / float64(s.Runs)
	}
	if s.Workload != nil && s.Workload.Iters > 0 {
		p.share = max(p.share, float64(s.NextIter)/float64(s.Workload.Iters))
	}
	if j.closed {
		p.share = 1
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	j.published = p
}

// advance gives j one stretch, and explains what that finds.
func (r *run) advance(ctx context.Context, j *job, budget search.Budget) error {
	j.timed = time.Now()
	err := j.search.Advance(ctx, budget)
	j.clock()
	if r.thrifty && j.search.Saturated() && !j.search.Exhaustive && j.spent > thriftyTime {
		j.search.Done = true
	}
	if len(r.jobs) > 1 || j.search.Done {
		j.search.Close()
	}
	if err == nil && r.glancing && j.expect == summary.Fail {
		return r.save(j) // an expected finding can be explained on its next turn
	}
	// An error can leave a schedule half judged, which is no state to resume from.
	consistent := err == nil
	// One test's trouble must not cost the others their run.
	if crash, ok := errors.AsType[*runner.Crash](err); ok {
		j.trouble, err = fmt.Sprintf("%v\n%s", crash, crash.Output), nil
	} else if stopped, ok := errors.AsType[*runner.Stopped](err); ok {
		j.trouble, err = stopped.Error(), nil
	} else if errors.Is(err, runner.ErrTimeout) {
		j.trouble, err = fmt.Sprintf("a schedule took more than %v; raise -timeout", r.Flags.Timeout), nil
	}
	return cmp.Or(err, r.settle(ctx, j, consistent))
}

// settle explains j's new findings, even if the run has been interrupted, and
// closes j if it is over.
func (r *run) settle(ctx context.Context, j *job, consistent bool) error {
	if j.expect == summary.Fail && !r.deadline.IsZero() { // only a surprise is worth overtime
		var cancel context.CancelFunc
		ctx, cancel = context.WithDeadline(ctx, r.deadline)
		defer cancel()
	}
	keep := func() error {
		if consistent {
			return r.save(j)
		}
		r.publish(j)
		return nil
	}
	unsaved := keep()
	for _, f := range j.search.Findings {
		if j.explained[f] != nil {
			continue
		}
		folder, err := r.ensureFolder()
		if err != nil {
			return err
		}
		r.hurry()
		explained, err := finding.Explain(ctx, j.target, f, folder, r.Save)
		if err != nil { // the run ends here, but a full disk may yet have room for this finding
			folder.Spend()
			unsaved = cmp.Or(unsaved, err)
			if explained, err = finding.Explain(ctx, j.target, f, folder, r.Save); err != nil {
				return err
			}
		}
		explained.Summary.RepoFile = repoFile(j.target, explained.Summary.File)
		j.explained[f], f.First = explained, nil // a trace is too large to keep for hours
		// An explanation that was cut short is for -resume to do again.
		consistent = consistent && ctx.Err() == nil
		unsaved = cmp.Or(unsaved, keep())
		r.hurry()
	}
	if j.search.Done || j.trouble != "" {
		r.close(j)
	}
	return unsaved
}

// hurry asks for a checkpoint without delay.
func (r *run) hurry() {
	select {
	case r.news <- struct{}{}:
	default:
	}
}

// repoFile returns the path by which a code host knows a file of t's module.
func repoFile(t *runner.Target, file string) string {
	module := t.Package.Module.Dir
	if t.Scenario != "" || module == "" || !filepath.IsLocal(file) {
		return ""
	}
	for dir, below := module, file; ; dir, below = filepath.Dir(dir), path.Join(filepath.Base(dir), below) {
		if _, err := os.Stat(filepath.Join(dir, ".git")); err == nil {
			return below
		}
		if dir == filepath.Dir(dir) {
			return ""
		}
	}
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
	case s.Shards > 1 && s.Totals.Schedules == 0 && s.Done:
		t.Verdict, t.Reason = summary.Skip, summary.Elsewhere
	case s.Shards > 1 && s.Totals.Schedules == 0:
		t.Verdict, t.Reason = summary.Incomplete, "the run ended before this shard's first schedule"
	}
	return t
}

// finding returns f as the summary has it, even if it has not been explained.
func (j *job) finding(f *search.Finding) summary.Finding {
	finding := summary.Finding{Test: j.target.Name(), Package: j.target.PackageName(), Kind: string(f.Fault.Kind),
		Rule: f.Fault.Rule, Message: f.Fault.Message, Schedule: f.Number, Signature: f.Fault.Signature(),
		Caveat: "the run ended before its replay file was written"}
	if e := j.explained[f]; e != nil {
		finding = e.Summary
	}
	finding.Repeats = f.Repeats
	return finding
}

func (j *job) explanations() (texts []string) {
	for _, f := range j.search.Findings {
		text := f.Fault.Message + "\n"
		if e := j.explained[f]; e != nil {
			text = e.Text
		}
		if f.Repeats > 1 {
			text += fmt.Sprintf("seen in %d schedules\n", f.Repeats)
		}
		texts = append(texts, text)
	}
	return texts
}
