package verdict

import (
	"encoding/json"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/racehunt/racehunt/internal/finding"
	"github.com/racehunt/racehunt/internal/judge"
	"github.com/racehunt/racehunt/internal/runner"
	"github.com/racehunt/racehunt/internal/runner/build"
	"github.com/racehunt/racehunt/internal/sched"
	"github.com/racehunt/racehunt/internal/worker/wire"
)

func newFailures(rules Rules) *Failures {
	shop := &runner.Target{Package: build.Package{ImportPath: "shop"}}
	return NewFailures(rules, func(e *judge.Entry) *runner.Target { return shop.Named(e.Fault.Test) })
}

func failedRun() *runner.Result {
	return &runner.Result{Fault: &wire.Fault{Kind: sched.Assert, Test: "TestA", Where: []wire.Frame{{Func: "check", Line: 7}}}}
}

// find enters the one fault of these tests as a search's finding.
func find(fs *Failures, search string, stall time.Duration, needs ...judge.Need) {
	f := judge.NewFinding(failedRun())
	f.Stall, f.Needs = stall, needs
	fs.Ledger.EnterReal(search, f)
}

// explain gives each finding that is due an explanation and that excuse, and returns their searches.
func explain(fs *Failures, excuse Excuse) (searches []string) {
	for {
		f, ok := fs.TakeUnexplained("")
		if !ok {
			return searches
		}
		f.State = State{Explained: &finding.Explained{Summary: f.Finding}, Excuse: excuse}
		searches = append(searches, fs.Set(f).Entry.Search)
	}
}

func TestOnlyWhatIsReportedIsExplained(t *testing.T) {
	fs := newFailures(Rules{})
	find(fs, "long stall", time.Second)
	find(fs, "short stall", time.Millisecond)
	_, due := fs.TakeUnexplained("long stall")
	assert.False(t, due)
	assert.Equal(t, []string{"short stall"}, explain(fs, Excuse{}))

	find(fs, "repeat", time.Millisecond)
	find(fs, "no stall", 0)
	assert.Equal(t, []string{"no stall"}, explain(fs, Excuse{}))
	require.Len(t, fs.Report().Findings, 1)
	assert.Zero(t, fs.Report().Findings[0].StallNS)
}

func TestAnExcuseHoldsOnlyForWhatNeedsAsMuch(t *testing.T) {
	for _, excuse := range []Excuse{{Accepted: "a line"}, {AtBase: true}} {
		fs := newFailures(Rules{})
		find(fs, "excused", 0, judge.Shuffle)
		explain(fs, excuse)
		find(fs, "repeat", time.Second, judge.Shuffle)
		assert.False(t, fs.Report().fails("TestA"))
		find(fs, "news", time.Second)
		assert.True(t, fs.Report().fails("TestA"))
	}
}

func TestAWarningHidesNoFindingWithAnotherNeed(t *testing.T) {
	fs := newFailures(Rules{Warn: []string{"count"}})
	find(fs, "warned", 0, judge.Count)
	explain(fs, Excuse{})
	assert.False(t, fs.Report().fails("TestA"))
	find(fs, "other", 0, judge.Shuffle)
	assert.Equal(t, []string{"other"}, explain(fs, Excuse{}))
	assert.True(t, fs.Report().fails("TestA"))
}

func TestAnOpenEntryCountsUnlessItsFaultFailsTheRun(t *testing.T) {
	fs := newFailures(Rules{Warn: []string{"stall"}})
	fs.Ledger.EnterOne("open", judge.Case{Result: failedRun()})
	fs.Ledger.EnterOne("open too", judge.Case{Result: failedRun()})
	find(fs, "warned", time.Second)
	explain(fs, Excuse{})
	assert.Len(t, fs.Report().Open, 1, "it needs no stall, so far")
	find(fs, "found", 0)
	assert.Empty(t, fs.Report().Open)
}

func TestOnlyFinishedExplanationsAreSaved(t *testing.T) {
	resumed := func(fs *Failures) *Failures {
		data, err := json.Marshal(fs)
		require.NoError(t, err)
		other := newFailures(Rules{})
		require.NoError(t, json.Unmarshal(data, other))
		return other
	}
	fs := newFailures(Rules{})
	find(fs, "search", 0)
	_, due := fs.TakeUnexplained("search")
	require.True(t, due)

	fs = resumed(fs)
	assert.Equal(t, []string{"search"}, explain(fs, Excuse{AtBase: true}))
	fs = resumed(fs)
	assert.Empty(t, explain(fs, Excuse{}))
	assert.True(t, fs.Report().Findings[0].Old)
}
