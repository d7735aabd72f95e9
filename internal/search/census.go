package search

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/racehunt/racehunt/internal/judge"
	"github.com/racehunt/racehunt/internal/runner"
	"github.com/racehunt/racehunt/internal/sched"
	"github.com/racehunt/racehunt/internal/worker/wire"
)

// A Census is what the usual schedule of a whole package showed. If a test stops
// that schedule, a new process goes on with the tests that remain, and so on:
// the census is then in several pieces, and only the first is as go test runs.
type Census struct {
	Entries []*Entry // in the order in which they began
	Pieces  int
	Passed  bool // in one piece
	Varies  bool
	Solo    bool
	Outside string        // why the package cannot be controlled as a whole, if no one test is to blame
	Slept   time.Duration // on the virtual clock
	Busy    time.Duration // the part of that which passed in busy loops
	Took    time.Duration
	Output  string `json:"-"`

	Failures []*judge.Finding // as they were seen, before any judging

	byName map[string]*Entry
}

// An Entry is one test or subtest.
type Entry struct {
	Name                   string
	State                  sched.TestState
	Steps                  int64 // with those of its subtests
	Parallel, Varies, Solo bool
	Ended                  time.Duration // on the virtual clock
	InFirstPiece           bool
	Stop                   Stop
	Outsider               *Outsider `json:",omitempty"` // if Stop is Escapes

	parent   *Entry
	subtests []*Entry
}

// A Stop is the way in which a test ended its piece, or would end any other schedule of the package.
type Stop int

// The ways.
const (
	GoesOn  Stop = iota // it did not
	Escapes             // it met something that cannot be controlled
	Toils               // it needs hurrying, or more steps than a schedule may take
	Dies                // it panicked or hung
	Dawdles             // it took too large a share of the run's time
	Paced               // only real time ended its busy loops
)

// An Outsider is a test that cannot be controlled.
type Outsider struct {
	Name   string
	Why    string // it starts with "it"
	Remote bool   // it reaches another host or a real server
}

const (
	// With a time limit, the census gets a third of it, and any one test a fiftieth.
	censusShare = 3
	testShare   = 50
	// leastTestTime is two ticks of the worker's watchdog.
	leastTestTime = 500 * time.Millisecond
	// maxPieces ends the census of a suite whose subtests get new names in each process.
	maxPieces = 1000
)

// Entry returns the test of that name, or nil if the census did not reach it.
func (c *Census) Entry(name string) *Entry {
	if c.byName == nil { // it has come from a checkpoint
		entries := c.Entries
		c.Entries, c.byName = nil, map[string]*Entry{}
		for _, e := range entries {
			c.insert(e)
		}
	}
	return c.byName[name]
}

func (c *Census) insert(e *Entry) {
	for name := e.Name; e.parent == nil && strings.Contains(name, "/"); {
		name = name[:strings.LastIndexByte(name, '/')] // a subtest's own name may hold slashes
		e.parent = c.byName[name]
	}
	if e.parent != nil {
		e.parent.subtests = append(e.parent.subtests, e)
	}
	c.Entries, c.byName[e.Name] = append(c.Entries, e), e
}

// names returns the tests that fit.
func (c *Census) names(fits func(*Entry) bool) (names []string) {
	for _, e := range c.Entries {
		if fits(e) {
			names = append(names, e.Name)
		}
	}
	return names
}

// survey runs the next piece of the census.
func (s *Search) survey(ctx context.Context, budget Budget) error {
	if s.Census == nil {
		s.Census = &Census{}
	}
	c, started := s.Census, time.Now()
	schedule := runner.Schedule{Scope: s.Scope, Plan: runner.WarmUp(0)}
	schedule.Plan.Drain, schedule.Plan.Impatient, schedule.Plan.Paces = judge.LongDrain, true, true
	schedule.Scope.Without = c.names(func(e *Entry) bool {
		return (e.State.Over() || e.Stop != GoesOn) && (e.parent == nil || !e.parent.State.Over() || e.parent.Stop == GoesOn && e.Stop != GoesOn)
	})
	var allowed time.Duration
	if !budget.End.IsZero() {
		whole := time.Until(budget.End) + c.Took
		allowed = whole / censusShare
		schedule.Plan.TestTime, schedule.Plan.RunTime = int64(max(whole/testShare, leastTestTime)), int64(max(allowed-c.Took, 1))
	}
	limited, cancel := budget.within(ctx)
	defer cancel()
	defer s.Close()
	result, err := s.runner(0).Run(limited, schedule, runner.Verdict)
	if err == nil && result.Crashed {
		schedule.Plan.Journal = true // to learn which test it was
		result, err = s.runner(0).Run(limited, schedule, runner.Verdict)
	}
	if err != nil {
		s.setAsidePrinted(s.runner(0).Unfinished)
		return cutOff(ctx, err)
	}
	c.add(result)
	c.noteFailures(result)
	c.Took += time.Since(started)
	s.Done = result.End == sched.Finished || result.Stopper == "" || allowed > 0 && c.Took > allowed || c.Pieces >= maxPieces
	return s.advanced(nil)
}

// add takes in one piece.
func (c *Census) add(r *runner.Result) {
	c.Pieces++
	c.Passed = c.Pieces == 1 && r.Passed()
	c.Varies, c.Solo = c.Varies || r.Varies(), c.Solo || r.Solo
	c.Output += r.Output
	for _, t := range r.Tests {
		e := c.Entry(t.Name)
		if e == nil {
			e = &Entry{Name: t.Name, InFirstPiece: c.Pieces == 1}
			c.insert(e)
		}
		e.Parallel, e.Varies, e.Solo = e.Parallel || t.Parallel, e.Varies || t.Varies, e.Solo || t.Solo
		e.Ended = c.Slept + time.Duration(t.Ended)
		e.InFirstPiece = e.InFirstPiece && (c.Pieces == 1 || e.State.Over())
		// A name can come twice, by -count or from an external test package. The worst run stands.
		if e.State != sched.Failed && (e.State != sched.Passed || t.State != sched.Skipped) {
			e.State = t.State
		}
		if t.Paced {
			e.Stop = Paced
		}
		for above := e; above != nil; above = above.parent {
			above.Steps += t.Steps
		}
	}
	c.Slept, c.Busy = c.Slept+time.Duration(r.Elapsed), c.Busy+time.Duration(r.BusyTime)
	if r.Fault != nil {
		if e := c.Entry(r.Fault.Test); e != nil && !unending(r) && !c.pacedOnly(r.Fault) {
			e.State = sched.Failed
		}
	}
	c.blame(r)
}

// pacedOnly reports whether a fault may be due to the leaps of a paced clock.
func (c *Census) pacedOnly(f *wire.Fault) bool {
	e := c.Entry(f.Test)
	return e != nil && e.Stop == Paced && !e.State.Over() && f.Kind == sched.Deadlock
}

// blame records what stopped a piece, if anything did.
func (c *Census) blame(r *runner.Result) {
	e := c.Entry(r.Stopper)
	if e == nil {
		if r.End == sched.Escaped {
			c.Outside = judge.Escape(r)
		}
		return
	}
	if e.Stop == Paced && r.End != sched.Escaped { // no schedule would end as this one did
		return
	}
	switch r.End {
	case sched.Escaped:
		e.Stop, e.Outsider = Escapes, &Outsider{e.Name, judge.Escape(r), r.Escape.Way == sched.Remote}
	case sched.TooSlow:
		e.Stop = Dawdles
	case sched.Overdue, sched.Spun:
		e.Stop = Toils
	case sched.OutOfSteps:
		e.Stop = Toils
		if r.Polling && !r.TimerSet {
			e.Stop = Dies
		}
	default:
		e.Stop = Dies
	}
}

// unschedulable reports whether e cannot be part of a schedule of the whole package.
func (e *Entry) unschedulable() bool { return e.Stop == Escapes || e.Stop == Toils || e.Stop == Paced }

// below returns e's subtests, at any depth, that fit.
func (e *Entry) below(fits func(*Entry) bool) (found []*Entry) {
	for _, sub := range e.subtests {
		if fits(sub) {
			found = append(found, sub)
		}
		found = append(found, sub.below(fits)...)
	}
	return found
}

// sound reports whether e ran to its end without trouble, and so did its subtests.
func (e *Entry) sound() bool {
	return (e.State == sched.Passed || e.State == sched.Skipped) && (e.Stop == GoesOn || e.Stop == Paced) &&
		!slices.ContainsFunc(e.subtests, func(sub *Entry) bool { return !sub.sound() })
}

// totals counts the census's run of e as a schedule of its own.
func (e *Entry) totals() wire.Totals {
	totals := wire.Totals{Schedules: 1, Steps: e.Steps}
	if e.State == sched.Skipped {
		totals.Skipped = 1
	}
	return totals
}

// Passed reports whether the census ran e, which may be nil, to a good end.
func (e *Entry) Passed() bool { return e != nil && e.State == sched.Passed && e.sound() }

// failed reports whether e or one of its subtests failed.
func (e *Entry) failed() bool {
	return e.State == sched.Failed || e.Stop == Dies || slices.ContainsFunc(e.subtests, (*Entry).failed)
}

// stepsAfter returns, for each top-level test, the steps of those that end after it.
func (c *Census) stepsAfter() map[string]int64 {
	after, steps := map[string]int64{}, int64(0)
	for _, parallel := range []bool{true, false} {
		for _, e := range slices.Backward(c.Entries) {
			if e.parent == nil && e.Parallel == parallel {
				after[e.Name] = steps
				steps += e.Steps
			}
		}
	}
	return after
}
