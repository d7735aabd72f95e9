package sched

// surw is selectively uniform random walk (Zhao and others, ASPLOS 2025). It
// takes one group from the profile and samples the orders of its operations
// evenly, however many unrelated steps lie between them: the goroutine that is
// to go next is drawn by its remaining operations, and others that get there
// first are held back.
type surw struct {
	s        *Scheduler
	group    Group
	players  []player // one for each of the group's weights
	object   uintptr
	doubting bool // goroutines may have operations that the profile did not see
	intended *Task
	held     []*Task
	started  []*Task // the players, less some that have exited
	lots     []lot
}

type player struct {
	visits  int32 // to its weight's site
	counted uint32
}

// A lot is a goroutine's share of a draw: the numbers from the previous lot's up to this one's.
type lot struct {
	task  *Task
	below int
}

const (
	// heldPriority is below every drawn priority.
	heldPriority = 0
	// holdSteps is how long goroutines are held once the schedule is overdue.
	holdSteps = 64
	// Holding goroutines back costs a little for each, at every step. In a crowd
	// it also achieves little, since the priorities alone mix those well.
	heldInCrowd = 2
)

func (u *surw) begin(s *Scheduler) {
	*u = surw{s: s, held: u.held[:0], started: u.started[:0], lots: u.lots}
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
	if s.plan.Timing == Eager { // what the timer's waiter touches
		fitting := 0
		for _, g := range groups {
			if g.has(s.plan.Aim.Site) {
				if fitting++; s.rand.Below(fitting) == 0 {
					u.group = g
				}
			}
		}
	}
	u.players, u.doubting = make([]player, len(u.group.Weights)), s.rand.Below(2) == 0
}

// find returns t's place among the weights, or -1.
func (u *surw) find(t *Task) int {
	w := u.group.Weights
	if i := firstIndex(len(w), func(i int) bool { return w[i].Key >= t.Key }); i < len(w) && w[i].Key == t.Key {
		return i
	}
	return -1
}

func (u *surw) admit(t, parent *Task) {
	t.priority, t.weight = u.s.rand.Next()|1, 0
	if i := u.find(t); i >= 0 {
		t.weight, u.started = u.group.Weights[i].Count, append(u.started, t)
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
	s, ready := u.s, &u.s.ready
	if t := u.intended; t != nil && (t.State == Exited || (yields || s.Steps%holdSteps == 0) && s.overdue()) {
		u.release()
	}
	for {
		next := ready.top(running)
		stalled := next.priority == heldPriority // the intended one waits for one of them
		if stalled || u.intended == nil && len(u.held) > 0 {
			u.drawAmongHeld(stalled)
			continue
		}
		if object := u.object; u.interesting(next) {
			if u.intended == nil {
				u.intended = u.drawIntended(next, false)
			}
			if next != u.intended && len(u.held) < u.mostHeld() {
				ready.rank(next, heldPriority)
				u.held = append(u.held, next)
				continue
			}
			// The held ones still stand where they did, so they can wait for the next draw.
			if next != u.intended || u.object != object {
				u.release()
			}
			next.weight, u.intended = max(next.weight-1, 0), nil
		}
		next.priority = s.rand.Next() | 1 // it is about to leave the heap
		return next
	}
}

// drawAmongHeld draws the next to go, which need not be a held one, and lets it go if it is.
func (u *surw) drawAmongHeld(stalled bool) {
	u.intended = u.drawIntended(u.held[u.s.rand.Below(len(u.held))], stalled)
	for i, t := range u.held {
		if last := len(u.held) - 1; t == u.intended {
			u.held[i], u.held = u.held[last], u.held[:last]
			u.s.ready.rank(t, u.s.rand.Next()|1)
			return
		}
	}
}

func (u *surw) mostHeld() int {
	if u.s.ready.len() > crowd {
		return heldInCrowd
	}
	return crowd
}

func (u *surw) interesting(t *Task) bool {
	p := &t.pending
	if p.Op == OpResume {
		return false
	}
	if u.group.Focus == OnOne {
		u.identify(t)
	} else if u.group.has(p.Site) {
		if u.group.Focus == OnObjects && p.Object != 0 {
			u.object = p.Object
		}
		return true
	}
	return p.Object != 0 && p.Object == u.object
}

// identify learns the group's object from the first goroutine to reach it.
func (u *surw) identify(t *Task) {
	if u.object != 0 {
		return
	}
	i := u.find(t)
	if i < 0 || u.group.Weights[i].Site != t.pending.Site || u.players[i].counted > t.steps {
		return
	}
	p := &u.players[i]
	p.counted = t.steps + 1
	if p.visits++; p.visits == u.group.Weights[i].Visit {
		u.object = t.pending.Object
	}
}

// drawIntended includes goroutines that are blocked, since unrelated work blocks
// too, unless that has just stalled the schedule.
func (u *surw) drawIntended(arrived *Task, stalled bool) *Task {
	total := int(max(arrived.weight, 1))
	u.lots = append(u.lots[:0], lot{arrived, total})
	for i := 0; i < len(u.started); i++ {
		t := u.started[i]
		switch last := len(u.started) - 1; {
		case t.State == Exited:
			u.started[i], u.started, i = u.started[last], u.started[:last], i-1
		case t == arrived || t.State == Blocked && stalled:
		case t.weight > 0 || t.State != Blocked && (u.doubting || u.interesting(t)):
			total += int(max(t.weight, 1))
			u.lots = append(u.lots, lot{t, total})
		}
	}
	drawn := u.s.rand.Below(total)
	return u.lots[firstIndex(len(u.lots), func(i int) bool { return u.lots[i].below > drawn })].task
}

func (u *surw) release() {
	for _, t := range u.held {
		u.s.ready.rank(t, u.s.rand.Next()|1)
	}
	u.intended, u.held = nil, u.held[:0]
}
