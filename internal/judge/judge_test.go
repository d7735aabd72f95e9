package judge

import (
	"context"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/racehunt/racehunt/internal/runner"
	"github.com/racehunt/racehunt/internal/sched"
	"github.com/racehunt/racehunt/internal/worker/wire"
)

// A fakeLab plays a test whose runs are given by a function of the schedule.
type fakeLab struct {
	test        func(s runner.Schedule, r *runner.Result)
	relives     bool
	nativeFault bool
	nativeRuns  int
}

func (l *fakeLab) Fresh(_ context.Context, s runner.Schedule, _ runner.Detail) (*runner.Result, error) {
	r := &runner.Result{Schedule: s, Stacks: [][]wire.Frame{nil}}
	r.End, r.Choices = sched.Finished, s.Plan.Choices
	l.test(s, r)
	return r, nil
}

func (l *fakeLab) Run(ctx context.Context, s runner.Schedule, d runner.Detail) (*runner.Result, error) {
	return l.Fresh(ctx, s, d)
}

func (l *fakeLab) Relive(context.Context, runner.History) (bool, error) { return l.relives, nil }

func (l *fakeLab) Natively(context.Context, runner.Native) (*runner.NativeRun, error) {
	l.nativeRuns++
	if l.nativeFault {
		return &runner.NativeRun{Faults: []*wire.Fault{{Kind: sched.Assert}}}, nil
	}
	return &runner.NativeRun{}, nil
}

func failIf(fails bool, r *runner.Result) {
	if fails {
		r.Fault = &wire.Fault{Kind: sched.Assert, Test: "TestV", Where: []wire.Frame{{Func: "TestV", Line: 7}}}
	}
}

func runs(s runner.Schedule, test string) bool {
	return len(s.Scope.Only) == 0 || slices.Contains(s.Scope.Only, test)
}

func TestRulings(t *testing.T) {
	const stall = 10 * time.Millisecond
	calls := 0
	for name, c := range map[string]struct {
		scope   sched.Scope
		usual   bool
		relives bool
		test    func(runner.Schedule, *runner.Result)
		want    Ruling
		finding Finding // its labels
	}{
		"it fails in a new process too":           {test: func(_ runner.Schedule, r *runner.Result) { failIf(true, r) }},
		"only after a warm-up":                    {test: func(s runner.Schedule, r *runner.Result) { failIf(!s.Plan.Cold, r) }, want: CarriedOver},
		"only where no warm-up has left anything": {test: func(s runner.Schedule, r *runner.Result) { calls++; failIf(calls == 1 || s.Plan.Cold, r) }},
		"only after all that its process ran": {relives: true, want: CarriedOver,
			test: func(_ runner.Schedule, r *runner.Result) { calls++; failIf(calls == 1, r) }},
		"a race that the detector loses in a new process": {test: func(s runner.Schedule, r *runner.Result) {
			if !s.Plan.Cold || s.Plan.Jitter == 2 {
				r.Fault = &wire.Fault{Kind: sched.Race, Test: "TestV"}
			}
		}},
		"once and never again": {finding: Finding{Flaky: true},
			test: func(_ runner.Schedule, r *runner.Result) { calls++; failIf(calls == 1, r) }},
		"it needs a stall": {finding: Finding{Stall: stall}, test: func(s runner.Schedule, r *runner.Result) {
			r.Stall = min(int64(stall), s.Plan.Slack)
			failIf(r.Stall > 0, r)
		}},
		"its stall is beside the point": {test: func(s runner.Schedule, r *runner.Result) {
			r.Stall = min(int64(stall), s.Plan.Slack)
			failIf(true, r)
		}},
		"it needs -count": {scope: sched.Scope{Count: 2}, finding: Finding{Needs: []Need{Count}},
			test: func(s runner.Schedule, r *runner.Result) { failIf(s.Scope.Count > 1, r) }},
		"it needs two of many tests": {scope: sched.Scope{Whole: true, Shuffle: "on"}, finding: Finding{With: []string{"Test3", "Test77"}},
			test: func(s runner.Schedule, r *runner.Result) {
				for i := range 100 {
					r.Tests = append(r.Tests, &sched.Test{Name: fmt.Sprint("Test", i)})
				}
				failIf(runs(s, "Test3") && runs(s, "Test77") && runs(s, "TestV"), r)
			}},
		"the usual schedule escapes": {usual: true, want: Uncontrolled,
			test: func(_ runner.Schedule, r *runner.Result) { r.End, r.Escape.Way = sched.Escaped, sched.Subprocess }},
		"a rare one reaches another host": {want: Unfinished, test: func(s runner.Schedule, r *runner.Result) {
			r.End, r.Escape.Way = sched.Escaped, sched.Remote
			assert.False(t, s.Plan.Subprocesses)
		}},
		"a rare one starts a subprocess, and then fails": {test: func(s runner.Schedule, r *runner.Result) {
			failIf(s.Plan.Subprocesses, r)
			if !s.Plan.Subprocesses {
				r.End, r.Escape.Way = sched.Escaped, sched.Subprocess
			}
		}},
		"it is long, but ends": {want: TooFewSteps, test: func(s runner.Schedule, r *runner.Result) {
			if s.Plan.MaxSteps < 20_000_000 {
				r.End, r.Fault = sched.OutOfSteps, &wire.Fault{Kind: sched.Livelock}
			}
		}},
		"it never ends": {test: func(_ runner.Schedule, r *runner.Result) {
			r.End, r.Fault = sched.OutOfSteps, &wire.Fault{Kind: sched.Livelock}
		}},
		"it fails only when hurried": {want: TooMuchHurry, test: func(s runner.Schedule, r *runner.Result) {
			r.BusyTime = 1
			failIf(s.Plan.Hurry > 0, r)
		}},
	} {
		t.Run(name, func(t *testing.T) {
			calls = 0
			lab := &fakeLab{test: c.test, relives: c.relives}
			schedule := runner.Schedule{Scope: c.scope, Plan: sched.Plan{Cold: c.usual || c.scope.Whole,
				Limits: sched.Limits{Slack: 50e6, MaxSteps: runner.MinSteps, Hurry: 1}}}
			first, err := lab.Fresh(t.Context(), schedule, runner.Steps)
			require.NoError(t, err)
			v, err := Judge{Lab: lab}.Failure(t.Context(), Case{Result: first, Usual: c.usual, Subprocesses: true})
			require.NoError(t, err)
			require.Equal(t, c.want, v.Ruling)
			require.Equal(t, c.want == Found, v.Finding != nil)
			if f := v.Finding; f != nil {
				assert.Equal(t, c.finding, Finding{Flaky: f.Flaky, Stall: f.Stall, With: f.With, Needs: f.Needs})
			}
			assert.Zero(t, lab.nativeRuns)
		})
	}
}

func TestFailureThatGoDoesNotHaveSaysSo(t *testing.T) {
	for _, c := range []struct {
		natively, onTwo bool
		says            string
	}{{true, true, ""}, {false, false, "fails with four processors"}, {false, true, "has a gap"}} {
		lab := &fakeLab{nativeFault: c.natively, test: func(s runner.Schedule, r *runner.Result) { failIf(s.Scope.CPU == "" || c.onTwo, r) }}
		usual, err := lab.Fresh(t.Context(), runner.Schedule{}, runner.Steps)
		require.NoError(t, err)
		f := NewFinding(usual)
		failsNatively, err := Judge{Lab: lab}.CompareWithGo(t.Context(), f)
		require.NoError(t, err)
		assert.Equal(t, c.natively, failsNatively)
		assert.Equal(t, c.natively, len(f.Remarks) == 0)
		assert.Contains(t, fmt.Sprint(f.Remarks), c.says)
	}
}

func TestLeakRulings(t *testing.T) {
	leak := wire.Leak{Func: "serve", Line: 3, N: 1}
	for want, leaks := range map[LeakRuling]func(runner.Schedule) bool{
		Leaked:     func(runner.Schedule) bool { return true },
		EndsSoon:   func(s runner.Schedule) bool { return s.Plan.Drain < 100 },
		EndsLate:   func(s runner.Schedule) bool { return s.Plan.Drain < 10_000 },
		StartsOnce: func(s runner.Schedule) bool { return !s.Plan.Cold },
	} {
		lab := &fakeLab{test: func(s runner.Schedule, r *runner.Result) {
			if leaks(s) {
				r.Fault, r.TimerSet = runner.LeakOf(leak), true
			}
		}}
		got, f, err := Judge{Lab: lab}.Leak(t.Context(), runner.Schedule{}, leak)
		require.NoError(t, err)
		assert.Equal(t, want, got)
		assert.Equal(t, want == Leaked, f != nil)
	}
}

func TestTheLeaksOfOneScheduleShareTheirExperiments(t *testing.T) {
	forever, late := wire.Leak{Func: "serve", Line: 3}, wire.Leak{Func: "retry", Line: 9}
	runs := 0
	j := Judge{Lab: &fakeLab{test: func(s runner.Schedule, r *runner.Result) {
		runs++
		r.TimerSet, r.Goroutines = true, []wire.Goroutine{{Alive: true, Leak: forever}}
		if s.Plan.Drain <= LongDrain {
			r.Goroutines = append(r.Goroutines, wire.Goroutine{Alive: true, Leak: late})
		}
		r.Fault = r.WithLeaks(s.Leaks).Fault
	}}}.ForLeaks()

	ruling, f, err := j.Leak(t.Context(), runner.Schedule{}, forever)
	require.NoError(t, err)
	assert.Equal(t, Leaked, ruling)
	first := runs
	ruling, _, err = j.Leak(t.Context(), runner.Schedule{}, late)
	require.NoError(t, err)
	assert.Equal(t, EndsLate, ruling)
	assert.Equal(t, first, runs)
	assert.Equal(t, []wire.Leak{forever}, f.Schedule.Leaks)
}

func TestLeastFindsJustWhatIsNeeded(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var all []string
		for i := range rapid.IntRange(1, 1000).Draw(t, "tests") {
			all = append(all, fmt.Sprint(i))
		}
		needed := rapid.SliceOfNDistinct(rapid.SampledFrom(all), 0, 2, rapid.ID).Draw(t, "needed")
		got, found, err := least(all, func(part []string) (bool, error) {
			return !slices.ContainsFunc(needed, func(test string) bool { return !slices.Contains(part, test) }), nil
		})
		require.NoError(t, err)
		require.True(t, found)
		require.ElementsMatch(t, needed, got)
	})
}
