package runner

import (
	"cmp"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/racehunt/racehunt"
	"github.com/racehunt/racehunt/internal/sched"
	"github.com/racehunt/racehunt/internal/worker/wire"
)

// Own returns the frames of a stack that are the user's: not Go's, racehunt's or
// a dependency's. If only a dependency has any, it returns those.
func Own(stack []wire.Frame) []wire.Frame {
	program := slices.DeleteFunc(slices.Clone(stack), func(f wire.Frame) bool {
		return f.Std || strings.HasPrefix(f.Func, racehunt.Module+"/harness.") || strings.HasPrefix(f.Func, racehunt.Module+"/internal/methods/calls.")
	})
	tested := "" // a module in the cache is no dependency while its own tests run
	for _, f := range program {
		if strings.HasSuffix(f.File, "_test.go") {
			tested = dependency.FindString(f.File)
		}
	}
	own := slices.DeleteFunc(slices.Clone(program), func(f wire.Frame) bool {
		module := dependency.FindString(f.File)
		return module != "" && module != tested
	})
	if len(own) == 0 {
		return program
	}
	return own
}

// dependency matches the folder of a module that is in the cache, or vendored.
var dependency = regexp.MustCompile(`^.*(?:@v\d[^/]*|/vendor)/`)

// Place returns "file.go:12" for the program's innermost frame in a stack, or "".
func Place(stack []wire.Frame) string {
	for _, f := range Own(stack) {
		return fmt.Sprintf("%s:%d", path.Base(f.File), f.Line)
	}
	return ""
}

func first(frames []wire.Frame) []wire.Frame { return frames[:min(len(frames), 1)] }

// readFault completes the worker's account of what went wrong: it adds the places,
// and the faults that only show in how the schedule ended.
func (r *Result) readFault() *wire.Fault {
	f := r.Fault
	if f == nil {
		return r.faultAtEnd()
	}
	switch stack := Own(r.Stacks[f.Stack]); f.Kind {
	case sched.Invariant:
		f.Message = f.Rule + ": " + f.Message
	case sched.Assert:
		f.Message = cmp.Or(strings.TrimSpace(f.Message), failureBlock(r.Output+"FAIL", f.Test), strings.TrimSpace(r.Output), "the test failed")
		if f.Test != "" { // TestMain's verdict is one fault, wherever it exits
			f.Where = stack
		}
	case sched.Panic:
		f.Where = first(stack)
	case sched.Race:
		race := RaceFault(ReadRace(r.Output, r.Std))
		f.Message, f.Where = race.Message, race.Where
	}
	return f
}

func (r *Result) faultAtEnd() *wire.Fault {
	livelock := func(message string) *wire.Fault {
		return &wire.Fault{Kind: sched.Livelock, Test: r.Stopper, Message: message}
	}
	switch {
	case r.End == sched.Deadlocked, r.End == sched.Stuck && r.TestIdle:
		return r.deadlock()
	case r.End == sched.Stuck && r.TimedOut > 0:
		return livelock(fmt.Sprint("the test was still sleeping and waking at its -timeout of ", time.Duration(r.TimedOut)))
	case r.End == sched.Stuck:
		return livelock("the test was still sleeping and waking after ten minutes of virtual time")
	case r.End == sched.OutOfSteps:
		return livelock("the test keeps running without end, although every goroutine gets its turn")
	}
	return r.leak()
}

// TestOf returns the name of the test that g belongs to, or "".
func (r *Result) TestOf(g wire.Goroutine) string {
	if g.Test == 0 {
		return ""
	}
	return r.Tests[g.Test-1].Name
}

// deadlock is known by where the test itself waits, since bystanders vary.
func (r *Result) deadlock() *wire.Fault {
	fault := &wire.Fault{Kind: sched.Deadlock, Test: r.Stopper}
	var waits []string
	for _, g := range r.Goroutines {
		stack := Own(r.Stacks[g.Stack])
		if !g.Alive || len(stack) == 0 || r.Stopper != "" && wire.TopLevel(r.TestOf(g)) != wire.TopLevel(r.Stopper) {
			continue
		}
		if fault.Where == nil && r.TestOf(g) == r.Stopper {
			fault.Where = first(stack)
		}
		if wait := g.WaitsFor + " at " + Place(stack); !slices.Contains(waits, wait) {
			waits = append(waits, wait)
		}
	}
	until := "for ever"
	if r.TimedOut > 0 {
		until = fmt.Sprint("past its -timeout of ", time.Duration(r.TimedOut))
	}
	fault.Message = "the test waits " + until + ": " + strings.Join(waits, ", ")
	return fault
}

// LeakOf returns the fault of leaking goroutines from that go statement.
func LeakOf(leak wire.Leak) *wire.Fault {
	return &wire.Fault{Kind: sched.Leak, Where: []wire.Frame{{Func: leak.Func, Line: leak.Line}}, Message: path.Base(leak.Func) + " outlives the test"}
}

var closureNumber = regexp.MustCompile(`\.func\d+(\.\d+)*$`)

// Leaked returns the goroutines left behind that fit a leak. One with no line
// outlasts edits: it fits any go statement, and any closure of its function.
func (r *Result) Leaked(leak wire.Leak) []wire.Goroutine {
	loose := func(function string) string { return closureNumber.ReplaceAllString(function, ".func") }
	return slices.DeleteFunc(slices.Clone(r.Goroutines), func(g wire.Goroutine) bool {
		return g.Leak != leak.Origin() && (leak.Line != 0 || loose(g.Leak.Func) != loose(leak.Func))
	})
}

// WithLeaks returns r as it would be, had its schedule counted those leaks as a failure.
func (r Result) WithLeaks(leaks []wire.Leak) *Result {
	if r.Schedule.Leaks = leaks; r.Fault == nil || r.Fault.Kind == sched.Leak {
		r.Fault = r.leak()
	}
	return &r
}

func (r *Result) leak() *wire.Fault {
	for _, leak := range r.Schedule.Leaks {
		if left := r.Leaked(leak); len(left) >= max(leak.N, 1) {
			g := left[len(left)-1]
			fault := LeakOf(g.Leak)
			fault.Test = r.TestOf(g)
			fault.Message += fmt.Sprintf(": %s at %s", cmp.Or(g.WaitsFor, "running"), cmp.Or(Place(r.Stacks[g.Stack]), "a library's line"))
			return fault
		}
	}
	return nil
}

// RaceFault returns the fault that a race report is.
func RaceFault(race []Access) *wire.Fault {
	fault := &wire.Fault{Kind: sched.Race}
	var accesses []string
	for _, access := range race {
		fault.Where = append(fault.Where, first(Own(access.Stack))...)
		accesses = append(accesses, access.Kind+" at "+cmp.Or(Place(access.Stack), "a library's line"))
	}
	slices.SortFunc(fault.Where, func(a, b wire.Frame) int { return cmp.Or(cmp.Compare(a.Func, b.Func), a.Line-b.Line) })
	fault.Message = strings.TrimSuffix("data race: "+strings.Join(accesses, " and "), ": ")
	return fault
}

var (
	lastWords = regexp.MustCompile(`(?m)^(?:panic: |fatal error: |SIG[A-Z]+: ).*`)
	journal   = regexp.MustCompile(`\n` + sched.JournalPrefix + ` (\d+ \d+ \d+ -?\d+)\n`)
)

// LeftLastWords reports whether a crash came from the program, not from outside.
func LeftLastWords(crash *Crash) bool { return lastWords.MatchString(crash.Output) }

// Crashed returns the result of a schedule that killed its process.
func Crashed(s Schedule, crash *Crash) *Result {
	// With a journal, the tests are told as in a native run.
	told := readNative(journal.ReplaceAllString(crash.Output, ""), crash.Std)
	r := &Result{Std: crash.Std, Schedule: s, Crashed: true, Stacks: [][]wire.Frame{nil}, Output: told.Output}
	r.End, r.Totals.Schedules = sched.Aborted, 1
	r.Fault = &wire.Fault{Kind: sched.Panic, Message: cmp.Or(lastWords.FindString(r.Output), crash.Error())}
	if len(s.Scope.Only) == 1 {
		r.Stopper = s.Scope.Only[0]
	}
	for _, t := range told.Tests {
		r.Tests = append(r.Tests, &sched.Test{Name: t.Name, State: t.State, Varies: true})
		if t.State == sched.Started {
			r.Stopper = t.Name
		}
	}
	r.Fault.Test = r.Stopper
	if s.Plan.Journal {
		for _, m := range journal.FindAllStringSubmatch(crash.Output, -1) {
			var c sched.Choice
			if _, err := fmt.Sscan(m[1], &c.After, &c.Step, &c.Run, &c.Value); err == nil {
				r.Choices = append(r.Choices, c)
			}
		}
		r.Schedule = s.With(r.Choices)
	}
	return r
}
