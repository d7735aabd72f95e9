package judge

import (
	"context"
	"encoding/json"
	"fmt"
	"runtime"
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

// A fakeLab plays a test whose runs are given by a function of the schedule, and the package around it.
type fakeLab struct {
	test     func(s runner.Schedule, r *runner.Result)
	relives  bool
	earlier  []string
	lacks    bool
	plain    string // the plain run's verdict: "pass", "fail", or "" for no such run
	cached   bool
	natively bool // it passes under the guard
}

func (l *fakeLab) Fresh(ctx context.Context, s runner.Schedule, _ runner.Detail) (*runner.Result, error) {
	r := &runner.Result{Schedule: s, Stacks: [][]wire.Frame{nil}}
	r.End, r.Choices = sched.Finished, s.Plan.Choices
	r.Tests = []*sched.Test{{Name: "TestV", State: sched.Passed, Varies: true}}
	l.test(s, r)
	if len(r.Faults) > 0 {
		r.Fault = r.Faults[0]
	}
	return r, ctx.Err()
}

func (l *fakeLab) Run(ctx context.Context, s runner.Schedule, d runner.Detail) (*runner.Result, error) {
	return l.Fresh(ctx, s, d)
}

func (l *fakeLab) Explore(ctx context.Context, s runner.Schedule, count int, wanted func(*wire.Fault) bool) (*runner.Result, int) {
	for index := range count {
		s.Plan = sched.Search{}.Plan(sched.Plan{Limits: s.Plan.Limits, Cold: s.Plan.Cold}, index)
		if r, _ := l.Fresh(ctx, s, runner.Steps); r.Seek(wanted) != nil {
			return r, index
		}
	}
	return nil, count
}

func (l *fakeLab) Relive(context.Context, runner.History, *wire.Fault) (bool, error) {
	return l.relives, nil
}

func (l *fakeLab) Natively(context.Context, runner.Native) (*runner.NativeRun, error) {
	if l.natively {
		return &runner.NativeRun{}, nil
	}
	return &runner.NativeRun{Faults: []*wire.Fault{{Kind: sched.Assert}}}, nil
}

func (l *fakeLab) Earlier(string, bool) []string     { return slices.Clone(l.earlier) }
func (l *fakeLab) Lacks(string) bool                 { return l.lacks }
func (l *fakeLab) PassedPlainly(string) (bool, bool) { return l.plain == "pass", l.plain != "" }
func (l *fakeLab) PlainIsFresh() bool                { return !l.cached }
func (l *fakeLab) BootVaries() bool                  { return false }

func (l *fakeLab) judge() Judge { return Judge{Ledger: &Ledger{}, Lab: l, Package: l} }

func (j Judge) failures(ctx context.Context, c Case) ([]*Entry, error) {
	return j.Rule(ctx, j.Ledger.Enter(j.Search, c))
}

func fault(kind sched.Kind, test string, line int) *wire.Fault {
	return &wire.Fault{Kind: kind, Test: test, Where: []wire.Frame{{Func: "TestV", Line: line}}}
}

// failsIf returns a test that fails a check in the schedules that fit.
func failsIf(fits func(runner.Schedule) bool) func(runner.Schedule, *runner.Result) {
	return func(s runner.Schedule, r *runner.Result) {
		if fits(s) {
			r.Faults = append(r.Faults, fault(sched.Assert, "TestV", 7))
		}
	}
}

func pollsIf(fits func(runner.Schedule) bool) func(runner.Schedule, *runner.Result) {
	return func(s runner.Schedule, r *runner.Result) {
		if fits(s) {
			r.End, r.Polling, r.Faults = sched.OutOfSteps, true, []*wire.Fault{{Kind: sched.Livelock}}
		}
	}
}

func always(runner.Schedule) bool    { return true }
func ordered(s runner.Schedule) bool { return len(s.Plan.Choices) > 0 }

func runs(s runner.Schedule, test string) bool {
	return len(s.Scope.Only) == 0 || slices.Contains(s.Scope.Only, test)
}

// firstRun returns a schedule's case: a warm one with a choice, or else the usual one.
func firstRun(t *testing.T, lab *fakeLab, scope sched.Scope, usual bool) Case {
	schedule := runner.Schedule{Scope: scope, Plan: sched.Plan{Cold: usual || scope.Whole, Limits: sched.Limits{Slack: 50e6, MaxSteps: runner.MinSteps, Hurry: 1}}}
	if !usual {
		schedule.Plan.Choices = []sched.Choice{{After: 2, Run: 3}}
	}
	first, err := lab.Fresh(t.Context(), schedule, runner.Steps)
	require.NoError(t, err)
	return Case{Result: first, Usual: usual, Number: 1}
}

func TestRulings(t *testing.T) {
	const stall = 10 * time.Millisecond
	calls := 0
	once := func(runner.Schedule) bool { calls++; return calls == 1 }
	for name, c := range map[string]struct {
		lab    fakeLab
		scope  sched.Scope
		usual  bool
		open   bool
		closed Evidence
		labels Finding
	}{
		"it fails in a new process too": {lab: fakeLab{test: failsIf(always)}},
		"in any second run":             {closed: Unrepeatable, lab: fakeLab{test: failsIf(func(s runner.Schedule) bool { return !s.Plan.Cold })}},
		"in a second run, with a special order": {labels: Finding{Needs: []Need{Count}},
			lab: fakeLab{test: failsIf(func(s runner.Schedule) bool { return !s.Plan.Cold && ordered(s) })}},
		"a first run has it in another schedule": {
			lab: fakeLab{test: failsIf(func(s runner.Schedule) bool { return s.Plan.Cold && s.Plan.Index == 9 || !s.Plan.Cold && ordered(s) })}},
		"only once another test has set things up": {labels: Finding{With: []string{"TestB"}}, lab: fakeLab{earlier: []string{"TestA", "TestB"},
			test: failsIf(func(s runner.Schedule) bool {
				return ordered(s) && (!s.Plan.Cold || slices.Contains(s.Scope.After, "TestB"))
			})}},
		"only where no warm-up has left anything": {lab: fakeLab{test: failsIf(func(s runner.Schedule) bool { return once(s) || s.Plan.Cold })}},
		"only after all that its process ran":     {closed: Unrepeatable, lab: fakeLab{relives: true, test: failsIf(once)}},
		"once and never again":                    {labels: Finding{Flaky: true}, lab: fakeLab{test: failsIf(once)}},
		"a race that the detector loses in a new process": {lab: fakeLab{test: func(s runner.Schedule, r *runner.Result) {
			if !s.Plan.Cold || s.Plan.Jitter == 2 {
				r.Faults = []*wire.Fault{{Kind: sched.Race, Test: "TestV"}}
			}
		}}},
		"it needs a stall": {labels: Finding{Stall: stall}, lab: fakeLab{test: func(s runner.Schedule, r *runner.Result) {
			r.Stall = min(int64(stall), s.Plan.Slack)
			failsIf(func(runner.Schedule) bool { return r.Stall > 0 })(s, r)
		}}},
		"its stall is beside the point": {lab: fakeLab{test: func(s runner.Schedule, r *runner.Result) {
			r.Stall = min(int64(stall), s.Plan.Slack)
			failsIf(always)(s, r)
		}}},
		"it needs -count": {scope: sched.Scope{Count: 2}, labels: Finding{Needs: []Need{Count}},
			lab: fakeLab{test: failsIf(func(s runner.Schedule) bool { return s.Scope.Count > 1 })}},
		"it needs two of many tests": {scope: sched.Scope{Whole: true, Shuffle: "on"}, labels: Finding{With: []string{"Test3", "Test77"}},
			lab: fakeLab{test: func(s runner.Schedule, r *runner.Result) {
				for i := range 100 {
					r.Tests = append(r.Tests, &sched.Test{Name: fmt.Sprint("Test", i)})
				}
				failsIf(func(s runner.Schedule) bool { return runs(s, "Test3") && runs(s, "Test77") })(s, r)
			}}},
		"an earlier test prevents it": {closed: EarlierTests, labels: Finding{Needs: []Need{Alone}}, lab: fakeLab{earlier: []string{"TestA"},
			test: failsIf(func(s runner.Schedule) bool { return ordered(s) && len(s.Scope.After) == 0 })}},
		"an earlier test only moves it": {lab: fakeLab{earlier: []string{"TestA"},
			test: failsIf(func(s runner.Schedule) bool { return len(s.Scope.After) == 0 || s.Plan.Index == 20 })}},
		"it cannot pass alone": {usual: true, closed: EarlierTests, labels: Finding{With: []string{"TestB"}}, lab: fakeLab{earlier: []string{"TestA", "TestB"},
			test: failsIf(func(s runner.Schedule) bool { return !slices.Contains(s.Scope.After, "TestB") })}},
		"every schedule fails, and so does go test":   {usual: true, lab: fakeLab{plain: "fail", natively: true, test: failsIf(always)}},
		"every schedule fails, and go test passes":    {usual: true, closed: WrongModel, lab: fakeLab{plain: "pass", test: failsIf(always)}},
		"it passed in go test's cache, but fails now": {usual: true, lab: fakeLab{plain: "pass", cached: true, test: failsIf(always)}},
		"it passed in go test's cache, and still does": {usual: true, closed: WrongModel,
			lab: fakeLab{plain: "pass", cached: true, natively: true, test: failsIf(always)}},
		"the same, with no plain run":              {usual: true, closed: WrongModel, lab: fakeLab{natively: true, test: failsIf(always)}},
		"with no plain run, it fails natively too": {usual: true, lab: fakeLab{test: failsIf(always)}},
		"and a test before it cannot be run":       {usual: true, open: true, lab: fakeLab{lacks: true, test: failsIf(always)}},
		"one schedule passes": {usual: true,
			lab: fakeLab{plain: "pass", test: failsIf(func(s runner.Schedule) bool { return s.Plan.Index != 30 })}},
		"every schedule has a race that go test misses": {usual: true, lab: fakeLab{plain: "pass", test: func(_ runner.Schedule, r *runner.Result) {
			r.Faults = []*wire.Fault{fault(sched.Race, "TestV", 7)}
		}}},
		"it is long, but ends": {closed: NoMachine, lab: fakeLab{test: func(s runner.Schedule, r *runner.Result) {
			if s.Plan.MaxSteps < 20_000_000 {
				r.End, r.Faults = sched.OutOfSteps, []*wire.Fault{{Kind: sched.Livelock}}
			}
		}}},
		"it never ends": {lab: fakeLab{test: func(_ runner.Schedule, r *runner.Result) {
			r.End, r.Faults = sched.OutOfSteps, []*wire.Fault{{Kind: sched.Livelock}}
		}}},
		"it polls for ever in a long test": {lab: fakeLab{test: func(s runner.Schedule, r *runner.Result) {
			pollsIf(always)(s, r)
			r.Schedule.Plan.MaxSteps = runner.MaxSteps
		}}},
		"only the usual schedule polls for ever": {usual: true,
			lab: fakeLab{plain: "pass", test: pollsIf(func(s runner.Schedule) bool { return s.Plan.Index != 5 })}},
		"every schedule polls for ever, and go test passes": {usual: true, closed: NoMachine, lab: fakeLab{plain: "pass", test: pollsIf(always)}},
		"an earlier spec of its container prevents it": {scope: sched.Scope{Specs: "shop.*sells$"}, closed: EarlierTests, labels: Finding{Needs: []Need{Alone}},
			lab: fakeLab{test: failsIf(func(s runner.Schedule) bool { return ordered(s) && s.Scope.Specs != "shop" })}},
		"another container may, but Ginkgo shuffles those": {scope: sched.Scope{Specs: "shop.*sells$"}, usual: true,
			lab: fakeLab{test: failsIf(func(s runner.Schedule) bool { return s.Scope.Specs != "" })}},
		"it fails only when hurried": {closed: NoMachine, lab: fakeLab{test: func(s runner.Schedule, r *runner.Result) {
			r.BusyTime = 1
			for range r.Choices {
				r.Records = append(r.Records, sched.Record{Flags: sched.Departed | sched.Fair})
			}
			failsIf(func(s runner.Schedule) bool { return s.Plan.Hurry > 0 })(s, r)
		}}},
	} {
		t.Run(name, func(t *testing.T) {
			calls = 0
			ruled, err := c.lab.judge().failures(t.Context(), firstRun(t, &c.lab, c.scope, c.usual))
			require.NoError(t, err)
			require.Len(t, ruled, 1)
			e, want := ruled[0], Found
			if c.open {
				want = Open
			} else if c.closed != "" {
				want = Closed
			}
			assert.Equal(t, want, e.Status)
			assert.Equal(t, c.closed, e.Evidence)
			assert.Equal(t, want != Found, e.Why != "", "what closed it is on record")
			assert.Equal(t, c.labels, Finding{Flaky: e.Flaky, Stall: e.Stall, With: e.With, Needs: e.Needs})
		})
	}
}

func TestAFailureOfOnlyFourProcessorsIsAFinding(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(2))
	lab := &fakeLab{plain: "pass", test: failsIf(func(s runner.Schedule) bool { return s.Plan.Procs != 2 })}
	ruled, err := lab.judge().failures(t.Context(), firstRun(t, lab, sched.Scope{}, true))
	require.NoError(t, err)
	assert.Equal(t, Found, ruled[0].Status)
	assert.Equal(t, []Need{Processors}, ruled[0].Needs)
}

func TestARaceThatSetUpHidesInOneOrderIsAFinding(t *testing.T) {
	lab := &fakeLab{test: func(s runner.Schedule, r *runner.Result) {
		if !s.Plan.Cold || s.Plan.Index == 2 {
			r.Faults = []*wire.Fault{fault(sched.Race, "TestV", 7)}
		}
	}}
	second, err := lab.Fresh(t.Context(), runner.Schedule{}, runner.Steps)
	require.NoError(t, err)
	ruled, err := lab.judge().failures(t.Context(), Case{Result: second, Number: 1})
	require.NoError(t, err)
	assert.Equal(t, Found, ruled[0].Status)
	assert.Empty(t, ruled[0].Needs)
}

func TestEachFailureOfARunIsRuledOn(t *testing.T) {
	lab := &fakeLab{test: func(_ runner.Schedule, r *runner.Result) {
		r.Faults = []*wire.Fault{fault(sched.Assert, "TestV/a", 7), fault(sched.Assert, "TestV/a", 8), fault(sched.Assert, "TestV/b", 7)}
	}}
	found := func(j Judge) (keys []string) {
		for range 2 { // a repeat adds nothing
			_, err := j.failures(t.Context(), firstRun(t, lab, sched.Scope{}, false))
			require.NoError(t, err)
		}
		for _, e := range j.Ledger.Entries() {
			require.Equal(t, Found, e.Status)
			keys = append(keys, e.Key())
		}
		return keys
	}
	assert.Equal(t, []string{"TestV/a assert TestV:7", "TestV/b assert TestV:7"}, found(lab.judge()), "a test's second check follows from its first")
	excusing := lab.judge()
	excusing.Excuses = func(f *Finding) bool { return f.Fault.Where[0].Line == 7 }
	assert.Contains(t, found(excusing), "TestV/a assert TestV:8", "but an excused one hides nothing")
}

func TestAClosedFailureTakesNoOtherWithIt(t *testing.T) {
	statuses := func(lab *fakeLab, usual bool) (all []Status) {
		j := lab.judge()
		_, err := j.failures(t.Context(), firstRun(t, lab, sched.Scope{}, usual))
		require.NoError(t, err)
		for _, e := range j.Ledger.Entries() {
			all = append(all, e.Status)
		}
		return all
	}
	laterCheck := &fakeLab{test: func(s runner.Schedule, r *runner.Result) {
		failsIf(func(s runner.Schedule) bool { return !s.Plan.Cold })(s, r)
		r.Faults = append(r.Faults, fault(sched.Assert, "TestV", 8))
	}}
	assert.Equal(t, []Status{Closed, Found}, statuses(laterCheck, false))

	raceInAnExperiment := &fakeLab{plain: "pass", test: func(s runner.Schedule, r *runner.Result) {
		failsIf(always)(s, r)
		if s.Plan.Index > 20 {
			r.Faults = append(r.Faults, fault(sched.Race, "TestV", 9))
		}
	}}
	assert.Equal(t, []Status{Closed, Open}, statuses(raceInAnExperiment, true))

	checkInAnExperiment := &fakeLab{test: func(s runner.Schedule, r *runner.Result) {
		failsIf(func(s runner.Schedule) bool { return !s.Plan.Cold })(s, r)
		if s.Plan.Cold {
			r.Faults = append(r.Faults, fault(sched.Assert, "TestV", 9))
		}
	}}
	assert.Equal(t, []Status{Closed, Open}, statuses(checkInAnExperiment, false))

	everyScheduleFails := &fakeLab{plain: "pass", test: func(s runner.Schedule, r *runner.Result) {
		r.Faults = []*wire.Fault{fault(sched.Assert, "TestV", 7+s.Plan.Index%2)}
	}}
	assert.Equal(t, []Status{Closed}, statuses(everyScheduleFails, true), "the other failures are the evidence")
}

func TestAFindingCoversOnlyOneThatNeedsAsMuch(t *testing.T) {
	plain, others, shuffle := &Finding{}, &Finding{With: []string{"TestA"}}, &Finding{Needs: []Need{Shuffle}}
	for _, needy := range []*Finding{others, shuffle, {Stall: 1}, {Flaky: true}} {
		assert.True(t, plain.Covers(needy))
		assert.True(t, needy.Covers(needy))
		assert.False(t, needy.Covers(plain))
	}
	assert.False(t, others.Covers(shuffle), "-warn others must not excuse it")
}

func TestARepeatThatNeedsNoStallIsNews(t *testing.T) {
	for _, flaky := range []bool{false, true} {
		known := Entry{Status: Found, Finding: Finding{Flaky: flaky, Repeats: 100, Stall: time.Millisecond}}
		assert.True(t, known.makesRedundant(int64(time.Millisecond), false))
		assert.False(t, known.makesRedundant(0, false))
	}
}

func TestExcusedRowsHideNoOther(t *testing.T) {
	j := (&fakeLab{}).judge()
	for i := range maxRows {
		j.Ledger.EnterReal("", &Finding{Fault: *fault(sched.Assert, fmt.Sprint("TestV/", i), 7)})
	}
	another := fault(sched.Assert, "TestV/new", 7)
	assert.NotNil(t, j.Known(another, 0, false))
	for _, e := range j.Ledger.Of("", Found) {
		e.MayBeExcused = true
	}
	assert.Nil(t, j.Known(another, 0, false))
}

func TestAnEntryStaysOpenIfTheRunEnds(t *testing.T) {
	lab := &fakeLab{test: failsIf(always)}
	j, c := lab.judge(), firstRun(t, lab, sched.Scope{}, false)
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	_, err := j.failures(ended, c)
	require.Error(t, err)

	data, err := json.Marshal(j.Ledger)
	require.NoError(t, err)
	resumed := lab.judge()
	require.NoError(t, json.Unmarshal(data, resumed.Ledger))
	open := resumed.Ledger.Of("", Open)
	require.Len(t, open, 1)
	e, err := resumed.rule(t.Context(), open[0])
	require.NoError(t, err)
	assert.Equal(t, Found, e.Status)
}

func TestFatesOfGoroutines(t *testing.T) {
	leak := wire.Leak{Func: "serve", Line: 3, N: 1}
	for want, leaks := range map[Fate]func(runner.Schedule) bool{
		Leaks:    always,
		EndsSoon: func(s runner.Schedule) bool { return s.Plan.Drain < 100 },
		EndsLate: func(s runner.Schedule) bool { return s.Plan.Drain < 10_000 },
	} {
		lab := &fakeLab{test: func(s runner.Schedule, r *runner.Result) {
			if leaks(s) {
				r.Faults, r.TimerSet = []*wire.Fault{runner.LeakOf(leak)}, true
			}
		}}
		j := lab.judge()
		got, _, err := j.Leak(t.Context(), Case{Result: &runner.Result{}}, runner.Schedule{}, leak)
		require.NoError(t, err)
		assert.Equal(t, want, got)
		assert.Equal(t, want == Leaks, len(j.Ledger.Of("", Found)) == 1)
	}
}

func TestTheLeaksOfOneScheduleShareTheirExperiments(t *testing.T) {
	forever, late := wire.Leak{Func: "serve", Line: 3}, wire.Leak{Func: "retry", Line: 9}
	runs := 0
	lab := &fakeLab{test: func(s runner.Schedule, r *runner.Result) {
		runs++
		r.TimerSet, r.Goroutines = true, []wire.Goroutine{{Alive: true, Leak: forever}}
		if s.Plan.Drain <= runner.LongDrain {
			r.Goroutines = append(r.Goroutines, wire.Goroutine{Alive: true, Leak: late})
		}
		r.Faults = r.WithLeaks(s.Leaks).Faults
	}}
	j, c := lab.judge().ForLeaks(), Case{Result: &runner.Result{}}

	fate, e, err := j.Leak(t.Context(), c, runner.Schedule{}, forever)
	require.NoError(t, err)
	assert.Equal(t, Leaks, fate)
	first := runs
	fate, _, err = j.Leak(t.Context(), c, runner.Schedule{}, late)
	require.NoError(t, err)
	assert.Equal(t, EndsLate, fate)
	assert.Equal(t, first, runs)
	assert.Equal(t, []wire.Leak{forever}, e.Schedule.Leaks)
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
