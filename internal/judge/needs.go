package judge

import (
	"context"
	"errors"
	"slices"

	"github.com/racehunt/racehunt/internal/runner"
	"github.com/racehunt/racehunt/internal/sched"
	"github.com/racehunt/racehunt/internal/worker/wire"
)

// label makes a finding of a confirmed failure. It takes away each condition in
// turn, and names those without which the failure goes too.
func (j Judge) label(ctx context.Context, failed *runner.Result) (*Finding, error) {
	var with []string
	var err error
	if scope := failed.Schedule.Scope; scope.Whole || len(scope.Only) > 1 {
		if failed, with, err = j.fewestTests(ctx, failed); err != nil {
			return nil, err
		}
	}
	if failed, err = j.withoutStall(ctx, failed); err != nil {
		return nil, err
	}
	var needs []Need
	for _, flag := range []struct {
		need  Need
		given bool
		drop  func(*sched.Scope)
	}{
		{Count, failed.Schedule.Scope.Count > 1, func(s *sched.Scope) { s.Count = 0 }},
		{Shuffle, failed.Schedule.Scope.Shuffle != "", func(s *sched.Scope) { s.Shuffle = "" }},
	} {
		if !flag.given {
			continue
		}
		plainer := failed.Schedule
		flag.drop(&plainer.Scope)
		again, err := j.refit(ctx, failed, plainer)
		possible := again != nil
		if err == nil && possible { // a warm-up may have stood in for the earlier runs
			_, possible, err = j.inOneRun(ctx, again)
		}
		switch {
		case err != nil:
			return nil, err
		case !possible:
			needs = append(needs, flag.need)
		default:
			failed = again
		}
	}
	f := NewFinding(failed)
	f.Needs, f.With = needs, append(with, f.With...)
	return f, nil
}

// withoutStall returns the same failure with nothing held up, if it can, or else failed.
func (j Judge) withoutStall(ctx context.Context, failed *runner.Result) (*runner.Result, error) {
	if failed.Stall == 0 && !failed.Crashed {
		failed.Schedule.Plan.Slack = 0 // so that shrinking brings none in
		return failed, nil
	}
	for _, patient := range []runner.Schedule{failed.Schedule, turnsOf(failed, nil)} {
		patient.Plan.Slack, patient.Plan.Journal = 0, failed.Crashed
		if result, err := j.fresh(ctx, patient, runner.Steps); err != nil || result.Fault.Same(failed.Fault) {
			return result, err
		}
	}
	return failed, nil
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

// NoTest is a name that selects nothing, where an empty list would select all.
const NoTest = "-"

// fewestTests shrinks a failure among several tests to the other tests that it needs.
func (j Judge) fewestTests(ctx context.Context, failed *runner.Result) (_ *runner.Result, with []string, err error) {
	victim := wire.TopLevel(failed.Fault.Test)
	var others []string
	varies := false // so that it may fail by itself, in another schedule
	for _, t := range failed.Tests {
		varies = varies || t.Name == victim && t.Varies
		if t.Name == wire.TopLevel(t.Name) && t.Name != victim && !slices.Contains(others, t.Name) {
			others = append(others, t.Name)
		}
	}
	best := failed
	with, shrunk, err := least(others, func(tests []string) (bool, error) {
		fewer := failed.Schedule
		fewer.Scope.Only, fewer.Scope.Blame = append(slices.Clone(tests), NoTest), victim
		if victim != "" {
			fewer.Scope.Only[len(tests)] = victim
		}
		again, err := j.fresh(ctx, fewer.With(turnsOf(failed, fewer.Scope.Only).Plan.Choices), runner.Steps)
		if err == nil && !again.Fault.Same(failed.Fault) {
			again, err = j.refit(ctx, failed, fewer)
		}
		if err == nil && again == nil && len(tests) == 0 && varies {
			again, err = j.searchAlone(ctx, failed, fewer.Scope)
		}
		if again != nil {
			best = again
		}
		return again != nil, err
	})
	if !shrunk {
		with = others
	}
	return best, with, err
}

// aloneSteps is what searchAlone may spend: about a second.
const aloneSteps = 1_000_000

// searchAlone returns another schedule with failed's fault in a scope of one test,
// or nil. Other tests may be needed only to make one schedule's choices fit.
func (j Judge) searchAlone(ctx context.Context, failed *runner.Result, scope sched.Scope) (*runner.Result, error) {
	const requestSteps = 2000 // what a trip to the worker costs
	scope.Whole, scope.Shuffle, scope.Blame = false, "", ""
	base := sched.Plan{Limits: failed.Schedule.Plan.Limits}
	base.Drain = runner.Drain
	for index, spent := 1, int64(0); spent < aloneSteps; index++ {
		result, err := j.Lab.Run(ctx, runner.Schedule{Scope: scope, Plan: sched.Search{}.Plan(base, index)}, runner.Verdict)
		if errors.Is(err, runner.ErrWarmUp) {
			break
		}
		if err != nil {
			return nil, err
		}
		spent += requestSteps + result.Steps
		if result.End != sched.Finished || result.Raced {
			spent += aloneSteps / 20 // it costs a process
		}
		if result.Fault.Same(failed.Fault) {
			if result, err = j.fresh(ctx, result.Schedule, runner.Steps); err != nil || !result.Fault.Same(failed.Fault) {
				return nil, err
			}
			if with, possible, err := j.inOneRun(ctx, result); err != nil || !possible || with != nil {
				return nil, err
			}
			return result, nil
		}
	}
	return nil, nil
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
