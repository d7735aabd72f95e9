package sched

// pos is partial order sampling (Yuan, Yang and Gu, CAV 2018): each pending op
// has a random priority, drawn again whenever a conflicting op runs. An op that
// has lost can so wait out a long run of unrelated steps. With very many ready
// goroutines, only a sample of them is examined for conflicts.
type pos struct {
	s *Scheduler
	// With prompt, starting a goroutine is no contest, so that those started
	// together reach their first shared operations together.
	prompt bool
}

const uncontested = 1 << 63

func (p *pos) begin(s *Scheduler) { *p = pos{s, s.rand.Below(3) > 0} }

func (p *pos) draw() uint64 { return p.s.rand.Next() &^ uncontested }

func (p *pos) admit(t, _ *Task) {
	if t.priority = p.draw(); p.prompt {
		t.priority |= uncontested
	}
}

func (p *pos) pick(running *Task, _ bool) *Task {
	ready := &p.s.ready
	if p.prompt && running != nil && (running.pending.Op == OpGo || running.pending.Op == OpGroupAdd) && !p.s.overdue() {
		running.priority |= uncontested
	}
	next := ready.top(running)
	for _, other := range ready.sample(&p.s.rand) {
		if other != next && conflicts(other.pending, next.pending) {
			ready.rank(other, p.draw())
		}
	}
	if running != nil && running != next && conflicts(running.pending, next.pending) {
		running.priority = p.draw()
	}
	next.priority = p.draw() // it is about to leave the heap
	return next
}
