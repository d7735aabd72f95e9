package judge

import (
	"cmp"
	"context"
	"slices"

	"github.com/racehunt/racehunt/internal/runner"
	"github.com/racehunt/racehunt/internal/sched"
	"github.com/racehunt/racehunt/internal/worker/wire"
)

// These experiments take away each condition of a failure in turn, and name those without which it goes too.

// dropFlags tries without -count and -shuffle.
func (t *trial) dropFlags(ctx context.Context) error {
	if t.failed.Schedule.Scope.Count > 1 && !slices.Contains(t.needs, Count) {
		if err := t.dropFlag(ctx, Count, func(s *sched.Scope) { s.Count = 0 }); err != nil {
			return err
		}
	}
	if t.failed.Schedule.Scope.Shuffle == "" {
		return nil
	}
	return t.dropFlag(ctx, Shuffle, func(s *sched.Scope) { s.Shuffle = "" })
}

func (t *trial) dropFlag(ctx context.Context, need Need, drop func(*sched.Scope)) error {
	plainer := t.failed.Schedule
	if !plainer.Plan.Cold { // a warm-up would stand in for the earlier runs
		plainer = plainer.WithoutWarmUp()
	}
	drop(&plainer.Scope)
	again, err := t.carry(ctx, plainer)
	if again != nil {
		t.failed = again
	} else {
		t.needs = append(t.needs, need)
	}
	return err
}

// dropBoot tries with init and TestMain going their usual way.
func (t *trial) dropBoot(ctx context.Context) error {
	usual := t.failed.Schedule
	if usual.Plan.Boot == 0 {
		return nil
	}
	usual.Plan.Boot = 0
	again, err := t.carry(ctx, usual)
	if again != nil {
		t.failed = again
	} else {
		t.remarks = append(t.remarks, "It depends on what happens before the tests: "+
			"on an order of goroutines, a map's order or a random number in init or TestMain.")
	}
	return err
}

// dropStall tries with nothing held up.
func (t *trial) dropStall(ctx context.Context) error {
	if t.failed.Stall == 0 && !t.failed.Crashed {
		unstalled := *t.failed
		unstalled.Schedule.Plan.Slack = 0 // so that shrinking brings none in
		t.failed = &unstalled
		return nil
	}
	for _, patient := range []runner.Schedule{t.failed.Schedule, turnsOf(t.failed, nil)} {
		patient.Plan.Slack = 0
		again, err := t.again(ctx, patient, runner.Steps)
		if again != nil {
			t.failed = again
		}
		if err != nil || again != nil {
			return err
		}
	}
	return nil
}

// turnsOf returns a schedule in which the goroutines of some tests, or of all for
// nil, take turns as they did in r, and the clock makes no choice. Dropping the
// others' choices would not do: those that follow their steps would go with them.
func turnsOf(r *runner.Result, tests []string) runner.Schedule {
	kept := make([]bool, len(r.Goroutines))
	for i, g := range r.Goroutines {
		kept[i] = g.Key != sched.ClockKey && (tests == nil || g.Test == 0 || slices.Contains(tests, wire.TopLevel(r.TestOf(g))))
	}
	choices := slices.DeleteFunc(slices.Clone(r.Choices), func(c sched.Choice) bool { return c.Run != 0 || c.After == sched.ClockKey })
	var last sched.Record
	for _, step := range r.Records {
		if step.Op.IsMark() || int(step.Task) >= len(kept) || !kept[step.Task] {
			continue
		}
		if step.Task != last.Task && last.Task != 0 {
			choices = append(choices, sched.Choice{After: r.Goroutines[last.Task].Key, Step: last.Step, Run: r.Goroutines[step.Task].Key})
		}
		last = step
	}
	return r.Schedule.With(choices)
}

// dropEarlierTests shrinks the tests that its search runs first to those that the failure needs.
func (t *trial) dropEarlierTests(ctx context.Context) error {
	failed := t.failed
	if len(failed.Schedule.Scope.After) < 2 || t.Usual {
		return nil
	}
	_, _, err := least(failed.Schedule.Scope.After, func(tests []string) (bool, error) {
		fewer := failed.Schedule
		fewer.Scope.After = tests
		again, err := t.again(ctx, fewer, runner.Steps)
		if again == nil {
			return false, err
		}
		// For want of its set-up, the test may fail the same check in any schedule.
		usual, err := t.fresh(ctx, runner.Schedule{Scope: fewer.Scope, Plan: runner.WarmUp(fewer.Plan.Hurry)}, runner.Verdict)
		if err != nil || !usual.Passed() {
			return false, err
		}
		t.failed = again
		return true, nil
	})
	return err
}

// NoTest is a name that selects nothing, where an empty list would select all.
const NoTest = "-"

// dropOtherTests shrinks a failure among several tests to the other tests that it needs.
func (t *trial) dropOtherTests(ctx context.Context) error {
	failed, victim := t.failed, t.test()
	if !failed.Schedule.Scope.Whole && len(failed.Schedule.Scope.Only) < 2 {
		return nil
	}
	var others []string
	varies := false // so that it may fail by itself, in another schedule
	for _, test := range failed.Tests {
		varies = varies || test.Name == victim && test.Varies
		if test.Name == wire.TopLevel(test.Name) && test.Name != victim && !slices.Contains(others, test.Name) {
			others = append(others, test.Name)
		}
	}
	best := failed
	with, shrunk, err := least(others, func(tests []string) (bool, error) {
		fewer := failed.Schedule
		fewer.Scope.Only = append(slices.Clone(tests), cmp.Or(victim, NoTest))
		again, err := t.again(ctx, fewer.With(turnsOf(failed, fewer.Scope.Only).Plan.Choices), runner.Steps)
		if err == nil && again == nil {
			again, err = t.refit(ctx, fewer)
		}
		if err == nil && again == nil && len(tests) == 0 && varies {
			again, err = t.searchAlone(ctx, fewer)
		}
		if again != nil {
			best = again
		}
		return again != nil, err
	})
	if !shrunk {
		with = others
	}
	t.failed, t.with = best, union(t.with, with)
	return err
}

// searchAlone returns another schedule of one test that has the trial's fault in a first
// run, or nil. Other tests may be needed only to make one schedule's choices fit.
func (t *trial) searchAlone(ctx context.Context, alone runner.Schedule) (*runner.Result, error) {
	alone.Scope.Whole, alone.Scope.Shuffle = false, ""
	alone.Plan.Cold, alone.Plan.Drain = false, runner.Drain
	warm, _, err := t.explore(ctx, alone, affordable(t.failed, false)/4)
	if err != nil || warm == nil {
		return nil, err
	}
	cold, err := t.again(ctx, warm.Schedule.WithoutWarmUp(), runner.Verdict)
	if cold == nil {
		return nil, err
	}
	return warm, nil
}

// maxTrials bounds the experiments that least makes. Halving finds two tests
// among a thousand in about 40.
const maxTrials = 64

// least returns a small part of items for which holds is true, and whether
// there is any. The last call of holds that returns true is for that part.
func least(items []string, holds func([]string) (bool, error)) (part []string, found bool, err error) {
	if ok, err := holds(nil); ok || err != nil {
		return nil, ok, err
	}
	if ok, err := holds(items); !ok || err != nil {
		return nil, false, err
	}
	trials := 0
	for size := (len(items) + 1) / 2; len(items) > 1; size = min((size+1)/2, (len(items)+1)/2) {
		for from := 0; from < len(items) && size < len(items) && trials < maxTrials; trials++ {
			fewer := slices.Concat(items[:from], items[min(from+size, len(items)):])
			switch ok, err := holds(fewer); {
			case err != nil:
				return nil, false, err
			case ok:
				items = fewer
			default:
				from += size
			}
		}
		if size == 1 {
			break
		}
	}
	return items, true, nil
}
