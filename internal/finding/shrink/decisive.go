package shrink

import (
	"context"
	"slices"

	"github.com/racehunt/racehunt/internal/runner"
	"github.com/racehunt/racehunt/internal/sched"
)

// A Contrast sets a failing run against the nearest one that passes.
type Contrast struct {
	// Passing has whole stacks. It is nil if none of the schedules tried passed.
	Passing *runner.Result
	Tried   int
	// Switch is the first step in which the two differ, counted from 1.
	Switch int
	// Pivot is the last step, from Switch on, before which the goroutine that was
	// passed over can still run and make the test pass.
	Pivot int
	// Needed is the step of Passing, by that goroutine, that has to come before
	// the switch for the test to pass. It is 0 if that could not be told.
	Needed int
	// Chance is set if the failure also needs the program's own randomness to fall as it did.
	Chance bool
}

// otherLuck is how many seeds of its own randomness a test with only one order is tried with.
const otherLuck = 16

// Decisive finds the switch without which failed, which must have its records, passes.
func Decisive(ctx context.Context, test runner.Test, failed *runner.Result) Contrast {
	l := newLab(ctx, test, failed)
	defer l.runner.Close()
	var c Contrast
	for data := uint64(0); data < otherLuck && !c.Chance && failed.Varies() && failed.Steps < second/otherLuck; data++ {
		if other := failed.Schedule; other.Plan.Data != data && (data == 0 || failed.Decisions == 0) {
			other.Plan.Data = data
			c.Chance = passes(l.run(other, runner.Verdict))
		}
	}
	l.runs = 0
	l.allow(second)
	passing := l.undo(failed)
	if passing == nil {
		passing = l.rescue(failed)
	}
	if l.allow(second / 2); passing == nil {
		passing = l.stray(failed)
	}
	if passing != nil {
		passing = l.run(passing.Schedule, runner.Stacks)
	}
	if c.Tried = l.runs; !passes(passing) {
		return c
	}
	c.Passing = passing
	c.Switch, _ = Diverge(failed, passing)
	l.allow(second / 2)
	c.Pivot = l.pivot(failed, passing, c.Switch)
	l.allow(second / 2)
	c.Needed = l.needed(failed, passing, c.Switch)
	return c
}

// undo leaves out one choice: the latest preemption if that will do.
func (l *lab) undo(failed *runner.Result) *runner.Result {
	records := departures(failed)
	for _, preemptions := range []bool{true, false} {
		for i := len(failed.Choices) - 1; i >= 0 && !l.spent(); i-- {
			if preemptions != (i < len(records) && records[i].Flags&sched.Preempted != 0) {
				continue
			}
			if r := l.run(failed.Schedule.With(without(failed.Choices, i, 1)), runner.Verdict); passes(r) {
				return r
			}
		}
	}
	return nil
}

// rescue adds one choice, as late as possible.
func (l *lab) rescue(failed *runner.Result) *runner.Result {
	all := forks(failed)
	// The end of an endless run is no nearer to the cause than its start.
	if failed.Fault.Kind != sched.Livelock {
		slices.Reverse(all)
	}
	// Another order says more than another input.
	slices.SortStableFunc(all, func(a, b fork) int { return count(a.choice.Run == 0) - count(b.choice.Run == 0) })
	for _, f := range all {
		if l.spent() {
			break
		}
		if r := l.run(f.taken(failed), runner.Verdict); passes(r) {
			return r
		}
	}
	return nil
}

// stray looks for a passing run at random, and then drops the choices it can do without.
func (l *lab) stray(failed *runner.Result) (passing *runner.Result) {
	for seed := uint64(1); passing == nil && failed.Decisions > 0 && !l.spent(); seed++ {
		s := failed.Schedule.With(nil)
		s.Plan.Strategy, s.Plan.Seed = []sched.Strategy{sched.POS, sched.Random}[seed%2], seed
		if r := l.run(s, runner.Verdict); passes(r) {
			passing = r
		}
	}
	if passing == nil {
		return nil
	}
	l.allow(second / 2)
	for i := len(passing.Choices) - 1; i >= 0 && !l.spent(); i = min(i, len(passing.Choices)) - 1 {
		if r := l.run(passing.Schedule.With(without(passing.Choices, i, 1)), runner.Verdict); passes(r) {
			passing = r
		}
	}
	return passing
}

// pivot gives the turn back later and later, until that no longer helps.
func (l *lab) pivot(failed, passing *runner.Result, from int) int {
	var passedOver uint64
	if steps := stepsOf(passing); from >= 1 && from <= len(steps) {
		passedOver = steps[from-1].goroutine
	}
	steps, pivot := stepsOf(failed), from
	for _, f := range forks(failed) {
		if f.step <= from || f.choice.Run != passedOver {
			continue
		}
		ran := slices.ContainsFunc(steps[max(pivot-1, 0):f.step-1], func(s step) bool { return s.goroutine == passedOver })
		if ran || l.spent() || !passes(l.run(f.taken(failed), runner.Verdict)) {
			break
		}
		pivot = f.step
	}
	return pivot
}

// needed makes the switch later and later, until the test passes.
func (l *lab) needed(failed, passing *runner.Result, from int) int {
	went, instead := stepsOf(failed), stepsOf(passing)
	if from > min(len(went), len(instead)) {
		return 0
	}
	intruder, passedOver := went[from-1].goroutine, instead[from-1].goroutine
	later := failed.Choices[min(choicesThrough(failed, from), len(failed.Choices)):]
	needed := from
	for _, f := range forks(passing) {
		if f.step <= from || f.choice.After != passedOver || f.choice.Run != intruder {
			continue
		}
		if l.spent() {
			return 0
		}
		moved := f.taken(passing)
		if r := l.run(moved.With(append(moved.Plan.Choices, later...)), runner.Verdict); !l.fails(r) {
			break
		}
		needed = f.step
	}
	return needed
}

// A step is what two runs must have in common to be the same so far.
type step struct {
	goroutine uint64
	op        sched.Op
	site      uint32
	value     int32
}

func stepsOf(r *runner.Result) (steps []step) {
	for _, at := range r.Records {
		switch {
		case !at.Op.IsMark() && int(at.Task) < len(r.Goroutines):
			steps = append(steps, step{r.Goroutines[at.Task].Key, at.Op, at.Site, at.Arg})
		case at.Op == sched.MarkCase && len(steps) > 0:
			steps[len(steps)-1].value = at.Arg
		}
	}
	return steps
}

// Diverge returns the first step, counted from 1, in which two runs of one
// build differ, and whether there is one.
func Diverge(a, b *runner.Result) (int, bool) {
	x, y := stepsOf(a), stepsOf(b)
	same := 0
	for same < len(x) && same < len(y) && x[same] == y[same] {
		same++
	}
	return same + 1, same < max(len(x), len(y))
}
