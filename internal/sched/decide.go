package sched

// stepsPerDrainedTimer scales Limits.Drain into a step budget, which stops
// goroutines that go on spinning after the test.
const stepsPerDrainedTimer = 500

// Step stops the running goroutine t before an operation and returns who goes on.
func (s *Scheduler) Step(t *Task, p Point) *Task {
	if p.Op == OpTryLock || p.Op == OpTryRLock {
		s.tryLocks = true
	}
	if s.spins(t) {
		return s.Next()
	}
	return s.decide(t, t.arrive(p))
}

// Next returns who goes on after Block, Exit, Begin or a step of the clock.
func (s *Scheduler) Next() *Task {
	if s.ready.len() > 0 || s.wakeWaiter() {
		return s.decide(nil, false)
	}
	if t := s.settling; t != nil {
		s.settling, s.settled = nil, true
		s.mark(MarkSettle, 0, Point{})
		s.Wake(t)
		return s.decide(nil, false)
	}
	if end := s.idle(); end != NotEnded {
		s.stop(end)
		return nil
	}
	return s.wait()
}

func (s *Scheduler) decide(running *Task, yields bool) *Task {
	if end := s.overBudget(); end != NotEnded {
		if running != nil {
			s.ready.add(running)
		}
		s.stop(end)
		return nil
	}
	fair := s.fair()
	usual := s.usual(running, yields, fair)
	next, flags := usual, Flags(0)
	open := running == nil || s.switchesBefore(running.pending.Op)
	if open && !s.settled {
		if s.timerInReach() {
			flags |= Decided | TimerReady
		}
		if n := s.ready.len(); n > 1 || n == 1 && running != nil {
			flags |= Decided
		}
	}
	if fair && !s.timeToSpare() {
		flags |= Fair
	}
	if s.strategy == nil {
		if next = s.scripted(usual, running); s.plan.Order != nil {
			next = s.steer(next, running)
		}
	} else if open && flags&Fair == 0 && s.mayDepart() {
		if next = s.timing.pick(running, flags); next == nil {
			next = s.strategy.pick(running, yields)
		}
	}
	if next != usual {
		flags |= Departed
		s.depart(Choice{Run: next.Key})
		if running != nil && next != running && !yields {
			flags |= Preempted
			s.Preemptions++
		}
	}
	if next == &s.Clock {
		flags |= Early
	}
	return s.commit(next, running, flags)
}

// fineShare is one in how many schedules of a strategy switch before faint operations.
const fineShare = 3

func (s *Scheduler) switchesBefore(op Op) bool {
	if op.Faint() {
		return s.strategy == nil || s.plan.Seed%fineShare == 0
	}
	return !op.Smooth(s.tryLocks)
}

func (s *Scheduler) mayDepart() bool { return !s.settled && len(s.Choices) < maxChoices }

func (s *Scheduler) exploring() bool { return s.mayDepart() && (!s.fair() || s.timeToSpare()) }

func (s *Scheduler) overBudget() End {
	switch {
	case s.drainFrom > 0 && s.Steps-s.drainFrom > int64(s.plan.Drain)*stepsPerDrainedTimer:
		return Finished
	case s.drainFrom == 0 && s.Steps-s.progress.step >= s.plan.MaxSteps:
		return OutOfSteps
	case s.drainFrom == 0 && s.Owed > 0:
		return Overdue
	}
	return NotEnded
}

// commit makes next take a step in place of running, which may be nil.
func (s *Scheduler) commit(next, running *Task, flags Flags) *Task {
	if next != running {
		s.handOver(next, running)
	}
	if next == &s.Clock {
		s.advance(running, flags&Early != 0)
	}
	if flags&(Decided|Fair) == Decided {
		s.offered++
	}
	if flags&Decided != 0 {
		s.Decisions++
		s.last.Test.vary()
		next.Test.vary()
	}
	s.take(next, flags, 0)
	return next
}

func (s *Scheduler) handOver(next, running *Task) {
	s.streak = 0
	switch {
	case next == &s.Clock && running == nil:
	case next == &s.Clock:
		s.ready.add(running)
	case running == nil:
		s.ready.remove(next)
		next.State = Running
	default:
		s.ready.exchange(next, running)
		next.State = Running
	}
}

// take records that t performs its pending op.
func (s *Scheduler) take(t *Task, flags Flags, arg int32) {
	p := &t.pending
	s.last = t
	s.Steps++
	s.streak++
	t.steps++
	if s.plan.Order != nil {
		s.plan.Order.visit(t)
	}
	if t.isTest {
		s.testStep = s.Steps
	}
	if t.Test != nil {
		t.Test.Steps++
	}
	if s.polling++; !p.Op.polls() && p.Op != OpResume {
		s.polling = 0
	}
	s.Digest = (s.Digest ^ t.Key ^ uint64(p.Op)<<56 ^ uint64(arg)) * 0x100000001b3
	s.Digest ^= s.Digest >> 29
	s.record(t, p.Op, flags, arg, uint64(p.Object), p.Site, p.Stack)
}

// depart records a choice made at the present point.
func (s *Scheduler) depart(c Choice) {
	c.After, c.Step = s.last.Key, s.last.steps
	s.Choices = append(s.Choices, c)
	if s.plan.Journal {
		println("\n"+JournalPrefix, c.After, c.Step, c.Run, c.Value)
	}
}

// JournalPrefix starts each line that Plan.Journal prints.
const JournalPrefix = "racehunt-choice"

// scripted returns who the plan's choices say goes on.
func (s *Scheduler) scripted(usual, running *Task) *Task {
	c, ok := s.last.choiceAt(s.last.steps, true)
	switch {
	case !ok:
	case c.Run == ClockKey && s.timerInReach():
		return &s.Clock
	case running != nil && running.Key == c.Run:
		return running
	default:
		if t := s.directory.ready(c.Run); t != nil {
			return t
		}
	}
	return usual
}

// choiceAt returns the plan's choice of a goroutine, or of a value, at one of t's steps.
func (t *Task) choiceAt(step uint32, goroutine bool) (Choice, bool) {
	for len(t.script) > 0 && t.script[0].After == t.Key && t.script[0].Step < step {
		t.script = t.script[1:]
	}
	for _, c := range t.script {
		if c.After != t.Key || c.Step != step {
			break
		}
		if (c.Run != 0) == goroutine {
			return c, true
		}
	}
	return Choice{}, false
}

// Choose takes a step of the running goroutine t that picks a value in [0, n).
func (s *Scheduler) Choose(t *Task, n int, at Point) int {
	value := 0
	if s.strategy == nil {
		// A value is placed by the step that it belongs to.
		c, ok := t.choiceAt(t.steps+1, false)
		if !ok {
			c, ok = s.plan.Order.valueAhead(t, at.Site)
		}
		if ok && c.Value > 0 && int(c.Value) < n {
			value = int(c.Value)
		}
	} else if s.mayDepart() {
		value = s.rand.Below(min(n, 1<<31-1))
	}
	t.pending = Point{Op: OpChoose, Object: uintptr(n), Site: at.Site, Stack: at.Stack}
	flags := s.valueFlags(n, value != 0)
	if t.Invented() { // other calls would be another story, so no explanation is to try them
		flags &^= Decided
	}
	s.take(t, flags, int32(value))
	t.pending.Object = 0
	if value != 0 {
		s.depart(Choice{Value: int32(value)})
	}
	return value
}

// SelectCase picks one of the ready cases, in rising order, of the select that
// the running goroutine t has just stepped into.
func (s *Scheduler) SelectCase(t *Task, cases []uint16) uint16 {
	usual := s.usualCase(t, cases)
	picked, mask := usual, uint64(0)
	want, scripted := t.choiceAt(t.steps, false)
	if !scripted {
		want, scripted = t.orderedCase()
	}
	for _, c := range cases {
		mask |= 1 << c
		if scripted && int32(c) == want.Value {
			picked = c
		}
	}
	if s.strategy != nil && len(cases) > 1 && s.exploring() {
		picked = cases[s.rand.Below(len(cases))]
	}
	if picked != usual {
		s.depart(Choice{Value: int32(picked)})
	}
	s.Digest += uint64(picked)
	s.record(t, MarkCase, s.valueFlags(len(cases), picked != usual), int32(picked), mask, 0, 0)
	return picked
}

func (s *Scheduler) valueFlags(options int, departed bool) (flags Flags) {
	if options > 1 && !s.settled {
		flags = Decided
		s.Decisions++
		s.offered++
		s.Vary()
	}
	if departed {
		flags |= Departed
	}
	return flags
}
