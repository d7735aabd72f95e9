package testing

import (
	rhsched "internal/runtime/racehunt/sched"
	"runtime"
	"strconv"
)

// rhTest is the type of the field added to common. No goroutine takes a lock
// for it, since that would order the tests for the race detector.
type rhTest struct {
	own     bool // go test runs it; tests of test helpers make others, and fail them on purpose
	within  bool // the scope selects it with all its subtests
	watched bool // its context has been asked for
	test    *rhsched.Test
	logged  string
}

// The hooked files do not import package sched.
const (
	rhStarted = rhsched.Started
	rhPaused  = rhsched.Paused
)

var rhStateNames = [...]string{rhsched.Started: "start", rhsched.Paused: "pause", rhsched.Passed: "pass", rhsched.Failed: "fail", rhsched.Skipped: "skip"}

func (t *T) rhStarts() {
	if t.parent == nil {
		t.rhAdopts()
		if t.rh.own {
			rhScope.root = t
		}
	}
}

// rhAdopts is for the nameless test that all others run under.
//
//go:norace
func (c *common) rhAdopts() {
	c.rh.own, c.rh.within = rhScope.runner == runtime.RhGoroutineID(), len(rhScope.Only) == 0
}

// rhSelects reports whether the scope has c's subtest of that name.
//
//go:norace
func (c *common) rhSelects(name string) bool {
	return !c.rh.own || !rhScope.over && !rhScope.without[name] && (c.rh.within || rhScope.leads[name])
}

// rhSpawns is called just before the go statement that starts c.
//
//go:norace
func (c *common) rhSpawns() {
	if !c.parent.rh.own {
		return
	}
	c.rh.own, c.rh.within = true, c.parent.rh.within || rhScope.only[c.name]
	earlier := 0
	if c.level == 1 {
		earlier = rhScope.runs[c.name]
		rhScope.runs[c.name]++
		rhScope.open = append(rhScope.open, c)
	}
	c.rh.test = runtime.RhBeginTest(c.name, c.parent.rh.test, earlier, true)
	c.rhSet(rhsched.Started)
}

//go:norace
func (c *common) rhSet(state rhsched.TestState) {
	runtime.RhSetTestState(c.rh.test, state)
	if c.rh.own && rhJournals() {
		rhJournal(rhStateNames[state], c.name)
	}
}

// rhEnds reports whether c is done. The nameless test is not, if go test would
// go on to other tests: until those end, it takes what ended ones log.
//
//go:norace
func (c *common) rhEnds() (done bool) {
	switch {
	case c.parent == nil:
		return !c.rh.own || !rhScope.Followed
	case c.failed:
		c.rhSet(rhsched.Failed)
	case c.skipped:
		c.rhSet(rhsched.Skipped)
	default:
		c.rhSet(rhsched.Passed)
	}
	return true
}

//go:norace
func (c *common) rhLogs(text string) {
	runtime.RhLogged(text)
	if rhJournals() {
		c.rh.logged = text
	}
}

//go:norace
func (c *common) rhFailing() {
	if !c.rh.own || c.parent == nil || c.done || rhFailsForSubtest() { // failing a test that is done panics
		return
	}
	runtime.RhFailed(c.rh.test)
	if rhJournals() && !c.failed {
		rhJournal("check", c.name, c.rh.logged, rhCallers())
	}
}

// rhFailsForSubtest reports whether Fail, which has called rhFailing, was called by Fail.
func rhFailsForSubtest() bool {
	return callerName(3) == callerName(2)
}

// rhCallers returns the caller's stack in the form of a traceback.
func rhCallers() (text string) {
	var pcs [maxStackLen]uintptr
	for frames, more := runtime.CallersFrames(pcs[:runtime.Callers(2, pcs[:])]), true; more; {
		var f runtime.Frame
		f, more = frames.Next()
		text += f.Function + "()\n\t" + f.File + ":" + strconv.Itoa(f.Line) + "\n"
	}
	return text
}

// rhExample begins an example, which runs on its caller's goroutine.
func rhExample(name string) (end func(ok *bool)) {
	if rhScope.runner != runtime.RhGoroutineID() {
		return func(*bool) {}
	}
	c := &common{name: name, parent: &common{}, rh: rhTest{own: true, test: runtime.RhBeginTest(name, nil, 0, false)}}
	c.rhSet(rhsched.Started)
	return func(ok *bool) {
		c.failed = !*ok // at no line: the schedule's failure is read from this state
		c.rhEnds()
		runtime.RhLeaveTest()
	}
}

// rhReturned lets other goroutines in between a test's last line and its end.
func (t *T) rhReturned() {
	if t.parent != nil {
		runtime.RhStep(rhsched.OpReturn, nil)
	}
}

//go:norace
func (c *common) rhWatch() { c.rh.watched = true }

// rhCancel cancels the test's context, in no steps if nobody has asked for it.
//
//go:norace
func (c *common) rhCancel() {
	if !c.rh.watched {
		runtime.RhQuiet(1)
		defer runtime.RhQuiet(-1)
	}
	c.cancelCtx()
}

var rhRunnerName string

// rhRunner returns the name of its caller, tRunner, which is slow to look up.
//
//go:norace
func rhRunner() string {
	if rhRunnerName == "" {
		rhRunnerName = callerName(1)
	}
	return rhRunnerName
}

// rhSilent reports whether t has no verdict to print.
//
//go:norace
func (t *T) rhSilent() bool { return t.chatty == nil && !t.failed && runtime.RhControlled() }
