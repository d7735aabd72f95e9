package finding

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/racehunt/racehunt/internal/finding/trace"
	"github.com/racehunt/racehunt/internal/sched"
	"github.com/racehunt/racehunt/internal/text"
)

// A phrase says, in the past tense, what a goroutine did.
type phrase struct {
	text  string
	event string // the same, if the program itself said so
	in    string // the function, as in " in Cache.Get"
	at    trace.Frame
	step  int
}

func (p phrase) String() string { return p.text + p.in + inParens(p.at) }

// after shortens "refilled the registry" to "refilled it" if earlier has just named the registry.
func (p phrase) after(earlier phrase) phrase {
	verb, thing, ok := strings.Cut(p.event, " the ")
	if p.in == earlier.in {
		p.in = ""
	}
	if p.text == earlier.text {
		p.text += " again"
	} else if ok && strings.HasSuffix(earlier.event, " the "+thing) {
		p.text = verb + " it"
	}
	return p
}

func eventPhrase(run *trace.Trace, step *trace.Step, e trace.Event) phrase {
	said := text.Clip(text.Squeeze(e.Text), 2*codeWidth)
	return phrase{text: said, event: said, at: run.Stacks[e.Stack].Top(), step: step.N}
}

// verbs holds, for each operation, what a goroutine did and what it waits to do.
var verbs = map[sched.Op]struct{ did, do string }{
	sched.OpLock:       {"locked", "to lock"},
	sched.OpTryLock:    {"tried to lock", ""},
	sched.OpUnlock:     {"unlocked", ""},
	sched.OpRLock:      {"read-locked", "to read-lock"},
	sched.OpTryRLock:   {"tried to read-lock", ""},
	sched.OpRUnlock:    {"read-unlocked", ""},
	sched.OpSend:       {"sent on", "to send on"},
	sched.OpTrySend:    {"tried to send on", ""},
	sched.OpRecv:       {"received from", "to receive from"},
	sched.OpTryRecv:    {"tried to receive from", ""},
	sched.OpClose:      {"closed", ""},
	sched.OpLen:        {"took the length of", ""},
	sched.OpSelect:     {"", "in a select on"},
	sched.OpLoad:       {"loaded", ""},
	sched.OpStore:      {"stored to", ""},
	sched.OpUpdate:     {"updated", ""},
	sched.OpCAS:        {"compared and swapped", ""},
	sched.OpGroupAdd:   {"added to", ""},
	sched.OpGroupDone:  {"marked itself done in", ""},
	sched.OpGroupWait:  {"waited for", "for"},
	sched.OpCondWait:   {"waited on", "for a signal on"},
	sched.OpSignal:     {"signalled", ""},
	sched.OpMapRead:    {"read", ""},
	sched.OpMapWrite:   {"wrote to", ""},
	sched.OpTimerReset: {"reset", ""},
	sched.OpTimerStop:  {"stopped", ""},
	sched.OpNetRead:    {"read from", "to read from"},
	sched.OpNetWrite:   {"wrote to", "to write to"},
}

// phrase words a step. The partner is the stack of the goroutine's step at the
// other end of the window, if there is one.
func (s *story) phrase(run *trace.Trace, step *trace.Step, partner trace.Stack) phrase {
	p := s.barePhrase(run, step, partner)
	if p.at == run.Top(step) && p.at.File != "" && step.Op != sched.OpStart {
		p.in = inFunction(run.Stacks[step.Stack], run.Who(step))
	}
	return p
}

// inFunction names the function that the user would say a goroutine is in: the
// innermost of theirs, or the one of a dependency that they called. It returns
// "" if that says no more than the goroutine's name.
func inFunction(stack trace.Stack, goroutine string) string {
	at := stack.Top()
	if own := slices.IndexFunc(stack, func(f trace.Frame) bool { return f.Own }); own > 0 && !at.Own {
		at = stack[own-1]
	}
	name := trace.ShortFunc(at.Func)
	if base, _, _ := strings.Cut(goroutine, "#"); name == "" || name == base || strings.Contains(name, ".func") {
		return ""
	}
	return " in " + name
}

// plainObject returns a step's object without the number that tells it from others of its name.
func plainObject(step *trace.Step) string {
	name, _, _ := strings.Cut(step.Object, "#")
	return name
}

func (s *story) barePhrase(run *trace.Trace, step *trace.Step, partner trace.Stack) phrase {
	p := phrase{at: run.Top(step), step: step.N}
	// That a lock was taken says little; what it was taken for says more.
	if step.Locks() && !step.Blocks && !s.waiting() && len(s.hung) == 0 && (step.Op == sched.OpLock || step.Op == sched.OpRLock) {
		frames := run.Stacks[step.Stack].Program()
		caller, callee, ok := callOf(frames, partner.Program())
		if ok && alreadyIn(run, step, caller, callee) {
			caller, callee, ok = callOf(frames, nil)
		}
		if ok && !alreadyIn(run, step, caller, callee) {
			return phrase{text: "called " + trace.ShortFunc(callee.Func), at: caller, step: step.N}
		}
		if guarded, ok := s.source.Guarded(p.at); ok {
			return s.ran(guarded, step.N)
		}
	}
	verb, named := verbs[step.Op], nameable(run, step)
	switch {
	case p.at.File == "" && step.Object != "" && verbs[step.Operation()].did != "" && !step.Blocks: // in Go's own code
		p.text, p.in = verbs[step.Operation()].did+" a "+plainObject(step), prefixed(" in ", run.Stacks[step.Stack].Doer())
	case step.Op == sched.OpReturn:
		p.text = "returned"
	case step.Op == sched.OpStart:
		p.text = "ran"
	case step.Op == sched.OpResume && step.Exits:
		p.text = "woke and exited"
	case step.Op == sched.OpResume:
		p.text = "woke"
	case step.Op == sched.OpGo:
		p.text = "went on from its go statement"
	case step.Op == sched.OpGroupDone && !named:
		p.text = "finished"
	case step.Op == sched.OpChoose:
		p.text = "chose " + step.Outcome
	case step.Outcome != "":
		p.text = "took `" + step.Outcome + "`"
	case step.Op == sched.OpTrySelect && run.Direct(step): // of a library's, the case is not known
		p.text = "found no case of a select ready"
	case step.Op == sched.OpSelect && run.Direct(step):
		p.text = "began to wait in a select"
	case named && step.Blocks && verb.do != "":
		p.text = "began to wait " + verb.do + " " + plainObject(step)
	case named && verb.did != "":
		p.text = verb.did + " " + plainObject(step)
	case p.at.File == "":
		p.text, p.at = "ran", run.Stacks[run.Goroutines[step.Goroutine].Origin].Top()
	case closesFunction.MatchString(s.code(p.at)):
		p.text = "ran its " + s.quote(run, step)
	default:
		ran, stack := s.ran(p.at, step.N), run.Stacks[step.Stack]
		// Of a line too long to quote, the call that matters says more.
		if callee := slices.Index(stack, p.at) - 1; strings.HasSuffix(ran.text, "…`") && callee >= 0 && !run.Direct(step) {
			ran.text = "called " + path.Base(stack[callee].Func)
		}
		return ran
	}
	return p
}

// nameable reports whether the source gave a name to a step's object.
func nameable(run *trace.Trace, step *trace.Step) bool {
	noun, _, numbered := strings.Cut(step.Object, "#")
	return step.Object != "" && run.Direct(step) &&
		(!numbered || !slices.Contains([]string{"mutex", "cond", "once", "channel", "atomic", "group", "map", "timer", "file", "connection", "object"}, noun))
}

// callOf returns the call that led to a step: the one at which its stack parts
// from the partner's, or else the innermost.
func callOf(stack, partner trace.Stack) (caller, callee trace.Frame, ok bool) {
	at := 1
	if len(partner) > 0 && !slices.Equal(stack, partner) {
		at = len(stack) - 1
		for other := len(partner) - 1; at > 0 && other >= 0 && stack[at] == partner[other]; other-- {
			at--
		}
	}
	if at < 1 || at >= len(stack) || strings.Contains(stack[at-1].Func, ".func") {
		return caller, callee, false
	}
	return stack[at], stack[at-1], true
}

// alreadyIn reports whether a step's goroutine has been waiting within the same call.
func alreadyIn(run *trace.Trace, step *trace.Step, caller, callee trace.Frame) bool {
	previous := stepsOf(run, step.Goroutine, step.N-1, -1)
	if len(previous) == 0 || previous[0].N == step.N-1 && previous[0].Op != sched.OpResume {
		return false
	}
	stack := run.Stacks[previous[0].Stack].Program()
	i := slices.Index(stack, caller)
	return i > 0 && stack[i-1].Func == callee.Func && stack[i-1].Line < callee.Line
}

// A call is a line of one function that calls another.
type call struct{ caller, callee trace.Frame }

func (c call) phrase(run *trace.Trace, step *trace.Step) phrase {
	return phrase{text: "called " + trace.ShortFunc(c.callee.Func), in: inFunction(trace.Stack{c.caller}, run.Who(step)), at: c.caller, step: step.N}
}

// partingCalls returns the calls by which two stacks come from different functions to the same code.
func partingCalls(first, second trace.Stack) (a, b call, ok bool) {
	first, second = first.Program(), second.Program()
	for i := 1; i < min(len(first), len(second)) && first[i-1] == second[i-1]; i++ {
		if first[i].Func != second[i].Func && !strings.Contains(first[i-1].Func, ".func") {
			return call{first[i], first[i-1]}, call{second[i], second[i-1]}, true
		}
	}
	return a, b, false
}

func (s *story) ran(at trace.Frame, step int) phrase {
	if code := s.code(at); code != "" {
		return phrase{text: "ran `" + code + "`", at: at, step: step}
	}
	return phrase{text: "ran " + trace.ShortFunc(at.Func), at: at, step: step}
}

// codeWidth is the most of a line of source that a sentence or a row quotes.
const codeWidth = 64

func (s *story) code(at trace.Frame) string {
	code, known := s.codes[at]
	if !known {
		code = text.Clip(strings.TrimSuffix(wholeFunc.ReplaceAllString(s.source.Line(at), "$1"), " {"), codeWidth)
		s.codes[at] = code
	}
	return code
}

var closesFunction = regexp.MustCompile(`^}[(),]*$`)

// quote returns the code of a step's line. At a closing brace that is the deferred call.
func (s *story) quote(run *trace.Trace, step *trace.Step) string {
	at, stack := run.Top(step), run.Stacks[step.Stack]
	if callee := slices.Index(stack, at) - 1; callee >= 0 && closesFunction.MatchString(s.code(at)) {
		return "deferred " + stack[callee].Call()
	}
	return s.code(at)
}

// wholeFunc matches a function that is written on one line, and its body.
var wholeFunc = regexp.MustCompile(`^(?:func |\w+ :?= func\()[^{]* \{ (.*) \}$`)

// subject names who took a step.
func (s *story) subject(run *trace.Trace, step *trace.Step) string {
	if step.Op == sched.OpClock {
		return s.timer(run, step)
	}
	return run.Who(step)
}

func (s *story) timer(run *trace.Trace, step *trace.Step) string {
	return cmp.Or(prefixed("the timer set at ", run.Top(step).Place()), "a library's timer")
}
