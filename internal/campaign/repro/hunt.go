package repro

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/racehunt/racehunt/internal/judge"
	"github.com/racehunt/racehunt/internal/runfolder/report"
	"github.com/racehunt/racehunt/internal/runner"
	"github.com/racehunt/racehunt/internal/sched"
	"github.com/racehunt/racehunt/internal/search"
	"github.com/racehunt/racehunt/internal/testlog"
	"github.com/racehunt/racehunt/internal/text"
	"github.com/racehunt/racehunt/internal/turns"
	"github.com/racehunt/racehunt/internal/worker/wire"
)

const (
	// turnTime is the least that a hunt gets.
	turnTime = 500 * time.Millisecond
	// The plainest way has the time to itself until it has had firstRuns, or firstShare of the time.
	firstRuns  = 32
	firstShare = 0.75
	// A run of any other way makes way after leastPatience, or slowRuns times what one of those
	// takes: a whole package may never end in time. That way then gets twice as long.
	leastPatience = 4 * time.Second
	slowRuns      = 4
	// overtime is for what still runs when the time is up.
	overtime = 600 * time.Millisecond
	// plainTime is how long the plainest ways have to themselves.
	plainTime = time.Second
	// graceTime is how much longer a schedule is sought for a failure that has shown without one.
	graceTime = 10 * time.Second
)

// A hunt is the search for one reported failure.
type hunt struct {
	*testlog.Matcher
	suite   *runner.Suite // as the ways run it by now
	plain   *plainBinary  // set if -race leaves the test out
	options search.Options
	workers int

	start, deadline time.Time
	ways            []*way
	seen            map[*judge.Finding]bool
	match           *sighting
	others          []sighting
	notes           []string
	gone            string // the log's subtest, if it is not here
	status          atomic.Pointer[report.Status]
}

// A sighting is a finding, with the test as it was run.
type sighting struct {
	*judge.Finding
	target  *runner.Target
	strayed bool // as in progress
}

func (s sighting) replayable() bool { return s.Unreplayable == "" && !s.Flaky }

func newHunt(f *testlog.Failure, suite *runner.Suite, options search.Options, workers int) *hunt {
	h := &hunt{Matcher: testlog.NewMatcher(f, suite.Package), options: options, workers: workers, seen: map[*judge.Finding]bool{}}
	own := *suite
	own.Target = suite.Named("")
	own.Flags.Shuffle = cmp.Or(own.Flags.Shuffle, f.Shuffle)
	h.suite = &own
	h.options.Leaks, h.options.Suspects = search.NoLeaks, []search.Suspect{h.Suspects}
	h.options.Excuses = func(f *judge.Finding) bool { return !h.matches(f) }
	return h
}

func (h *hunt) matches(f *judge.Finding) bool {
	run := *f.First
	run.Fault, run.Output = &f.Fault, f.Output
	return h.Matches(&run)
}

func (h *hunt) reports(kind sched.Kind) bool {
	return slices.ContainsFunc(h.Signs, func(sign testlog.Sign) bool { return sign.Kind == kind })
}

// run gives the ways turns until one has a replay of the failure, or the time is up.
func (h *hunt) run(ctx context.Context, allowed time.Duration, progress *report.Progress) {
	h.start = time.Now()
	h.deadline = h.start.Add(allowed)
	h.begin()
	h.status.Store(&report.Status{})
	progress.Start(func() report.Status {
		status := *h.status.Load()
		status.Share = float64(time.Since(h.start)) / float64(allowed)
		return status
	})
	defer progress.Stop()
	defer h.close()
	// Ways take turns one at a time, each with all the workers.
	pool := turns.Pool{Workers: 1, Deadline: h.deadline, Jobs: h.open}
	_ = pool.Share(ctx) // a way keeps its trouble to itself
	for _, w := range h.ways {
		h.takeUnjudged(w)
	}
	if h.match != nil && h.match.replayable() && time.Now().Before(h.deadline) {
		h.dropConditions(ctx)
	}
}

func (h *hunt) close() {
	for _, w := range h.ways {
		w.close()
	}
}

// open returns the ways whose stage has come, for as long as the hunt goes on.
func (h *hunt) open() (jobs []turns.Job) {
	if time.Now().After(h.deadline) || h.match != nil && h.match.replayable() {
		return nil
	}
	due := atOnce
	if elapsed := time.Since(h.start); elapsed > h.deadline.Sub(h.start)/2 {
		due = last
	} else if elapsed > plainTime {
		due = wider
	}
	onlyNative := h.uncontrolled() != ""
	open := slices.DeleteFunc(slices.Clone(h.ways), func(w *way) bool {
		return w.dropped || w.progress().done || onlyNative && !w.isNative() || h.match != nil && (w.isNative() || w.stage == last)
	})
	// Native runs never come to an end, so no stage waits for them.
	for due < last && !slices.ContainsFunc(open, func(w *way) bool { return w.stage <= due && !w.isNative() }) {
		due++
	}
	for _, w := range open {
		if w.stage <= due {
			jobs = append(jobs, w)
		}
	}
	return jobs
}

// Wants implements turns.Job.
func (w *way) Wants() (turns.Place, bool) {
	if w.goesFirst() {
		return turns.Place{}, true
	}
	return turns.Place{Stage: 1, Time: (w.spent - w.ahead + turnTime/2) * time.Duration(w.thrift)}, true
}

func (w *way) goesFirst() bool {
	h := w.hunt
	return w == h.plainest() && w.progress().runs < firstRuns && float64(w.spent) < firstShare*float64(h.deadline.Sub(h.start))
}

// plainest returns the first way that can have a turn, or nil.
func (h *hunt) plainest() *way {
	onlyNative := h.uncontrolled() != ""
	for _, w := range h.ways {
		if !w.dropped && (w.isNative() || !onlyNative) {
			return w
		}
	}
	return nil
}

func (w *way) isNative() bool {
	_, is := w.attempt.(*native)
	return is
}

// Run implements turns.Job.
func (w *way) Run(ctx context.Context, t turns.Turn) error {
	h := w.hunt
	schedules, natively := h.runs()
	h.status.Store(&report.Status{Count: int64(schedules + natively), Unit: "runs", Extra: text.Line(cmp.Or(h.Test, "tests") + " " + w.name)})
	started, before, first := time.Now(), w.progress().runs, w.goesFirst()
	within := func(d time.Duration) time.Time { return started.Add(min(d, h.deadline.Sub(started))) }
	length, cutoff := min(t.Length, 2*turnTime+w.spent), h.deadline
	if plainest := h.plainest(); w != plainest {
		perRun := plainest.spent / time.Duration(max(plainest.progress().runs, 1))
		cutoff = within(length + max(leastPatience, slowRuns*perRun, 2*w.fruitless))
	}
	err := w.advance(ctx, turn{Budget: search.Budget{Workers: h.workers, Until: within(length)}, cutoff: cutoff.Add(overtime), end: h.deadline})
	if w.thrift > likely { // the others keep their processes, since a start can take seconds
		w.close()
	}
	took := time.Since(started)
	if w.spent += took; w.progress().runs == before {
		w.fruitless = max(w.fruitless, took)
	}
	if first {
		w.ahead = w.spent
	}
	// One way's trouble must not cost the others their time.
	if w.dropped = err != nil; w.dropped && ctx.Err() == nil {
		h.note(fmt.Sprintf("the search %s stopped: %v", w.name, err))
	}
	h.collect(w)
	return nil
}

// takeUnjudged takes a match that there was no time to judge. The log has shown that go test can have it.
func (h *hunt) takeUnjudged(w *way) {
	if c, ok := w.attempt.(controlled); ok && c.Ledger != nil {
		for _, e := range c.Ledger.Of(c.Name(), judge.Open) {
			if e.First != nil && h.matches(&e.Finding) {
				h.offer(sighting{&e.Finding, h.suite.Named(wire.TopLevel(e.Fault.Test)), w.progress().strayed})
			}
		}
	}
}

func (h *hunt) note(note string) {
	if !slices.Contains(h.notes, note) {
		h.notes = append(h.notes, note)
	}
}

// collect takes in what a turn has found, and changes course if that calls for it.
func (h *hunt) collect(w *way) {
	for _, f := range w.progress().findings {
		if h.seen[f] {
			continue
		}
		h.seen[f] = true
		found := sighting{f, h.suite.Named(wire.TopLevel(f.Fault.Test)), w.progress().strayed}
		switch {
		case h.matches(f):
			h.offer(found)
		case f.Stall > h.options.Slack: // no finding, by the user's own measure
		case !slices.ContainsFunc(h.others, func(other sighting) bool { return other.Fault.Same(&f.Fault) }):
			h.others = append(h.others, found)
		}
	}
	c, isControlled := w.attempt.(controlled)
	switch {
	case h.match != nil:
	case isControlled && c.Unmatched && c.Root == h.Test && h.Test != wire.TopLevel(h.Test):
		h.note(fmt.Sprintf("there is no subtest %s here, so all of %s was searched", h.Test, wire.TopLevel(h.Test)))
		h.gone, h.Test = h.Test, wire.TopLevel(h.Test)
		h.startOver()
	}
}

func (h *hunt) startOver() {
	for _, w := range h.ways {
		w.dropped = true
	}
	h.begin()
}

// offer keeps the better match: one with a replay, and then the one that needs the least stall.
func (h *hunt) offer(found sighting) {
	switch {
	case h.match == nil:
		if grace := time.Now().Add(graceTime); grace.Before(h.deadline) {
			h.deadline = grace
		}
	case !found.replayable() || h.match.replayable() && h.match.Stall <= found.Stall:
		return
	}
	h.match = &found
}

// dropConditions takes from the match what its way added, if it fails just as well without, and else says so.
func (h *hunt) dropConditions(ctx context.Context) {
	m := h.match
	failsWithout := func(drop func(*sched.Scope)) bool {
		lab, schedule := &runner.Runner{Test: m.target.Test}, m.Schedule
		defer lab.Close()
		drop(&schedule.Scope)
		result, err := lab.Fresh(ctx, schedule, runner.Steps)
		if err != nil || !result.Fault.Same(&m.Fault) {
			return false
		}
		m.First, m.Schedule = result, result.Schedule
		return true
	}
	if cpu := m.Schedule.Scope.CPU; cpu != h.suite.Flags.CPU && !failsWithout(func(s *sched.Scope) { s.CPU = "" }) {
		m.Needs = append(m.Needs, judge.Processors)
		m.Remarks = append(m.Remarks, "It fails with -cpu "+cpu+"; with four processors this schedule does not.")
	}
}

// uncontrolled returns why the test cannot be controlled, or "".
func (h *hunt) uncontrolled() string {
	if h.plain != nil {
		return "it is left out under -race"
	}
	if h.suite.Flags.Native {
		return judge.NativeFlag
	}
	for _, w := range h.ways {
		if c, ok := w.attempt.(controlled); ok && c.Root == h.Test {
			if i := slices.IndexFunc(c.Uncontrolled, func(o runner.Uncontrolled) bool { return o.Name == h.Test }); i >= 0 {
				return c.Uncontrolled[i].Why
			}
		}
	}
	return h.suite.Uncontrolled
}

// partlyUncontrolled returns why the test, or one of its subtests, cannot be controlled, or "".
func (h *hunt) partlyUncontrolled() string {
	for _, w := range h.ways {
		if c, ok := w.attempt.(controlled); ok && c.Root == h.Test && len(c.Uncontrolled) > 0 && h.uncontrolled() == "" {
			return "in " + c.Uncontrolled[0].Name + ", " + c.Uncontrolled[0].Why
		}
	}
	return h.uncontrolled()
}

// runs counts the schedules, and the native runs.
func (h *hunt) runs() (schedules, natively int) {
	for _, w := range h.ways {
		if w.isNative() {
			natively += w.progress().runs
		} else {
			schedules += w.progress().runs
		}
	}
	return schedules, natively
}

// tried says how often the test was run in each way.
func (h *hunt) tried() string {
	var names []string
	runs := map[string]int{}
	for _, w := range h.ways {
		if runs[w.name] == 0 && w.progress().runs > 0 {
			names = append(names, w.name)
		}
		runs[w.name] += w.progress().runs
	}
	var lines strings.Builder
	for _, name := range names {
		fmt.Fprintf(&lines, "\n  %s %s", text.Counted(runs[name], "run"), name)
	}
	return lines.String()
}
