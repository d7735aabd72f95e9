package judge

import (
	"context"

	"github.com/racehunt/racehunt/internal/runner"
	"github.com/racehunt/racehunt/internal/sched"
	"github.com/racehunt/racehunt/internal/worker/wire"
)

const (
	// LongDrain is how many timers may fire for the goroutines of a test that is known to leave slow ones.
	LongDrain = 5000
	// longestDrain lets a goroutine that polls every millisecond go on for ten minutes.
	longestDrain = 600_000
)

// A LeakRuling says what to make of a goroutine that outlived its test.
type LeakRuling int

// The rulings.
const (
	Leaked     LeakRuling = iota // it is a finding
	EndsSoon                     // it ends within LongDrain
	EndsLate                     // it ends, but later still
	StartsOnce                   // it starts on first use, or only after an earlier run
)

// Leak rules on the suspicion that a schedule leaves that many goroutines behind.
func (j Judge) Leak(ctx context.Context, schedule runner.Schedule, leak wire.Leak) (LeakRuling, *Finding, error) {
	schedule.Leaks, schedule.Plan.Drain = []wire.Leak{leak}, LongDrain
	leaks := func(r *runner.Result) bool { return r.Fault.Same(runner.LeakOf(leak)) }
	once, err := j.fresh(ctx, schedule, runner.Steps)
	if err != nil || !leaks(once) {
		return EndsSoon, nil, err
	}
	if !schedule.Plan.Cold {
		if twice, err := j.Lab.Run(ctx, schedule, runner.Verdict); err != nil || !leaks(twice) {
			return StartsOnce, nil, err
		}
	}
	if once.TimerSet {
		schedule.Plan.Drain = longestDrain
		if patient, err := j.fresh(ctx, schedule, runner.Ending); err != nil || !leaks(patient) {
			return EndsLate, nil, err
		}
	}
	if possible, err := j.leaksInOneRun(ctx, once); err != nil || !possible {
		return StartsOnce, nil, err
	}
	f, err := j.label(ctx, once)
	return Leaked, f, err
}

// leaksInOneRun is inOneRun for a leak. A new process tells a race first, which
// a warm one has spent on its warm-up. The leak is there all the same.
func (j Judge) leaksInOneRun(ctx context.Context, leaked *runner.Result) (bool, error) {
	if _, possible, err := j.inOneRun(ctx, leaked); err != nil || possible {
		return possible, err
	}
	cold, err := j.fresh(ctx, leaked.Schedule.WithoutWarmUp(), runner.Verdict)
	if err != nil || cold.Fault == nil || cold.Fault.Kind != sched.Race {
		return false, err
	}
	behind := *leaked
	behind.Schedule.Plan.PassOver = cold.Failures
	_, possible, err := j.inOneRun(ctx, &behind)
	return possible, err
}
