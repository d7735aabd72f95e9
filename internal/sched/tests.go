package sched

// TestState says how far a test has come.
type TestState uint8

// The states.
const (
	Started TestState = iota
	Paused            // in t.Parallel
	Passed
	Failed
	Skipped
)

// Over reports whether the test has ended.
func (s TestState) Over() bool { return s >= Passed }

// A Test is one run of a test, subtest, fuzz target or example. The goroutines
// and timers that it starts belong to it, however long they live.
type Test struct {
	Name     string // in full, as in TestCache/evict
	Parent   int32  `json:",omitempty"` // its place in Outcome.Tests, counted from 1; 0 at the top
	Task     int32  `json:",omitempty"` // the Index of its own goroutine
	State    TestState
	Steps    int64  `json:",omitempty"` // without those of its subtests
	Ended    int64  `json:",omitempty"` // how far the clock had moved by then
	Parallel bool   `json:",omitempty"`
	Varies   bool   `json:",omitempty"` // another schedule could make it go otherwise
	Left     string `json:",omitempty"` // the escape of a parallel one, after another had ended the schedule
	Spawns   bool   `json:",omitempty"` // it or a subtest has started a goroutine

	place  int32
	parent *Test
	key    uint64

	invents bool // see Stage
}

// BeginTest adds a test to the schedule. Its goroutine's key comes from its
// name and from how often it has run before, so that it takes the same steps
// and draws the same numbers whichever other tests run.
func (s *Scheduler) BeginTest(name string, parent *Test, earlierRuns int) *Test {
	t := &Test{Name: name, parent: parent, place: int32(len(s.Tests) + 1), key: uint64(earlierRuns), Task: s.last.Index}
	if parent != nil {
		t.Parent, t.key = parent.place, parent.key
	}
	for i := range len(name) {
		t.key = Mix(t.key, uint64(name[i]))
	}
	s.Tests = append(s.Tests, t)
	s.SetState(t, Started)
	if parent == nil { // what ran before it differs between a new process and a warm one
		s.clock.busy, s.clock.credit = 0, 0
	}
	return t
}

// SpawnsNext says that the next goroutine to be started is t's own.
func (s *Scheduler) SpawnsNext(t *Test) { s.unborn = t }

// SetState records that t has moved on. The limits on a schedule's length count
// from the latest such moment, so that a long package is not taken for a hang.
func (s *Scheduler) SetState(t *Test, state TestState) {
	t.State, t.Ended = state, s.Passed()
	if state == Failed { // for an example, this is the first that is heard of it
		s.Fail(Failure{Kind: Assert, Test: t})
	}
	if state == Paused {
		t.Parallel = true
		t.parent.vary()
	}
	if s.drainFrom == 0 {
		s.progress = progress{step: s.Steps, time: s.clock.now}
		s.clock.firings, s.clock.naps, s.clock.shortest, s.clock.changes = 0, 0, 0, 0
	}
}

// progress is the latest moment at which a test began or ended.
type progress struct {
	step, time int64
	realTime   int64 // that has passed since
}

// Vary notes that the running goroutine has used something that the seed
// decides, such as a random number.
func (s *Scheduler) Vary() { s.last.Test.vary() }

// Chance is Vary for what the program's own code has asked for.
func (s *Scheduler) Chance(draw bool) {
	s.Vary()
	s.Chances++
	if draw {
		s.Draws++
	}
}

func (t *Test) startsGoroutine() {
	for ; t != nil && !t.Spawns; t = t.parent {
		t.Spawns = true
	}
}

func (t *Test) vary() {
	for ; t != nil && !t.Varies; t = t.parent {
		t.Varies = true
	}
}

// Culprit returns the test to blame for what the running goroutine does: its
// own, or else the one that is running. There may be none.
func (s *Scheduler) Culprit() *Test {
	if s.last.Test != nil {
		return s.last.Test
	}
	return s.running()
}

// running returns the latest test that has begun, and neither waits its turn nor has ended.
func (s *Scheduler) running() *Test {
	for i := len(s.Tests) - 1; i >= 0; i-- {
		if s.Tests[i].State == Started {
			return s.Tests[i]
		}
	}
	return nil
}

// Place returns t's place in Outcome.Tests, counted from 1, or 0 for nil.
func (t *Test) Place() int32 {
	if t == nil {
		return 0
	}
	return t.place
}

// within reports whether t is the test of that name, or below it.
func (t *Test) within(name string) bool {
	for ; t != nil; t = t.parent {
		if t.Name == name {
			return true
		}
	}
	return false
}

func (t *Test) runsInParallel() bool {
	for ; t != nil; t = t.parent {
		if t.Parallel {
			return true
		}
	}
	return false
}
