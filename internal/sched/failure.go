package sched

// Kind is the kind of a failure, as summary.json has it.
type Kind string

// The kinds. The scheduler itself sees the first four; the others are read from
// how a schedule ends.
const (
	Assert    Kind = "assert"
	Invariant Kind = "invariant"
	Panic     Kind = "panic" // also a fatal error or an exit
	Race      Kind = "race"
	Deadlock  Kind = "deadlock"
	Leak      Kind = "leak"
	Livelock  Kind = "livelock"
)

// A Failure is what went wrong while a schedule ran.
type Failure struct {
	Kind    Kind // empty for none
	Rule    string
	Message string
	Value   any // a panic's value, if it is no string
	Test    *Test
	Stack   uint32

	mark int // its place in the records, counted from 1
}

// linger is how long a process under the race detector outlives a passing run.
const linger = 1e9

// Counts reports whether Fail would keep a failure of this kind in this test.
// The first one stands, except that a check which failed after a stall gives way
// to worse: a test that merely timed out must not hide the crash behind it.
func (s *Scheduler) Counts(kind Kind, test *Test) bool {
	switch {
	case s.Late():
		return false
	case kind == Assert && s.plan.Blame != "" && !test.within(s.plan.Blame):
		return false
	}
	return s.Failure.Kind == "" || s.Failure.Kind == Assert && s.stalledBeforeFailure && kind != Assert
}

// Fail records f, if it counts.
func (s *Scheduler) Fail(f Failure) {
	if !s.Counts(f.Kind, f.Test) {
		return
	}
	if earlier := s.Failure.mark; earlier > 0 {
		s.Records[earlier-1].Op = MarkTouch // of no object, which says nothing
	}
	s.mark(MarkFail, 0, Point{Stack: f.Stack})
	if !s.Truncated {
		f.mark = len(s.Records)
	}
	s.Failure, s.stalledBeforeFailure = f, s.Stall > 0
}

// Abort ends the schedule because the running goroutine cannot go on.
func (s *Scheduler) Abort(end End) { s.stop(end) }

// Late reports whether nothing counts any more: the process would have exited,
// or the schedule has been given up.
func (s *Scheduler) Late() bool {
	return s.Escape.Text != "" || s.drainFrom > 0 && s.clock.now-s.endedAt > linger
}

// Leave gives the schedule up because it met something that cannot be
// controlled. It may go on a little, to clean up, but nothing in it counts.
// What wakes only after the tests are over costs them nothing.
func (s *Scheduler) Leave(why Escape) {
	if s.Escape.Text != "" || s.drainFrom > 0 && s.woke {
		return
	}
	s.Escape, s.Stopper = why, s.Culprit()
	s.TestEnds()
}

// Kinds lists them.
var Kinds = [...]Kind{Assert, Invariant, Panic, Race, Deadlock, Leak, Livelock}
