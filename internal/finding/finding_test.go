package finding_test

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/racehunt/racehunt/internal/finding"
	"github.com/racehunt/racehunt/internal/finding/replay"
	"github.com/racehunt/racehunt/internal/judge"
	"github.com/racehunt/racehunt/internal/runfolder"
	"github.com/racehunt/racehunt/internal/runner"
	"github.com/racehunt/racehunt/internal/runner/build"
	"github.com/racehunt/racehunt/internal/sched"
	"github.com/racehunt/racehunt/internal/search"
	"github.com/racehunt/racehunt/internal/worker/wire"
)

func newBuilder(t testing.TB) *runner.Builder {
	builder, err := runner.NewBuilder(runner.Flags{}, io.Discard)
	require.NoError(t, err)
	t.Cleanup(builder.Close)
	return builder
}

// targets builds the tests of the package in dir.
func targets(t testing.TB, dir string) map[string]*runner.Target {
	toolchain, err := build.Find(t.Context(), dir)
	require.NoError(t, err)
	packages, err := toolchain.List(t.Context(), build.Options{}, ".")
	require.NoError(t, err)
	suite, err := newBuilder(t).Suite(t.Context(), toolchain, packages[0])
	require.NoError(t, err)
	byName := map[string]*runner.Target{}
	for _, test := range suite.Targets() {
		byName[test.Name()] = test
	}
	return byName
}

func find(t testing.TB, test *runner.Target, seed uint64) *judge.Finding {
	s := &search.Search{Test: test.Test, Unit: search.Unit{Root: test.Test.Name}, Options: search.Options{Seed: seed, Runs: 2000, Slack: 50 * time.Millisecond, Leaks: search.VaryingLeaks}}
	if test.Scenario != "" {
		s.Workload = &search.Workload{Subagents: 4}
	}
	defer s.Close()
	require.NoError(t, s.Advance(t.Context(), search.Budget{Workers: 1}))
	require.NotEmpty(t, s.Findings())
	return s.Findings()[0]
}

// stumble returns the first failure among short random schedules, unconfirmed.
func stumble(t *testing.T, test *runner.Target) *judge.Finding {
	lab := &runner.Runner{Test: test.Test}
	defer lab.Close()
	s := runner.Schedule{Plan: runner.WarmUp(0)}
	s.Plan.Cold, s.Plan.MaxSteps, s.Plan.Strategy = false, 5000, sched.Random
	for s.Plan.Seed = 1; ; s.Plan.Seed++ {
		require.Less(t, s.Plan.Seed, uint64(200), "no schedule failed")
		r, err := lab.Run(t.Context(), s, runner.Steps)
		if require.NoError(t, err); r.Fault != nil {
			return judge.NewFinding(r)
		}
	}
}

func explained(t testing.TB, test *runner.Target, f *judge.Finding) (*finding.Explained, *runfolder.Folder) {
	folder := &runfolder.Folder{Dir: t.TempDir()}
	e, err := finding.Explain(t.Context(), test, f, folder, false)
	require.NoError(t, err)
	return e, folder
}

// replays asserts that the finding's file brings the failure back in each of some new processes.
func replays(t testing.TB, test *runner.Target, e *finding.Explained, folder *runfolder.Folder, processes int) {
	file, err := replay.Load(folder.Path(e.Summary.Replay))
	require.NoError(t, err)
	for range processes {
		outcome, err := file.Follow(t.Context(), test)
		require.NoError(t, err)
		require.Empty(t, outcome.Misfit)
		require.Equal(t, replay.Same, outcome.Likeness, "got %+v", outcome.Fault)
	}
}

var (
	place  = regexp.MustCompile(`\w+\.go:\d+`)
	number = regexp.MustCompile(`#\d+`)
	spaces = regexp.MustCompile(` +`)
)

// placeless lets the expected text outlast edits that move lines, and a search
// that picks other goroutines of a crowd.
func placeless(text string) string {
	return spaces.ReplaceAllString(place.ReplaceAllString(number.ReplaceAllString(text, "#"), "@"), " ")
}

func TestKinds(t *testing.T) {
	tests := targets(t, "testdata/faults")
	for _, c := range []struct {
		test, kind  string
		preemptions int
		cause       string
		shows       []string
	}{
		{"TestAssert", "assert", 2,
			"TestAssert called Server.Has (@) after reload ran `s.tools = map[string]bool{}` (@) and before it called Server.Add (@)",
			[]string{"decisive switch: reload is preempted at @", "Error: Should be true", "@ return s.tools[name] [under s.mu, from @]"}},
		{"TestInvariant", "invariant", 1,
			"Ada and Bob both saw the seat free (@) before Ada booked the seat (@)",
			[]string{"» booked the seat", "one-seat: the seat is sold twice", "seats.txt and 2-replay.json"}},
		{"TestPanic", "panic", 2,
			"TestPanic stored to conn (@) after describe loaded conn (@) and before it loaded conn again (@)",
			[]string{"panic: runtime error: invalid memory address", "✗ @ println(*conn.Load())"}},
		{"TestRace", "race", 0,
			"goroutine from @ wrote memory in `s.calls++` (@) that TestRace had read in `t.Log(s.calls)` (@), with nothing to order the two",
			[]string{"write by goroutine from @\n @ s.calls++\n @ s.Count()\n earlier read by TestRace", "No switch is decisive"}},
		{"TestAddBesideWait", "race", 1,
			"TestAddBesideWait called Wait on the sync.WaitGroup c.jobs in `c.jobs.Wait()` (@), and crew.submit had called Add in `c.jobs.Go(func() {})` (@), with nothing to order the two; " +
				"that misuses the WaitGroup: an Add that raises it from zero must not be concurrent with Wait",
			[]string{"Wait by TestAddBesideWait\n @ c.jobs.Wait()", "earlier Add by crew.submit\n @ c.jobs.Go(func() {})"}},
		{"TestAddInEachWorker", "race", 0,
			"TestAddInEachWorker called Wait on the sync.WaitGroup wg in `wg.Wait()` (@), and another goroutine from @ had called Add in `wg.Add(1)` (@), with nothing to order the two; " +
				"that misuses the WaitGroup: an Add that raises it from zero must not be concurrent with Wait",
			[]string{"earlier Add\n @ wg.Add(1)"}},
		{"TestDeadlock", "deadlock", 1,
			"find locked index (@) after save locked store (@) and before it could lock index (@); then save waits to lock index (@), held by find since @; find waits to lock store (@), held by save since @",
			[]string{"TestDeadlock waits for wg (@)"}},
		{"TestLeak", "leak", 0,
			"It fails if fetch is held up for 10 ms, so that the timer set at @ fires first; TestLeak returned before fetch could send on result (@); then fetch, started at @, waits to send on result (@); TestLeak last had it in a select at @ and has exited",
			[]string{"fetch outlives the test: chan send at @"}},
		{"TestForgottenWait", "assert", 0,
			"TestForgottenWait loaded saved (@) before save stored to saved (@)",
			[]string{"if save runs first, the test passes", "not saved"}},
		{"TestCrowd", "assert", 1,
			"count# and count# both loaded total (@) before count# stored to total (@)",
			[]string{"expected: int(1000)"}},
		{"TestCrash", "panic", 0,
			"the test's process died (@)",
			[]string{"fatal error: stack overflow\n", "@ return descend(depth+1) + 1\n @ descend(0)"}},
		{"TestSelect", "assert", 0,
			"TestSelect took `case <-quit` (@) although `case <-work` was ready too",
			[]string{"with `case <-work` the test passes"}},
		{"TestBystanders", "deadlock", 0,
			"link.loop waits to send on l.out (@), and no other goroutine has used that; so goroutine from @ waits to receive from l.gone in link.Close (@), and link.loop has not reached `defer close(l.gone)` (@)",
			[]string{"more like it wait to lock l.mu (@), held by goroutine from @"}},
		{"TestHandlerSelect", "assert", 0,
			"goroutine# from @ took `case <-time.After(patience)` (@) although `case slots <- struct{}{}` was ready too",
			[]string{"status 503"}},
		{"TestLateLog", "panic", 0,
			"TestLateLog had already ended when goroutine from @ ran `t.Log(\"peer:\", err)` (@)",
			[]string{"panic: Log in goroutine after TestLateLog has completed"}},
		{"TestNoise", "assert", 1,
			"goroutine# from @ and goroutine# from @ both loaded total (@) before goroutine# from @ stored to total (@)",
			[]string{"lost an update", "shrunk to 1 preemption in 100,"}},
		{"TestOverflow", "assert", 0,
			"TestOverflow tried to send on q in overflow (@) after goroutine from @ received from q (@) and before it received from q again (@)",
			[]string{"dropped"}},
		{"TestShortOverflow", "assert", 0,
			"TestShortOverflow tried to send on q in overflow (@) after goroutine from @ received from q (@) and before it received from q again (@)",
			[]string{"dropped"}},
		{"TestSlowReader", "assert", 0,
			"goroutine# from @ tried to send on queue (@) after drain received from queue (@) and before it received from queue again (@)",
			[]string{"the queue is full"}},
		{"TestOwnLock", "assert", 0,
			"TestOwnLock called spinLock.Lock in pool.hasIdle (@) before pool.put called spinLock.Lock (@)",
			[]string{"no worker is idle"}},
		{"TestStranded", "deadlock", 0,
			"TestStranded took `case requests <- reply` (@) although `case <-quit` was ready too, and its reader goroutine from @ exited without receiving that (@); then TestStranded waits to receive from reply (@), and no other goroutine has used that",
			[]string{"with `case <-quit` the test passes"}},
		{"TestSiblings", "assert", 0,
			"It fails if goroutine from @ is held up for 10 ms, so that the timer set at @ fires first; subtest hasty loaded done (@) before goroutine from @ stored to done (@)",
			[]string{"not done"}},
		{"TestDeadline", "assert", 1,
			"It fails if TestDeadline is held up for 10 ms, so that the timer set at @ fires first; the timer set at @ fired after TestDeadline called context.WithTimeout (@) and before it ran `if ctx.Err() != nil` (@)",
			[]string{"too late"}},
		{"TestSeeded", "assert", 1,
			"goroutine# from @ and goroutine# from @ both loaded total (@) before goroutine# from @ stored to total (@)",
			[]string{"lost an update"}},
		{"TestCancelledWaiter", "assert", 0,
			"TestCancelledWaiter called lobby.callNext (@) before lobby.enter, woken by `cancel()` (@), ran `l.waiting--` (@)",
			[]string{"TestCancelledWaiter then sent on calls in lobby.callNext (@)"}},
		{"TestChoiceAlone", "assert", 0,
			"TestChoiceAlone chose 5 (@), and then TestChoiceAlone failed a check (@)",
			[]string{"decisive choice: the choice is 5; with 0 the test passes", "The order of goroutines made no difference"}},
		{"TestNamedChoice", "assert", 0,
			`TestNamedChoice chose "a paused reply" (@), and then TestNamedChoice failed a check (@)`,
			[]string{`decisive choice: the choice is "a paused reply"`}},
		{"TestChoiceAndOrder", "assert", 0,
			"TestChoiceAndOrder loaded saved (@) before save stored to saved (@)",
			[]string{"It also needs that TestChoiceAndOrder chose 2 (@)."}},
		{"TestRandomNumber", "assert", 0,
			"It depends on the random numbers of `port := rand.IntN(4)` (@): with other luck there, the same schedule passes; TestRandomNumber failed a check (@)",
			[]string{"The order of goroutines made no difference"}},
		{"TestMapOrder", "assert", 0,
			"It depends on the order of a map in `for name := range map[string]bool{\"a\": true, \"b\": true}` (@): with other luck there, the same schedule passes; TestMapOrder failed a check (@)",
			[]string{"got ba"}},
		{"TestNewSecond", "assert", 0,
			"It depends on the time of day, as when two readings of the clock fall into different seconds or milliseconds: " +
				"with the clock set back by under a second, the same schedule passes; the clock is read in `return time.Now().Unix()` (@); TestNewSecond failed a check (@)",
			[]string{"two buckets"}},
		{"TestRaisedAgain", "panic", 0,
			"goroutine from @ panicked (@), and the panic was raised again at @",
			[]string{"nil map\n @ seen[\"x\"] = true"}},
		{"TestWatchdog", "panic", 1,
			"find locked index (@) after save locked store (@) and before it could lock index (@); then the test hangs: save waits to lock index (@), held by find since @; " +
				"find waits to lock store (@), held by save since @; so the timer set at @ fired, and goroutine from @ panicked (@)",
			[]string{"panic: timeout"}},
		{"TestNamesake", "deadlock", 0,
			"TestNamesake waits to receive from done (@), and no other goroutine has used that",
			[]string{"job.run waits to receive from j.start"}},
		{"TestTwoWaiters", "deadlock", 0,
			"TestTwoWaiters waits to receive from never (@)",
			[]string{"goroutine from @ waits to receive from never (@)\n"}},
		{"TestNeverStopped", "deadlock", 0,
			"janitor.run waits in a select for `<-j.work` or `<-j.quit` (@), and no other goroutine has used that; `close(j.quit)` in janitor.Stop (@) has not run; " +
				"so TestNeverStopped waits to receive from j.gone (@), and janitor.run has not reached `defer close(j.gone)` (@)",
			nil},
		{"TestImpatient", "panic", 0,
			"goroutine from @ waits in a select for `<-time.After(time.Hour)` or `<-quit` (@), and no other goroutine has used that; " +
				"that is still so when the timer set at @ fires, and TestImpatient panicked (@)",
			[]string{"panic: timeout"}},
		{"TestOtherCase", "leak", 0,
			"TestOtherCase took `case <-quit` (@) although `case signals <- 0` was ready too; " +
				"then goroutine from @ waits to receive from signals (@); TestOtherCase last had it in a select at @ and has exited",
			nil},
		{"TestTwoStalls", "assert", 0,
			"It fails if goroutines are held up for 20 ms in all, while the timer set at @ fires; TestTwoStalls loaded done in isLate (@) before goroutine# from @ stored to done (@)",
			[]string{"both were late"}},
		{"TestColours", "assert", 0,
			"TestColours failed a check (@)",
			[]string{"[FAILED] cart adds up"}},
	} {
		t.Run(c.test, func(t *testing.T) {
			t.Parallel()
			e, folder := explained(t, tests[c.test], find(t, tests[c.test], 1))
			assert.Equal(t, c.kind, e.Summary.Kind)
			assert.Equal(t, c.preemptions, e.Summary.Preemptions)
			assert.Equal(t, c.cause, placeless(e.Summary.Cause))
			assert.Regexp(t, `^internal/finding/testdata/faults/\w+_test.go$`, e.Summary.File)
			for _, text := range c.shows {
				assert.Contains(t, placeless(e.Text), text)
			}
			assert.Equal(t, strings.Contains(c.cause, "held up"), strings.Contains(e.Text, "held up"))
			assert.LessOrEqual(t, strings.Count(e.Text, "\n"), 40)
			replays(t, tests[c.test], e, folder, 1)
			for _, name := range []string{e.Summary.Replay, e.Summary.Trace} {
				data, err := os.ReadFile(folder.Path(name))
				require.NoError(t, err)
				assert.NotContains(t, string(data), filepath.ToSlash(tests[c.test].Package.Module.Dir)+"/")
			}
		})
	}

	t.Run("a WaitGroup's message", func(t *testing.T) {
		t.Parallel()
		e, _ := explained(t, tests["TestAddBesideWait"], find(t, tests["TestAddBesideWait"], 1))
		assert.Equal(t, "data race on the sync.WaitGroup c.jobs: Wait at @ and Add at @", placeless(e.Summary.Message))
	})

	t.Run("other subtests", func(t *testing.T) {
		t.Parallel()
		e, folder := explained(t, tests["TestSiblings"], find(t, tests["TestSiblings"], 1))
		file, err := replay.Load(folder.Path(e.Summary.Replay))
		require.NoError(t, err)
		assert.Equal(t, []string{"TestSiblings/sound"}, file.Without)
		assert.Equal(t, []string{"^TestSiblings$/^hasty$", ""}, []string{e.Case.Run, e.Case.Skip})
	})

	t.Run("later subtests", func(t *testing.T) {
		t.Parallel()
		e, folder := explained(t, tests["TestRows"], find(t, tests["TestRows"], 1))
		file, err := replay.Load(folder.Path(e.Summary.Replay))
		require.NoError(t, err)
		assert.Equal(t, []string{"TestRows/third"}, file.Without)
	})

	t.Run("one cause at two lines", func(t *testing.T) {
		t.Parallel()
		out, _ := explained(t, tests["TestPipeOut"], find(t, tests["TestPipeOut"], 1))
		errs, _ := explained(t, tests["TestPipeErrs"], find(t, tests["TestPipeErrs"], 1))
		assert.Contains(t, placeless(out.Summary.Cause), "after pipe.run closed p.stopped (@) and before it closed p.out (@)")
		assert.NotEmpty(t, out.Summary.CauseID)
		assert.Equal(t, out.Summary.CauseID, errs.Summary.CauseID)
	})

	t.Run("no folder", func(t *testing.T) {
		t.Parallel()
		e, err := finding.Explain(t.Context(), tests["TestAssert"], find(t, tests["TestAssert"], 1), nil, false)
		require.NoError(t, err)
		assert.Contains(t, e.Text, "decisive switch")
		assert.NotContains(t, e.Text, "racehunt replay")
	})

	t.Run("livelock", func(t *testing.T) {
		t.Parallel()
		// The search would first spend ten million steps on making sure.
		e, _ := explained(t, tests["TestLivelock"], stumble(t, tests["TestLivelock"]))
		assert.Contains(t, placeless(e.Text), "TestLivelock goes round `for !ready.Load()` for ever")
		assert.Contains(t, e.Summary.Cause, "pulse stored to ready")
		assert.LessOrEqual(t, strings.Count(e.Text, "\n"), 25)
	})

	t.Run("interrupted", func(t *testing.T) {
		t.Parallel()
		test, folder := tests["TestDeadlock"], &runfolder.Folder{Dir: t.TempDir()}
		f := find(t, test, 1)
		ctx, cancel := context.WithCancel(t.Context())
		cancel()
		e, err := finding.Explain(ctx, test, f, folder, false)
		require.NoError(t, err)
		assert.Contains(t, e.Text, "It was not shrunk")
		assert.Equal(t, f.First.Preemptions, e.Summary.Preemptions)
		replays(t, test, e, folder, 1)
	})

	t.Run("native", func(t *testing.T) {
		f := &judge.Finding{Fault: wire.Fault{Kind: sched.Assert, Message: "got 1"}, Output: "    x_test.go:3: got 1\n", Unreplayable: "-native was given"}
		e, _ := explained(t, tests["TestAssert"], f)
		assert.False(t, e.Summary.Replayable)
		assert.Empty(t, e.Summary.Replay)
		assert.Contains(t, e.Text, "x_test.go:3: got 1")
		assert.NotContains(t, e.Text, "racehunt replay")
	})

	t.Run("flaky", func(t *testing.T) {
		test, mark := *tests["TestFlaky"], filepath.Join(t.TempDir(), "mark")
		test.Test.Args = append(test.Test.Args[:len(test.Test.Args):len(test.Test.Args)], "-mark="+mark)
		f := stumble(t, &test)
		require.NoError(t, os.WriteFile(mark, nil, 0o600))
		e, _ := explained(t, &test, f)
		assert.False(t, e.Summary.Replayable)
		assert.Regexp(t, `first differ at step \d+: in the failing one TestFlaky stored to n`, e.Text)
		assert.Contains(t, e.Text, "Likely source")
	})
}

func TestSubagentShrinksToOneCall(t *testing.T) {
	t.Parallel()
	scenario, err := newBuilder(t).Scenarios(t.Context())
	require.NoError(t, err)
	test := scenario("subagent", "faulty")
	var files []string
	for seed := range uint64(3) {
		e, folder := explained(t, test, find(t, test, seed))
		file, err := replay.Load(folder.Path(e.Summary.Replay))
		require.NoError(t, err)
		assert.Equal(t, []int{1, 1}, []int{file.Workload["calls"], file.Workload["subagents"]})
		assert.LessOrEqual(t, e.Summary.Preemptions, 2)
		assert.LessOrEqual(t, strings.Count(e.Text, "\n"), 40)
		assert.Equal(t, "parent looked up `read` (@) after subagent 1 cleared the registry (@) and before it refilled it (@)", placeless(e.Summary.Cause))
		require.Len(t, e.Summary.Files, 1)
		assert.FileExists(t, filepath.Join(filepath.Dir(folder.Path(e.Summary.Replay)), "request.json"))
		files = append(files, e.Summary.Replay+string(file.Bytes()))
	}
	assert.Equal(t, files[0], files[1], "every seed ends at the same file")
	assert.Equal(t, files[0], files[2])
}

// BenchmarkFinding confirms, shrinks and explains a small test's finding. The
// ratio is to one run of that test in a new process.
func BenchmarkFinding(b *testing.B) {
	tests := targets(b, "testdata/faults")
	for _, name := range []string{"TestAssert", "TestInvariant", "TestPanic", "TestRace", "TestDeadlock", "TestLeak", "TestLivelock"} {
		b.Run(name, func(b *testing.B) {
			f, lab := find(b, tests[name], 1), &runner.Runner{Test: tests[name].Test}
			defer lab.Close()
			var confirming time.Duration
			for b.Loop() {
				start := time.Now()
				_, err := lab.Fresh(b.Context(), f.Schedule, runner.Steps)
				require.NoError(b, err)
				confirming += time.Since(start)
				explained(b, tests[name], f)
			}
			b.ReportMetric(b.Elapsed().Seconds()/float64(b.N), "s/finding")
			b.ReportMetric(float64(b.Elapsed())/float64(confirming), "x-one-process")
		})
	}
}
