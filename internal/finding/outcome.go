package finding

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/racehunt/racehunt/internal/finding/trace"
	"github.com/racehunt/racehunt/internal/runner"
	"github.com/racehunt/racehunt/internal/sched"
	"github.com/racehunt/racehunt/internal/text"
)

// outcome says what went wrong, for want of knowing why.
func (s *story) outcome() string {
	who := "the test"
	if step := s.failedStep(); step != nil && !s.run.Goroutines[step.Goroutine].Folded {
		who = s.run.Who(step)
	}
	switch s.kind() {
	case sched.Assert:
		if s.result.Fault.Test == "" && s.target.Test.Name == "" {
			return s.message()
		}
		return s.lastEvents() + who + " failed a check" + inParens(s.failedAt())
	case sched.Invariant:
		return s.lastEvents() + who + " broke the invariant " + s.result.Fault.Rule + inParens(s.failedAt())
	case sched.Panic:
		if s.result.Crashed {
			return "the test's process died" + inParens(s.failedAt())
		}
		_, again := s.raised()
		return who + " panicked" + inParens(s.failedAt()) + prefixed(", and the panic was raised again at ", again.Place())
	case sched.Deadlock, sched.Leak:
		if len(s.waits) > 0 {
			return waitSentence(s.waits)
		}
	case sched.Livelock:
		if len(s.loop) > 0 {
			return s.loop[0].sentence
		}
	}
	return s.message()
}

// lastEvents returns "after ..., " with the latest things that the program said it did.
func (s *story) lastEvents() string {
	var events []string
	for i := range s.run.Steps {
		step := &s.run.Steps[i]
		for _, e := range step.Events {
			events = append(events, s.run.Who(step)+" "+eventPhrase(s.run, step, e).String())
		}
		if step.Fails {
			break
		}
	}
	if len(events) == 0 {
		return ""
	}
	return "after " + text.List(events[max(len(events)-2, 0):], 2) + ", "
}

func (s *story) failedStep() *trace.Step {
	return s.run.Step(s.run.Failed)
}

// failedAt returns the place in the program where the failure showed.
func (s *story) failedAt() trace.Frame {
	if len(s.run.Race) > 0 {
		return s.run.Stacks[s.run.Race[0].Stack].Top()
	}
	if len(s.waits) > 0 {
		return s.waits[0].at
	}
	if len(s.loop) > 0 {
		return s.loop[0].at
	}
	if s.target.Scenario != "" && s.kind() == sched.Invariant {
		return trace.Frame{} // it is always the one line that reports them all
	}
	stack := s.failedStack().Program()
	// A helper's failure is its caller's, and the test's output says which that is.
	if i := slices.IndexFunc(stack, s.isPrinted); i >= 0 {
		return stack[i]
	}
	return stack.Top()
}

// isPrinted reports whether the test's output has a message from that line.
func (s *story) isPrinted(f trace.Frame) bool {
	return strings.Contains(s.result.Output, fmt.Sprintf(" %s:%d: ", path.Base(f.File), f.Line))
}

func (s *story) failedStack() trace.Stack {
	stack, _ := s.raised()
	return stack
}

var callsPanic = regexp.MustCompile(`\bpanic\(`)

// raised returns the failure's stack. For a panic that a deferred call raised
// again, it returns the stack of its origin, and that call's line.
func (s *story) raised() (stack trace.Stack, again trace.Frame) {
	if s.result.Crashed {
		stack = s.source.Stack(runner.ReadTraceback(s.result.Output, s.result.Std))
	} else if id := int(s.result.Fault.Stack); id < len(s.result.Stacks) {
		stack = s.source.Stack(s.result.Stacks[id])
	}
	if s.kind() != sched.Panic {
		return stack, again
	}
	for i, f := range slices.Backward(stack) {
		if f.Func != "runtime.gopanic" && f.Func != "panic" {
			continue
		}
		// A deferred call that itself goes wrong is a fault of its own.
		if inner := slices.IndexFunc(stack[:i], func(f trace.Frame) bool { return !f.Std }); inner >= 0 && callsPanic.MatchString(s.source.Line(stack[inner])) {
			return stack[i:], stack[inner]
		}
	}
	return stack, again
}

func (s *story) raceSentence() string {
	side := func(a trace.Access) (who, what string) {
		stack := s.run.Stacks[a.Stack].Program()
		who = "another goroutine"
		if a.Goroutine >= 0 {
			who = s.run.Goroutines[a.Goroutine].Name
		} else if len(stack) > 0 {
			who += s.source.Role(stack[len(stack)-1])
		}
		if code := s.code(stack.Top()); code != "" {
			what = " in `" + code + "`"
		}
		return who, what + inParens(stack.Top())
	}
	later, earlier := s.run.Race[0], s.run.Race[1]
	who, what := side(later)
	other, otherWhat := side(earlier)
	if otherWhat == what && what != "" {
		otherWhat = " on the same line"
	}
	if s.run.RacesOnGroup() {
		return fmt.Sprintf("%s called %s on the sync.WaitGroup %s%s, and %s had called %s%s, with nothing to order the two.\n"+
			"That misuses the WaitGroup: an Add that raises it from zero must not be concurrent with Wait.",
			who, later.Kind, s.failedStep().Object, what, other, earlier.Kind, otherWhat)
	}
	verb := func(a trace.Access, wrote string) string {
		if strings.HasSuffix(a.Kind, "write") {
			return wrote
		}
		return "read"
	}
	return fmt.Sprintf("%s %s memory%s that %s had %s%s, with nothing to order the two.",
		who, verb(later, "wrote"), what, other, verb(earlier, "written"), otherWhat)
}

var lateCall = regexp.MustCompile(`in goroutine after (\S+) has completed`)

// lateSentence returns the sentence for a use of a test that has ended, or "".
func (s *story) lateSentence() string {
	late, step := lateCall.FindStringSubmatch(s.result.Fault.Message), s.failedStep()
	if late == nil || step == nil || s.kind() != sched.Panic {
		return ""
	}
	return fmt.Sprintf("%s had already ended when %s %s", late[1], s.withOrigin(step.Goroutine), s.ran(s.failedAt(), step.N))
}
