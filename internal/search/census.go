package search

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/racehunt/racehunt/internal/ginkgo"
	"github.com/racehunt/racehunt/internal/judge"
	"github.com/racehunt/racehunt/internal/runner"
	"github.com/racehunt/racehunt/internal/sched"
	"github.com/racehunt/racehunt/internal/worker/wire"
)

// A Census is what the usual schedule of a whole package showed. If a test stops
// that schedule, a new process goes on with the tests that remain, and so on:
// the census is then in several pieces, and only the first is as go test runs.
type Census struct {
	Done    bool
	Entries []*Entry // in the order in which they began
	Pieces  int
	Passed  bool // in one piece
	Varies  bool
	Slept   time.Duration // on the virtual clock
	Busy    time.Duration // the part of that which passes in busy loops
	Took    time.Duration

	byName map[string]*Entry
}

// An Entry is one test or subtest.
type Entry struct {
	Name                     string
	State                    sched.TestState
	Steps                    int64 // with those of its subtests
	Parallel, Varies, Spawns bool
	Ended                    time.Duration // on the virtual clock
	Stop                     Stop
	Why                      string   `json:",omitempty"` // if Stop is Escapes
	Specs                    []string `json:",omitempty"` // patterns for its Ginkgo specs that start goroutines

	parent   *Entry
	subtests []*Entry
}

// A Stop is the way in which a test ended its piece.
type Stop int

// The ways.
const (
	GoesOn     Stop = iota // it did not
	Escapes                // it met something that cannot be controlled
	NeedsHurry             // it waits for a timer in a busy loop
	KeepsBusy              // it computes or takes steps past the limit
	Dies                   // it panicked or hung
	TakesLong              // it took too large a share of the run's time
)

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

// TakeCensus runs the next piece of c, in a run that has until end, unless that is zero.
// Its failures go into the ledger, for the search of their test to have judged.
func (p *Package) TakeCensus(ctx context.Context, c *Census, options Options, end time.Time) error {
	if p.Suite.Uncontrolled != "" || p.Suite.Flags.Native {
		c.Done = true
		return nil
	}
	started := time.Now()
	schedule := runner.Schedule{Scope: p.Suite.Flags.Scope(), Plan: runner.WarmUp(0)}
	schedule.Scope.Without, schedule.Plan.Drain, schedule.Plan.Impatient = c.names((*Entry).leftOut), judge.LongDrain, true
	var allowed time.Duration
	if !end.IsZero() {
		whole := time.Until(end) + c.Took
		allowed = whole / censusShare
		schedule.Plan.TestTime, schedule.Plan.RunTime = int64(max(whole/testShare, leastTestTime)), int64(max(allowed-c.Took, 1))
	}
	detail := runner.Verdict
	if p.hasSpecs() { // its one test is many
		detail, schedule.Plan.TestTime = runner.Stacks, schedule.Plan.RunTime
	}
	lab := &runner.Runner{Test: p.Suite.Test}
	defer lab.Close()
	result, err := lab.Run(ctx, schedule, detail)
	if err == nil && result.Crashed {
		schedule.Plan.Journal = true // to learn which test it was
		if again, _ := lab.Run(ctx, schedule, runner.Verdict); again != nil && again.Crashed {
			result = again
		}
	}
	if err != nil {
		return err
	}
	c.add(result)
	if p.hasSpecs() {
		c.addSpecs(result, &ginkgo.Specs{Read: p.Suite.Package.ReadFile})
	}
	p.enterFailures(result, options)
	c.Took += time.Since(started)
	outOfTime := allowed > 0 && c.Took > allowed
	c.Done = result.End == sched.Finished || result.Stopper == "" || outOfTime || c.Pieces >= maxPieces
	return nil
}

// leftOut reports whether the next piece can do without e.
func (e *Entry) leftOut() bool {
	if !e.State.Over() && !e.stops() {
		return false
	}
	return e.parent == nil || !e.parent.State.Over() || e.stops() && !e.parent.stops()
}

// enterFailures enters a piece's. Of a test's failed checks that is only the first: its own search meets the others again.
func (p *Package) enterFailures(piece *runner.Result, options Options) {
	entered := map[string]bool{}
	for _, fault := range piece.Faults {
		if entered[fault.Test] && fault.Kind == sched.Assert {
			continue
		}
		entered[fault.Test] = true
		owner := Unit{Role: OwnTest, Root: wire.TopLevel(fault.Test)}
		if !slices.Contains(p.Suite.Tests, owner.Root) {
			owner = Unit{Role: WholePackage}
		}
		p.Ledger.EnterOne(owner.Name(), judge.Case{Result: piece.About(fault), Number: 1, Usual: true, Foreign: options.Shard > 0})
	}
}

// add takes in one piece.
func (c *Census) add(r *runner.Result) {
	c.Pieces++
	c.Passed = c.Pieces == 1 && r.Passed()
	c.Varies = c.Varies || r.Varies()
	for _, t := range r.Tests {
		c.addTest(t)
	}
	c.Slept += time.Duration(r.Elapsed)
	c.Busy += time.Duration(max(r.BusyTime, r.Owed))
	for _, fault := range r.Faults {
		if e := c.Entry(fault.Test); e != nil && fault.Kind != sched.Livelock {
			e.State = sched.Failed
		}
	}
	if r.End == sched.Escaped {
		for _, u := range escapesOf(r) {
			if e := c.Entry(u.Name); e != nil {
				e.Stop, e.Why = Escapes, u.Why
			}
		}
	} else if e := c.Entry(r.Stopper); e != nil {
		e.Stop = stopOf(r)
	}
}

func (c *Census) addTest(t *sched.Test) {
	e := c.Entry(t.Name)
	if e == nil {
		e = &Entry{Name: t.Name}
		c.insert(e)
	}
	e.Parallel = e.Parallel || t.Parallel
	e.Varies = e.Varies || t.Varies
	e.Spawns = e.Spawns || t.Spawns
	e.Ended = c.Slept + time.Duration(t.Ended)
	// A name can come twice, by -count or from an external test package. The worst run stands.
	if e.State != sched.Failed && (e.State != sched.Passed || t.State != sched.Skipped) {
		e.State = t.State
	}
	for above := e; above != nil; above = above.parent {
		above.Steps += t.Steps
	}
}

func stopOf(r *runner.Result) Stop {
	switch r.End {
	case sched.TooSlow:
		return TakesLong
	case sched.Overdue:
		return NeedsHurry
	case sched.Spun, sched.OutOfSteps:
		return KeepsBusy
	}
	return Dies
}

func (e *Entry) stops() bool { return e.Stop != GoesOn }

// any reports whether e or one of its subtests, at any depth, fits.
func (e *Entry) any(fits func(*Entry) bool) bool {
	return fits(e) || slices.ContainsFunc(e.subtests, func(sub *Entry) bool { return sub.any(fits) })
}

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

// Sound reports whether e, which may be nil, ran to its end without trouble, and so did its subtests.
func (e *Entry) Sound() bool {
	return e != nil && !e.any(func(e *Entry) bool { return e.stops() || e.State != sched.Passed && e.State != sched.Skipped })
}

// totals counts the census's run of e as a schedule of its own.
func (e *Entry) totals() wire.Totals {
	totals := wire.Totals{Schedules: 1, Steps: e.Steps}
	if e.State == sched.Skipped {
		totals.Skipped = 1
	}
	return totals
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
