// Package dpor enumerates the schedules of a test, leaving out those that only
// reorder independent steps. It runs nothing itself: [Search.Next] returns the
// choices to run, and [Search.Add] takes the trace that they gave.
//
// Without a bound it is source-set dynamic partial-order reduction with sleep
// sets (Abdulla and others, POPL 2014). With one it is bounded partial-order
// reduction (Coons and others, OOPSLA 2013), which has to do without them.
package dpor

import (
	"github.com/racehunt/racehunt/internal/sched"
)

// Unbounded stands for any number of preemptions.
const Unbounded = 1<<31 - 1

// Config fixes a search.
type Config struct {
	Bound  int  // the most preemptions in a schedule
	Timers bool // timers may fire early
}

// A Trace is what one schedule did.
type Trace struct {
	Records  []sched.Record // with objects numbered in order of appearance
	Keys     []uint64       // of the goroutines, by index
	Resident []bool         // likewise: it was alive before the test began
	// Watched says that something read shared state without taking steps, so
	// that no two steps are known to be independent.
	Watched bool
}

// A Gap is the reason why some schedules were left out.
type Gap string

// The gaps that a search finds for itself.
const (
	Diverged   Gap = "the same choices did not always lead to the same steps"
	Looping    Gap = "a loop can go round for as long as others are held back, and was cut short"
	TooLong    Gap = "a schedule has too many steps or goroutines"
	Unfinished Gap = "a schedule ended while goroutines could still run"
	WideSelect Gap = "a select has more than 64 cases"
)

// boundedShare is how many runs of an unbounded search pass for each one that
// goes to its bounded companion.
const boundedShare = 4

// A Search raises a preemption bound from 0, which finds shallow bugs first and
// leaves something to claim if time runs out. Unless Config limits the bound, an
// unbounded search runs beside it and gets most of the schedules.
type Search struct {
	config  Config
	model   model
	whole   *tree // nil under a bound
	bounded *tree // nil once it has nothing to add
	runs    int
	covered int
	gap     Gap
	done    bool
}

// New returns a search that has run nothing.
func New(config Config) *Search {
	s := &Search{config: config, model: model{timers: config.Timers}}
	s.restart()
	return s
}

func (s *Search) restart() {
	s.covered, s.gap, s.bounded = -1, "", &tree{model: s.model}
	if s.config.Bound == Unbounded {
		s.whole = &tree{model: s.model, bound: Unbounded}
	}
}

// Done reports whether no schedule is left to run.
func (s *Search) Done() bool { return s.done }

// Covered returns the highest bound within which every schedule has been run,
// or one equivalent to it. That may be Unbounded, or -1 for none.
func (s *Search) Covered() int { return s.covered }

// Gap returns the first reason for which a schedule was left out, if any.
func (s *Search) Gap() Gap { return s.gap }

// TryLocks reports whether schedules must treat unlocking as a decision.
func (s *Search) TryLocks() bool { return s.model.tryLocks }

// Next returns the choices of the schedule to run. It returns the same ones
// until Add or Skip is called.
func (s *Search) Next() []sched.Choice { return s.turn().choices() }

// Add takes the trace of the schedule that Next asked for.
func (s *Search) Add(trace *Trace) {
	if seen := s.model.after(trace); seen != s.model {
		s.model = seen // what was taken for equivalent so far may not be
		s.restart()
		return
	}
	t := s.turn()
	t.add(trace)
	s.advance(t)
}

// Skip goes on without a trace of the schedule that Next asked for.
func (s *Search) Skip(why Gap) {
	t := s.turn()
	t.leaveOut(why)
	s.advance(t)
}

func (s *Search) turn() *tree {
	if s.whole == nil || s.bounded != nil && s.runs%boundedShare == boundedShare-1 {
		return s.bounded
	}
	return s.whole
}

func (s *Search) advance(t *tree) {
	s.runs++
	if s.gap == "" {
		s.gap = t.gap
	}
	if t.advance() {
		return
	}
	if t.gap == "" {
		if s.covered = t.bound; !t.pruned {
			s.covered = Unbounded
		}
	}
	switch {
	case t.bound == s.config.Bound || !t.pruned && (t.gap == "" || s.whole == nil):
		s.done = true
	case t.gap != "" && s.whole != nil:
		s.bounded = nil // higher bounds would have the same gap
	default:
		s.bounded = &tree{model: s.model, bound: t.bound + 1}
	}
}
