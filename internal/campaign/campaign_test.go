package campaign

import (
	"encoding/json"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/racehunt/racehunt/internal/change"
	"github.com/racehunt/racehunt/internal/finding/baseline"
	"github.com/racehunt/racehunt/internal/judge"
	"github.com/racehunt/racehunt/internal/plain"
	"github.com/racehunt/racehunt/internal/runfolder/report"
	"github.com/racehunt/racehunt/internal/runfolder/summary"
	"github.com/racehunt/racehunt/internal/runner"
	"github.com/racehunt/racehunt/internal/runner/build"
	"github.com/racehunt/racehunt/internal/sched"
	"github.com/racehunt/racehunt/internal/search"
	"github.com/racehunt/racehunt/internal/verdict"
	"github.com/racehunt/racehunt/internal/worker/wire"
)

// newRun returns a run of the package "shop", after a census in which each test passed, and its jobs by name. It has no worker.
func newRun(tests ...string) (*run, *group, map[string]*job) {
	r := &run{imports: []string{"shop"}}
	r.Workers, r.Search.Slack, r.Search.Runs = 2, DefaultSlack, DefaultRuns
	suite := &runner.Suite{Target: &runner.Target{Package: build.Package{ImportPath: "shop"}}, Hello: wire.Hello{Tests: tests}}
	g, piece := r.addGroup(suite.Target), &runner.Result{}
	r.huntIn(g, suite, r.Search)
	for _, name := range tests {
		piece.Tests = append(piece.Tests, &sched.Test{Name: name, State: sched.Passed, Varies: true, Spawns: true})
	}
	g.pkg.Add(piece)
	r.addSearches(g)
	return r, g, g.byName
}

const whole = "the whole package"

func failedRun(test string, line int, stall time.Duration) *runner.Result {
	r := &runner.Result{Fault: &wire.Fault{Kind: sched.Assert, Test: test, Where: []wire.Frame{{Func: "check", Line: line}}}}
	r.Stall = int64(stall)
	return r
}

// conclude ends j's search with those findings.
func conclude(j *job, failures ...*runner.Result) {
	for _, failure := range failures {
		j.group.failures.Ledger.EnterReal(j.search.Name(), judge.NewFinding(failure))
	}
	j.search.Done, j.search.Next, j.search.Totals.Schedules, j.closed = true, 10, 10, true
	j.run.show(j)
}

func verdicts(s *summary.Summary) (all []summary.Verdict) {
	for _, t := range s.Cases() {
		all = append(all, t.Verdict)
	}
	return all
}

func TestWhoGoesFirst(t *testing.T) {
	r, g, jobs := newRun("TestSaturated", "TestLonely", "TestServed", "TestChance", "TestFresh", "TestFailed")
	r.deadline = time.Now().Add(time.Hour)
	g.failures.Ledger.EnterOne("TestFailed", judge.Case{Result: failedRun("TestFailed", 1, 0)})
	jobs["TestChance"].search.Census.Spawns = false
	for _, name := range []string{"TestServed", "TestSaturated", "TestLonely"} {
		jobs[name].spent, jobs[name].search.Next = time.Millisecond, 1000
	}
	jobs["TestServed"].search.Coverage = search.Coverage{Orders: map[uint64]bool{1: true}, LastNew: 999}
	jobs["TestSaturated"].search.Coverage.Orders, jobs["TestSaturated"].search.Profile = map[uint64]bool{1: true}, &sched.Profile{}
	var places []time.Duration
	for _, name := range []string{"TestFailed", "TestFresh", "TestChance", "TestServed", "TestSaturated", "TestLonely"} {
		place, wants := jobs[name].Wants()
		require.True(t, wants, name)
		places = append(places, time.Duration(place.Stage)*time.Hour+place.Time)
	}
	assert.IsIncreasing(t, places)
}

func TestWhoGetsATurn(t *testing.T) {
	r, _, jobs := newRun("TestA")
	wants := func(name string) bool { _, wanted := jobs[name].Wants(); return wanted }
	assert.True(t, wants("TestA"))
	assert.False(t, wants(whole), "with no time limit, the tests' own searches come first")

	r.deadline = time.Now().Add(time.Hour)
	assert.True(t, wants(whole))
	r.failedFast.Store(true)
	assert.False(t, wants("TestA"))
	r.failedFast.Store(false)
	r.deadline = time.Now().Add(-time.Second)
	assert.False(t, wants("TestA"))
}

func TestTimeIsKeptForProofs(t *testing.T) {
	r, _, jobs := newRun("TestA")
	j := jobs["TestA"]
	r.Time, r.deadline, j.turns = time.Minute, time.Now().Add(time.Minute), 1
	assert.Equal(t, r.deadline, j.deadline())
	r.owesProofs.Store(true)
	assert.Equal(t, r.deadline.Add(-15*time.Second), j.deadline())
	j.turns = 0
	assert.Equal(t, r.deadline, j.deadline(), "a test's first turn comes before any proof")
}

func TestFindingsAreToldOnceAndInOrder(t *testing.T) {
	r, _, jobs := newRun("TestA", "TestB", "TestC")
	conclude(jobs["TestA"], failedRun("TestA", 1, time.Second))
	conclude(jobs["TestB"])
	conclude(jobs[whole], failedRun("TestA", 1, time.Millisecond), failedRun("", 2, 0))
	jobs["TestC"].trouble = "it crashed"
	r.show(jobs["TestC"])

	s := r.summarize("", false)
	assert.Equal(t, []summary.Verdict{summary.Fail, summary.Pass, summary.Incomplete, summary.Fail}, verdicts(s))
	require.Len(t, s.Findings, 2)
	assert.Equal(t, runner.MainName, s.Findings[0].Test, "it needs no stall")
	assert.EqualValues(t, time.Millisecond, s.Findings[1].StallNS)
}

// The exit status is a function of the ledger, and of what the user excuses.
func TestExitStatusFollowsTheLedger(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		r, g, jobs := newRun("TestA", "TestB")
		warn := rapid.SampledFrom([][]string{nil, {"stall"}}).Draw(t, "warn")
		g.failures.Rules.Warn = warn
		fails, open := false, false
		for line := range rapid.IntRange(0, 4).Draw(t, "entries") {
			test := rapid.SampledFrom([]string{"TestA", "TestB/row", ""}).Draw(t, "test")
			failure := failedRun(test, line, time.Duration(rapid.IntRange(0, 1).Draw(t, "stall")))
			switch rapid.SampledFrom([]string{"open", "found", "plain"}).Draw(t, "how") {
			case "open":
				g.failures.Ledger.EnterOne(whole, judge.Case{Result: failure})
				open = true
			case "found":
				g.failures.Ledger.EnterReal(whole, judge.NewFinding(failure))
				fails = fails || failure.Stall == 0 || warn == nil
			case "plain":
				failure.Output = "--- FAIL: X (0.00s)\n    elsewhere_test.go:1: no\n"
				g.failures.Ledger.EnterReal(verdict.PlainRun, judge.NewFinding(failure))
				fails = true
			}
		}
		for _, j := range jobs {
			conclude(j)
		}
		want := 0
		if fails {
			want = 1
		} else if open {
			want = 2
		}
		require.Equal(t, want, r.summarize("", false).ExitStatus())
	})
}

func TestATestWithNoTimeRestsOnThePlainRun(t *testing.T) {
	r, g, jobs := newRun("TestSlow")
	jobs["TestSlow"].search.Census.State = sched.Started
	assert.Equal(t, summary.Incomplete, r.summarize("", false).Verdict, "nothing has run it")

	r.Plain, g.Plain = true, &plain.Package{Ended: true, Tests: []*plain.Test{{Name: "TestSlow", State: sched.Passed}}}
	g.Plain.Index()
	s := r.summarize("", false)
	assert.Equal(t, summary.Pass, s.Verdict)
	assert.Equal(t, summary.Unsearched, s.Tests[0].Checked)
	assert.Contains(t, report.Conclusion(s, ""), "the time ran out before these were searched: TestSlow")
}

func TestOnlyWhatWasLookedForIsStale(t *testing.T) {
	plain := baseline.Entry{Package: "shop", Test: "TestA", Kind: sched.Assert}
	stalled, gone, foreign := plain, plain, plain
	stalled.Stall, gone.Test, foreign.Package = true, "TestGone", "other"
	for name, c := range map[string]struct {
		change func(*run, *job)
		want   []baseline.Entry
	}{
		"whole run":   {func(*run, *job) {}, []baseline.Entry{plain, stalled, gone}},
		"-slack 0":    {func(r *run, _ *job) { r.Search.Slack = 0 }, []baseline.Entry{plain, gone}},
		"one test":    {func(r *run, _ *job) { r.Flags.Run = "TestA" }, []baseline.Entry{plain, stalled}},
		"one subtest": {func(r *run, _ *job) { r.Flags.Run = "TestA/x" }, nil},
		"trouble":     {func(_ *run, j *job) { j.trouble = "it crashed" }, nil},
	} {
		r, _, jobs := newRun("TestA")
		r.baseline.Entries = []baseline.Entry{plain, stalled, gone, foreign}
		j := jobs["TestA"]
		c.change(r, j)
		conclude(j)
		assert.Equal(t, c.want, r.baseline.Stale(r.lookedFor(r.summarize("", false))), name)
	}
}

func TestAnEditedCheckpointIsRefused(t *testing.T) {
	written := checkpoint{Seed: 7, Jobs: map[string]json.RawMessage{"job": []byte(`{"State": {"Next": 9}}`)}, Groups: map[string]json.RawMessage{"shop": []byte(`{}`)}}
	written.Sum = written.sum()
	data, err := json.MarshalIndent(written, "", " ")
	require.NoError(t, err)
	var same checkpoint
	require.NoError(t, json.Unmarshal(data, &same))
	assert.Equal(t, written.Sum, same.sum(), "its layout makes no difference")

	for _, edit := range []string{`{"jobs": {"job": {"State": {"Next": -5}}}}`, `{"jobs": {"job": {"State": {"Next": 9, "Findings": [null]}}}}`,
		`{"jobs": null}`, `{"elapsed": -1}`, `{"seed": 8}`, `{"log": {}}`, `{"groups": {"shop": {"Ledger": []}}}`, `{"sum": ""}`} {
		var c checkpoint
		require.NoError(t, json.Unmarshal(data, &c))
		require.NoError(t, json.Unmarshal([]byte(edit), &c))
		r, _, _ := newRun("TestA")
		assert.ErrorContains(t, r.restore(&c), "checkpoint.json is damaged", edit)
	}
}

func TestASlowTestIsSearchedIfGoroutinesMeetInIt(t *testing.T) {
	r, _, jobs := newRun("TestMeets", "TestAlone")
	r.Time, r.deadline = DefaultTime, time.Now().Add(DefaultTime)
	jobs["TestAlone"].search.Census.Spawns = false
	stage := func(name string, schedules int, spent time.Duration) int {
		jobs[name].search.Next, jobs[name].spent = schedules, spent
		place, _ := jobs[name].Wants()
		return place.Stage
	}
	assert.Equal(t, firstStage, stage("TestMeets", 3, 2*firstTime))
	assert.Equal(t, laterStage, stage("TestAlone", 3, 2*firstTime))
	assert.Equal(t, laterStage, stage("TestMeets", sched.ProfileRuns, 2*firstTime))
	assert.Equal(t, laterStage, stage("TestMeets", 3, DefaultTime/2), "it must not starve the others")
}

func TestEditedCodeDoesNotWaitForSlowTests(t *testing.T) {
	r, _, jobs := newRun("TestEdited", "TestSlow")
	r.Time, r.deadline, r.change = DefaultTime, time.Now().Add(DefaultTime), &change.Change{}
	edited, slow := jobs["TestEdited"], jobs["TestSlow"]
	edited.search.Suspected, edited.search.Next, edited.spent = true, 100, time.Second
	edited.search.Coverage.Orders = map[uint64]bool{1: true}
	slow.search.Next, slow.spent = 1, time.Second
	first, _ := edited.Wants()
	second, _ := slow.Wants()
	assert.Equal(t, second.Stage, first.Stage)
	assert.Less(t, first.Time, second.Time)
}
