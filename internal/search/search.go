// Package search decides which schedule comes next.
//
// A package is first run once as go test would run it, in a census. That says
// which units are worth a search of their own: tests, the subtests of large
// ones, the parallel tests together, and the package as a whole.
//
// Schedule i of a unit depends only on the seed, on i, and on what was learnt
// from the schedules before it. Results are taken in order of i, so the number
// of workers never shows in them.
package search

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/racehunt/racehunt/internal/judge"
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
	ShortReads bool
	Leaks      LeakPolicy
	KeepGoing  bool
	Runs       int // 0 for no limit
	Shard      int
	Shards     int       // 0 for a whole run
	Workload   *Workload // set for a scenario

	// Accepts, if set, tells the findings that are known already. They do not end a search.
	Accepts func(*judge.Finding) bool
	// Suspects, if set, tells the steps, by their stacks, on which the strategies are to dwell.
	Suspects func([]wire.Frame) bool
}

// State is all that a search has done and learnt. It survives JSON.
type State struct {
	Record
	Pass
}

// A Record is the part of a State that lasts when the search starts over.
type Record struct {
	Totals   wire.Totals
	Done     bool
	Findings []*judge.Finding
	Doubts   []*judge.Finding // failures that a test which cannot be controlled may prevent
	Notes    []string

	Strayed      bool                // some schedule was given up for what cannot be controlled
	Outsiders    []Outsider          // the tests here that cannot be controlled
	Subtests     []runner.NativeTest // as far as the census lacks them
	Without      []string            // those, and others that would stop every schedule
	After        []string            // the tests without which this one cannot pass
	Ignored      []wire.Leak
	Unrepeated   int  // how many races of invented calls were passed over
	Subprocesses int  // how many schedules have been let start one
	AsWhole      bool // it runs on the main goroutine, although alone
	WantsNative  bool // it has left a test to the native run of the package
	Keeps        bool // its first run leaves something that later ones need
	Isolated     bool // each schedule needs a process of its own
	Solo         bool // nothing else of its package may run beside it

	Census *Census     `json:",omitempty"` // of a Surveyor
	Native *NativeWork `json:",omitempty"` // of a NativeRunner
}

// A Pass is the progress through the schedules, and what they have shown.
type Pass struct {
	Next     int   // the next schedule's number, counting those of other shards
	NextIter int64 // the iterations in the schedules before it

	PassedOnce bool // the usual schedule has, even if there was no time to learn from it
	Unmatched  bool // -run and -skip left none of its subtests
	Choiceless bool // no other schedule could go otherwise than the first
	Exhausted  bool
	Covered    string // what an exhaustive search has and has not shown
	Blindness  Blindness
	Coverage   Coverage

	Limits       sched.Limits
	Profile      *sched.Profile
	Known        []wire.Known
	Avoided      []string        // the pairs of methods that invented calls keep apart
	Fruitless    int             // the repeats since the latest of those
	LookedBehind []uint64        // the sets of failures that lookBehind has been through
	Leaking      []wire.Leak     // what every schedule has left behind
	Slow         []wire.Leak     // goroutines that end by themselves, but late
	Usual        runner.Schedule // the schedule that Leaking was seen in
	Unhurried    bool            // the test counts on how much its busy loops get done
	FirstUse     bool            // a process's first schedule takes other steps than later ones
}

// A Search explores one unit, a stretch at a time.
type Search struct {
	Options
	Unit
	State
	Test    runner.Test
	Package *Package // nil for a test that stands alone, as a scenario does

	// Saved schedules, from earlier findings, are tried first.
	Saved []runner.Schedule
	// Advanced, if set, is called whenever State has moved on and is consistent,
	// with the lines that the new schedules recorded.
	Advanced func(log []byte) error

	crew
	profiler    profile.Builder
	perSchedule time.Duration
	exhaustion  *exhaustion
	unjudged    []*judge.Finding
}

// A Budget is what one stretch of a search may use.
type Budget struct {
	Workers int
	Until   time.Time // start no batch after this; zero for no limit
	Cutoff  time.Time // abandon those that still run; zero for no limit
	End     time.Time // of the whole run; zero for none
	Alone   bool      // no other search of the package runs meanwhile
	Patient bool      // Cutoff spares the search's first schedule
}

func (b Budget) spent() bool { return !b.Until.IsZero() && time.Now().After(b.Until) }

// NeedsQuiet reports whether only a Budget that is Alone lets the search go on.
func (s *Search) NeedsQuiet() bool { return s.Solo || s.Package != nil && s.Package.Suite.Solo }

// Waits reports whether the search has nothing to do until another one moves on.
func (s *Search) Waits() bool {
	if s.Role == NativeRunner {
		return !s.Package.hasNativeWork(s.Native)
	}
	return s.Done && len(s.Doubts) > 0 && s.Package.nativeRun() == nil
}

// Over reports whether the search has said all that it will.
func (s *Search) Over() bool { return s.Done && len(s.Doubts) == 0 }

// errCutoff ends a stretch whose schedules were abandoned.
var errCutoff = errors.New("out of time")

// Advance goes on until the search is Over, Waits, needs quiet, or has spent the budget.
func (s *Search) Advance(ctx context.Context, budget Budget) error {
	for !s.Over() && !s.Waits() && (budget.Alone || !s.NeedsQuiet()) {
		err := s.advance(ctx, budget)
		if errors.Is(err, runner.ErrTimeout) && s.native() {
			err = s.timedOut()
		}
		if errors.Is(err, errCutoff) {
			return nil
		}
		if err != nil || budget.spent() {
			return err
		}
	}
	return nil
}

func (s *Search) advance(ctx context.Context, budget Budget) error {
	switch {
	case s.Done:
		s.ResolveDoubts()
		return s.advanced(nil)
	case s.Role == Surveyor:
		return s.survey(ctx, budget)
	case s.Role == NativeRunner:
		return s.runNatively(ctx, budget)
	case s.Exhaustive:
		return s.exhaust(ctx, budget)
	case s.Next == 0:
		return s.open(ctx, budget)
	}
	return s.explore(ctx, budget)
}

// judge returns a judge, and the function that ends its processes. If the test
// cannot share the machine, the search's own make way.
func (s *Search) judge() (judge.Judge, func()) {
	if s.NeedsQuiet() {
		s.Close()
	}
	lab := &runner.Runner{Test: s.Test}
	j := judge.Judge{Lab: lab, Reused: s.Workload != nil, Invented: s.Test.Invented}
	if s.Package != nil && s.Role == OwnTest {
		j.Earlier = s.Package.earlier(s.Test.Name)
		j.Brief = s.Package.brief(j.Earlier)
	}
	return j, lab.Close
}

// scope returns the tests that the search's schedules run by now.
func (s *Search) scope() sched.Scope {
	scope := s.Scope
	scope.Without, scope.After = slices.Concat(scope.Without, s.Without), s.After
	if s.AsWhole {
		scope.Whole, scope.Blame = true, s.Root
	}
	scope.Litters = !s.Keeps && !scope.Whole && s.Workload == nil
	return scope
}

// startOver goes back to schedule 0, since what was learnt no longer holds.
func (s *Search) startOver() {
	s.Close()
	s.Pass, s.unjudged = Pass{}, nil
}

func (s *Search) native() bool { return s.Test.Mode == wire.Native }

func (s *Search) owns(index int) bool { return s.Shards == 0 || index%s.Shards == s.Shard }

// beyond reports whether the given position is past the search's end.
func (s *Search) beyond(index int, iters int64) bool {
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
	s.Done = s.Done || s.beyond(s.Next, s.NextIter)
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
