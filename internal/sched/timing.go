package sched

// favouredSteps is how long a timer's waiter may run ahead of the strategy.
const favouredSteps = 64

// timing decides, ahead of the strategy, whether a timer fires early.
type timing struct {
	s      *Scheduler
	kind   Timing
	odds   int    // Anytime: one decision in this many
	site   uint32 // Aimed: fire when this site is reached for the visits-th time
	visits int
	favour bool // run the waiter at once, so that it lands where the timer did

	favoured *Task
	left     int
}

func (g *timing) begin(s *Scheduler) {
	*g = timing{s: s, kind: s.plan.Timing}
	profile := s.plan.Profile
	if g.kind == Aimed && (profile == nil || len(profile.Aims) == 0) {
		g.kind = Anytime
	}
	switch g.kind {
	case Anytime:
		scales := 1
		for n := s.expectedDecisions(); n > 1; n /= 2 {
			scales++
		}
		g.odds, g.favour = 2<<s.rand.Below(scales), s.rand.Below(2) == 0
	case Aimed:
		aim := profile.Aims[s.rand.Below(len(profile.Aims))]
		g.site, g.favour = aim.Site, true
		// Multiples of the golden ratio cover the visits with few repeats.
		g.visits = 1 + int(uint64(s.plan.Index)*golden>>32*uint64(aim.Count)>>32)
		switch s.rand.Below(8) { // bugs gather at the ends of a loop
		case 0:
			g.visits = 1
		case 1:
			g.visits = aim.Count
		}
	}
}

// pick returns the clock, a timer's waiter, or nil to leave it to the strategy.
func (g *timing) pick(running *Task, flags Flags) *Task {
	s := g.s
	if g.kind == Patient {
		return nil
	}
	if s.last == &s.Clock && g.left > 0 {
		if g.favoured = s.clock.woken; g.favoured == nil {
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
	if contains(s.plan.Deadlines, s.clock.timers[0].Origin.Site) {
		return nil
	}
	if g.favour {
		g.left = favouredSteps
	}
	return &s.Clock
}

func (g *timing) fires(running *Task) bool {
	if g.kind == Anytime {
		return g.s.rand.Below(g.odds) == 0
	}
	if running == nil || running.pending.Site != g.site {
		return false
	}
	g.visits--
	return g.visits == 0
}

// expectedDecisions guesses this schedule's length from one of the profile's.
func (s *Scheduler) expectedDecisions() int {
	if p := s.plan.Profile; p != nil && len(p.Decisions) > 0 {
		return max(p.Decisions[s.rand.Below(len(p.Decisions))], 1)
	}
	return 32
}
