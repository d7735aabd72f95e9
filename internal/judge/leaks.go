package judge

import (
	"context"
	"reflect"
	"slices"

	"github.com/racehunt/racehunt/internal/runner"
	"github.com/racehunt/racehunt/internal/sched"
	"github.com/racehunt/racehunt/internal/worker/wire"
)

// longestDrain lets a goroutine that polls every millisecond go on for ten minutes.
const longestDrain = 600_000

// A Fate is what becomes of a goroutine that outlives its test. Only a leak is a failure.
type Fate int

// The fates.
const (
	EndsSoon   Fate = iota // within runner.LongDrain
	EndsLate               // but it ends
	StartsOnce             // it is a worker that starts on first use
	Leaks
)

// Leak finds out whether a schedule really leaves that many goroutines behind for good.
// If so, it enters that into the ledger and rules on it.
func (j Judge) Leak(ctx context.Context, c Case, schedule runner.Schedule, leak wire.Leak) (Fate, *Entry, error) {
	schedule.Leaks, schedule.Plan.Drain = []wire.Leak{leak}, runner.LongDrain
	leaks := runner.LeakOf(leak).Same
	if seen := c.WithLeaks(schedule.Leaks).Seek(leaks); seen != nil && j.Known(seen.Fault, seen.Stall, false) != nil {
		return j.ruleOnLeak(ctx, c, seen)
	}
	once, err := j.waitLonger(ctx, c, schedule, runner.Steps)
	if err != nil || once.Seek(leaks) == nil {
		return EndsSoon, nil, err
	}
	if !schedule.Plan.Cold {
		twice, err := j.Lab.Run(ctx, schedule, runner.Verdict)
		if err != nil || twice.Seek(leaks) == nil {
			return StartsOnce, nil, err
		}
	}
	if once.TimerSet {
		schedule.Plan.Drain = longestDrain
		patient, err := j.waitLonger(ctx, c, schedule, runner.Ending)
		if err != nil || patient.Seek(leaks) == nil {
			return EndsLate, nil, err
		}
	}
	return j.ruleOnLeak(ctx, c, once.Seek(leaks))
}

// waitLonger runs a schedule that gives the goroutines more time, and enters what else they do wrong in that.
func (j Judge) waitLonger(ctx context.Context, c Case, s runner.Schedule, detail runner.Detail) (*runner.Result, error) {
	result, err := j.fresh(ctx, s, detail)
	if err == nil {
		others := slices.DeleteFunc(slices.Clone(result.Faults), func(f *wire.Fault) bool { return f.Kind == sched.Leak })
		j.Ledger.EnterIfNew(j.Search, Case{Result: result, Number: c.Number, Tries: c.Tries}, others...)
	}
	return result, err
}

func (j Judge) ruleOnLeak(ctx context.Context, c Case, leaked *runner.Result) (Fate, *Entry, error) {
	c.Result, c.Usual = leaked, false
	e, err := j.rule(ctx, j.Ledger.EnterOne(j.Search, c))
	return Leaks, e, err
}

// ForLeaks returns a judge for the leaks of one schedule. They call for the same
// experiments, so it makes each only once.
func (j Judge) ForLeaks() Judge {
	j.Lab = &recall{Lab: j.Lab}
	return j
}

// A recall is a Lab that answers from memory where it can.
type recall struct {
	Lab
	experiments []experiment
	results     []*runner.Result
}

type experiment struct {
	fresh    bool
	detail   runner.Detail
	schedule runner.Schedule
}

func (l *recall) Fresh(ctx context.Context, s runner.Schedule, detail runner.Detail) (*runner.Result, error) {
	return l.answer(experiment{true, detail, s}, func() (*runner.Result, error) { return l.Lab.Fresh(ctx, s, detail) })
}

func (l *recall) Run(ctx context.Context, s runner.Schedule, detail runner.Detail) (*runner.Result, error) {
	return l.answer(experiment{false, detail, s}, func() (*runner.Result, error) { return l.Lab.Run(ctx, s, detail) })
}

func (l *recall) answer(e experiment, run func() (*runner.Result, error)) (*runner.Result, error) {
	leaks := e.schedule.Leaks
	e.schedule.Leaks = nil
	for i, made := range l.experiments {
		if reflect.DeepEqual(made, e) {
			return l.results[i].WithLeaks(leaks), nil
		}
	}
	result, err := run()
	if err == nil {
		kept := *result // the judge may change its own
		l.experiments, l.results = append(l.experiments, e), append(l.results, &kept)
	}
	return result, err
}
