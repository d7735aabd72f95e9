package sched

// A Timer is a virtual timer. The zero value is not set.
type Timer struct {
	When   int64
	Period int64
	Origin Point
	Owner  any // the runtime's side of it

	test     *Test
	key      uint64
	children uint32
	tie      uint64
	laps     uint64 // how often it has been armed since it was set
	span     int64  // the duration it was last set for
	worked   int64  // how much time steps had taken by then
	slot     int    // position in the heap, plus 1
	resident bool
	inOnce   bool // as in Task
}

// Pending reports whether t is waiting to fire.
func (t *Timer) Pending() bool { return t.slot > 0 }

// Set starts or restarts t, on behalf of the running goroutine.
func (s *Scheduler) Set(t *Timer, when, period int64, at Point) {
	span := when - s.clock.now
	if paid := s.payCredit() + s.clock.payWorkBefore(span); when < never {
		when += paid
	}
	by := s.last
	by.timers++
	t.key, t.children = Mix(^by.Key, uint64(by.timers)), 0
	t.Origin, t.Period, t.span = at, period, when-s.clock.now
	t.test, t.laps = by.Test, 0
	t.test.vary()
	t.resident, t.inOnce = t.resident || by.resident, by.InOnce > 0
	s.arm(t, s.clock.notTooSoon(when))
}

// Repeat sets a periodic timer for the first of its times that is still to come.
func (s *Scheduler) Repeat(t *Timer) {
	from := s.clock.now
	if t.Period < longestNap && t.laps > exactTicks && !s.plan.FirstModel {
		from += min(int64(t.laps-exactTicks)*tickGrowth, longestTick)
	}
	if t.Period < never {
		s.arm(t, t.When+t.Period*(1+max(from-t.When, 0)/t.Period))
	}
}

// notTooSoon lengthens a short timer, once so many have come due that the program never rests.
func (c *clock) notTooSoon(when int64) int64 {
	if when <= c.now {
		return when
	}
	return max(when, c.now+c.shortest)
}

func (s *Scheduler) arm(t *Timer, when int64) {
	s.Stop(t)
	t.laps++
	t.worked = s.clock.work.paid
	t.When, t.tie = when, Mix(s.plan.Data^t.key, t.laps) // not by when, which the tests before it shift
	s.clock.timers.add(t)
	s.timing.armed(t)
}

// Stop cancels t and reports whether it was pending.
func (s *Scheduler) Stop(t *Timer) bool {
	if t.slot < 0 { // shelved
		t.slot = 0
		return true
	}
	if !t.Pending() {
		return false
	}
	s.clock.timers.remove(t)
	return true
}

// HasDue reports whether Due would return a timer.
func (s *Scheduler) HasDue() bool {
	c := &s.clock
	return len(c.timers) > 0 && c.timers[0].When <= c.now
}

// Due removes and returns a timer whose time has come, or nil.
func (s *Scheduler) Due() *Timer {
	if !s.HasDue() {
		return nil
	}
	t := s.clock.timers[0]
	s.clock.timers.remove(t)
	if s.last != &s.Clock && t.Period == 0 && 0 < t.span && t.span < longestNap && !s.plan.FirstModel {
		s.clock.shortest = min(s.clock.shortest+napGrowth, longestNap)
	}
	if object := t.Origin.Object; s.last == &s.Clock && object != 0 && object != s.Clock.pending.Object {
		s.Touch(object) // it shares the step of an earlier one
	}
	return t
}

// timerInReach reports whether the next timer may fire although goroutines can run.
func (s *Scheduler) timerInReach() bool {
	c := &s.clock
	return len(c.timers) > 0 && s.drainFrom == 0 && s.plan.Slack > 0 && s.inReach(c.timers[0])
}

func (s *Scheduler) inReach(t *Timer) bool {
	return t.When-s.clock.now <= s.plan.Slack-s.Stall
}

// SetTimeout starts go test's alarm, or with 0 stops it.
func (s *Scheduler) SetTimeout(ns int64) {
	c := &s.clock
	c.timeout, c.deadline = ns, c.now+min(ns, never)
}

// idle decides whether the clock should move now that nothing can run.
func (s *Scheduler) idle() End {
	c := &s.clock
	c.firings++
	none := len(c.timers) == 0 || c.timers[0].When-c.now > never
	switch {
	case s.drainFrom == 0 && none:
		return Deadlocked
	case s.drainFrom == 0 && c.timeout > 0 && c.timers[0].When > c.deadline && s.stage.keeper == nil:
		s.TimedOut = c.timeout
		return Stuck
	case s.drainFrom == 0 && c.firings > stuckFirings && c.now-s.progress.time > stuckAfter:
		return Stuck
	case s.drainFrom > 0 && (none || c.firings > s.plan.Drain):
		return Finished
	case s.drainFrom > 0 && s.plan.Exits && c.timers[0].When-s.endedAt > linger:
		return Finished
	case s.drainFrom > 0 && c.firings > stuckFirings && c.now-s.endedAt > stuckAfter:
		return Finished
	}
	return NotEnded
}

// advance is the clock's step: it moves to the next timer.
func (s *Scheduler) advance(interrupted *Task, early bool) {
	c := &s.clock
	t := c.timers[0]
	wait := max(t.When-c.now, 0)
	if t.span >= longestNap && wait > 0 {
		c.now += c.wakeLatency()
	} else if t.span < longestNap && !early {
		wait = max(wait, min(c.naps*napGrowth, longestNap))
		c.naps++
	}
	c.now += wait
	c.work.owed, c.work.overlap = 0, 0 // it was done meanwhile
	c.woken, c.interrupted = nil, interrupted
	s.Clock.pending = Point{Op: OpClock, Object: t.Origin.Object, Site: t.Origin.Site, Stack: t.Origin.Stack}
	if early {
		s.Stall += max(wait, 1)
	} else {
		c.busy, c.credit, c.realBusy, c.readings, c.changes, c.rang = 0, 0, 0, 0, 0, false
		s.woke = s.drainFrom > 0
	}
}

// wakeLatency returns how late the first timer is, which stops short of making another one due.
// A program that reads the clock a few steps after it has set the timer must see all of its span pass.
func (c *clock) wakeLatency() int64 {
	late := min(wakeCost+c.work.paid-c.timers[0].worked, slop)
	for _, next := range c.timers[1:min(len(c.timers), 3)] { // the heap's second is one of these
		late = min(late, (next.When-c.timers[0].When)/2)
	}
	return late
}

// wait is the clock's step when nothing can run. A choice may make it run over,
// as a sleep does when the machine is busy.
func (s *Scheduler) wait() *Task {
	const micro = 1000
	room, late := int32(min((s.plan.Slack-s.Stall)/micro, 1<<30)), int32(0)
	switch {
	case room <= 0 || s.drainFrom > 0 || s.settled:
	case s.strategy == nil:
		c, _ := s.Clock.choiceAt(s.Clock.steps+1, false)
		late = min(c.Value, room)
	case len(s.Choices) < maxChoices:
		late = s.timing.lateness(room)
	}
	if late <= 0 {
		return s.commit(&s.Clock, nil, 0)
	}
	s.streak = 0
	s.advance(nil, false)
	s.clock.now += int64(late) * micro
	s.Stall += int64(late) * micro
	s.take(&s.Clock, Departed, late)
	s.depart(Choice{Value: late})
	return &s.Clock
}

// shelveResidentTimers keeps background loops from using up the drain.
func (s *Scheduler) shelveResidentTimers() {
	c := &s.clock
	from := len(c.shelved)
	for _, t := range c.timers {
		if t.resident {
			c.shelved = append(c.shelved, t)
		}
	}
	for _, t := range c.shelved[from:] {
		c.timers.remove(t)
		t.slot = -1
	}
}

// rewindClock drops the last schedule's timers and restarts those of the
// residents, so that every schedule finds them in the same phase.
func (s *Scheduler) rewindClock() {
	s.shelveResidentTimers()
	c := &s.clock
	for _, t := range c.timers {
		t.slot = 0
	}
	shelved, start := c.shelved, max(c.start, Boot)
	*c = clock{now: start, start: start, timers: c.timers[:0], shelved: shelved[:0]}
	s.progress.time = start
	for _, t := range shelved {
		if t.slot < 0 {
			t.children, t.Origin.Stack, t.test, t.laps = 0, 0, nil, 0
			s.arm(t, start+min(max(t.span, t.Period), 2*never))
		}
	}
}
