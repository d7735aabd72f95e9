package campaign

import (
	"encoding/json"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/racehunt/racehunt/internal/finding/baseline"
	"github.com/racehunt/racehunt/internal/judge"
	"github.com/racehunt/racehunt/internal/runfolder/report"
	"github.com/racehunt/racehunt/internal/runfolder/summary"
	"github.com/racehunt/racehunt/internal/runner"
	"github.com/racehunt/racehunt/internal/runner/build"
	"github.com/racehunt/racehunt/internal/sched"
	"github.com/racehunt/racehunt/internal/search"
	"github.com/racehunt/racehunt/internal/worker/wire"
)

// newRun returns a run of the package "shop", whose census has not begun. It has no worker.
func newRun(tests ...string) (*run, *group) {
	r := &run{imports: []string{"shop"}}
	r.Workers, r.Search.Slack, r.Search.Runs = 2, DefaultSlack, DefaultRuns
	suite := &runner.Suite{Target: &runner.Target{Package: build.Package{ImportPath: "shop"}}, Hello: wire.Hello{Tests: tests}}
	return r, r.addGroup(suite.Target, &search.Package{Suite: suite}, r.Search)
}

// afterCensus adds the searches, and returns them by test. The whole package's is TestMain.
func afterCensus(r *run, g *group, failures ...*judge.Finding) map[string]*job {
	census := &search.Census{Pieces: 1, Failures: failures}
	for _, name := range g.pkg.Suite.Tests {
		e := &search.Entry{Name: name, State: sched.Passed, Varies: true}
		for _, f := range failures {
			if f.Fault.Test == name {
				e.State = sched.Failed
			}
		}
		census.Entries = append(census.Entries, e)
	}
	g.surveyor.search.Census, g.surveyor.search.Done = census, true
	r.addSearches(g)
	jobs := map[string]*job{}
	for _, j := range g.jobs[2:] {
		jobs[j.target.Name()] = j
	}
	return jobs
}

func failure(test string, line int, stall time.Duration) *judge.Finding {
	return &judge.Finding{Number: 1, Stall: stall, Fault: wire.Fault{Kind: sched.Assert, Test: test, Where: []wire.Frame{{Func: "check", Line: line}}}}
}

// conclude ends j's search with those findings.
func conclude(r *run, j *job, findings ...*judge.Finding) {
	j.search.Done, j.search.Next, j.search.Totals.Schedules, j.search.Findings, j.closed = true, 10, 10, findings, true
	r.show(j)
}

func verdicts(s *summary.Summary) (all []summary.Verdict) {
	for _, t := range s.Cases() {
		all = append(all, t.Verdict)
	}
	return all
}

func TestWhoGoesFirst(t *testing.T) {
	r, g := newRun("TestFailed", "TestFresh", "TestServed")
	jobs := afterCensus(r, g, failure("TestFailed", 1, 0))
	jobs["TestServed"].spent = time.Second
	assert.IsIncreasing(t, []time.Duration{g.surveyor.claim(true), jobs["TestFailed"].claim(true), jobs["TestFresh"].claim(true), jobs["TestServed"].claim(true)})
}

func TestHalfOfTheWorkersSeeFirstRunsThrough(t *testing.T) {
	r, g := newRun("TestLong", "TestServed")
	jobs := afterCensus(r, g)
	long, served := jobs["TestLong"], jobs["TestServed"]
	long.search.Entry.State, long.spent, served.spent = sched.Started, time.Minute, time.Second
	assert.Less(t, long.claim(true), served.claim(true))
	assert.Greater(t, long.claim(false), served.claim(false), "it would only be cut off again")

	p := &pool{run: r, running: map[*job]*turn{served: {}}}
	assert.True(t, p.mayBePatient())
	p.running[long] = &turn{budget: search.Budget{Patient: true}}
	assert.False(t, p.mayBePatient())
}

func TestWhoGetsATurn(t *testing.T) {
	r, g := newRun("TestA")
	jobs := afterCensus(r, g)
	own, whole := jobs["TestA"], jobs[runner.MainName]
	assert.True(t, r.wantsTurn(own))
	assert.False(t, r.wantsTurn(g.native), "nothing needs a native run")
	assert.False(t, r.wantsTurn(whole), "with no time limit, the tests' own searches come first")

	r.deadline = time.Now().Add(-time.Second)
	assert.False(t, r.wantsTurn(own))
	r.thrifty = true
	assert.True(t, r.wantsTurn(own), "the default limit keeps nothing from running at all")
	r.failedFast.Store(true)
	assert.False(t, r.wantsTurn(own))
}

func TestTheWholePackageGetsTheTimeThatItsTestsEarn(t *testing.T) {
	r, g := newRun("TestA")
	jobs := afterCensus(r, g)
	own, whole := jobs["TestA"], jobs[runner.MainName]
	r.deadline, whole.search.Runs, g.census.Passed = time.Now().Add(time.Hour), 0, true
	assert.False(t, r.wantsTurn(whole))

	own.spent = 20 * time.Second
	own.settle(own.spent)
	assert.True(t, r.wantsTurn(whole))
	assert.Less(t, whole.claim(true), own.claim(true))
	assert.WithinRange(t, r.budget(whole, 2).Until, time.Now(), time.Now().Add(time.Second), "two workers share its 2 s")

	whole.settle(2 * time.Second)
	assert.False(t, r.wantsTurn(whole))
	conclude(r, own)
	assert.True(t, r.wantsTurn(whole), "no test needs the time")
}

func TestSearchesGetBackWhatProofsLeave(t *testing.T) {
	r, g := newRun("TestA")
	j := afterCensus(r, g)["TestA"]
	r.Time, r.deadline, r.Prove = time.Minute, time.Now().Add(10*time.Second), DefaultProve
	r.owesProofs.Store(true)
	assert.False(t, r.wantsTurn(j))
	require.NoError(t, r.prove(t.Context()))
	assert.True(t, r.wantsTurn(j))
}

func TestTurnsFitTheTime(t *testing.T) {
	r, g := newRun("TestA")
	j := afterCensus(r, g)["TestA"]
	assert.Zero(t, r.budget(j, 100).Cutoff, "with no time limit, no schedule is abandoned")

	r.deadline = time.Now().Add(time.Hour)
	crowded := r.budget(j, 100)
	assert.WithinRange(t, crowded.Until, time.Now().Add(-time.Minute), time.Now().Add(maxStretch))
	j.fruitless = time.Minute
	assert.Greater(t, time.Until(r.budget(j, 100).Cutoff), j.fruitless, "a schedule that was too slow gets longer")
	assert.Equal(t, r.deadline.Add(overtime), r.budget(j, 1).Cutoff)
}

func TestAPackagesTimeIncludesItsFirstRun(t *testing.T) {
	r, g := newRun("TestA")
	own := afterCensus(r, g)["TestA"]
	g.surveyor.spent, own.spent = 20*time.Second, time.Second
	r.show(g.surveyor)
	conclude(r, own)
	result := g.resultOf(g.jobs, "")
	assert.Contains(t, report.PackageEnd(result.pkg, result.tests, false, false, ""), "\t21.000s\t")
}

func TestEachFaultIsToldOnce(t *testing.T) {
	r, g := newRun("TestA", "TestB", "TestC")
	jobs := afterCensus(r, g)
	conclude(r, jobs["TestA"], failure("TestA", 1, 9*time.Millisecond))
	conclude(r, jobs["TestB"])
	conclude(r, jobs[runner.MainName], failure("TestA", 1, time.Millisecond), failure("", 2, 0))
	conclude(r, g.native, failure("TestA", 1, 0))
	jobs["TestC"].trouble = "it crashed"
	r.show(jobs["TestC"])

	s := r.summarize("", false)
	assert.Equal(t, []summary.Verdict{summary.Fail, summary.Pass, summary.Incomplete, summary.Fail}, verdicts(s))
	require.Len(t, s.Findings, 2)
	assert.Equal(t, runner.MainName, s.Findings[0].Test, "it needs no stall")
	assert.EqualValues(t, time.Millisecond, s.Findings[1].StallNS)
}

func TestAFailureStaysUntilItIsJudged(t *testing.T) {
	r, g := newRun("TestA", "TestB")
	seen := failure("TestA", 1, 0)
	g.surveyor.search.Census = &search.Census{Failures: []*judge.Finding{seen}}
	r.show(g.surveyor)
	assert.Equal(t, []summary.Verdict{summary.Fail, summary.Incomplete}, verdicts(r.summarize("", true)))

	r.carried = map[string][]summary.Finding{(&job{target: g.target.Named("TestB"), search: &search.Search{}}).key(): {{Package: "shop", Test: "TestB", Kind: "race", Schedule: 5}}}
	jobs := afterCensus(r, g, seen)
	jobs["TestB"].search.Next = 4
	r.show(g.surveyor)
	r.show(jobs["TestB"])
	s := r.summarize("", true)
	require.Len(t, s.Findings, 2)
	assert.Equal(t, unconfirmed, s.Findings[0].Caveat)

	conclude(r, jobs["TestA"])
	conclude(r, jobs["TestB"])
	assert.Equal(t, summary.Pass, r.summarize("", false).Verdict)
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
		r, g := newRun("TestA")
		r.baseline.Entries = []baseline.Entry{plain, stalled, gone, foreign}
		j := afterCensus(r, g)["TestA"]
		c.change(r, j)
		conclude(r, j)
		assert.Equal(t, c.want, r.stale(r.summarize("", false)), name)
	}
}

func TestAnEditedCheckpointIsRefused(t *testing.T) {
	written := checkpoint{Seed: 7, Jobs: map[string]json.RawMessage{"job": []byte(`{"State": {"Next": 9}}`)}, Seen: []byte(`{}`)}
	written.Sum = written.sum()
	data, err := json.MarshalIndent(written, "", " ")
	require.NoError(t, err)
	var same checkpoint
	require.NoError(t, json.Unmarshal(data, &same))
	assert.Equal(t, written.Sum, same.sum(), "its layout makes no difference")

	for _, edit := range []string{`{"jobs": {"job": {"State": {"Next": -5}}}}`, `{"jobs": {"job": {"State": {"Next": 9, "Findings": [null]}}}}`,
		`{"jobs": null}`, `{"elapsed": -1}`, `{"seed": 8}`, `{"log": {}}`, `{"seen": {"job": [{}]}}`, `{"sum": ""}`} {
		var c checkpoint
		require.NoError(t, json.Unmarshal(data, &c))
		require.NoError(t, json.Unmarshal([]byte(edit), &c))
		r, _ := newRun("TestA")
		assert.ErrorContains(t, r.restore(t.Context(), &c), "checkpoint.json is damaged", edit)
	}
}
