package runner

import (
	"fmt"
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
	assert.Equal(t, both, withoutRaces(both, 0))
	assert.Equal(t, "log\n"+reportOfRace(13), withoutRaces(both, 1))
}

func TestReadNativeBlamesTheInnermostTest(t *testing.T) {
	run := readNative(told("start TestA", "start TestA/x", failedCheck("TestA/x", "got \"1\"\n", 7), failedCheck("TestA/x", "again", 8), "fail TestA/x", "fail TestA")+
		"own words\n"+told("start TestB", "remote", "skip TestB", "start TestA", "pass TestA", "start TestC")+
		reportOfRace(12)+told(failedCheck("TestC", RaceEcho+" execution of test", 1), "fail TestC"), goSource)
	assert.Equal(t, []string{`TestA/x|assert|a_test.go:7|got "1"`, "TestC|race|cart.go:12|data race: write at cart.go:12 and atomic read at cart.go:20"}, gists(run.Faults))
	assert.Equal(t, []*NativeTest{{"TestA", sched.Failed, false}, {"TestA/x", sched.Failed, false}, {"TestB", sched.Skipped, true}, {"TestC", sched.Failed, false}}, run.Tests)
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

func TestPrintedFailures(t *testing.T) {
	assert.Equal(t, []string{"TestA/x|assert||a_test.go:7: one", "TestA/y|assert||the test failed", "TestAB|assert||a_test.go:9: two"}, gists(PrintedFailures(
		"--- FAIL: TestA (0.00s)\n    --- FAIL: TestA/x (0.00s)\n        a_test.go:7: one\n    --- FAIL: TestA/y (0.00s)\n"+
			"--- FAIL: TestAB (0.00s)\n    a_test.go:9: two\nwords of the next test\n")))
	assert.Equal(t, sched.Race, PrintedFailures("--- FAIL: TestA (0.00s)\n    testing.go:1: " + RaceEcho + " execution of test\n")[0].Kind)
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
	assert.Equal(t, []string{"TestB|deadlock|a_test.go:2|the test waits for ever: chan send at a_test.go:2"}, gists([]*wire.Fault{r.readFault()}))
	r.End = sched.OutOfSteps
	assert.Equal(t, sched.Livelock, r.readFault().Kind)
	r.End = sched.Finished
	assert.Nil(t, r.readFault())
	r.Schedule.Leaks = []wire.Leak{{Func: "shop.f.func2"}} // as a saved replay has it, after an edit
	assert.Equal(t, "shop.f.func1 outlives the test: select at a_test.go:1", r.readFault().Message)
}
