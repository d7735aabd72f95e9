package sched

// An option is a value that rides on a step which is taken anyway: how much a
// read gets, or which item a pool gives. One value is usual. The others are rare
// within a schedule, so that a failure has few of them to shrink away.

const (
	// rareScales spreads the first unusual value over the first several hundred chances.
	rareScales = 10
	maxRare    = 3
)

// A rarity decides, for one kind of option, which chances a strategy takes.
type rarity struct {
	odds  int // one in this many; 0 until the first chance
	taken int
}

func (r *rarity) strikes(rand *Rand) bool {
	if r.odds == 0 {
		r.odds, r.taken = 1<<rand.Below(rareScales), maxRare*rand.Below(2) // half of the schedules have none
	}
	if r.taken == maxRare || rand.Below(r.odds) != 0 {
		return false
	}
	r.taken++
	return true
}

// Option returns a number up to most, and usually 0, in the step that the running goroutine t has just taken.
func (s *Scheduler) Option(t *Task, most int) int {
	return s.option(t, &s.rareItems, 0, 0, most, most)
}

// ReadSize returns how many bytes t's read gets. The least is what loopback allows.
func (s *Scheduler) ReadSize(t *Task, usual, least, most int) int {
	if op := t.pending.Op; op != OpNetRead && op != OpResume {
		return usual
	}
	if s.plan.ShortReads {
		least = min(1, most)
	}
	return s.option(t, &s.rareSizes, usual, least, most, least)
}

// option picks from least to most. Half of the unusual picks are the extreme.
func (s *Scheduler) option(t *Task, r *rarity, usual, least, most, extreme int) int {
	if least == most || t.optedIn == t.steps || t != s.last {
		return usual
	}
	t.optedIn = t.steps
	if s.stage.pace == Shuffled {
		return least + s.turns.Below(most-least+1)
	}
	picked := usual
	if s.strategy == nil {
		c, ok := t.choiceAt(t.steps, false)
		if !ok {
			c, ok = t.orderedCase()
		}
		if ok && least <= int(c.Value) && int(c.Value) <= most {
			picked = int(c.Value)
		}
	} else if s.exploring() && r.strikes(&s.rand) {
		if picked = extreme; s.rand.Below(2) == 0 {
			picked = least + s.rand.Below(most-least+1)
		}
	}
	if picked != usual {
		s.depart(Choice{Value: int32(picked)})
		s.Digest += uint64(picked)
	}
	s.record(t, MarkOption, s.valueFlags(most-least+1, picked != usual), int32(picked), uint64(least)<<32|uint64(most), 0, 0)
	return picked
}

// Options returns the least and the most that a MarkOption's Arg could have been.
func (r Record) Options() (least, most int32) { return int32(r.Object >> 32), int32(r.Object) }
