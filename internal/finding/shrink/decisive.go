package shrink

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/racehunt/racehunt/internal/runner"
	"github.com/racehunt/racehunt/internal/sched"
)

// A Contrast sets a failing run against a near one that passes. Steps count from 1.
type Contrast struct {
	// Passing has whole stacks. It is nil if none of the schedules tried passed.
	Passing *runner.Result
	Tried   int
	// Switch is the first step in which the two differ.
	Switch int

	// Pivot is the failing run's step that came too soon, or took the wrong case or
	// value. It is 0 unless the failure followed it in other schedules too.
	Pivot int
	// Needed is the step of Passing that has to come before the pivot. It is 0 if
	// the pivot's fault is its value.
	Needed int
	// Pauses bring the failure about in the usual order, and Cases are the steps
	// whose selects must go as they did.
	Pauses []Pause
	Cases  []int

	// Inputs are the steps whose unusual choice or option the failure needs, besides the pivot's.
	Inputs []int
	// Orders counts the very different orders that were tried, if all of them failed.
	Orders int
	// Draw is the stack at which the random numbers that decide are drawn, or 0.
	Draw uint32
	// Phase is set if the run passes with its wall clock set back by under a second.
	Phase bool

	Chance   bool // the failure also needs the program's own randomness to fall as it did
	Cut      bool // the budget ended before all had been tried
	Unsteady bool // a schedule passed, but not again in a new process
	Escapes  bool // some schedule met what cannot be controlled
}

// Decisive finds by experiment why failed, which must have its records, fails.
func Decisive(ctx context.Context, test runner.Test, failed *runner.Result) Contrast {
	q := &inquiry{lab: newLab(ctx, test, failed), course: newCourse(failed)}
	defer q.runner.Close()
	var c Contrast
	budget := int64(2 * second)
	if failed.Stall > 0 || failed.Fault.Kind == sched.Race { // their first sentence needs no experiment
		budget /= 4
	}
	q.allow(budget / 2)
	if deadline, ok := ctx.Deadline(); ok { // a slow test must have time left for the suspects
		q.until = time.Now().Add(time.Until(deadline) / 4)
	}
	q.fewest, _ = q.fewestHolds(q.course)
	q.findControl()
	q.runs, q.until = 0, time.Time{}
	q.allow(budget)
	var found *cause
	if c.Orders = q.ordersThatFail(); c.Orders > 0 { // the order is the least likely suspect
		found = q.seek(func(s suspect) bool { return !s.waited })
		c.Chance = found == nil && q.chance()
		budget /= 4
		q.allow(budget)
	}
	if found == nil && !c.Chance {
		found = q.seek(func(s suspect) bool { return s.waited || c.Orders == 0 })
		c.Cut = found == nil && (q.spent() && c.Orders == 0 || q.endless)
	}
	if q.allow(budget / 8); found == nil && q.passing == nil {
		q.stray()
	}
	c.Tried = q.runs
	q.allow(budget / 4)
	switch {
	case found != nil:
		if !test.Invented { // other calls would be another story
			c.Inputs = q.neededInputs(found)
		}
		q.passing = q.nearest(found)
	case c.Orders == 0 && !q.endless:
		c.Chance = q.chance()
	}
	if c.Chance {
		c.Draw = q.decidingDraw()
		c.Phase = c.Draw == 0 && q.phaseDecides()
	}
	if q.passing != nil {
		q.runner.Close() // goroutines that earlier runs left behind would pass for this one's
		q.runner.Test = test
		if r := q.run(q.passing.Schedule, runner.Stacks); passes(r) {
			c.Passing = r
			c.Switch, _ = Diverge(failed, r)
		}
		c.Unsteady = c.Passing == nil
	}
	if found != nil && c.Passing != nil {
		c.Pivot = found.pivot + 1
		if found.needed != nil {
			c.Needed = newCourse(c.Passing).find(found.needed, c.Switch-1) + 1
		}
	}
	c.Pauses, c.Cases = q.recipe(found)
	c.Escapes, c.Cut = q.escaped, c.Cut || ctx.Err() != nil
	return c
}

// An inquiry seeks the cause of one failing run.
type inquiry struct {
	*lab
	*course
	fewest  []sched.Hold   // that make it fail
	passing *runner.Result // the first that was seen

	control    []sched.Hold // the order that experiments on an input keep
	controlled bool         // the run fails under it, so that a pass is the input's doing
}

// A cause is a move that came before another, or that took one value of several.
type cause struct {
	pivot   int   // an index in the failing course
	needed  *move // of the passing run
	passing *runner.Result
	// The same holds, with the cause and without.
	with, without runner.Schedule
}

// try runs the failing schedule under other holds, and returns the result if it passes.
func (q *inquiry) try(s runner.Schedule, detail runner.Detail) *runner.Result {
	r := q.run(s, detail)
	// A loop that outlasts the order has not passed under it.
	if order := s.Plan.Order; !passes(r) || q.endless && order != nil && r.Steps > order.Patience {
		return nil
	}
	q.passing = cmp.Or(q.passing, r)
	return r
}

// seek returns the first of the wanted suspects that stands up.
func (q *inquiry) seek(wanted func(suspect) bool) *cause {
	cleared := map[int]bool{} // pivots
	for _, s := range q.suspects() {
		if q.spent() {
			break
		}
		var c *cause
		switch {
		case !wanted(s):
		case s.waited:
			c = q.order(s, cleared)
		default:
			c = q.value(s)
		}
		if c != nil && q.follows(c) {
			return c
		}
	}
	return nil
}

// A longWait is one of more moves than a window between two operations usually lasts for.
const longWait = 100

// order looks among the moves that a suspect waited for, for the last that must
// not go first, and for what must go before it.
func (q *inquiry) order(s suspect, cleared map[int]bool) *cause {
	from, to := q.moves[s.move].ready, min(s.move, q.steps)
	saves := func(i int, rest []sched.Hold) bool { return q.try(q.delayed(i, to, rest), runner.Verdict) != nil }
	// The rest of the run's order may make the same goroutine late again, as the reader of a queue
	// that overflows. After a long wait it may do so only at times. The few holds that matter do not.
	rest := q.holds(to, len(q.moves))
	few := slices.DeleteFunc(slices.Clone(q.fewest), func(h sched.Hold) bool { return int(h.Rank) < to })
	recurs := !saves(from, rest)
	if s.standing == essential && (recurs || to-from > longWait) && saves(from, few) {
		rest = few
	} else if recurs {
		return nil
	}
	pivot := boundary(from, min(to, q.end), func(i int) bool { return saves(i, rest) })
	if cleared[pivot] {
		return nil
	}
	cleared[pivot] = true
	passing := q.try(q.delayed(pivot, to, rest), runner.Steps)
	if passing == nil {
		return nil
	}
	other := newCourse(passing)
	var needed int
	if recurs {
		needed = q.catchUp(other, pivot, s.move)
	} else {
		needed = q.needed(other, pivot)
	}
	if needed < 0 || needed >= other.steps || other.moves[needed].from.Key == q.moves[pivot].from.Key {
		return nil
	}
	c := &cause{pivot: pivot, needed: &other.moves[needed], passing: passing}
	first, second := q.hold(pivot), c.needed.from
	second.Rank = int32(q.placeOf(c.needed, pivot))
	// Without the cause, the needed goroutine does not wait where it did, on any of its visits.
	waited := q.nextOf(second.Key, pivot)
	without := slices.DeleteFunc(slices.Clone(q.fewest), func(h sched.Hold) bool {
		return h == first || h.Key == second.Key && h.Case == 0 && (h.Rank > first.Rank || waited >= 0 && h.Site == q.moves[waited].from.Site)
	})
	with := slices.Clone(q.fewest)
	if c.needed.Op == sched.OpClock { // a timer waits by itself, and has to be told to go first
		without = append(without, other.hold(needed))
	} else {
		with = append(with, second)
	}
	c.with, c.without = q.ordered(with), q.ordered(append(without, later(first)))
	return c
}

// needed returns the index of the last move of a passing run that must come before the pivot.
func (q *inquiry) needed(passing *course, pivot int) int {
	end := passing.find(&q.moves[pivot], pivot)
	if end < 0 {
		end = passing.steps
	}
	return firstBoundary(pivot, min(end, passing.steps), func(i int) bool {
		return q.fails(q.run(q.ordered(q.ahead(passing, pivot, i)), runner.Verdict))
	})
}

// catchUp is needed for a late goroutine of which no one move is enough. It returns
// that goroutine's next move on the pivot's object, or else its next move of all.
func (q *inquiry) catchUp(passing *course, pivot, late int) int {
	key, object := q.moves[late].from.Key, q.moves[pivot].Object
	uses := func(m move) bool { return m.from.Key == key && m.Object == object && m.Op != sched.OpResume }
	if i := slices.IndexFunc(q.moves[late:], uses); i >= 0 && object != 0 {
		return passing.find(&q.moves[late+i], pivot)
	}
	return passing.nextOf(key, pivot)
}

// placeOf returns the index that another run's move has, or would have, in the failing one.
func (q *inquiry) placeOf(m *move, from int) int {
	if i := q.find(m, from); i >= 0 {
		return i
	}
	return len(q.moves)
}

// ahead returns the failing order, except that the other run's moves from where
// the two part up to some index come first.
func (q *inquiry) ahead(other *course, from, to int) []sched.Hold {
	holds, made, moved := other.holds(0, to), map[sched.Hold]bool{}, map[uint64]bool{}
	for _, m := range other.moves[from:to] {
		made[m.from], moved[m.from.Key] = true, m.Op != sched.OpClock
	}
	rest := q.holds(from, len(q.moves))
	if !q.switches(from) {
		rest = append(rest, q.hold(from))
	}
	rest = slices.DeleteFunc(rest, func(h sched.Hold) bool { return h.Case == 0 && made[sched.Hold{Visit: h.Visit, Waking: h.Waking}] })
	// Those that went ahead stop there until their turn in the failing run.
	for key, ok := range moved {
		if i := other.nextOf(key, to); ok && i >= 0 {
			stop, turn := other.hold(i), q.nextOf(key, from)
			stop.Rank = int32(turn)
			if turn < 0 {
				stop.Rank = int32(len(q.moves))
			}
			rest = append(rest, stop)
		}
	}
	for _, h := range rest {
		holds = append(holds, later(h))
	}
	return holds
}

// stirs are the odds for each trial of a cause. Milder ones keep more of what else the failure needs.
var stirs = []int{1, 2, 4, 8, 1, 16, 2, 32, 4, 64}

func stirred(s runner.Schedule, odds int, seed uint64) runner.Schedule {
	s.Plan.Order.Stir, s.Plan.Seed = odds, seed
	return s
}

// margin is by how many trials the failure must be more frequent with a cause than without.
const margin = 4

// follows reports whether the failure comes and goes with c in otherwise different
// schedules. A switch that merely reshuffles what follows makes no difference there.
func (q *inquiry) follows(c *cause) bool {
	if c.with.Plan.Order == nil {
		return true
	}
	with, without := 0, 0
	for i, stir := range stirs {
		fails := func(s runner.Schedule) int {
			return count(q.fails(q.run(stirred(s, stir, uint64(i+1)), runner.Verdict)))
		}
		with, without = with+fails(c.with), without+fails(c.without)
		if lead := with - without; lead >= margin || lead+len(stirs)-i-1 < margin {
			break
		}
	}
	return with-without >= margin
}

// nearest returns the passing run in which the needed goroutine is not preempted, if it was.
func (q *inquiry) nearest(c *cause) *runner.Result {
	if c.needed == nil {
		return c.passing
	}
	if i := q.nextOf(c.needed.from.Key, c.pivot); i >= 0 && q.moves[i].ready < c.pivot && q.moves[q.moves[i].ready].Flags&sched.Preempted != 0 {
		to := min(i, q.steps)
		r := q.try(q.delayed(q.moves[i].ready, to, q.holds(to, len(q.moves))), runner.Steps)
		if r != nil && newCourse(r).find(c.needed, q.moves[i].ready) >= 0 {
			return r
		}
	}
	return c.passing
}

// stray looks for any passing run. Only the order differs, so that no input takes the blame for it.
func (q *inquiry) stray() {
	for seed := uint64(1); q.passing == nil && q.Decisions > 0 && !q.spent(); seed++ {
		s := q.Schedule.With(nil)
		s.Plan.Strategy, s.Plan.Seed = []sched.Strategy{sched.POS, sched.Random}[seed%2], seed
		if len(q.values()) > 0 {
			s = stirred(q.ordered(nil), 1, seed)
		}
		q.try(s, runner.Verdict)
	}
}
