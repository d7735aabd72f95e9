package finding

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/racehunt/racehunt/internal/sched"
	"github.com/racehunt/racehunt/internal/text"

	"github.com/racehunt/racehunt/internal/finding/trace"
)

// How much of the test's own words the terminal gets; output.txt has the rest.
const (
	outputLines = 14
	linesBefore = 2 // of those, before the failure's own
	outputWidth = 300
	stackFrames = 5
	waitLines   = 8
)

var (
	testifyError = regexp.MustCompile(`(?s)\tError: +\t(.*?)(?:\n\s*Diff:|\n\s*Test: +\t|$)`)
	bareFailure  = regexp.MustCompile(`^(\s*(--- FAIL|=== RUN).*\n?)+$`)
	testifyNote  = regexp.MustCompile(`(?s)\tMessages: +\t(.*)`)
)

// message returns the failure in one line.
func (s *story) message() string {
	message := text.Uncoloured(s.result.Fault.Message)
	if bareFailure.MatchString(message) {
		return "it failed without a message"
	}
	if m := testifyError.FindStringSubmatch(message); m != nil {
		if note := testifyNote.FindStringSubmatch(message); note != nil {
			m[1] += " (" + strings.TrimSpace(note[1]) + ")"
		}
		message = m[1]
	}
	return text.Clip(text.Squeeze(s.source.Relative(message[:min(len(message), 1<<16)])), 2*outputWidth)
}

// shownMessage is message for people. A replay file keeps the other, to compare it with a new run's.
func (s *story) shownMessage() string {
	if !s.run.RacesOnGroup() {
		return s.message()
	}
	call := func(a trace.Access) string { return a.Kind + prefixed(" at ", s.run.Stacks[a.Stack].Top().Place()) }
	return fmt.Sprintf("data race on the sync.WaitGroup %s: %s and %s", s.failedStep().Object, call(s.run.Race[0]), call(s.run.Race[1]))
}

// failure returns what went wrong, as far as possible in the test's own words.
func (s *story) failure() string {
	var lines []string
	switch kind := s.kind(); {
	case kind == sched.Invariant:
		return "invariant broken: " + s.message()
	case kind == sched.Assert:
		lines = append([]string{"the test failed:"}, s.output()...)
		if !s.shows(lines) {
			lines = slices.Insert(lines, 1, "  "+s.message())
		}
	case kind == sched.Race && len(s.run.Race) > 0:
		lines = []string{"data race:"}
		for i, access := range s.run.Race {
			label := []string{"", "earlier "}[i] + access.Kind
			if access.Goroutine >= 0 {
				label += " by " + s.run.Goroutines[access.Goroutine].Name
			}
			lines = slices.Concat(lines, []string{"  " + label}, s.stack(s.run.Stacks[access.Stack], "    "))
		}
	case kind == sched.Panic && len(s.failedStack()) > 0:
		message := s.message()
		if !strings.HasPrefix(message, "fatal error: ") && !s.result.Crashed {
			message = "panic: " + message
		}
		lines = append([]string{message}, s.stack(s.failedStack(), "  ")...)
	case len(s.waits) > 0:
		lines = []string{"deadlock:"}
		if kind == sched.Leak {
			lines = []string{"goroutine leak, after the test had ended:"}
		}
		lines = append(lines, listed(s.waits)...)
	case kind == sched.Livelock && len(s.loop) > 0:
		lines = []string{"livelock: " + s.message()}
		for _, spinner := range s.loop[:min(len(s.loop), waitLines)] {
			lines = append(lines, "  "+spinner.sentence)
		}
	default:
		lines = append([]string{string(kind) + ": " + s.message()}, s.output()...)
	}
	if len(s.hung) > 0 {
		lines = slices.Concat(lines, []string{"when the timer fired:"}, listed(s.hung))
	}
	return strings.Join(lines, "\n")
}

func listed(waits []*wait) (lines []string) {
	for _, w := range waits[:min(len(waits), waitLines)] {
		lines = append(lines, "  "+w.sentence)
	}
	if more := len(waits) - waitLines; more > 0 {
		lines = append(lines, "  and "+text.Counted(more, "other wait"))
	}
	return lines
}

// shows reports whether some lines of output have the start of the test's message.
func (s *story) shows(lines []string) bool {
	const enough = 4 // words
	words := strings.Fields(s.message())
	words = words[:min(len(words), enough)]
	shown := strings.Join(lines, "\n")
	return len(lines) > 1 && (bareFailure.MatchString(s.result.Fault.Message) ||
		!slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(shown, strings.Trim(word, "()…")) }))
}

// stack lists the program's frames, each with the library call that it was in.
func (s *story) stack(stack trace.Stack, indent string) (lines []string) {
	frames := stack.Program()
	if len(frames) == 0 {
		frames = stack
	}
	for i, f := range frames[:min(len(frames), stackFrames)] {
		line := fmt.Sprintf("%s%s  %s", indent, f.Place(), cmp.Or(s.code(f), trace.ShortFunc(f.Func)))
		if callee := slices.Index(stack, f) - 1; i == 0 && callee >= 0 && !strings.HasPrefix(stack[callee].Func, "runtime.") {
			line += "  [in " + stack[callee].Func[strings.LastIndex(stack[callee].Func, "/")+1:] + "]"
		}
		lines = append(lines, line)
	}
	if more := len(frames) - stackFrames; more > 0 {
		lines = append(lines, indent+"and "+text.Counted(more, "more frame"))
	}
	return lines
}

// testingNoise matches what go test and testify print around a failure.
var testingNoise = regexp.MustCompile(`^\s*(=== [A-Z]+ |--- (PASS|SKIP): |--- FAIL: [^/\s]+ \(|(PASS|FAIL|testing: warning: no tests to run)$|Test: +\t|$)`)

var raceReport = regexp.MustCompile(`(?s)={18}\nWARNING: DATA RACE\n.*?\n={18}\n`)

var elapsed = regexp.MustCompile(`^(\s*--- FAIL: \S+) \([\d.]+s\)$`)

// output returns what the test printed, cut to the part around its first failure.
func (s *story) output() []string {
	var lines []string
	margin := outputWidth
	printed := text.Uncoloured(s.result.Output)
	if s.kind() == sched.Assert { // a race that followed would crowd the failure out
		printed = raceReport.ReplaceAllString(printed, "")
	}
	for line := range strings.Lines(printed) {
		line = strings.TrimRight(line, " \t\r\n")
		if !testingNoise.MatchString(line) {
			lines = append(lines, line)
		}
	}
	from := 0
	// An example's message is all that it printed, which reads best from the start.
	if len(lines) > outputLines && s.result.Fault.Message != strings.TrimSpace(s.result.Output) {
		words, _, _ := strings.Cut(strings.TrimSpace(text.Uncoloured(s.result.Fault.Message)), "\n")
		from = slices.IndexFunc(lines, func(line string) bool { return strings.Contains(line, strings.TrimSpace(words)) })
		if from < 0 {
			from = len(lines) - outputLines + linesBefore
		}
		from = max(from-linesBefore, 0)
	}
	kept := slices.Clone(lines[from:min(from+outputLines, len(lines))])
	for i, line := range kept {
		line = elapsed.ReplaceAllString(s.source.Relative(text.Clip(line, 4*outputWidth)), "$1")
		kept[i] = text.Clip(strings.ReplaceAll(line, "\t", " "), outputWidth)
		margin = min(margin, len(kept[i])-len(strings.TrimLeft(kept[i], " ")))
	}
	for i := range kept {
		kept[i] = "  " + kept[i][margin:]
	}
	if more := len(lines) - len(kept); more > 0 {
		kept = append(kept, "  ("+text.Counted(more, "more line")+" in the finding's "+outputFile+")")
	}
	return kept
}
