package sched

// The virtual clock leaps to the next timer when all goroutines wait. While they
// work, it moves by the least time that their steps and readings take (see work.go),
// and by what a strategy holds them up, which is at most the slack in all. A program
// that never blocks is charged more for its steps, so that it still sees its timers.
const (
	readingCost = 101 // ns; odd, since programs draw lots from the low digits
	stepCost    = 100 // ns
	graceSteps  = 100_000
	goSteps     = 20 // what a go statement counts for, so that no more sleepers pile up than would in Go

	// About the least that these take on a fast disk, in ns.
	FileCost = 5_000
	SyncCost = 350_000
	// To make, rename or remove a file takes longer, and longer still for the first
	// few after a wait, while the processor's caches and the disk's journal are cold.
	changeCost     = 15_000
	coldChangeCost = 100_000
	coldChanges    = 32

	// A real processor takes a while to wake, so no program gets far in naps of a
	// microsecond. Each wait for a timer shorter than longestNap makes the next last
	// napGrowth longer, which leaves a test with few of them almost exact.
	longestNap = 250_000
	napGrowth  = 50

	// Go drops most ticks of so fast a ticker. After the first few, each comes
	// later than the last, up to the millisecond for which an idle program sleeps.
	exactTicks  = 100
	tickGrowth  = 1_000
	longestTick = 1_000_000

	// Nor does any wait end on the dot. Tests rely on that when they sleep for just as long as something takes to expire.
	wakeCost = 1_000

	// A test known to wait in busy loops gets through them in fewer steps.
	hurriedGrace = 2_000
	hurriedSteps = 20_000

	// A busy stretch is overdue after this much real time, if that is also this
	// many times what Go's own clock would have needed.
	overdueAfter = 2e9
	overdueRatio = 4

	// go test's default timeout, and enough firings to tell a loop from a long sleep.
	stuckAfter   = 10 * 60 * 1e9
	stuckFirings = 20_000
	fewFirings   = 10 // a test that times out after fewer was waiting, not looping

	// Timers further off than this are how programs say "never".
	never = 50 * 365 * 24 * 3600 * 1e9

	// Boot is the clock's first reading.
	Boot = 1e9
)

type clock struct {
	now, start int64
	timers     timerHeap
	shelved    []*Timer // resident timers, held back once the test has ended
	work       work
	timeout    int64 // go test's, or 0
	deadline   int64 // when that runs out

	busy     int64 // steps since all goroutines were last blocked
	credit   int64 // time earned by those steps and not yet passed
	paid     int64 // and passed without a timer firing
	naps     int64
	shortest int64 // the least span of a timer; it grows with each short one that comes due amid work
	changes  int   // to folders, since all goroutines were last blocked
	firings  int
	realTime int64 // since the schedule began
	realBusy int64 // real time since all goroutines were last blocked
	readings int64 // in that time
	rang     bool  // a timer has fired since, by the cost of those steps

	woken       *Task // by the latest clock step
	interrupted *Task
	awaited     *Timer // the next to fire, when real time last passed
}

// Now returns the time without moving it.
func (s *Scheduler) Now() int64 { return s.clock.now }

// Passed returns how far the clock has moved in this schedule.
func (s *Scheduler) Passed() int64 { return s.clock.now - s.clock.start }

// StartClockAt sets the time at which the next schedule begins.
func (s *Scheduler) StartClockAt(now int64) { s.clock.start = now }

// Read returns the time, which differs from any earlier reading.
func (s *Scheduler) Read() int64 {
	c := &s.clock
	s.payCredit()
	c.payWork()
	cost := int64(readingCost)
	c.readings++
	if c.busy++; c.busy > hurriedGrace {
		if s.hurried() {
			cost = max(cost, s.plan.Hurry/hurriedSteps)
		}
		s.BusyTime += cost
	}
	c.now += cost
	return c.now
}

// Glance is Read inside some other operation, as when package testing times a
// subtest. However many those are, they are no loop that watches the clock.
func (s *Scheduler) Glance() int64 {
	s.payCredit()
	s.Spend(readingCost)
	return s.clock.now
}

// maxLooks is how many readings in a row are steps. More is a loop that watches the clock.
const maxLooks = 4

// LookIsStep reports whether the running goroutine t is to take a step before the
// program reads the clock. It need not just after it has started, woken or locked:
// to delay the reading is then the same as to delay that.
func (t *Task) LookIsStep() bool {
	switch t.pending.Op {
	case OpStart, OpResume, OpLock, OpRLock:
		if t.lookedIn != t.steps {
			return false
		}
	}
	t.looks = min(t.looks+1, maxLooks+1)
	return t.looks <= maxLooks
}

// Look notes that the program reads the clock in t's latest step.
func (s *Scheduler) Look(t *Task, site uint32) {
	s.computeUpTo(site)
	if t.lookedIn != t.steps {
		t.lookedIn = t.steps
		s.mark(MarkNow, 0, Point{})
	}
}

// Spend moves the clock for work that takes time.
func (s *Scheduler) Spend(ns int64) { s.clock.now += ns }

// SpendOnChange moves the clock for a change to a folder.
func (s *Scheduler) SpendOnChange() {
	if s.clock.changes++; s.clock.changes <= coldChanges {
		s.Spend(coldChangeCost)
	} else {
		s.Spend(changeCost)
	}
}

// payCredit lets the time pass that steps have earned, and returns it. That must
// come before a reading or a new timer, or earlier work would count against those.
func (s *Scheduler) payCredit() int64 {
	c := &s.clock
	due := c.credit
	c.now, c.paid, c.credit = c.now+due, c.paid+due, 0
	s.BusyTime += due
	return due
}

// Phase returns how far this schedule's wall clock is ahead, which is less than
// a second. Without it, the wall clock would read wall as the schedule begins.
// Mostly a new second begins early on, at any scale from a reading's upwards.
func (s *Scheduler) Phase(wall int64) int64 {
	const second, scales = 1e9, 24
	if s.plan.Data == 0 || s.plan.FixedPhase {
		return 0
	}
	rand := Rand(Mix(s.plan.Data, 2))
	left := int64(rand.Below(second))
	if rand.Below(4) != 0 {
		left >>= rand.Below(scales)
	}
	return (2*second - wall%second - left) % second
}

// Work charges the clock for an operation that is about to happen.
func (s *Scheduler) Work(op Op) {
	c := &s.clock
	s.charge(op)
	if op.Smooth(false) {
		return
	}
	work := int64(1)
	if op == OpGo {
		work = goSteps
	}
	if c.busy += work; c.busy <= s.grace() || len(c.timers) == 0 {
		return
	}
	wait := c.timers[0].When - c.now
	if c.credit += work * stepCost; wait <= s.plan.Hurry-s.BusyTime {
		c.credit += s.plan.Hurry / hurriedSteps
	}
	if wait > 0 && c.credit >= wait {
		c.credit = 0
		c.now += wait
		s.BusyTime += wait
		c.rang, s.woke = true, s.drainFrom > 0
	}
}

// newWork is told of each go statement. After a timer has rung, one means that
// the busy loop is over, so that what follows is explored like any other work.
// A loop that has started a crowd of sleepers is not over, and their time must go on passing.
func (c *clock) newWork() {
	if c.rang && len(c.timers) <= crowd {
		c.busy, c.credit, c.rang = 0, 0, false
	}
}

// OutOfTime reports whether one test has had all the real time that the plan allows.
func (s *Scheduler) OutOfTime() bool {
	return s.plan.TestTime > 0 && s.drainFrom == 0 && (s.progress.realTime > s.plan.TestTime || s.clock.realTime > s.plan.RunTime)
}

// RealTimePassed tells the scheduler about the real clock, and how much of that the program has had for its work.
// A loop that does heavy work until a timer fires would take hours at the usual cost of a step.
func (s *Scheduler) RealTimePassed(ns, work int64) {
	c := &s.clock
	c.realBusy += work
	c.realTime += ns
	s.progress.realTime += ns
	owed, patience := s.BusyTime, int64(overdueAfter)
	switch {
	case len(c.timers) > 0 && c.timers[0].When-c.now < never:
		owed += c.timers[0].When - c.now
		if c.awaited != nil && c.timers[0] != c.awaited && !c.rang { // work that beats its timers is not waiting for them
			c.realBusy = work
		}
		c.awaited = c.timers[0]
	case c.readings > hurriedGrace: // it may be watching the clock, or merely logging
		owed, patience = max(owed, overdueAfter/overdueRatio), 5*overdueAfter
	default:
		return
	}
	if s.plan.Impatient && s.drainFrom == 0 && c.realBusy > max(patience, overdueRatio*owed) {
		s.Owed = owed
	}
}

func (s *Scheduler) hurried() bool { return s.BusyTime < s.plan.Hurry }

func (s *Scheduler) grace() int64 {
	if s.hurried() {
		return hurriedGrace
	}
	return graceSteps
}
