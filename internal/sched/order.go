package sched

// An Order steers a Scripted schedule by places in the program, where choices go
// by counts of steps. So it still means the same when the rest of the run changes,
// which is what experiments on a failure need. The run records plain choices,
// and uses the order up.
type Order struct {
	// Holds must be sorted by Key, Site, Nth and Rank.
	Holds []Hold
	// Patience is the step from which nothing is held, in case a loop waits for what is.
	Patience int64
	// Stir, if set, is the odds against a random goroutine following one that blocks.
	Stir int `json:",omitempty"`
	// Redraw, if set, gives other random numbers to the one site RedrawAt.
	Redraw   uint64 `json:",omitempty"`
	RedrawAt uint32 `json:",omitempty"`
}

// A Visit is a goroutine's Nth operation at a site. The 0th, at no site, is its birth.
type Visit struct {
	Key  uint64
	Site uint32 `json:",omitempty"`
	Nth  uint32 `json:",omitempty"`
}

// A Hold keeps a goroutine from its next operation after a visit, until no other
// can run. Of several that are held then, the lowest Rank goes first. A hold of
// the clock is the reverse: that timer fires early, before any of higher rank go on.
type Hold struct {
	Visit
	Rank int32 `json:",omitempty"`
	// Waking holds the goroutine sooner, as it wakes from the visit's own operation.
	Waking bool `json:",omitempty"`
	// Case, if set, holds nothing: the visit is a select, which takes case Case-1 if that is ready,
	// or a choice or an option, which takes that value.
	Case int32 `json:",omitempty"`

	visits uint32 // so far; only the first hold of a goroutine and site counts them
	passed bool
}

// holdsAt returns the holds of one goroutine and site.
func (o *Order) holdsAt(key uint64, site uint32) []Hold {
	from := firstIndex(len(o.Holds), func(i int) bool { h := &o.Holds[i]; return h.Key > key || h.Key == key && h.Site >= site })
	rest := o.Holds[from:]
	return rest[:firstIndex(len(rest), func(i int) bool { return rest[i].Key != key || rest[i].Site != site })]
}

// visit notes that t takes a step.
func (o *Order) visit(t *Task) {
	if t.pending.Op == OpResume {
		if h := t.heldBy(); h != nil {
			h.passed = true // it may have to wait for a lock again
		}
		return
	}
	if t.holds = o.holdsAt(t.Key, t.pending.Site); len(t.holds) > 0 {
		t.holds[0].visits++
		t.holds = ofVisit(t.holds, t.holds[0].visits)
	}
}

func ofVisit(holds []Hold, nth uint32) []Hold {
	rest := holds[firstIndex(len(holds), func(i int) bool { return holds[i].Nth >= nth }):]
	return rest[:firstIndex(len(rest), func(i int) bool { return rest[i].Nth > nth })]
}

// heldBy returns the hold that keeps t from its pending step, or nil.
func (t *Task) heldBy() *Hold {
	for i := range t.holds {
		if h := &t.holds[i]; h.Case == 0 && !h.passed && h.Waking == (t.pending.Op == OpResume) {
			return h
		}
	}
	return nil
}

// orderedCase returns the case that the order wants of t's select, or the value of its option.
func (t *Task) orderedCase() (Choice, bool) { return caseIn(t.holds) }

// valueAhead returns the value that the order wants of t's next visit to a site.
func (o *Order) valueAhead(t *Task, site uint32) (Choice, bool) {
	if o == nil {
		return Choice{}, false
	}
	holds := o.holdsAt(t.Key, site)
	if len(holds) == 0 {
		return Choice{}, false
	}
	return caseIn(ofVisit(holds, holds[0].visits+1))
}

func caseIn(holds []Hold) (Choice, bool) {
	for i := range holds {
		if c := holds[i].Case; c > 0 {
			return Choice{Value: c - 1}, true
		}
	}
	return Choice{}, false
}

// steer returns who goes on in place of next, as the plan's order has it.
func (s *Scheduler) steer(next, running *Task) *Task {
	o := s.plan.Order
	if !s.exploring() || s.Steps > o.Patience || next == &s.Clock {
		return next
	}
	if running == nil && o.Stir > 0 && s.rand.Below(o.Stir) == 0 {
		next = s.ready.any(nil, &s.rand)
	}
	hold := next.heldBy()
	if hold == nil {
		return next
	}
	free := func(t *Task) bool {
		h := t.heldBy()
		if h != nil && h.Rank < hold.Rank {
			next, hold = t, h
		}
		return h == nil
	}
	if running != nil && free(running) {
		return running
	}
	for t := s.ready.oldest; t != nil; t = t.newer {
		if free(t) {
			return t
		}
	}
	if s.timerInReach() && s.timerIsWanted(hold.Rank) {
		return &s.Clock
	}
	return next
}

// timerIsWanted reports whether the order has a timer fire before that rank goes on, and it can.
func (s *Scheduler) timerIsWanted(rank int32) bool {
	for _, t := range s.clock.timers {
		holds := s.plan.Order.holdsAt(ClockKey, t.Origin.Site)
		for i := range holds {
			if holds[i].Nth > holds[0].visits && holds[i].Rank < rank && s.inReach(t) {
				return true
			}
		}
	}
	return false
}
