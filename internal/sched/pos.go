package sched

// pos is partial order sampling (Yuan, Yang and Gu, CAV 2018): each pending op
// has a random priority, drawn again whenever a conflicting op runs. An op that
// has lost can so wait out a long run of unrelated steps. With very many ready
// goroutines, only a sample of them is examined for conflicts.
type pos struct{ s *Scheduler }

func (p *pos) admit(t, _ *Task) { t.priority = p.s.rand.Next() }

func (p *pos) pick(running *Task, _ bool) *Task {
	ready, rand := &p.s.ready, &p.s.rand
	next := ready.top(running)
	for _, other := range ready.sample(rand) {
		if other != next && conflicts(other.pending, next.pending) {
			ready.rank(other, rand.Next())
		}
	}
	if running != nil && running != next && conflicts(running.pending, next.pending) {
		running.priority = rand.Next()
	}
	ready.rank(next, rand.Next())
	return next
}
