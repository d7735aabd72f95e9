package sched

// Invented calls may hang, spin or crash and be no bug, because they do so in a
// serial order too. So their goroutines run on a stage, where none of that ends
// the schedule: it is only noted, and the test that invented them decides.

// A Pace says who picks the next goroutine on the stage.
type Pace int

// The paces.
const (
	Explored Pace = iota // the schedule
	Closing              // the usual policy, for the rest of what was explored
	Plain                // the usual policy
	Shuffled             // chance, with no choice recorded
)

// A Mishap is what went wrong on the stage.
type Mishap struct {
	Crash   Failure // the first panic, fatal error or exit
	Stopped Remark  // the first thing that the guard kept from happening
	Spun    bool    // goroutines ran past the bound on steps, and were frozen
}

type stage struct {
	pace   Pace
	bound  int64 // on the steps between two moments at which all are blocked; 0 off the stage
	since  int64 // the step of the latest such moment
	waiter *Task
	keeper *Task // called Stage last

	mishap    Mishap
	witnessed Mishap // by the end of Closing
	records   int    // how many there were when that ended
	born      int    // and how many goroutines
	convicted bool
}

// Invented reports whether t makes invented calls, or was started by one.
func (t *Task) Invented() bool { return t != nil && t.Test != nil && t.Test.invents }

// IsTest reports whether t is a test's own goroutine.
func (t *Task) IsTest() bool { return t.isTest }

// Stage sets how the running goroutine t and all of its test go on. A bound of
// 0 hands the schedule back to the rest of the test.
func (s *Scheduler) Stage(t *Task, pace Pace, bound int64) {
	g := &s.stage
	if g.pace == Closing {
		g.witnessed, g.records, g.born = g.mishap, len(s.Records), s.Born()
	}
	if pace != Closing {
		g.mishap = Mishap{}
	}
	t.Test.invents = true
	g.pace, g.bound, g.since, g.keeper = pace, bound, s.Steps, t
	s.settled = pace != Explored
	s.progress.step, s.progress.time, s.clock.firings = s.Steps, s.clock.now, 0
}

// Mishap returns what has gone wrong since the latest call of Stage.
func (s *Scheduler) Mishap() *Mishap { return &s.stage.mishap }

// Crash notes that an invented call has ended the running goroutine. It would have
// ended the process, so the others are frozen before they meet what it has left.
func (s *Scheduler) Crash(f Failure) {
	if first := &s.stage.mishap.Crash; first.Kind == "" {
		f.Record = len(s.Records)
		*first = f
	}
	for t := s.living; t != nil; t = t.after {
		if t.Invented() && !t.isTest && t != s.stage.keeper && t != s.last && t.InOnce == 0 {
			if t.State == Ready {
				s.ready.remove(t)
			}
			t.State = Frozen
		}
	}
}

// Convict fails the schedule for what its explored part did. The serial orders
// that were tried since are no part of the story.
func (s *Scheduler) Convict(f Failure) {
	if !s.Counts(f.Kind, f.Test) {
		return
	}
	keep := s.stage.records
	if crash := s.stage.witnessed.Crash; f.Kind == Panic {
		f, keep = crash, crash.Record
	}
	if !s.Truncated {
		s.Records = s.Records[:keep]
	}
	s.stage.convicted = true
	s.Fail(f)
}

// Rehearsed reports whether t belongs to one of those serial orders.
func (s *Scheduler) Rehearsed(t *Task) bool { return s.stage.convicted && int(t.Index) >= s.stage.born }

// Await blocks the running goroutine until no other can run.
func (s *Scheduler) Await(t *Task) {
	t.pending = Point{}
	s.Block(t)
	s.stage.waiter = t
}

// wakeWaiter is called when no goroutine can run. It reports whether one now can.
func (s *Scheduler) wakeWaiter() bool {
	g := &s.stage
	t := g.waiter
	g.since, g.waiter = s.Steps, nil
	if t != nil {
		s.Wake(t)
	}
	return t != nil
}

// takesTurns reports whether the stage has goroutines take random turns. Well
// before the bound they all do, so that none spins only because another is held back.
func (s *Scheduler) takesTurns() bool {
	g := &s.stage
	return g.pace == Shuffled || g.bound > 0 && s.Steps-g.since > g.bound/4
}

// spins freezes the running goroutine t for good, if the bound has been passed.
func (s *Scheduler) spins(t *Task) bool {
	g := &s.stage
	if g.bound == 0 || s.Steps-g.since <= g.bound || !t.Invented() || t.isTest {
		return false
	}
	t.State, g.mishap.Spun = Frozen, true
	return true
}

// Born returns how many goroutines the schedule has had so far.
func (s *Scheduler) Born() int { return int(s.indexed) }

// AliveSince counts the living goroutines that came after the first born.
func (s *Scheduler) AliveSince(born int) (n int) {
	for t := s.youngest; t != nil && int(t.Index) >= born; t = t.before {
		if t.Invented() && t.InOnce == 0 {
			n++
		}
	}
	return n
}
