package search

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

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
	census, suite := &Census{}, &runner.Suite{Target: &runner.Target{}}
	suite.Test.Mode = wire.Controlled
	for _, r := range pieces {
		census.add(r)
	}
	suite.Tests = census.names(func(e *Entry) bool { return e.parent == nil })
	p, searches := &Package{Suite: suite}, map[any]*Search{}
	for _, s := range p.Searches(census, Options{Runs: 1000, Slack: 50 * time.Millisecond}) {
		searches[s.Role], searches[s.Root] = s, s
	}
	return p, searches
}

func TestOnlyWhatCanVaryIsSearched(t *testing.T) {
	p, searches := planned(piece(sched.Finished, "", passed("TestPlain", 0), passed("TestBusy", 10)))
	assert.True(t, searches["TestPlain"].Settled())
	assert.False(t, searches["TestBusy"].Settled())
	assert.False(t, searches[WholePackage].Settled())
	assert.False(t, p.hasNativeWork(nil))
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
	assert.Equal(t, 100, runs(1000, 10, 10, 10, 10), "a tenth of the schedules")
	assert.Equal(t, 100, runs(10_000, 10, 10, 10, 10))
	assert.Equal(t, 32, runs(10_000, 10))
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

func TestUncontrolledSubtestCostsNobodyElseTheirSearch(t *testing.T) {
	p, searches := planned(
		piece(sched.Escaped, "TestSuite/helper", passed("TestFirst", 5), sched.Test{Name: "TestSuite"}, sched.Test{Name: "TestSuite/helper"}),
		piece(sched.Finished, "", passed("TestSuite", 1), passed("TestSuite/rest", 5), passed("TestLast", 5)))
	assert.Equal(t, []string{"TestSuite/helper"}, searches["TestSuite"].scope().Without)
	assert.False(t, searches["TestSuite"].Done)
	assert.Equal(t, []string{"TestSuite/helper"}, searches[WholePackage].scope().Without)
	assert.True(t, p.hasNativeWork(nil))
	assert.True(t, p.missesSome("TestLast"))
	assert.False(t, p.missesSome("TestFirst"))
	assert.Equal(t, []string{"TestFirst"}, p.earlier("TestLast"))
}

func TestOnlyAFindingWithNoStallEndsASearch(t *testing.T) {
	find := func(s *Search, test string, line int, stall time.Duration) course {
		f := &judge.Finding{Fault: wire.Fault{Kind: sched.Assert, Test: test, Where: []wire.Frame{{Line: line}}}, Stall: stall}
		return s.found(f, slot{index: 9})
	}
	s := &Search{Unit: Unit{Root: "TestA"}, Options: Options{Accepts: func(f *judge.Finding) bool { return f.Fault.Where[0].Line == 2 }}}
	find(s, "TestA", 1, time.Second)
	find(s, "TestA", 1, time.Millisecond)
	find(s, "TestA", 2, 0)
	require.Len(t, s.Findings, 2)
	assert.Equal(t, time.Millisecond, s.Findings[0].Stall, "the least stall stands")
	assert.False(t, s.Done, "nor does one that the baseline accepts")

	assert.Equal(t, changed, find(s, "TestA/sub/deep", 3, 0))
	assert.Equal(t, []string{"TestA/sub"}, s.Without)
	assert.False(t, s.Done, "a subtest's ends only its own")

	s.isolate(nil)
	assert.Len(t, s.Findings, 3, "starting over erases nothing")
	find(s, "TestA", 4, 0)
	assert.True(t, s.Done)
}

func TestSearchGoesBlindOnlyOnceNewsIsRare(t *testing.T) {
	s := &Search{}
	s.Test.Mode = wire.Controlled
	if !s.mayGoBlind() {
		t.Skip("not on this architecture")
	}
	require.Equal(t, sightedRound, s.horizon())
	s.Next, s.Blindness.News = sightedRound, sightedRound/2
	require.Equal(t, 2*sightedRound, s.horizon())
	s.Next, s.Blindness.News = 2*sightedRound, 1
	require.Zero(t, s.horizon())
	assert.False(t, s.blind(2*sightedRound-1))
	assert.True(t, s.blind(2*sightedRound))
	assert.False(t, s.blind(samplePeriod+1))
}

func TestAPacedTestNeedsANativeRunOnlyIfTheCensusFailed(t *testing.T) {
	stress := passed("TestStress", 10)
	stress.Paced = true
	p, searches := planned(piece(sched.Finished, "", stress, passed("TestOther", 10)))
	assert.False(t, p.hasNativeWork(nil))
	assert.Equal(t, []string{"TestStress"}, searches[WholePackage].Scope.Without)

	stress.State = sched.Started
	p, _ = planned(piece(sched.Deadlocked, "TestStress", stress), piece(sched.Finished, "", passed("TestOther", 10)))
	assert.True(t, p.hasNativeWork(nil))
}

func TestOnlyBriefTestsRunBeforeExperiments(t *testing.T) {
	p, _ := planned(piece(sched.Finished, "", passed("TestA", 600_000), passed("TestB", 10), passed("TestC", 500_000), passed("TestD", 1)))
	assert.Equal(t, []string{"TestB", "TestC"}, p.brief(p.earlier("TestD")))
}

func TestOnlyASecondRunFailingIsNoFindingAtTheEnd(t *testing.T) {
	slow := passed("TestSlow", 10)
	slow.State = sched.Started
	_, searches := planned(piece(sched.TooSlow, "TestSlow", slow))
	s, failed := searches["TestSlow"], piece(sched.Deadlocked, "TestSlow")
	failed.Fault = &wire.Fault{Kind: sched.Deadlock, Test: "TestSlow"}
	s.PassedOnce = true
	s.setAside(failed, slot{})
	assert.Empty(t, s.Unjudged())

	s.PassedOnce = false
	s.setAside(failed, slot{})
	assert.Len(t, s.Unjudged(), 1)
}

func TestWhichFailuresOfTheCensusStand(t *testing.T) {
	failed := func(name string) sched.Test { return sched.Test{Name: name, State: sched.Failed} }
	stress := passed("TestStress", 10)
	stress.Paced = true
	stands := func(p *Package, kind sched.Kind, test string) bool {
		return p.stands(&judge.Finding{Fault: wire.Fault{Kind: kind, Test: test}})
	}
	p, _ := planned(piece(sched.Finished, "", failed("TestBefore"), stress, failed("TestAfter")))
	assert.True(t, stands(p, sched.Assert, "TestBefore"))
	assert.False(t, stands(p, sched.Assert, "TestAfter"))
	assert.False(t, stands(p, sched.Assert, ""))
	assert.True(t, stands(p, sched.Race, "TestAfter"))

	p, _ = planned(piece(sched.Aborted, "TestFirst", failed("TestFirst")), piece(sched.Finished, "", failed("TestSecond")))
	assert.True(t, stands(p, sched.Panic, "TestFirst"))
	assert.False(t, stands(p, sched.Assert, "TestSecond"))
}
