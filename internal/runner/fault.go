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
	"github.com/racehunt/racehunt/internal/ginkgo"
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

// readFaults completes the worker's account of what went wrong: it adds the places,
// and the fault that only shows in how the schedule ended.
func (r *Result) readFaults() {
	reports := raceReport.FindAllString(r.printed, -1)
	raced := slices.ContainsFunc(r.Faults, isRace)
	r.Faults = slices.DeleteFunc(r.Faults, func(f *wire.Fault) bool {
		echo := raced && f.Kind == sched.Assert && strings.HasPrefix(f.Message, RaceEcho)
		if echo {
			r.unmark(f)
		}
		return echo
	})
	r.Faults = ginkgo.BySpec(r.Faults, r.printed)
	for _, f := range r.Faults {
		switch stack := Own(r.Stacks[f.Stack]); f.Kind {
		case sched.Invariant:
			f.Message = f.Rule + ": " + f.Message
		case sched.Assert:
			f.Message = cmp.Or(strings.TrimSpace(f.Message), failureBlock(r.printed+"FAIL", f.Test), strings.TrimSpace(r.printed), "the test failed")
			if f.Test != "" && f.Spec == "" { // TestMain's verdict is one fault, wherever it exits
				f.Where = stack
			}
		case sched.Panic:
			f.Where = first(stack)
		case sched.Race:
			report := ""
			if len(reports) > 0 {
				report, reports = reports[0], reports[1:]
			}
			race := RaceFault(ReadRace(report, r.Std))
			f.Message, f.Where = race.Message, race.Where
		}
	}
	if last := r.faultAtEnd(); last != nil {
		r.Faults = append(r.Faults, last)
	}
	r.chooseFault()
}

// blame lets a program's Blames, which may be nil, name the test of each fault.
func (r *Result) blame(blames func(test string) string) {
	for _, f := range r.Faults {
		if blames != nil {
			f.Test = blames(f.Test)
		}
	}
}

// complete lets a program's Completes, which may be nil, see r as a result about each of its faults.
func (r *Result) complete(completes func(*Result)) {
	if completes == nil {
		return
	}
	if len(r.Faults) == 0 {
		completes(r)
	}
	for _, fault := range r.Faults {
		about := r.About(fault)
		completes(about)
		r.Files = about.Files
	}
	r.chooseFault()
}

func isRace(f *wire.Fault) bool { return f.Kind == sched.Race }

// chooseFault makes the result tell of its first fault that the schedule does not set aside.
// Its records then mark only that failure, and its output reports no race that was set aside.
func (r *Result) chooseFault() {
	r.Fault = nil
	var racesAside []bool
	for _, f := range r.Faults {
		aside := slices.Contains(r.Schedule.Beside, f.Key())
		if isRace(f) {
			racesAside = append(racesAside, aside)
		}
		if r.Fault == nil && !aside {
			r.Fault = f
		}
		r.unmark(f)
	}
	if f := r.Fault; f != nil && 0 < f.Record && f.Record <= len(r.Records) {
		r.Records[f.Record-1].Op = sched.MarkFail
	}
	if r.printed != "" {
		r.Output = withoutRaces(r.printed, func(nth int) bool { return nth < len(racesAside) && racesAside[nth] })
	}
}

func (r *Result) unmark(f *wire.Fault) {
	if 0 < f.Record && f.Record <= len(r.Records) {
		r.Records[f.Record-1].Op = sched.MarkTouch // of no object, which says nothing
	}
}

// About returns r as a result about one of its faults. Its schedule sets aside
// those that came earlier, and those of other tests.
func (r *Result) About(fault *wire.Fault) *Result {
	if len(r.Faults) < 2 && r.Fault == fault {
		return r
	}
	earlier := r.Faults[:slices.Index(r.Faults, fault)]
	return r.Ignoring(func(other *wire.Fault) bool {
		return !other.Same(fault) && (slices.Contains(earlier, other) || other.Test != fault.Test)
	})
}

// Ignoring returns r as a result whose schedule sets some of its faults aside.
func (r *Result) Ignoring(aside func(*wire.Fault) bool) *Result {
	rest := *r
	rest.Records, rest.Schedule.Beside = slices.Clone(r.Records), nil
	for _, fault := range r.Faults {
		if aside(fault) {
			rest.Schedule.Beside = append(rest.Schedule.Beside, fault.Key())
		}
	}
	rest.chooseFault()
	return &rest
}

// Seek returns r as a result about its first wanted fault, or nil if it has none.
func (r *Result) Seek(wanted func(*wire.Fault) bool) *Result {
	switch i := slices.IndexFunc(r.Faults, wanted); {
	case i < 0:
		return nil
	case r.Faults[i] == r.Fault:
		return r
	default:
		return r.About(r.Faults[i])
	}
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
	r.Schedule.Leaks = leaks
	r.Faults = slices.DeleteFunc(slices.Clone(r.Faults), func(f *wire.Fault) bool { return f.Kind == sched.Leak })
	if leak := r.leak(); leak != nil {
		r.Faults = append(r.Faults, leak)
	}
	r.Records = slices.Clone(r.Records)
	r.chooseFault()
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
	r.Fault.Test, r.Faults = r.Stopper, []*wire.Fault{r.Fault}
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

// Stopped says why the schedule left control, in words that start with "it".
func (r *Result) Stopped() string {
	// A library may have left it on a goroutine of its own; then the test's is the one that waits.
	stacks := []uint32{r.Escape.Stack}
	for _, g := range slices.Backward(r.Goroutines) {
		if !g.Resident {
			stacks = append(stacks, g.Stack)
		}
	}
	for _, stack := range stacks {
		if place := Place(r.Stacks[stack]); place != "" {
			return "it " + r.Escape.Text + " (" + place + ")"
		}
	}
	return "it " + r.Escape.Text
}

// crashedAtBoot returns the result of a schedule whose init or TestMain did not get to the tests.
func crashedAtBoot(s Schedule, crash *Crash) *Result {
	r := Crashed(s, crash)
	r.Stopper, r.Fault.Test = "", ""
	switch why, gaveUp := crash.GaveUp(); {
	case why == wire.AllBlocked:
		r.Fault.Kind, r.Fault.Message = sched.Deadlock, "init or TestMain waits for ever"
	case gaveUp || crash.Clean():
		r.End, r.Escape.Text, r.Fault, r.Faults = sched.Escaped, cmp.Or(why, "ends before its tests"), nil, nil
	}
	return r
}

// An Uncontrolled test is one that cannot be searched.
type Uncontrolled struct {
	Name string
	Why  string // it starts with "it"
}

// Uncontrolled returns the test that left control, and the parallel ones that went the same way as the run wound down.
func (r *Result) Uncontrolled() []Uncontrolled {
	tests := []Uncontrolled{{r.Stopper, r.Stopped()}}
	for _, t := range r.Tests {
		switch {
		case t.Left == "" || t.Name == r.Stopper:
		case t.Left == r.Escape.Text:
			tests = append(tests, Uncontrolled{t.Name, tests[0].Why})
		default:
			tests = append(tests, Uncontrolled{t.Name, "it " + t.Left})
		}
	}
	return tests
}
