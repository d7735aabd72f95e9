package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/racehunt/racehunt/internal/sched"
	"github.com/racehunt/racehunt/internal/worker/wire"
)

// A NativeRun is what one run of the test binary did on Go's own scheduler.
type NativeRun struct {
	Tests  []*NativeTest // in the order in which they began
	Faults []*wire.Fault // at most one for each test
	Output string        `json:"-"`
	Std    string
	Cut    bool // the context ended it
	// Stopped says what the guard kept the run from, which ended it. It completes "the test ...".
	Stopped string
}

// A NativeTest is a test or subtest in such a run.
type NativeTest struct {
	Name  string
	State sched.TestState
}

// Test returns the test of that name, or nil if it did not begin.
func (n *NativeRun) Test(name string) *NativeTest {
	if i := slices.IndexFunc(n.Tests, func(t *NativeTest) bool { return t.Name == name }); i >= 0 {
		return n.Tests[i]
	}
	return nil
}

// Result returns one of the run's faults in the form that a schedule's has.
func (n *NativeRun) Result(fault *wire.Fault) *Result {
	r := &Result{Output: n.Output, Std: n.Std, Stacks: [][]wire.Frame{nil, fault.Where}}
	r.End, r.Fault, r.Faults = sched.Finished, fault, []*wire.Fault{fault}
	fault.Stack = 1
	return r
}

// A Native run is of a scope, which is taken to be Whole.
type Native struct {
	sched.Scope
	Timeout time.Duration // in place of the program's, if set
	Linger  bool          // live one more second after a pass, as under go test -race
	// SeeksRace, if set, tells a race that counts as a test's fault even if others come before it.
	SeeksRace func([]Access) bool
}

// timeoutMargin lets go test's own alarm speak before the worker is killed.
const timeoutMargin = 5 * time.Second

// Natively runs tests in a new process as go test -race would, but under the guard. If the
// context ends, it returns what had happened by then, with an error unless that
// was by its deadline. Invented calls are cut off before they begin.
func (t Test) Natively(ctx context.Context, n Native) (*NativeRun, error) {
	if t.Invented {
		return &NativeRun{Cut: true}, nil
	}
	p, timeout := t.Program, cmp.Or(n.Timeout, t.Timeout)
	p.Mode, p.linger, p.specs, n.Whole = wire.Native, n.Linger, n.Specs, true
	if timeout > 0 {
		p.Args, p.Timeout = append([]string{"-test.timeout=" + timeout.String()}, p.Args...), timeout+timeoutMargin
	}
	w, err := Start(ctx, p)
	output, std := "", ""
	if err == nil {
		_, err = w.Do(ctx, &wire.Request{Scope: n.Scope})
		output, std = w.Output(0), w.Std
		w.Close()
	}
	end, ended := errors.AsType[*Crash](err)
	if ended {
		output = end.Output
	}
	run := readNative(n.withSoughtRace(output, std), std)
	if ended {
		run.Stopped, _ = end.GaveUp()
	}
	switch {
	case run.Stopped != "":
	case errors.Is(err, context.DeadlineExceeded):
		run.Cut = true
	case errors.Is(err, context.Canceled):
		return run, err
	case errors.Is(err, ErrTimeout) || ended && strings.Contains(run.Output, "panic: test timed out after"):
		run.ends(&wire.Fault{Kind: sched.Deadlock, Message: fmt.Sprint("the test did not finish within ", timeout)})
	case !ended:
		return nil, err
	case !end.Clean():
		run.explainStatus(end)
	}
	return run, nil
}

// A native worker prints a line for each thing that a test does: a word, the
// test's name, and for a failed check its message and its stack, quoted.
var nativeJournal = regexp.MustCompile(`\nracehunt-journal (\w+) ?(\S*)(?: ("(?:[^"\\]|\\.)*") ("(?:[^"\\]|\\.)*"))?\n`)

var nativeStates = map[string]sched.TestState{"start": sched.Started, "pause": sched.Paused, "pass": sched.Passed, "fail": sched.Failed, "skip": sched.Skipped}

const raceBanner = "WARNING: DATA RACE"

// RaceEcho starts the message with which package testing fails a test for a race.
const RaceEcho = "race detected during"

func readNative(output, std string) *NativeRun {
	run, byName := &NativeRun{Output: nativeJournal.ReplaceAllString(output, ""), Std: std}, map[string]*NativeTest{}
	for _, at := range nativeJournal.FindAllStringSubmatchIndex(output, -1) {
		what, name := output[at[2]:at[3]], output[at[4]:at[5]]
		t := byName[name]
		if t == nil {
			t = &NativeTest{Name: name}
			byName[name], run.Tests = t, append(run.Tests, t)
		}
		if state, ok := nativeStates[what]; ok && t.State != sched.Failed {
			t.State = state
		}
		switch {
		case what == "check" && at[6] >= 0:
			message, _ := strconv.Unquote(output[at[6]:at[7]]) // the worker has quoted both
			stack, _ := strconv.Unquote(output[at[8]:at[9]])
			fault := &wire.Fault{Kind: sched.Assert, Message: strings.TrimSpace(message), Where: Own(readFrames(tracebackFrame, stack, std))}
			if race := strings.LastIndex(output[:at[0]], raceBanner); race >= 0 && strings.HasPrefix(message, RaceEcho) {
				fault = RaceFault(ReadRace(output[race:], std))
			}
			run.add(name, fault)
		case what == "fail":
			run.add(name, &wire.Fault{Kind: sched.Assert})
		}
	}
	for _, fault := range run.Faults {
		fault.Message = cmp.Or(fault.Message, failureBlock(run.Output, fault.Test), "the test failed")
	}
	return run
}

// add keeps fault, unless the test or one of its subtests has one.
func (n *NativeRun) add(test string, fault *wire.Fault) {
	if !slices.ContainsFunc(n.Faults, func(f *wire.Fault) bool { return Within(f.Test, test) }) {
		fault.Test, n.Faults = test, append(n.Faults, fault)
	}
}

// Within reports whether test is the one called root, or below it.
func Within(test, root string) bool {
	rest, ok := strings.CutPrefix(test, root)
	return ok && (rest == "" || rest[0] == '/')
}

// failureBlock returns what follows a test's FAIL line, as an example's output does.
func failureBlock(output, test string) string {
	block := regexp.MustCompile(`(?ms)^--- FAIL: ` + regexp.QuoteMeta(test) + ` \(.*?\n(.*?)^(?:--- |=== |FAIL$)`).FindStringSubmatch(output)
	if block == nil {
		return ""
	}
	return strings.TrimSpace(block[1])
}

// explainStatus makes sure that a run which did not end well has a fault that says why.
func (n *NativeRun) explainStatus(end *Crash) {
	unfinished := slices.ContainsFunc(n.Tests, func(t *NativeTest) bool { return !t.State.Over() })
	switch words := lastWords.FindString(n.Output); {
	case words != "" && end.Cause != failedExit:
		n.ends(&wire.Fault{Kind: sched.Panic, Message: words, Where: first(Own(ReadTraceback(n.Output, n.Std)))})
	case unfinished:
		n.ends(&wire.Fault{Kind: sched.Panic, Message: "the test's process ended with " + end.Cause})
	case len(n.Faults) > 0:
	case strings.Contains(n.Output, raceBanner):
		n.Faults = append(n.Faults, RaceFault(ReadRace(n.Output, n.Std)))
	default:
		n.Faults = append(n.Faults, &wire.Fault{Kind: sched.Assert, Message: "TestMain ended with " + end.Cause})
	}
}

// ends blames the end of the process on the test that was running. One that
// panics fails a check just before, which tells it from its parallel siblings.
func (n *NativeRun) ends(fault *wire.Fault) {
	if last := len(n.Faults) - 1; last >= 0 && fault.Kind == sched.Panic && !n.Test(n.Faults[last].Test).State.Over() {
		fault.Test, n.Faults = n.Faults[last].Test, n.Faults[:last]
	}
	for _, t := range slices.Backward(n.Tests) {
		if fault.Test == "" && t.State == sched.Started {
			fault.Test = t.Name
		}
		if Within(fault.Test, t.Name) {
			t.State = sched.Failed
		}
	}
	n.Faults = append(n.Faults, fault)
}

// Pattern returns the value of -run that selects one test or subtest.
func Pattern(test string) string {
	return "^" + strings.ReplaceAll(regexp.QuoteMeta(test), "/", "$/^") + "$"
}
