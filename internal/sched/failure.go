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

	Record int // its place in the records, counted from 1; 0 if they lack it

	key uint64 // equal for repeats within a schedule
}

// linger is how long a process under the race detector outlives a passing run.
const linger = 1e9

// maxFailures is how many different failures of one schedule are kept.
const maxFailures = 64

// Counts reports whether Fail has any use for a failure of this kind in this test.
func (s *Scheduler) Counts(kind Kind, test *Test) bool {
	if s.Late() || len(s.Failures) == maxFailures {
		return false
	}
	for i := range s.Failures {
		switch earlier := &s.Failures[i]; {
		case earlier.Kind == Panic || earlier.Kind == Livelock: // what follows is its doing
			return false
		case kind == Invariant && earlier.Kind == Invariant && earlier.Test == test: // it stays broken
			return false
		}
	}
	return true
}

// Fail records f, unless it repeats an earlier failure or only passes it on.
func (s *Scheduler) Fail(f Failure) {
	if !s.Counts(f.Kind, f.Test) || s.passesOn(f) {
		return
	}
	f.key = s.keyOf(f)
	for i := range s.Failures {
		if s.Failures[i].key == f.key && f.Kind != Race { // the detector reports none twice
			return
		}
	}
	s.mark(MarkFail, 0, Point{Stack: f.Stack})
	if f.Record = 0; !s.Truncated {
		f.Record = len(s.Records)
	}
	// A race is noted where nothing may be allocated, so Begin has made room.
	n := len(s.Failures)
	s.Failures = s.Failures[:n+1]
	s.Failures[n], s.FailureSet = f, Mix(s.FailureSet, f.key)
}

// passesOn reports whether f is only a test's or TestMain's verdict on what went before.
func (s *Scheduler) passesOn(f Failure) bool {
	if f.Kind != Assert || f.Stack != 0 && f.Test != nil {
		return false
	}
	for i := range s.Failures {
		if f.Test == nil || s.Failures[i].Test.within(f.Test.Name) {
			return true
		}
	}
	return false
}

func (s *Scheduler) keyOf(f Failure) (key uint64) {
	if f.Test != nil {
		key = f.Test.key
	}
	for _, name := range [...]string{string(f.Kind), f.Rule} {
		for i := range len(name) {
			key = Mix(key, uint64(name[i]))
		}
	}
	if f.Stack != 0 && f.Kind != Invariant {
		for _, pc := range s.Stacks[f.Stack-1] {
			key = Mix(key, uint64(pc))
		}
	}
	return key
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
	if t := s.last.Test; s.Escape.Text != "" && t.runsInParallel() && t.Left == "" {
		t.Left = why.Text
	}
	if s.Escape.Text != "" || s.drainFrom > 0 && s.woke {
		return
	}
	s.Escape, s.Stopper = why, s.Culprit()
	s.TestEnds()
}

// Kinds lists them.
var Kinds = [...]Kind{Assert, Invariant, Panic, Race, Deadlock, Leak, Livelock}
