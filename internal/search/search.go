// Package search explores the schedules of one test, and decides which
// failures are findings.
//
// Schedule i depends only on the seed, on i, and on what was learnt from the
// schedules before it. Results are taken in order of i, so the number of
// workers never shows in them.
package search

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/racehunt/racehunt/internal/runner"
	"github.com/racehunt/racehunt/internal/sched"
	"github.com/racehunt/racehunt/internal/search/profile"
	"github.com/racehunt/racehunt/internal/worker/wire"
)

// LeakPolicy says which goroutine leaks are findings.
type LeakPolicy string

// The policies.
const (
	VaryingLeaks LeakPolicy = "varying" // those that some schedules have and others lack
	AllLeaks     LeakPolicy = "all"
	NoLeaks      LeakPolicy = "none"
)

// Options fix a search.
type Options struct {
	Seed       uint64
	Strategy   sched.Strategy // Scripted stands for auto
	Exhaustive bool           // instead of a Strategy
	Bound      int            // on an exhaustive search's preemptions; 0 for none, else the bound plus 1
	Slack      time.Duration
	Leaks      LeakPolicy
	KeepGoing  bool
	Runs       int // 0 for no limit
	Shard      int
	Shards     int       // 0 for a whole run
	Workload   *Workload // set for a scenario
}

// State is all that a search has done and learnt. It survives JSON.
type State struct {
	Next     int   // the next schedule's number, counting those of other shards
	NextIter int64 // the iterations in the schedules before it
	Totals   wire.Totals
	Done     bool

	Findings     []*Finding
	Notes        []string
	Uncontrolled string // why the test ran natively instead
	Skipped      bool
	Unmatched    bool // -run and -skip left none of its subtests
	Exhausted    bool
	Covered      string // what an exhaustive search has and has not shown
	Output       string // of the first schedule
	Coverage     Coverage

	Limits    sched.Limits
	Profile   *sched.Profile
	Deadlines []uint32        // sites of timers that are the test's own deadlines
	Leaking   []string        // the leaks that every schedule has had
	Ignored   []string        // leaks that turned out to be none, or are already findings
	Usual     runner.Schedule // the schedule that Leaking was seen in
	Unhurried bool            // the test counts on how much its busy loops get done
	Leftovers bool            // each run leaves goroutines that could disturb the next
	FirstUse  bool            // a process's first schedule takes other steps than later ones
	Isolated  bool            // each schedule needs a process of its own
	Solo      bool            // no other worker may run beside it
}

// A Finding is a fault, with the first schedule that showed it.
type Finding struct {
	Fault    runner.Fault
	Schedule runner.Schedule
	Number   int    // of that schedule, counted from 1
	Repeats  int    // how many schedules showed it
	Output   string // what the test printed

	// Unreplayable says why there is no schedule to replay: it ran natively.
	Unreplayable string
	// Flaky is set if the schedule did not fail again in a new process.
	Flaky bool
	// First is the failing run itself, with its steps. A checkpoint drops it.
	First *runner.Result `json:"-"`
}

// A Search explores one test, a stretch at a time.
type Search struct {
	Options
	State
	Test runner.Test

	// Saved schedules, from earlier findings, are tried first.
	Saved []runner.Schedule
	// Advanced, if set, is called whenever State has moved on and is consistent,
	// with the lines that the new schedules recorded.
	Advanced func(log []byte) error

	runners     []*runner.Runner
	profiler    profile.Builder
	perSchedule time.Duration
	exhaustion  *exhaustion
}

// A Budget is what one stretch of a search may use.
type Budget struct {
	Workers int
	Until   time.Time // start no batch after this; zero for no limit
	Cutoff  time.Time // abandon those that still run; zero for no limit
	Alone   bool      // no other search runs meanwhile
}

func (b Budget) spent() bool { return !b.Until.IsZero() && time.Now().After(b.Until) }

// NeedsQuiet reports whether only a Budget that is Alone lets the search go on.
func (s *Search) NeedsQuiet() bool { return s.solo() || s.Uncontrolled != "" }

func (s *Search) solo() bool { return s.Solo || s.Test.Suite != nil && s.Test.Suite.Solo }

// lab returns a runner for experiments. If the test cannot share the machine,
// the search's own processes make way.
func (s *Search) lab() *runner.Runner {
	if s.solo() {
		s.Close()
	}
	return &runner.Runner{Test: s.Test}
}

// errCutoff ends a stretch whose schedules were abandoned.
var errCutoff = errors.New("out of time")

// Advance goes on until the search is Done, needs quiet, or has spent the budget.
func (s *Search) Advance(ctx context.Context, budget Budget) error {
	for started := false; !s.Done && (budget.Alone || !s.NeedsQuiet()) && (!started || !budget.spent()); started = true {
		var err error
		switch {
		case s.Uncontrolled != "":
			err = s.runUncontrolled(ctx, budget)
		case s.Exhaustive:
			err = s.exhaust(ctx, budget)
		case s.Next == 0:
			err = s.open(ctx, budget)
		default:
			err = s.explore(ctx, budget)
		}
		if errors.Is(err, errCutoff) {
			return nil
		}
		if errors.Is(err, runner.ErrTimeout) && s.native() {
			s.foundNatively(timedOut(s.Test.Timeout), slot{index: s.nextOwn()}, "-native was given")
			s.Done = true
			err = s.advanced(nil)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Close ends the search's processes. It starts others if it is advanced again.
func (s *Search) Close() {
	for _, r := range s.runners {
		r.Close()
	}
}

func (s *Search) runner(i int) *runner.Runner {
	for len(s.runners) <= i {
		s.runners = append(s.runners, &runner.Runner{Test: s.Test})
	}
	return s.runners[i]
}

func (s *Search) native() bool { return s.Test.Mode == wire.Native }

func (s *Search) owns(index int) bool { return s.Shards == 0 || index%s.Shards == s.Shard }

func (s *Search) nextOwn() int {
	index := s.Next
	for !s.owns(index) {
		index++
	}
	return index
}

// over reports whether the given position is past the search's end.
func (s *Search) over(index int, iters int64) bool {
	return s.Runs > 0 && index >= s.Runs || s.Workload != nil && s.Workload.Iters > 0 && iters >= s.Workload.Iters
}

func (s *Search) note(format string, args ...any) {
	if note := fmt.Sprintf(format, args...); !slices.Contains(s.Notes, note) {
		s.Notes = append(s.Notes, note)
	}
}

// commit moves past the schedules up to and including through.
func (s *Search) commit(through slot, totals wire.Totals, log []byte) error {
	s.Next, s.NextIter = through.index+1, through.firstIter+through.calls
	s.Done = s.Done || s.over(s.Next, s.NextIter)
	if s.owns(through.index) {
		s.Totals.Add(totals)
	} else {
		log = nil
	}
	return s.advanced(log)
}

func (s *Search) advanced(log []byte) error {
	if s.Advanced == nil {
		return nil
	}
	return s.Advanced(log)
}

// within returns ctx, cut off when the budget says.
func (b Budget) within(ctx context.Context) (context.Context, context.CancelFunc) {
	if b.Cutoff.IsZero() {
		return context.WithCancel(ctx)
	}
	return context.WithDeadline(ctx, b.Cutoff)
}

// cutOff tells the budget's own deadline from the end of the whole run.
func cutOff(run context.Context, err error) error {
	if errors.Is(err, context.DeadlineExceeded) && run.Err() == nil {
		return errCutoff
	}
	return err
}
