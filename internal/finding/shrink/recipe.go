package shrink

import (
	"maps"
	"slices"

	"github.com/racehunt/racehunt/internal/sched"
)

// A Pause is a goroutine's wait for others to go first. Pauses come in the order in which they end.
type Pause struct {
	Goroutine int
	After     int  // its latest step, or 0
	Before    int  // its next step, or 0 if it took no more
	Waking    bool // After had blocked
	Optional  bool // the usual order has it wait by itself, which Go's may not
	Decides   bool // it orders the cause's two operations
}

// recipe returns what brings the failure about.
func (q *inquiry) recipe(c *cause) (pauses []Pause, cases []int) {
	optional := map[int]bool{}
	switch {
	case c == nil:
	case c.needed != nil:
		first := c.pivot
		if i := q.nextOf(c.needed.from.Key, c.pivot); i >= 0 {
			// All that the intruder did since a preemption may have to follow it.
			if since := q.moves[i].ready; since < c.pivot && q.moves[since].Flags&sched.Preempted != 0 {
				first = q.nextOf(q.moves[c.pivot].from.Key, since)
			}
			i = max(i, q.find(c.needed, c.pivot))
			optional[i] = true
			if q.moves[i].cases != 0 {
				cases = append(cases, i+1)
			}
		}
		optional[first] = true
	case q.moves[c.pivot].cases != 0:
		cases = append(cases, c.pivot+1)
	}
	decides := maps.Clone(optional)
	for _, h := range q.fewest {
		if i := int(h.Rank); h.Case == 0 {
			optional[i] = false
		} else if !slices.Contains(cases, i+1) {
			cases = append(cases, i+1)
		}
	}
	for i := range q.moves {
		if may, ok := optional[i]; ok && q.moves[i].Op != sched.OpClock {
			m := &q.moves[i]
			pauses = append(pauses, Pause{Goroutine: int(m.Task), After: m.previous + 1, Before: (i + 1) * count(i < q.steps),
				Waking: m.from.Waking, Optional: may, Decides: decides[i]})
		}
	}
	return pauses, cases
}
