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

// maxFailures is how many different failures of one schedule are told apart.
const maxFailures = 16

// failures are those of one schedule. A race is noted where nothing may be allocated.
type failures struct {
	keys  [maxFailures]uint64
	fatal bool // the latest was a panic or worse, and what follows is its doing
}

// Counts reports whether Fail has any use for a failure of this kind in this test.
func (s *Scheduler) Counts(kind Kind, test *Test) bool {
	switch {
	case s.Late():
		return false
	case kind == Assert && s.plan.Blame != "" && !test.within(s.plan.Blame):
		return false
	}
	// Invariants are checked at every step, which only the failure that stands is worth.
	return s.wouldStand(kind) || kind != Invariant && !s.failures.fatal && s.Failures < maxFailures
}

// The first failure stands, except that a check which failed after a stall gives
// way to worse: a test that merely timed out must not hide the crash behind it.
func (s *Scheduler) wouldStand(kind Kind) bool {
	return s.Failure.Kind == "" || s.Failure.Kind == Assert && s.stalledBeforeFailure && kind != Assert
}

// tally counts f, and reports whether it is a new failure that the plan does not pass over.
func (s *Scheduler) tally(f Failure) bool {
	if s.Failures > 0 && f.Kind == Assert && (f.Stack == 0 || f.Test == nil) {
		return false // a test's or TestMain's verdict on what went before
	}
	var place uint64
	for _, name := range [...]string{string(f.Kind), f.Rule} {
		for i := range len(name) {
			place = Mix(place, uint64(name[i]))
		}
	}
	if f.Stack != 0 && f.Kind != Invariant {
		for _, pc := range s.Stacks[f.Stack-1] {
			place = Mix(place, uint64(pc))
		}
	}
	key := place
	if f.Kind == Race { // it has no stack, but the detector reports none twice
		key = Mix(place, uint64(s.Failures))
	}
	for _, known := range s.failures.keys[:s.Failures] {
		if known == key {
			return false
		}
	}
	if s.Failures == maxFailures {
		return true
	}
	s.failures.keys[s.Failures], s.failures.fatal = key, f.Kind == Panic || f.Kind == Livelock
	s.Failures, s.FailureSet = s.Failures+1, Mix(s.FailureSet, place)
	if s.Failures > s.plan.PassOver || s.failures.fatal {
		return true
	}
	if f.Kind == Race {
		s.RacesPassed++
	}
	return false
}

// Fail records f, if it is the failure that stands.
func (s *Scheduler) Fail(f Failure) {
	if s.pacing() && f.Kind != Race { // the clock's leaps may be to blame, so the test is Overdue after all
		s.Owed = max(s.Owed, 1)
		return
	}
	if !s.Counts(f.Kind, f.Test) || !s.tally(f) || !s.wouldStand(f.Kind) {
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
	return s.Escape.Text != "" || s.Owed > 0 && s.pacing() || s.drainFrom > 0 && s.clock.now-s.endedAt > linger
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
