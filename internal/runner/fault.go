package runner

import (
	"cmp"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/racehunt/racehunt"
	"github.com/racehunt/racehunt/internal/sched"
	"github.com/racehunt/racehunt/internal/worker/wire"
)

// Kind is the kind of a finding, as summary.json has it.
type Kind string

// The kinds.
const (
	Invariant Kind = "invariant"
	Assert    Kind = "assert"
	Panic     Kind = "panic"
	Race      Kind = "race"
	Deadlock  Kind = "deadlock"
	Leak      Kind = "leak"
	Livelock  Kind = "livelock"
)

// A Fault is what went wrong in a schedule.
type Fault struct {
	Kind    Kind
	Rule    string `json:",omitempty"` // of an invariant
	Message string
	// Where are the places that set this fault apart from others of its kind.
	Where []wire.Frame `json:",omitempty"`
}

// Signature is equal for repeats of one fault in one build.
func (f *Fault) Signature() string {
	return f.key(func(at wire.Frame) string { return fmt.Sprint(at.Func, ":", at.Line) })
}

// Identity is a Signature that survives edits which only move lines.
func (f *Fault) Identity() string {
	return f.key(func(at wire.Frame) string { return at.Func })
}

func (f *Fault) key(place func(wire.Frame) string) string {
	parts := []string{string(f.Kind)}
	if f.Rule != "" {
		parts = append(parts, f.Rule)
	}
	for _, at := range f.Where {
		parts = append(parts, place(at))
	}
	return strings.Join(parts, " ")
}

// Same reports whether both faults exist and are repeats of each other.
func (f *Fault) Same(other *Fault) bool {
	return f != nil && other != nil && f.Signature() == other.Signature()
}

// Own returns the frames of a stack that are the user's: not Go's, racehunt's or
// a dependency's. If only a dependency has any, it returns those.
func Own(stack []wire.Frame) []wire.Frame {
	program := slices.DeleteFunc(slices.Clone(stack), func(f wire.Frame) bool {
		return f.Std || strings.HasPrefix(f.Func, racehunt.Module+"/harness.")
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

func (r *Result) diagnose() *Fault {
	f, stack := r.Failure, Own(r.Stacks[r.Failure.Stack])
	switch f.Fault {
	case sched.Invariant:
		return &Fault{Kind: Invariant, Rule: f.Rule, Message: f.Rule + ": " + f.Message}
	case sched.Assert:
		return &Fault{Kind: Assert, Where: stack,
			Message: cmp.Or(strings.TrimSpace(f.Message), strings.TrimSpace(r.Output), "the test failed")}
	case sched.Panic, sched.Crash:
		return &Fault{Kind: Panic, Message: f.Message, Where: first(stack)}
	case sched.Race:
		return raceFault(ReadRace(r.Output, r.Std))
	}
	switch {
	case r.End == sched.Deadlocked, r.End == sched.Stuck && r.TestIdle:
		return r.deadlock()
	case r.End == sched.Stuck:
		return &Fault{Kind: Livelock, Message: "the test was still sleeping and waking after ten minutes of virtual time"}
	case r.End == sched.OutOfSteps:
		return &Fault{Kind: Livelock, Message: "the test keeps running without end, although every goroutine gets its turn"}
	}
	return r.leak(r.Schedule.Leaks)
}

// deadlock is known by where the test itself waits, since bystanders vary.
func (r *Result) deadlock() *Fault {
	fault := &Fault{Kind: Deadlock}
	var waits []string
	for _, g := range r.Goroutines {
		stack := Own(r.Stacks[g.Stack])
		if !g.Alive || g.Baseline || len(stack) == 0 {
			continue
		}
		if fault.Where == nil {
			fault.Where = first(stack)
		}
		if wait := g.WaitsFor + " at " + Place(stack); !slices.Contains(waits, wait) {
			waits = append(waits, wait)
		}
	}
	fault.Message = "the test waits for ever: " + strings.Join(waits, ", ")
	return fault
}

// LeakOf returns the fault of leaking a goroutine of the given kind.
func LeakOf(kind string) *Fault {
	return &Fault{Kind: Leak, Where: []wire.Frame{{Func: kind}}, Message: path.Base(kind) + " outlives the test"}
}

func (r *Result) leak(kinds []string) *Fault {
	for _, kind := range r.Leaks {
		if !slices.Contains(kinds, kind) {
			continue
		}
		fault := LeakOf(kind)
		if i := slices.IndexFunc(r.Goroutines, func(g wire.Goroutine) bool { return g.Leak == kind }); i >= 0 {
			g := r.Goroutines[i]
			fault.Message += fmt.Sprintf(": %s at %s", cmp.Or(g.WaitsFor, "running"), cmp.Or(Place(r.Stacks[g.Stack]), "a library's line"))
		}
		return fault
	}
	return nil
}

func raceFault(race []Access) *Fault {
	fault := &Fault{Kind: Race}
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
	r := &Result{Std: crash.Std, Schedule: s, Crashed: true, Stacks: [][]wire.Frame{nil}, Output: journal.ReplaceAllString(crash.Output, "")}
	r.End, r.Totals.Schedules = sched.Aborted, 1
	r.Fault = &Fault{Kind: Panic, Message: cmp.Or(lastWords.FindString(r.Output), crash.Error())}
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
