package shrink

import (
	"slices"

	"github.com/racehunt/racehunt/internal/runner"
	"github.com/racehunt/racehunt/internal/sched"
)

// Besides its order, a run has inputs: choices, options, the cases of selects
// and random numbers. An experiment changes one of them and keeps the rest.

const (
	// lateGoroutines are each made as late as can be, and stirredOrders are random, to see if any order matters.
	lateGoroutines, stirredOrders = 8, 6
	// otherLuck is how many other seeds of the program's own randomness are tried.
	otherLuck = 16
	// maxInputs is how many of a run's unusual inputs are each undone, the latest first.
	maxInputs = 12
)

// findControl finds holds under which the run fails with no input changed. Even all of its own may not do.
func (q *inquiry) findControl() {
	for _, holds := range [][]sched.Hold{q.all(), q.fewest} {
		if q.fails(q.run(q.ordered(holds), runner.Verdict)) {
			q.control, q.controlled = holds, true
			return
		}
	}
}

// ordersThatFail tries a few very different orders with the run's own inputs. It
// returns how many those were if all of them fail, and else 0.
func (q *inquiry) ordersThatFail() int {
	if q.endless || q.Decisions == 0 || slices.ContainsFunc(q.fewest, func(h sched.Hold) bool { return h.Case == 0 }) {
		return 0
	}
	// Those nearest to the failure come first.
	var late []int32
	for i := q.end - 1; i >= 0 && len(late) < lateGoroutines; i-- {
		if m := &q.moves[i]; m.Op != sched.OpClock && !slices.Contains(late, m.Task) {
			late = append(late, m.Task)
		}
	}
	fails := func(s runner.Schedule) bool { return !q.spent() && q.fails(q.run(s, runner.Verdict)) }
	for _, task := range late {
		holds := slices.Clone(q.fewest)
		for i := range q.steps {
			if q.moves[i].Task == task {
				holds = append(holds, q.hold(i))
			}
		}
		if !fails(q.ordered(holds)) {
			return 0
		}
	}
	for seed := range uint64(stirredOrders) {
		if !fails(stirred(q.ordered(q.fewest), 1, seed+1)) {
			return 0
		}
	}
	return len(late) + stirredOrders
}

// changed returns the run under those holds, with another case or value at move i. With 0, an option goes the usual way.
func (q *inquiry) changed(holds []sched.Hold, i int, value int32) runner.Schedule {
	m := &q.moves[i]
	s := q.ordered(holds)
	if m.Op == sched.OpClock {
		s.Plan.Choices = slices.DeleteFunc(s.Plan.Choices, func(c sched.Choice) bool { return c.Step == m.Step })
		return s
	}
	sets := func(h sched.Hold) bool { return h.Case > 0 && h.Visit == m.visit }
	if !m.option { // of two for one visit, the lower rank counts
		s = q.ordered(append(slices.Clone(holds), sched.Hold{Visit: m.visit, Rank: -1, Case: value + 1}))
	}
	s.Plan.Order.Holds = slices.DeleteFunc(s.Plan.Order.Holds, func(h sched.Hold) bool { return sets(h) && h.Rank >= 0 })
	return s
}

// value tries another case or value at a suspect's move.
func (q *inquiry) value(s suspect) *cause {
	if !q.controlled {
		return nil
	}
	m := &q.moves[s.move]
	passing := q.try(q.changed(q.control, s.move, s.value), runner.Verdict)
	if passing == nil {
		return nil
	}
	c := &cause{pivot: s.move, passing: passing}
	switch {
	case m.cases != 0:
		c.with, c.without = q.changed(q.fewest, s.move, m.taken), q.changed(q.fewest, s.move, s.value)
	case m.Op != sched.OpClock: // an overrun is placed by a count of steps, which other schedules do not keep
		c.with, c.without = q.ordered(q.fewest), q.changed(q.fewest, s.move, s.value)
	}
	return c
}

// neededInputs returns the steps of the unusual inputs without each of which the run passes, other than the cause's.
func (q *inquiry) neededInputs(c *cause) (steps []int) {
	if !q.controlled {
		return nil
	}
	values := q.values()
	for _, h := range values[max(len(values)-maxInputs, 0):] {
		if i := int(h.Rank); (i != c.pivot || c.needed != nil) && !q.spent() && passes(q.run(q.changed(q.control, i, 0), runner.Verdict)) {
			steps = append(steps, i+1)
		}
	}
	return steps
}

// chance reports whether the run passes in the same order with other luck.
func (q *inquiry) chance() bool {
	for data := uint64(0); data < otherLuck && q.controlled && q.Varies() && !q.spent(); data++ {
		other := q.ordered(q.control)
		other.Plan.Data = data
		if data != q.Schedule.Plan.Data && q.try(other, runner.Verdict) != nil {
			return true
		}
	}
	return false
}

// decidingDraw returns the stack of a place whose random numbers alone can make the run pass, or 0.
func (q *inquiry) decidingDraw() uint32 {
	var draws []sched.Record
	for _, at := range q.Records {
		if at.Op == sched.MarkFail {
			break
		}
		if at.Op == sched.MarkDraw && slices.ContainsFunc(q.Stacks[at.Stack], isProgram) {
			draws = append(draws, at)
		}
	}
	for luck := uint64(1); luck <= otherLuck; luck++ {
		for _, at := range slices.Backward(draws) {
			s := q.ordered(q.control)
			s.Plan.Order.Redraw, s.Plan.Order.RedrawAt = luck, at.Site
			if !q.spent() && passes(q.run(s, runner.Verdict)) {
				return at.Stack
			}
		}
	}
	return 0
}

// phaseDecides reports whether the run passes if it starts with a whole second ahead of it.
func (q *inquiry) phaseDecides() bool {
	s := q.ordered(q.control)
	s.Plan.FixedPhase = true
	return passes(q.run(s, runner.Verdict))
}
