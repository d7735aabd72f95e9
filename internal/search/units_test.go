package search

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/racehunt/racehunt/internal/census"
	"github.com/racehunt/racehunt/internal/judge"
	"github.com/racehunt/racehunt/internal/runner"
	"github.com/racehunt/racehunt/internal/sched"
	"github.com/racehunt/racehunt/internal/worker/wire"
)

func piece(end sched.End, stopper string, tests ...sched.Test) *runner.Result {
	r := &runner.Result{Stacks: [][]wire.Frame{nil}}
	r.End, r.Stopper, r.Escape.Text = end, stopper, "starts a subprocess"
	for _, t := range tests {
		r.Tests = append(r.Tests, &t)
	}
	return r
}

func passed(name string, steps int64) sched.Test {
	return sched.Test{Name: name, State: sched.Passed, Steps: steps, Varies: steps > 0}
}

// planned returns a package's searches by their roots, or else their roles.
func planned(pieces ...*runner.Result) (*Package, map[any]*Search) {
	p := &Package{Suite: &runner.Suite{Target: &runner.Target{}}, Ledger: &judge.Ledger{}}
	p.Suite.Test.Mode = wire.Controlled
	for _, r := range pieces {
		p.Add(r)
	}
	p.Suite.Tests = p.Names(func(t *census.Test) bool { return t.Parent == nil })
	searches := map[any]*Search{}
	for _, s := range p.Searches(Options{Runs: 1000, Slack: 50 * time.Millisecond}) {
		searches[s.Role], searches[s.Root] = s, s
	}
	return p, searches
}

func TestOnlyWhatCanVaryIsSearched(t *testing.T) {
	_, searches := planned(piece(sched.Finished, "", passed("TestPlain", 0), passed("TestBusy", 10)))
	assert.True(t, searches["TestPlain"].Done)
	assert.False(t, searches["TestBusy"].Done)
	assert.False(t, searches[WholePackage].Done)
}

func TestProcessesCountAsTheWholePackagesWork(t *testing.T) {
	runs := func(asked int, steps ...int64) int {
		var tests []sched.Test
		for i, n := range steps {
			tests = append(tests, passed(fmt.Sprint("Test", i), n))
		}
		p, _ := planned(piece(sched.Finished, "", tests...))
		return p.whole(Options{Runs: asked}).Runs
	}
	assert.Equal(t, 32, runs(1000, 10, 10, 10, 10), "never fewer than a few dozen")
	assert.Equal(t, 157, runs(100_000, 10, 10, 10, 10), "a tenth of the work")
	assert.InDelta(t, 1000, runs(10_000, 1e6, 1e6), 10, "beside long tests a process is nothing")
	assert.Equal(t, 5, runs(5, 10, 10))
	assert.Zero(t, runs(0, 10, 10), "no limit")
}

func TestLargeTestIsSplitIntoItsSubtests(t *testing.T) {
	table := []sched.Test{passed("TestTable", 1)}
	for i := range 500 {
		table = append(table, passed(fmt.Sprint("TestTable/", i), 10))
	}
	_, searches := planned(piece(sched.Finished, "", append(table,
		passed("TestSuite", 1), passed("TestSuite/a", 5000), passed("TestSuite/b/c", 500), passed("TestSuite/plain", 0))...))
	assert.Equal(t, 100, searches["TestSuite"].Runs)
	assert.Equal(t, 1000, searches["TestSuite/a"].Runs)
	assert.Equal(t, []string{"TestSuite/b/c"}, searches["TestSuite/b/c"].Scope.Only)
	assert.NotContains(t, searches, "TestSuite/plain")
	assert.Equal(t, 1000, searches["TestTable"].Runs, "its subtests are too small for searches of their own")
	assert.NotContains(t, searches, "TestTable/0")
}

func TestALoneSubtestIsSplitInItsTurn(t *testing.T) {
	_, searches := planned(piece(sched.Finished, "", passed("TestA", 1), passed("TestA/api", 1), passed("TestA/api/x", 5000), passed("TestA/api/y", 5000)))
	assert.Equal(t, 100, searches["TestA"].Runs)
	assert.NotContains(t, searches, "TestA/api")
	assert.Equal(t, 1000, searches["TestA/api/x"].Runs)
}

func TestUncontrolledSubtestCostsNobodyElseTheirSearch(t *testing.T) {
	p, searches := planned(
		piece(sched.Escaped, "TestSuite/helper", passed("TestFirst", 5), sched.Test{Name: "TestSuite"}, sched.Test{Name: "TestSuite/helper"}),
		piece(sched.Finished, "", passed("TestSuite", 1), passed("TestSuite/rest", 5), passed("TestLast", 5)))
	assert.Equal(t, []string{"TestSuite/helper"}, searches["TestSuite"].scope().Without)
	assert.False(t, searches["TestSuite"].Done)
	assert.Equal(t, []string{"TestSuite/helper"}, searches[WholePackage].scope().Without)
	assert.True(t, p.Lacks("TestLast"))
	assert.False(t, p.Lacks("TestFirst"))
	assert.Equal(t, []string{"TestFirst"}, p.Earlier("TestLast", false))
}

func TestParallelSubtestsThatEscapeTogetherCostOnePiece(t *testing.T) {
	left := func(name string) sched.Test {
		return sched.Test{Name: name, Parallel: true, Left: "starts a subprocess"}
	}
	_, searches := planned(piece(sched.Escaped, "TestT/0", sched.Test{Name: "TestT"}, sched.Test{Name: "TestT/0"}, left("TestT/1"), left("TestT/2")))
	assert.Equal(t, []string{"TestT/0", "TestT/1", "TestT/2"}, searches["TestT"].Without)
}

func TestOnlyAFindingWithNoStallEndsASearch(t *testing.T) {
	s := &Search{Unit: Unit{Root: "TestA"}}
	find := func(test string, stall time.Duration, excused bool) course {
		s.Limits = s.firstLimits()
		e := &judge.Entry{MayBeExcused: excused, Finding: judge.Finding{Fault: wire.Fault{Test: test}, Stall: stall}}
		return s.followFinding(e, judge.Case{Result: piece(sched.Finished, "")})
	}
	find("TestA", time.Millisecond, false)
	find("TestA", 0, true)
	assert.False(t, s.Done, "nor does one that is excused")

	assert.Equal(t, changed, find("TestA/sub/deep", 0, false))
	assert.Equal(t, []string{"TestA/sub/deep"}, s.Without)
	assert.False(t, s.Done, "a subtest's ends only its own")
	s.Next = 1
	s.endWith(&judge.Entry{Finding: judge.Finding{Fault: wire.Fault{Test: "TestA/sub/deep"}}})
	assert.False(t, s.Done, "even when the census's sighting of it is judged later")
	find("TestA", 0, false)
	assert.True(t, s.Done)
}

func TestTheDetectorSeesTheFirstThousandAndHalfOfTheRest(t *testing.T) {
	s := &Search{}
	s.Test.Mode = wire.Controlled
	if !s.Test.CanGoBlind() {
		t.Skip("not on this architecture")
	}
	blind := 0
	for index := range 100_000 {
		if s.blind(index) {
			blind++
		}
		require.LessOrEqual(t, 2*blind, max(index+1-1000, 0))
	}
	assert.Greater(t, blind, 45_000)
}

func TestFirstUseGetsHalfOfTheWork(t *testing.T) {
	for _, steps := range []int64{10, 1000, 100_000} {
		cold, warm := piece(sched.Finished, ""), piece(sched.Finished, "")
		cold.Steps, cold.Chances, warm.Steps = steps, 1, steps
		s := &Search{}
		s.FirstUse = firstUseOf(cold, warm)
		var inNew, all int64
		for index := range 100_000 {
			work := steps + scheduleSteps
			if s.cold(index) {
				work += runner.ProcessSteps
				inNew += work
			}
			all += work
		}
		assert.InDelta(t, 0.5, float64(inNew)/float64(all), 0.15, "%d steps", steps)
	}
}

func TestEachFailureOfTheCensusIsEntered(t *testing.T) {
	run := piece(sched.Finished, "", passed("TestA", 1), passed("TestB", 1))
	run.Faults = []*wire.Fault{{Kind: sched.Assert, Test: "TestA/x"}, {Kind: sched.Assert, Test: "TestA/y"}, {Kind: sched.Race}}
	p, searches := planned(run)
	p.enterFailures(run, Options{})
	assert.Len(t, p.Ledger.Of("TestA", judge.Open), 2)
	assert.Empty(t, p.Ledger.Of("TestB", judge.Open))
	searches[WholePackage].Done = true
	assert.False(t, searches[WholePackage].Over(), "one of no test is still for it to have judged")
}

func TestAFailureOfABatchThatRanAheadIsEnteredIfTheRunEnds(t *testing.T) {
	ranAhead := func(next int) (open []*judge.Entry) {
		failed := piece(sched.Finished, "")
		failed.Fault = &wire.Fault{Kind: sched.Assert, Test: "TestA"}
		failed.Faults = []*wire.Fault{failed.Fault}
		s := &Search{Unit: Unit{Root: "TestA"}, Ledger: &judge.Ledger{}}
		s.keepUntaken([]*batch{{parts: []part{{slots: []slot{{index: 40}}, result: failed}}}})
		s.Next = next
		s.keepUntaken(nil)
		s.EnterUntaken()
		return s.Ledger.Of("TestA", judge.Open)
	}
	require.Len(t, ranAhead(10), 1)
	assert.Equal(t, 41, ranAhead(10)[0].Number)
	assert.Empty(t, ranAhead(41), "the search has come to it since")
}

func TestNoSubprocessIsLetThroughWithoutAPrivateView(t *testing.T) {
	s := &Search{Unit: Unit{Root: "TestA"}}
	s.Test.NoView = true
	stopped := piece(sched.Escaped, "TestA")
	stopped.Escape.Way = sched.Subprocess
	_, err := s.attendEscape(t.Context(), judge.Case{Result: stopped})
	require.NoError(t, err, "no worker may be started")
	assert.Equal(t, []string{"some schedules were given up, because it starts a subprocess"}, s.Notes)
}
