package sched

const (
	// favouredSteps is how long a timer's waiter may run ahead of the strategy.
	favouredSteps = 64
	// maxChain is how many earlier timers may fire to make way for an aimed one.
	maxChain = 64
	// tardyScales spreads the late wait over the first hundred or so.
	tardyScales = 8
	// eagerScales spreads the early timer over the first dozen or so that one line sets.
	eagerScales = 4
)

// timing decides, ahead of the strategy, whether a timer fires early.
type timing struct {
	s      *Scheduler
	kind   Timing
	odds   int // Anytime: one decision in this many; Tardy: one wait; Eager: one of the aim's timers
	aim    Aim // Aimed: its Count runs down
	chain  int
	favour bool // run the waiter at once, so that it lands where the timer did

	wanted   *Timer // Eager
	favoured *Task
	left     int
}

func (g *timing) begin(s *Scheduler) {
	*g = timing{s: s, kind: s.plan.Timing, aim: s.plan.Aim, favour: true}
	if g.kind == Tardy {
		g.odds = 1 << s.rand.Below(tardyScales)
	}
	if g.kind == Eager {
		g.odds = 1 << s.rand.Below(eagerScales)
	}
	if g.kind == Anytime {
		scales := 1
		for n := s.expectedDecisions(); n > 1; n /= 2 {
			scales++
		}
		g.odds, g.favour = 2<<s.rand.Below(scales), s.rand.Below(2) == 0
	}
}

// armed is told of each timer that is set.
func (g *timing) armed(t *Timer) {
	if g.kind == Eager && (t.Origin.Site == g.aim.Timer || g.aim.Timer == 0) && g.s.rand.Below(g.odds) == 0 {
		g.wanted = t
	}
}

// pick returns the clock, a timer's waiter, or nil to leave it to the strategy.
func (g *timing) pick(running *Task, flags Flags) *Task {
	s := g.s
	if t := g.wanted; t != nil && t.Pending() && flags&TimerReady != 0 && s.inReach(t) {
		return &s.Clock
	}
	if g.kind == Patient || g.kind == Tardy || g.kind == Eager {
		return nil
	}
	if s.last == &s.Clock && g.left > 0 {
		if g.chain > 0 && flags&TimerReady != 0 && g.targetWaits() {
			g.chain--
			return &s.Clock
		}
		if g.favoured, g.chain = s.clock.woken, 0; g.favoured == nil {
			g.favoured = s.clock.interrupted
		}
		if g.favoured != nil {
			return g.favoured
		}
	}
	if g.left--; g.left > 0 && running != nil && running == g.favoured {
		return running
	}
	g.left = 0
	if flags&TimerReady == 0 || !g.fires(running) {
		return nil
	}
	if g.favour {
		g.left = favouredSteps
	}
	return &s.Clock
}

// lateness returns by how much, up to room, the clock's next wait runs over.
// Half of the time that is all of it, which breaks the most time limits.
func (g *timing) lateness(room int32) int32 {
	rand := &g.s.rand
	switch {
	case g.kind != Tardy || rand.Below(g.odds) != 0:
		return 0
	case rand.Below(2) == 0:
		return room
	}
	return 1 + int32(rand.Below(int(room)))
}

func (g *timing) fires(running *Task) bool {
	if g.kind == Anytime {
		return g.s.rand.Below(g.odds) == 0
	}
	if running == nil || running.pending.Site != g.aim.Site {
		return false
	}
	if g.aim.Count--; g.aim.Count == 0 {
		g.chain = maxChain
	}
	return g.aim.Count == 0
}

// targetWaits reports whether the aimed timer is behind the one that has just fired.
func (g *timing) targetWaits() bool {
	if g.s.Clock.pending.Site != g.aim.Timer {
		for _, t := range g.s.clock.timers {
			if t.Origin.Site == g.aim.Timer && g.s.inReach(t) {
				return true
			}
		}
	}
	return false
}

// timeToSpare reports whether a long stretch of work is still too short for any
// timer to notice that a strategy holds some goroutine back.
func (s *Scheduler) timeToSpare() bool {
	c := &s.clock
	return s.Steps < s.plan.FairFrom && s.BusyTime == c.paid && !s.hurried() && len(c.timers) > 0 &&
		c.paid+c.credit < min(s.plan.Slack, (c.timers[0].When-c.now)/2)
}

// expectedDecisions guesses this schedule's length from one of the profile's.
func (s *Scheduler) expectedDecisions() int {
	if p := s.plan.Profile; p != nil && len(p.Decisions) > 0 {
		return max(p.Decisions[s.rand.Below(len(p.Decisions))], 1)
	}
	return 32
}

// overdue reports whether the schedule has outlasted the profile's. Until then
// a loop that looks like spinning is taken for honest work, and may get ahead.
func (s *Scheduler) overdue() bool {
	longest := 0
	if p := s.plan.Profile; p != nil {
		for _, n := range p.Decisions {
			longest = max(longest, n)
		}
	}
	return s.offered > longest+longest/2+128
}
