package runner

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/racehunt/racehunt/internal/sched"
	"github.com/racehunt/racehunt/internal/worker/wire"
)

const goSource = "/go/src/"

// told returns a native worker's lines for events such as "start TestA".
func told(events ...string) (output string) {
	for _, event := range events {
		output += "\nracehunt-journal " + event + "\n"
	}
	return output
}

func failedCheck(test, message string, line int) string {
	stack := fmt.Sprintf("testing.(*common).Fail(0x1)\n\t/go/src/testing/testing.go:900 +0x1\nshop.TestA(0x1)\n\t/shop/a_test.go:%d +0x1\n", line)
	return fmt.Sprintf("check %s %q %q", test, message, stack)
}

func reportOfRace(writeLine int) string {
	return fmt.Sprintf(`==================
WARNING: DATA RACE
Write at 0x00c1 by goroutine 8:
  runtime.mapassign()
      /go/src/runtime/map.go:1 +0x0
  shop.(*Cart).Add()
      /shop/cart.go:%d +0x1

Previous atomic read at 0x00c1 by goroutine 7:
  shop.(*Cart).Len()
      /shop/cart.go:20 +0x1

Goroutine 8 (running) created at:
  shop.TestA()
      /shop/a_test.go:5 +0x1

Goroutine 7 (finished) created at:
  shop.TestA()
      /shop/a_test.go:4 +0x1
==================
`, writeLine)
}

func gists(faults []*wire.Fault) (all []string) {
	for _, f := range faults {
		all = append(all, strings.Join([]string{f.Test, string(f.Kind), Place(f.Where), f.Message}, "|"))
	}
	return all
}

func TestReadRace(t *testing.T) {
	race := ReadRace("log\n"+reportOfRace(12)+reportOfRace(13), goSource)
	require.Len(t, race, 2)
	assert.Equal(t, []string{"write", "cart.go:12", "a_test.go:5"}, []string{race[0].Kind, Place(race[0].Stack), Place(race[0].Created)})
	assert.Equal(t, []string{"atomic read", "cart.go:20", "a_test.go:4"}, []string{race[1].Kind, Place(race[1].Stack), Place(race[1].Created)})
	assert.Equal(t, []bool{false, true}, []bool{race[0].Finished, race[1].Finished})
	assert.True(t, RaceFault(race).Same(RaceFault([]Access{race[1], race[0]})), "either access may come first")
	assert.Empty(t, ReadRace("Write at once\n", goSource))

	both := reportOfRace(12) + "log\n" + reportOfRace(13)
	assert.Equal(t, both, withoutRaces(both, func(int) bool { return false }))
	assert.Equal(t, "log\n"+reportOfRace(13), withoutRaces(both, func(nth int) bool { return nth == 0 }))
}

func TestReadNativeBlamesTheInnermostTest(t *testing.T) {
	run := readNative(told("start TestA", "start TestA/x", failedCheck("TestA/x", "got \"1\"\n", 7), failedCheck("TestA/x", "again", 8), "fail TestA/x", "fail TestA")+
		"own words\n"+told("start TestB", "skip TestB", "start TestA", "pass TestA", "start TestC")+
		reportOfRace(12)+told(failedCheck("TestC", RaceEcho+" execution of test", 1), "fail TestC"), goSource)
	assert.Equal(t, []string{`TestA/x|assert|a_test.go:7|got "1"`, "TestC|race|cart.go:12|data race: write at cart.go:12 and atomic read at cart.go:20"}, gists(run.Faults))
	assert.Equal(t, []*NativeTest{{"TestA", sched.Failed}, {"TestA/x", sched.Failed}, {"TestB", sched.Skipped}, {"TestC", sched.Failed}}, run.Tests)
	assert.Equal(t, "own words\n"+reportOfRace(12), run.Output)
}

func TestEveryBadStatusHasAFault(t *testing.T) {
	const traceback = "panic: boom\n\ngoroutine 7 [running]:\nshop.Add(0x1)\n\t/shop/cart.go:9 +0x1\n"
	passed := told("start TestA", "pass TestA")
	for _, c := range []struct{ output, cause, want string }{
		{told("start TestA", "start TestB", failedCheck("TestA", "", 3)) + traceback, "exit status 2", "TestA|panic|cart.go:9|panic: boom"},
		{passed + traceback, "exit status 2", "|panic|cart.go:9|panic: boom"},
		{told("start TestA"), "exit status 3", "TestA|panic||the test's process ended with exit status 3"},
		{passed + "panic: only a line of the log\n", failedExit, "|assert||TestMain ended with exit status 1"},
		{passed + reportOfRace(12), "exit status 66", "|race|cart.go:12|data race: write at cart.go:12 and atomic read at cart.go:20"},
		{told("start Example", "fail Example") + "--- FAIL: Example (0.00s)\ngot:\n1\nFAIL\n", failedExit, "Example|assert||got:\n1"},
	} {
		run := readNative(c.output, goSource)
		run.explainStatus(&Crash{Cause: c.cause})
		assert.Equal(t, []string{c.want}, gists(run.Faults))
	}
}

func TestAResultTellsOfAnyOfItsFaults(t *testing.T) {
	r := &Result{Stacks: [][]wire.Frame{nil, {{Func: "shop.check", File: "/shop/a_test.go", Line: 7}}}, Std: goSource,
		printed: reportOfRace(12) + reportOfRace(13)}
	r.End, r.Records = sched.Finished, slices.Repeat([]sched.Record{{Op: sched.MarkFail}}, 5)
	r.Faults = []*wire.Fault{
		{Kind: sched.Race, Test: "TestT/a", Record: 1},
		{Kind: sched.Assert, Test: "TestT/a", Message: RaceEcho + " execution of test", Record: 2},
		{Kind: sched.Race, Test: "TestT/b", Record: 3},
		{Kind: sched.Assert, Test: "TestT/b", Message: "wrong", Stack: 1, Record: 4},
		{Kind: sched.Assert, Test: "TestT/c", Message: "wrong", Stack: 1, Record: 5},
	}
	r.readFaults()
	require.Len(t, r.Faults, 4, "package testing's word of the race is no fault of its own")
	marked := func(r *Result) (records []int) {
		for i, record := range r.Records {
			if record.Op == sched.MarkFail {
				records = append(records, i+1)
			}
		}
		return records
	}
	assert.Same(t, r.Faults[0], r.Fault)
	assert.False(t, r.Faults[2].Same(r.Faults[3]), "two rows of a table")

	second := r.About(r.Faults[1])
	assert.Equal(t, reportOfRace(13), second.Output)
	assert.Equal(t, []int{3}, marked(second))
	assert.Equal(t, []int{1}, marked(r), "the original is as it was")
	assert.Equal(t, []int{5}, marked(r.Seek(r.Faults[3].Same)))
	assert.Nil(t, r.Seek(func(f *wire.Fault) bool { return f.Kind == sched.Panic }))
}

func TestOwnFrames(t *testing.T) {
	std, library := wire.Frame{File: "sync/mutex.go", Std: true}, wire.Frame{File: "/mod/lib@v1.2.0/lib.go"}
	test, libraryTest := wire.Frame{File: "/shop/a_test.go"}, wire.Frame{File: "/mod/lib@v1.2.0/lib_test.go"}
	assert.Equal(t, []wire.Frame{test}, Own([]wire.Frame{std, library, test}))
	assert.Equal(t, []wire.Frame{library}, Own([]wire.Frame{std, library}))
	assert.Equal(t, []wire.Frame{library, libraryTest}, Own([]wire.Frame{library, libraryTest}))
}

func TestFaultsThatShowOnlyAtTheEnd(t *testing.T) {
	at := func(line int) []wire.Frame {
		return []wire.Frame{{Func: "shop.f", File: "/shop/a_test.go", Line: line}}
	}
	r := &Result{Stacks: [][]wire.Frame{nil, at(1), at(2)}}
	r.Tests, r.Stopper = []*sched.Test{{Name: "TestA"}, {Name: "TestB"}}, "TestB"
	leak := wire.Leak{Func: "shop.f.func1", Line: 5}
	r.Goroutines = []wire.Goroutine{{Alive: true, Test: 1, Stack: 1, WaitsFor: "select", Leak: leak}, {Alive: true, Test: 2, Stack: 2, WaitsFor: "chan send"}}

	r.End = sched.Deadlocked
	assert.Equal(t, []string{"TestB|deadlock|a_test.go:2|the test waits for ever: chan send at a_test.go:2"}, gists([]*wire.Fault{r.faultAtEnd()}))
	r.End = sched.OutOfSteps
	assert.Equal(t, sched.Livelock, r.faultAtEnd().Kind)
	r.End = sched.Finished
	assert.Nil(t, r.faultAtEnd())
	r.Schedule.Leaks = []wire.Leak{{Func: "shop.f.func2"}} // as a saved replay has it, after an edit
	assert.Equal(t, "shop.f.func1 outlives the test: select at a_test.go:1", r.faultAtEnd().Message)
}
