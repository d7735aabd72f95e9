package sched

// A Scheduler runs one schedule after another. Only one goroutine may use it
// at a time. The zero value is ready for Begin.
//
// Step and Next return the goroutine to run. If that is Clock, the caller fires
// every timer that Due returns and calls Next again. If it is nil, the schedule
// has ended.
type Scheduler struct {
	Outcome
	Clock Task

	plan      *Plan
	epoch     uint32
	directory *directory
	ready     readySet
	rand      Rand // the strategy's
	turns     Rand // the usual policy's
	strategy  strategy
	random    randomWalk
	pct       pct
	pos       pos
	surw      surw
	timing    timing
	clock     clock
	stage     stage

	living, youngest *Task // the goroutines of this schedule that have not exited
	residents        []*Task
	stale            int // goroutines left over from earlier schedules
	indexed          int32
	room             int // for records, until growRecords is asked again
	spared           int // records, in a plan that is Unrecorded

	last      *Task // took the latest step
	unborn    *Test // whose goroutine is about to start
	progress  progress
	testStep  int64 // when a test's own goroutine last moved
	offered   int   // the decisions that a strategy could have made
	streak    int   // consecutive steps by last
	polling   int64 // consecutive steps that only polled
	tryLocks  bool
	settling  *Task
	settled   bool
	drainFrom int64 // the step at which the test ended; 0 until then
	endedAt   int64 // and the time
	woke      bool  // a timer has been waited for since

	rareSizes, rareItems rarity
	drawSites            []uint32 // that the trace has a MarkDraw for
}

// A strategy proposes departures from the usual policy.
type strategy interface {
	// admit prepares a goroutine that is new to the schedule; parent may be nil.
	admit(t, parent *Task)
	// pick chooses among the ready set and running, which is nil if it blocked.
	pick(running *Task, yields bool) *Task
}

// Begin starts a schedule. What the last one left behind is dropped, except
// for the residents.
func (s *Scheduler) Begin(p *Plan) {
	for t := s.living; t != nil; t = t.after {
		if !t.resident {
			s.stale++
		}
	}
	for s.ready.oldest != nil {
		t := s.ready.oldest
		s.ready.remove(t)
		if t.State = Running; !t.resident { // Running: put back below, in a fixed order
			t.State = Frozen
		}
	}
	if s.directory == nil {
		s.directory, s.Failures = new(directory), make([]Failure, 0, maxFailures)
	}
	s.directory.clear()
	*s = Scheduler{
		directory: s.directory,
		Outcome:   Outcome{Failures: s.Failures[:0], Choices: s.Choices[:0], Records: s.Records[:0], Tasks: s.Tasks[:0], Tests: s.Tests[:0]},
		Clock:     Task{Key: ClockKey},
		plan:      p, epoch: s.epoch + 1, rand: Rand(p.Seed), turns: Rand(Mix(p.Data, 1)),
		ready:     readySet{all: s.ready.all, heap: s.ready.heap[:0], ranked: p.Strategy > Random},
		clock:     s.clock,
		residents: s.residents, stale: s.stale,
		tryLocks: p.Profile != nil && p.Profile.TryLocks,
	}
	s.chooseStrategy()
	s.timing.begin(s)
	s.last = &s.Clock
	s.enrol(&s.Clock, nil)
	s.living, s.youngest = nil, nil
	for _, t := range s.residents {
		if t.State == Exited || t.State == Frozen {
			continue
		}
		s.enrol(t, nil)
		if t.State == Running {
			t.State = Blocked
			s.Wake(t)
		}
	}
	s.rewindClock()
}

func (s *Scheduler) chooseStrategy() {
	switch s.plan.Strategy {
	case Random:
		s.random = randomWalk{s}
		s.strategy = &s.random
	case PCT:
		s.pct.begin(s)
		s.strategy = &s.pct
	case POS:
		s.pos.begin(s)
		s.strategy = &s.pos
	case SURW:
		s.surw.begin(s)
		s.strategy = &s.surw
	}
}

// enrol gives t a fresh start in this schedule.
func (s *Scheduler) enrol(t, parent *Task) {
	t.epoch, t.Index = s.epoch, s.indexed
	s.indexed++
	t.steps, t.children, t.timers, t.selects, t.spins = 0, 0, 0, 0, 0
	t.recent, t.Origin.Stack, t.pending.Stack, t.Parent = [4]uint64{}, 0, 0, 0
	t.Test, t.isTest = nil, false
	t.optedIn, t.lookedIn, t.looks, t.Tags = 0, 0, 0, 0
	choices := s.plan.Choices
	t.script = choices[firstIndex(len(choices), func(i int) bool { return choices[i].After >= t.Key }):]
	if t.holds = nil; s.plan.Order != nil {
		t.holds = ofVisit(s.plan.Order.holdsAt(t.Key, 0), 0)
	}
	if len(choices) > 0 {
		s.directory.add(t)
	}
	if !s.Truncated {
		s.Tasks = append(s.Tasks, t)
	}
	t.before, t.after = s.youngest, nil
	if s.youngest != nil {
		s.youngest.after = t
	} else {
		s.living = t
	}
	s.youngest = t
	if s.strategy != nil && t != &s.Clock {
		s.strategy.admit(t, parent)
	}
}

// Spawn returns a new goroutine, blocked until Wake. Its parent is the running
// goroutine, or the timer by, if that is not nil.
func (s *Scheduler) Spawn(at Point, by *Timer) *Task {
	t, parent, test := &Task{}, s.last, s.last.Test
	switch {
	case by != nil:
		by.children++
		t.Key, test = Mix(by.key, uint64(by.children)), by.test
	case s.unborn != nil:
		t.Key, test = s.unborn.key, s.unborn
	default:
		parent.children++
		t.Key, t.InOnce = Mix(parent.Key, uint64(parent.children)), parent.InOnce
		test.vary()
		test.startsGoroutine()
		s.clock.newWork()
	}
	s.enrol(t, parent)
	t.Test = test
	if by == nil && s.unborn != nil {
		test.Task, t.isTest, s.unborn = t.Index, true, nil
	}
	t.Origin, t.Parent = at, parent.Index
	t.pending = Point{Op: OpStart, Site: at.Site, Stack: at.Stack}
	s.mark(MarkSpawn, t.Index, at)
	return t
}

// Wake makes a blocked goroutine ready.
func (s *Scheduler) Wake(t *Task) {
	if t.State != Blocked {
		return
	}
	if t.epoch != s.epoch {
		s.stale--
		s.enrol(t, nil)
	}
	s.ready.add(t)
	s.mark(MarkWake, t.Index, Point{})
	if s.last == &s.Clock && s.clock.woken == nil {
		s.clock.woken = t
	}
}

// Block records that the running goroutine has to wait.
func (s *Scheduler) Block(t *Task) {
	t.State = Blocked
	s.mark(MarkBlock, 0, t.pending)
	t.pending.Op = OpResume
}

// Exit records that the running goroutine has ended.
func (s *Scheduler) Exit(t *Task) {
	t.State = Exited
	s.mark(MarkExit, 0, Point{})
	if t.before != nil {
		t.before.after = t.after
	} else {
		s.living = t.after
	}
	if t.after != nil {
		t.after.before = t.before
	} else {
		s.youngest = t.before
	}
	t.before, t.after = nil, nil
}

// Settle ends exploration. It blocks the running goroutine until all others
// have blocked or exited.
func (s *Scheduler) Settle(t *Task) {
	t.pending = Point{}
	s.Block(t)
	s.settling = t
}

// TestEnds starts the last phase, in which other goroutines may finish.
func (s *Scheduler) TestEnds() {
	s.drainFrom, s.endedAt, s.clock.firings = s.Steps+1, s.clock.now, 0
	s.Elapsed = s.Passed()
	if !s.plan.Exits {
		s.shelveResidentTimers()
	}
}

// Pause ends the schedule at the running goroutine's request, and leaves it blocked.
func (s *Scheduler) Pause(t *Task) {
	s.Block(t)
	s.stop(Finished)
}

func (s *Scheduler) stop(end End) {
	s.End = end
	switch {
	case s.Escape.Text != "":
		s.End = Escaped
	case end == Aborted || end == Spun:
		s.Stopper = s.Culprit()
	case end != Finished:
		s.Stopper = s.running()
	}
	if s.drainFrom == 0 {
		s.Elapsed = s.Passed()
	}
	half := (s.Steps - s.progress.step) / 2
	s.Polling, s.TimerSet = s.polling > half, len(s.clock.timers) > 0
	s.TestIdle = s.testStep < s.Steps-half || s.TimedOut > 0 && s.clock.firings < fewFirings
	if s.last.State == Running {
		s.last.State = Frozen
	}
}

// Living returns the oldest goroutine of this schedule that has not exited.
func (s *Scheduler) Living() *Task { return s.living }

// Stale returns how many goroutines earlier schedules left behind.
func (s *Scheduler) Stale() int { return s.stale }

// IsStale reports whether an earlier schedule left t behind.
func (s *Scheduler) IsStale(t *Task) bool { return t.epoch != s.epoch }

// Epoch numbers the schedules that this Scheduler has begun.
func (s *Scheduler) Epoch() uint32 { return s.epoch }

// Waits reports whether the tests are still going, and no goroutine can run.
func (s *Scheduler) Waits() bool { return s.drainFrom == 0 && s.ready.len() == 0 && s.settling == nil }
