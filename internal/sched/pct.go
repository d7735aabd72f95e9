package sched

// pct is probabilistic concurrency testing (Burckhardt and others, ASPLOS
// 2010): the highest priority runs, and at a few random decisions the running
// goroutine is demoted. As in Shuttle it goes to the very bottom, and so does
// one that yields or spins, so that it cannot starve what it waits for.
type pct struct {
	s       *Scheduler
	changes [4]int // decisions at which to demote; 0 is unused
	bottom  uint64
}

func (p *pct) begin(s *Scheduler) {
	*p = pct{s: s, bottom: 1 << 62}
	length := s.expectedDecisions()
	counts := [...]int{0, 0, 1, 1, 1, 2, 2, 3, 4} // most bugs are shallow
	for i := range counts[s.rand.Below(len(counts))] {
		p.changes[i] = 1 + s.rand.Below(length)
	}
}

func (p *pct) admit(t, _ *Task) { t.priority = p.s.rand.Next() | 1<<63 }

func (p *pct) pick(running *Task, yields bool) *Task {
	ready := &p.s.ready
	if running != nil && (running.pending.Op == OpYield || (yields || p.s.streak >= timeSlice) && p.s.overdue()) {
		p.demote(running)
	}
	for i, at := range p.changes {
		if at != 0 && at <= p.s.offered+1 && ready.len() > 0 {
			p.changes[i] = 0
			p.demote(ready.top(running))
		}
	}
	return ready.top(running)
}

func (p *pct) demote(t *Task) {
	p.bottom--
	p.s.ready.rank(t, p.bottom)
}
