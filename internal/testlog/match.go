package testlog

import (
	"slices"
	"strings"

	"github.com/racehunt/racehunt/internal/runner"
	"github.com/racehunt/racehunt/internal/runner/build"
	"github.com/racehunt/racehunt/internal/sched"
	"github.com/racehunt/racehunt/internal/worker/wire"
)

// maxDrift is how many lines the code may have moved since the log was written.
const maxDrift = 200

// A Matcher tells a reported failure from others. Two faults can be a line
// apart, so it takes a line to have moved only if the source bears that out.
// It is safe for concurrent use.
type Matcher struct {
	*Failure
	*source
}

// NewMatcher returns the Matcher of a failure in a package's code or tests.
func NewMatcher(f *Failure, pkg build.Package) *Matcher {
	f.MarkStd(pkg)
	return &Matcher{f, newSource(pkg)}
}

// Matches reports whether a run's fault is the very failure that the log reports.
func (m *Matcher) Matches(r *runner.Result) bool {
	fault := r.Fault
	if fault == nil {
		return false
	}
	// A race or a panic is the same whichever test happens to be running.
	related := m.Test == "" || fault.Test != "" && (runner.Within(fault.Test, m.Test) || runner.Within(m.Test, fault.Test))
	if len(m.Signs) == 0 {
		return fault.Kind == sched.Assert && related && (m.Test == "") == (fault.Test == "")
	}
	return slices.ContainsFunc(m.Signs, func(sign Sign) bool {
		switch {
		case fault.Kind == sched.Race && len(sign.Race) > 0:
			return m.sameRace(sign.Race, runner.ReadRace(r.Output, r.Std))
		case len(sign.Dump) > 0:
			return fault.Kind == sched.Deadlock && m.sameHang(sign.Dump, r)
		case sign.Kind == sched.Deadlock && fault.Kind == sched.Livelock: // a timeout does not tell the two apart
			return related
		case sign.Kind != fault.Kind:
			return false
		case sign.Kind == sched.Assert:
			return related && m.sameCheck(sign, fault, r.Output)
		case sign.Kind == sched.Panic:
			return m.samePanic(sign, strings.TrimPrefix(fault.Message, "panic: "), belowPanic(stackOf(r)))
		}
		return related && m.sameStack(sign.Kind, sign.Stack, stackOf(r))
	})
}

// samePanic lets any message stand for that of a recovered panic which the log does not give.
func (m *Matcher) samePanic(sign Sign, message string, stack []wire.Frame) bool {
	if at, ok := m.Outsider(); ok && !slices.ContainsFunc(stack, func(f wire.Frame) bool { return sameFunction(at, f) }) {
		return false
	}
	return (sign.Message == "" || sameError(sign.Message, message)) && m.sameStack(sign.Kind, sign.Stack, stack)
}

// Moved returns the log's place of a panic that a match has at another line, or "".
func (m *Matcher) Moved(fault *wire.Fault) (logged string) {
	for _, sign := range m.Signs {
		if sign.Kind == sched.Panic && fault.Kind == sched.Panic {
			if logged = runner.Place(sign.Stack); logged == runner.Place(fault.Where) {
				return ""
			}
		}
	}
	return logged
}

// stackOf returns the stack in which a panic or a hang shows.
func stackOf(r *runner.Result) []wire.Frame {
	if r.Fault.Kind != sched.Panic {
		return r.Fault.Where
	}
	// A process that died has printed more than it recorded.
	if id := int(r.Fault.Stack); !r.Crashed && id < len(r.Stacks) && len(r.Stacks[id]) > 1 {
		return r.Stacks[id]
	}
	if printed := runner.ReadTraceback(r.Output, r.Std); len(printed) > 0 {
		return printed
	}
	return r.Fault.Where
}

// SeeksRace reports whether a race is one that the log has.
func (m *Matcher) SeeksRace(found []runner.Access) bool {
	return slices.ContainsFunc(m.Signs, func(sign Sign) bool { return len(sign.Race) > 0 && m.sameRace(sign.Race, found) })
}

// sameCheck reports whether a failed check printed the logged message.
func (m *Matcher) sameCheck(sign Sign, fault *wire.Fault, output string) bool {
	if len(fault.Where) == 0 || len(sign.Stack) == 0 {
		return similar(sign.Message, fault.Message)
	}
	compared := false
	for _, logged := range sign.Stack { // testify gives its callers too
		inFile := slices.DeleteFunc(slices.Clone(fault.Where), func(at wire.Frame) bool { return baseOf(at) != baseOf(logged) })
		if len(inFile) > 0 && !slices.ContainsFunc(inFile, func(at wire.Frame) bool { return m.printed(at, logged.Line, sign.Message, fault.Message) }) {
			return false
		}
		compared = compared || len(inFile) > 0
	}
	// A library that fails the test prints a line of its own, which is not among the fault's places.
	return compared || strings.Contains(output, " "+baseOf(sign.Stack[0])+":") && similar(sign.Message, fault.Message)
}

// printed reports whether the call at a frame, which has just said words, is what
// logged a message at a line: it can say that, and no such call is nearer to the line.
func (m *Matcher) printed(at wire.Frame, line int, message, words string) bool {
	call, drift := m.callAt(at.File, at.Line), abs(at.Line-line)
	if drift > maxDrift || !call.canPrint(message) || !call.agrees(message, words) {
		return false
	}
	for other := line - drift + 1; other < line+drift; other++ {
		if rival := m.callAt(at.File, other); rival.name == call.name && rival.canPrint(message) && (rival.hasWords() || !call.hasWords()) {
			return false
		}
	}
	return true
}

func abs(n int) int { return max(n, -n) }

// nearby is how many lines before a failed check are suspected of leading to it.
const nearby = 30

// Suspects reports whether a step is in code that the log points to.
func (m *Matcher) Suspects(stack []wire.Frame) bool {
	return slices.ContainsFunc(m.Frames(), func(logged wire.Frame) bool {
		return !logged.Std && slices.ContainsFunc(stack, func(at wire.Frame) bool {
			return sameFunction(logged, at) || logged.Func == "" && baseOf(logged) == baseOf(at) && at.Line <= logged.Line && at.Line > logged.Line-nearby
		})
	})
}
