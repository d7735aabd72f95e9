package campaign

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/racehunt/racehunt/internal/judge"
	"github.com/racehunt/racehunt/internal/memory"
	"github.com/racehunt/racehunt/internal/runfolder/summary"
	"github.com/racehunt/racehunt/internal/runner"
	"github.com/racehunt/racehunt/internal/sched"
	"github.com/racehunt/racehunt/internal/search"
	"github.com/racehunt/racehunt/internal/turns"
	"github.com/racehunt/racehunt/internal/verdict"
)

// A job is one search. Only the goroutine whose turn it is may touch it, apart
// from the fields that the run's lock guards.
type job struct {
	run     *run
	group   *group
	target  *runner.Target
	search  *search.Search
	expect  summary.Verdict
	trouble string // why it could not go on
	retry   bool   // that was a limit, with which -resume may fare better
	closed  bool
	had     memory.Effort // in earlier runs
	touched bool          // its test is one that the change of -since has edited

	turns int
	spent time.Duration
	timed time.Time // when spent was last brought up to date
	next  int       // the search's Next when it last reported
	held  []byte    // lines for the transient log that no saved state has counted yet

	// Under the run's lock:
	shown verdict.Search
	share float64         // of its work that is done
	saved json.RawMessage // its latest savedJob
}

func (r *run) addJob(g *group, t *runner.Target, s *search.Search) *job {
	j := &job{run: r, group: g, target: t, search: s}
	s.Advanced = j.advanced
	s.Excuses = func(f *judge.Finding) bool { return g.failures.GoesOnPast(s.Name(), f) }
	j.had = g.past.record.Efforts[s.Name()]
	if s.Root != "" && g.FailedPlainly(s.Root) {
		s.Suspects = []search.Suspect{g.failures.Suspects(s.Root)}
	} else if r.change != nil {
		s.Suspects = []search.Suspect{r.change.Touches, r.change.TouchesFile}
		j.touched = r.change.TouchesTest(t.Package.Dir, t.Name())
	}
	r.show(j)
	r.mu.Lock()
	defer r.mu.Unlock()
	g.jobs, g.waiting, g.byName[s.Name()] = append(g.jobs, j), append(g.waiting, j), j
	return j
}

// String names a job in the progress display.
func (j *job) String() string {
	if j.search.Root == "" {
		return "all of " + j.target.PackageName()
	}
	return j.search.Root
}

// A search reports after every batch, which is too often to copy its state.
const showEvery = 200 * time.Millisecond

func (j *job) advanced(log []byte) error {
	if j.search.Next < j.next { // it has started over
		j.held = nil
	}
	j.next = j.search.Next
	if j.run.Matrix {
		log = named(log, j.target.Name())
	}
	if j.group.isScenarios() {
		j.held = append(j.held, log...)
	}
	if time.Since(j.timed) < showEvery {
		return nil
	}
	j.clock()
	return j.run.save(j)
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
	s := j.search
	shown := verdict.Search{Unit: s.Unit, Totals: s.Totals, Uncontrolled: slices.Clone(s.Uncontrolled),
		Done: s.Done, Closed: j.closed, Unmatched: s.Unmatched, Trouble: j.trouble}
	shown.EndedEarly = s.Done && s.Next < sched.ProfileRuns && s.Next != s.Runs && j.had.Schedules == 0
	shown.Test = summary.Test{Package: j.target.PackageName(), Name: j.target.Name(), Reason: s.Covered, Checked: j.checked(),
		Schedules: s.Totals.Schedules, Iters: s.Totals.Iters, Exhausted: s.Exhausted, Expect: j.expect,
		Orders: len(s.Coverage.Orders), Saturated: s.Saturated(), Notes: s.AllNotes(), Seconds: j.spent.Seconds()}
	r.mu.Lock()
	defer r.mu.Unlock()
	j.shown, j.share = shown, s.Share()
	if j.closed {
		j.share = 1
	}
}

func (j *job) checked() summary.Checked {
	switch s := j.search; {
	case s.Exhausted:
		return summary.Exhausted
	case s.OneOrder:
		return summary.OneOrder
	case s.Next >= sched.ProfileRuns, j.had.Schedules >= sched.ProfileRuns, s.Done && s.Runs != 1:
		return summary.Searched
	}
	return summary.Unsearched
}

// enoughTime is how long a run with the default budget stays with a test that has saturated, or with a whole package.
const enoughTime = 5 * time.Second

// Run implements turns.Job: it searches, and explains what that finds.
func (j *job) Run(ctx context.Context, turn turns.Turn) error {
	r, s := j.run, j.search
	limited, cancel := r.until(ctx, overtime)
	defer cancel()
	j.timed = time.Now()
	err := s.Advance(limited, j.budget(turn))
	j.clock()
	j.turns++
	if r.defaultBudget && j.spent > enoughTime && j.hasHadEnough() {
		s.EnterUntaken()
		s.Done = true
	}
	if turn.Crowded || s.Done || err != nil {
		s.Close()
	}
	if err == nil { // else a schedule may be half counted, which is no state to resume from
		err = r.save(j)
	}
	j.trouble, j.retry = r.troubleIn(err)
	if j.trouble != "" || errors.Is(err, context.DeadlineExceeded) && ctx.Err() == nil {
		err = nil // one test's trouble must not cost the others their run
	}
	expectedEarly := j.expect == summary.Fail && j.turns == 1 && turn.Crowded && !r.deadline.IsZero()
	if !expectedEarly { // such a finding can be explained once all have had a turn
		err = cmp.Or(err, r.explain(ctx, j.group, s.Name()))
		j.closed = s.Over() || j.trouble != ""
	}
	r.show(j)
	return err
}

func (j *job) hasHadEnough() bool {
	s := j.search
	if s.Role == search.WholePackage {
		return s.Next > 0
	}
	return s.Saturated() && !s.Draws && !s.Exhaustive && j.run.Methods == nil
}

// troubleIn words an error that keeps one job from going on, or returns "". With retry, it was a limit.
func (r *run) troubleIn(err error) (trouble string, retry bool) {
	if crash, ok := errors.AsType[*runner.Crash](err); ok {
		return fmt.Sprintf("%v\n%s", crash, crash.Output), false
	}
	if stopped, ok := errors.AsType[*runner.Stopped](err); ok {
		return stopped.Error(), true
	}
	if errors.Is(err, runner.ErrTimeout) {
		return fmt.Sprintf("a schedule took more than %v; raise -timeout", r.Flags.Timeout), true
	}
	return "", false
}
