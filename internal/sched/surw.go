package sched

// surw is selectively uniform random walk (Zhao and others, ASPLOS 2025). It
// takes one shared object from the profile and samples the orders of operations
// on it evenly, however many unrelated steps lie between them: the goroutine
// that is to touch it next is drawn by its remaining operations, and others
// that get there first are held back.
type surw struct {
	s        *Scheduler
	group    Group
	intended *Task
	held     []*Task
}

// heldPriority is below every drawn priority.
const heldPriority = 0

func (u *surw) begin(s *Scheduler) {
	*u = surw{s: s}
	if s.plan.Profile == nil || len(s.plan.Profile.Groups) == 0 {
		return
	}
	groups := s.plan.Profile.Groups
	u.group = groups[s.rand.Below(len(groups))]
	// The paper weights objects by use. Doing so only now and then keeps a
	// busy but harmless object from crowding out a quiet one.
	if s.rand.Below(4) == 0 {
		total := 0
		for _, g := range groups {
			if total += g.Total; s.rand.Below(total) < g.Total {
				u.group = g
			}
		}
	}
}

func (u *surw) admit(t, parent *Task) {
	t.priority, t.weight = u.s.rand.Next()|1, 0
	w := u.group.Weights
	if i := firstIndex(len(w), func(i int) bool { return w[i].Key >= t.Key }); i < len(w) && w[i].Key == t.Key {
		t.weight = w[i].Count
	}
	if parent == nil {
		return
	}
	if parent == u.intended && int32(u.s.rand.Below(int(max(parent.weight, 1)))) < t.weight {
		u.intended = t
	}
	parent.weight = max(parent.weight-t.weight, 0)
}

func (u *surw) pick(running *Task, yields bool) *Task {
	ready := &u.s.ready
	if t := u.intended; t != nil && (t.State != Ready && t != running || yields && t == running) {
		u.release()
	}
	for {
		next := ready.top(running)
		if next.priority == heldPriority {
			u.release()
			continue
		}
		if u.interesting(next) {
			if u.intended == nil {
				u.intended = u.drawIntended(running)
			}
			if next != u.intended {
				ready.rank(next, heldPriority)
				u.held = append(u.held, next)
				continue
			}
			next.weight = max(next.weight-1, 0)
			u.release()
		}
		ready.rank(next, u.s.rand.Next()|1)
		return next
	}
}

func (u *surw) interesting(t *Task) bool {
	sites, p := u.group.Sites, t.pending
	i := firstIndex(len(sites), func(i int) bool { return sites[i] >= p.Site })
	return i < len(sites) && sites[i] == p.Site && p.Op != OpResume
}

func (u *surw) drawIntended(running *Task) (drawn *Task) {
	total := 0
	consider := func(t *Task) {
		weight := int(t.weight)
		if weight == 0 && u.interesting(t) {
			weight = 1
		}
		if total += weight; weight > 0 && u.s.rand.Below(total) < weight {
			drawn = t
		}
	}
	for _, t := range u.s.ready.sample(&u.s.rand) {
		consider(t)
	}
	if running != nil {
		consider(running)
	}
	if drawn == nil {
		return u.s.ready.top(running)
	}
	return drawn
}

func (u *surw) release() {
	for _, t := range u.held {
		u.s.ready.rank(t, u.s.rand.Next()|1)
	}
	u.intended, u.held = nil, u.held[:0]
}
