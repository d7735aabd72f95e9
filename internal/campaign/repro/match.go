package repro

import (
	"slices"
	"strings"

	"github.com/racehunt/racehunt/internal/campaign/repro/testlog"
	"github.com/racehunt/racehunt/internal/judge"
	"github.com/racehunt/racehunt/internal/runner"
	"github.com/racehunt/racehunt/internal/sched"
	"github.com/racehunt/racehunt/internal/worker/wire"
)

// maxDrift is how many lines the code may have moved since the log was written.
const maxDrift = 200

// A matcher tells a reported failure from others. Two faults can be a line
// apart, so it takes a line to have moved only if the source bears that out.
type matcher struct {
	*testlog.Failure
	*source
}

func (m matcher) matches(f *judge.Finding) bool {
	fault := &f.Fault
	// A race or a panic is the same whichever test happens to be running.
	related := m.Test == "" || fault.Test != "" && (runner.Within(fault.Test, m.Test) || runner.Within(m.Test, fault.Test))
	if len(m.Signs) == 0 {
		return fault.Kind == sched.Assert && related && (m.Test == "") == (fault.Test == "")
	}
	return slices.ContainsFunc(m.Signs, func(sign testlog.Sign) bool {
		switch {
		case sign.Kind == sched.Deadlock && fault.Kind == sched.Livelock: // a timeout does not tell the two apart
			return related
		case sign.Kind != fault.Kind:
			return false
		case sign.Kind == sched.Assert:
			return related && m.sameCheck(sign, fault, f.Output)
		case sign.Kind == sched.Race && len(sign.Race) > 0:
			return m.sameRace(sign.Race, runner.ReadRace(f.Output, f.First.Std))
		case sign.Kind == sched.Panic:
			return similar(sign.Message, strings.TrimPrefix(fault.Message, "panic: ")) && m.sameStack(sign.Kind, sign.Stack, stackOf(f))
		}
		return related && m.sameStack(sign.Kind, sign.Stack, stackOf(f))
	})
}

// stackOf returns the stack in which a panic or a hang shows.
func stackOf(f *judge.Finding) []wire.Frame {
	r, printed := f.First, f.Unreplayable != "" || f.First.Crashed
	switch {
	case f.Fault.Kind == sched.Panic && printed:
		return runner.ReadTraceback(r.Output, r.Std)
	case f.Fault.Kind == sched.Panic:
		return r.Stacks[f.Fault.Stack]
	}
	return f.Fault.Where
}

// seeksRace reports whether a race is one that the log has.
func (m matcher) seeksRace(found []runner.Access) bool {
	return slices.ContainsFunc(m.Signs, func(sign testlog.Sign) bool { return len(sign.Race) > 0 && m.sameRace(sign.Race, found) })
}

// sameCheck reports whether a failed check printed the logged message.
func (m matcher) sameCheck(sign testlog.Sign, fault *wire.Fault, output string) bool {
	if len(fault.Where) == 0 || len(sign.Stack) == 0 {
		return similar(sign.Message, fault.Message)
	}
	compared := false
	for _, logged := range sign.Stack { // testify gives its callers too
		inFile := slices.DeleteFunc(slices.Clone(fault.Where), func(at wire.Frame) bool { return baseOf(at) != logged.File })
		if len(inFile) > 0 && !slices.ContainsFunc(inFile, func(at wire.Frame) bool { return m.printed(at, logged.Line, sign.Message, fault.Message) }) {
			return false
		}
		compared = compared || len(inFile) > 0
	}
	// A library that fails the test prints a line of its own, which is not among the fault's places.
	return compared || strings.Contains(output, " "+sign.Stack[0].File+":") && similar(sign.Message, fault.Message)
}

// printed reports whether the call at a frame, which has just said words, is what
// logged a message at a line: it can say that, and no such call is nearer to the line.
func (m matcher) printed(at wire.Frame, line int, message, words string) bool {
	call, drift := m.callAt(at.File, at.Line), abs(at.Line-line)
	if drift > maxDrift || !call.canPrint(message) || !call.hasWords() && !similar(message, words) {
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

// suspects reports whether a step is in code that the log points to.
func (m matcher) suspects(stack []wire.Frame) bool {
	return slices.ContainsFunc(framesOf(m.Failure), func(logged wire.Frame) bool {
		return !logged.Std && slices.ContainsFunc(stack, func(at wire.Frame) bool {
			return sameFunction(logged, at) || logged.Func == "" && logged.File == baseOf(at) && at.Line <= logged.Line && at.Line > logged.Line-nearby
		})
	})
}
