package sched

// The usual policy runs a goroutine until it blocks or yields, and then the one
// that has waited longest. It is fair, so a schedule with any departures left
// out still ends. Replay files depend on it: a change here is a format change.

const (
	// timeSlice is how many steps in a row count as a yield.
	timeSlice = 4000
	// orderlySelects is how often a goroutine takes the first of several ready
	// cases before it varies them, so that no case is starved.
	orderlySelects = 16
)

func (s *Scheduler) usual(running *Task, yields, fair bool) *Task {
	switch {
	case running == nil:
		return s.successor()
	case s.ready.len() == 0 || running.pending.Op.Smooth(false):
		return running
	case fair:
		// Random turns, because strict ones can keep polite goroutines in lockstep.
		if yields || s.turns.Below(s.turnLength()) == 0 {
			return s.ready.any(running, &s.turns)
		}
	case yields || s.streak >= timeSlice:
		return s.ready.oldest
	}
	return running
}

// turnLength is the mean steps of a random turn. One who loses the processor in a
// crowd waits long for it, and if it holds a spin lock, all the others spin meanwhile.
func (s *Scheduler) turnLength() int {
	if s.ready.len() > crowd {
		return timeSlice
	}
	return 8
}

// successor follows a goroutine that blocked or exited, or the clock. After an
// early timer its waiter runs, so that the whole interruption is one choice.
func (s *Scheduler) successor() *Task {
	if s.last == &s.Clock {
		if s.clock.woken != nil {
			return s.clock.woken
		}
		if s.clock.interrupted != nil {
			return s.clock.interrupted
		}
	}
	return s.ready.oldest
}

// fair reports whether the schedule has gone on so long that strategies must
// stand back. Time that passes in a busy loop passes for all goroutines alike.
func (s *Scheduler) fair() bool {
	return s.Steps >= s.plan.FairFrom || s.takesTurns() || s.clock.busy > s.grace() && (len(s.clock.timers) > 0 || s.hurried())
}

func (s *Scheduler) usualCase(t *Task, cases []uint16) uint16 {
	if len(cases) == 1 {
		return cases[0]
	}
	if t.selects++; t.selects <= orderlySelects {
		return cases[0]
	}
	return cases[s.Draw(t, uint64(t.selects))%uint64(len(cases))]
}
