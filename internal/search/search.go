// Package search decides which schedule comes next.
//
// A package's census says which units are worth a search of their own: tests, the
// subtests of large ones, the parallel tests together, and the package as a whole.
//
// Schedule i of a unit depends only on the seed, on i, and on what was learnt
// from the schedules before it. Results are taken in order of i, so the number
// of workers never shows in them. Failures go to the judge's ledger.
package search

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/racehunt/racehunt/internal/judge"
	"github.com/racehunt/racehunt/internal/runner"
	"github.com/racehunt/racehunt/internal/sched"
	"github.com/racehunt/racehunt/internal/search/profile"
	"github.com/racehunt/racehunt/internal/worker/wire"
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

	// Excuses, if set, tells the findings that do not end a search, such as those in a baseline.
	Excuses func(*judge.Finding) bool
	// Suspects tell the steps, by their stacks, on which the strategies are to dwell. The first that fits a step of the test counts.
	Suspects []Suspect
}

// State is all that a search has done and learnt, apart from its failures. It survives JSON.
type State struct {
	Totals       wire.Totals
	Done         bool
	Notes        []string
	Uncontrolled []runner.Uncontrolled // the tests here that are left to the plain run
	Setting
	Progress
}

// A Setting is how the unit has to be run. When that changes, the search starts over.
type Setting struct {
	Without  []string // tests that would stop every schedule, or have had their finding
	After    []string // the tests without which it cannot pass
	Isolated bool     // each schedule needs a process of its own

	KeepsLeftovers bool // its first run leaves goroutines that later ones need
}

// Progress is how far the schedules of one Setting have come, and what they have shown.
type Progress struct {
	Next     int   // the next schedule's number, counting those of other shards
	NextIter int64 // the iterations in the schedules before it

	Suspected bool // it runs code that Options.Suspects points at
	Unmatched bool // -run and -skip left none of its subtests
	OneOrder  bool // no other schedule could go otherwise than the first
	Draws     bool // random numbers, so it may go otherwise although its orders are all known
	Exhausted bool
	Covered   string // what an exhaustive search has and has not shown
	Coverage  Coverage

	Limits     sched.Limits
	Unhurried  bool // the test counts on how much its busy loops get done
	Profile    *sched.Profile
	FirstUse   FirstUse
	Known      []wire.Known // failures that need no trip to the judge
	Unrepeated int          // how many failures were due to earlier runs in their process
	Survivors  Survivors
	Steering   Steering
}

// A Search explores one unit, a turn at a time.
type Search struct {
	Options
	Unit
	State
	Test    runner.Test
	Package *Package // nil for a test that stands alone, as a scenario does
	// Ledger takes its failures. If it is nil, the search makes one.
	Ledger *judge.Ledger

	// Saved schedules, from earlier findings, are tried first.
	Saved []runner.Schedule
	// Advanced, if set, is called whenever State has moved on and is consistent,
	// with the lines that the new schedules recorded.
	Advanced func(log []byte) error

	workers      []*worker
	profiler     profile.Builder
	perSchedule  time.Duration
	untaken      []part
	exhaustion   *exhaustion
	subprocesses *sync.Map // as in its Package, if it has one
}

// A Budget is what one turn of a search may use.
type Budget struct {
	Workers int
	Until   time.Time // start no batch after this; zero for no limit
	// Up to schedule Least, the limit is Latest instead.
	Least  int
	Latest time.Time
}

// ends reports whether the turn is over when the search has come to a schedule.
func (b Budget) ends(next int) bool {
	limit := b.Until
	if next < b.Least {
		limit = b.Latest
	}
	return !limit.IsZero() && time.Now().After(limit)
}

// Over reports whether the search has said all that it will.
func (s *Search) Over() bool { return s.Done && s.dueOpen() == nil }

// Advance goes on until the search is Over, or has spent the budget. If ctx ends
// first, the failures that it has seen stay open in the ledger.
func (s *Search) Advance(ctx context.Context, budget Budget) error {
	if s.Ledger == nil {
		s.Ledger = &judge.Ledger{}
	}
	if s.Package != nil {
		s.subprocesses = &s.Package.subprocesses
	} else if s.subprocesses == nil {
		s.subprocesses = &sync.Map{}
	}
	for !s.Over() {
		err := s.advance(ctx, budget)
		if errors.Is(err, runner.ErrTimeout) && s.native() {
			err = s.timedOut()
		}
		if err != nil || budget.ends(s.Next) && s.dueOpen() == nil {
			return err
		}
	}
	return nil
}

func (s *Search) advance(ctx context.Context, budget Budget) error {
	switch open := s.dueOpen(); {
	case open != nil:
		return s.judgeOpen(ctx, open)
	case s.Exhaustive:
		return s.exhaust(ctx)
	case s.Next == 0:
		return s.open(ctx)
	}
	return s.explore(ctx, budget)
}

// Findings returns what the judge has found so far.
func (s *Search) Findings() (findings []*judge.Finding) {
	if s.Ledger != nil {
		for _, e := range s.Ledger.Of(s.Name(), judge.Found) {
			findings = append(findings, &e.Finding)
		}
	}
	return findings
}

// PerSchedule returns about how long the latest schedules took.
func (s *Search) PerSchedule() time.Duration { return s.perSchedule }

// Share returns how much of its work the search has done, or 0 if that has no end.
func (s *Search) Share() (share float64) {
	if s.Runs > 0 {
		share = float64(s.Next) / float64(s.Runs)
	}
	if s.Workload != nil && s.Workload.Iters > 0 {
		share = max(share, float64(s.NextIter)/float64(s.Workload.Iters))
	}
	return share
}

// scope returns the tests that the search's schedules run by now.
func (s *Search) scope() sched.Scope {
	scope := s.Scope
	scope.Without, scope.After = slices.Concat(scope.Without, s.Without), s.After
	scope.DropsLeftovers = !s.KeepsLeftovers && !scope.Whole && !s.subject().repeatable()
	return scope
}

// startOver goes back to schedule 0, since what was learnt no longer holds.
func (s *Search) startOver() { s.Progress, s.untaken = Progress{}, nil }

func (s *Search) native() bool { return s.Test.Mode == wire.Native }

func (s *Search) owns(index int) bool { return s.Shards == 0 || index%s.Shards == s.Shard }

// beyond reports whether a schedule is past the search's end.
func (s *Search) beyond(at slot) bool {
	return s.Runs > 0 && at.index >= s.Runs || s.subject().beyond(at)
}

func (s *Search) note(format string, args ...any) {
	if note := fmt.Sprintf(format, args...); !slices.Contains(s.Notes, note) {
		s.Notes = append(s.Notes, note)
	}
}

// commit moves past the schedules up to and including through.
func (s *Search) commit(through slot, totals wire.Totals, log []byte) error {
	s.Next, s.NextIter = through.index+1, through.firstIter+through.calls
	s.Done = s.Done || s.beyond(slot{index: s.Next, firstIter: s.NextIter})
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
