package testlog

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/racehunt/racehunt/internal/runner"
	"github.com/racehunt/racehunt/internal/sched"
	"github.com/racehunt/racehunt/internal/worker/wire"
)

// This file finds where Go's own reports begin and end, and puts back the
// indentation that package runner reads them by.

const (
	maxReport = 256 << 10 // of one race, or of one goroutine
	// maxStrays is how many lines in a row may be no part of a dump before it is taken to have ended.
	maxStrays = 200
	// maxDump is how many different stacks of a dump are kept.
	maxDump = 500
	// crashReach is how many lines may lie between a crash's message and its stack.
	crashReach = 8
	// noStd starts no path. Which frames are Go's own is for the module's owner to say.
	noStd = "\x00"
)

// A report is a race report or a dump of goroutines that is being read.
type report struct {
	Sign
	text   strings.Builder // of the race, or of the latest goroutine
	strays int
	loose  bool // nothing but its form says that it is a report: a test may have printed it

	listing bool            // within "running tests:"
	running []string        // as that lists them
	stacks  [][]wire.Frame  // a panic's own, or those of the tests that hang
	dump    [][]wire.Frame  // of the other goroutines
	seen    map[string]bool // the frames of those
}

func (s *stream) beginReport(text string) bool {
	begin := func(kind sched.Kind, message string) bool {
		s.report = &report{Sign: Sign{Kind: kind, Message: clip(message, MaxMessage)}}
		return true
	}
	switch text = strings.TrimLeft(text, "`"); {
	case strings.HasSuffix(text, raceBanner):
		return begin(sched.Race, "")
	case strings.HasPrefix(text, "panic: test timed out"), strings.HasPrefix(text, "fatal error: all goroutines are asleep"), strings.HasPrefix(text, "SIGQUIT: "):
		return begin(sched.Deadlock, strings.TrimPrefix(text, "panic: "))
	case strings.HasPrefix(text, "panic: "), strings.HasPrefix(text, "fatal error: "):
		message, _, _ := strings.Cut(strings.TrimPrefix(text, "panic: "), " [recovered")
		return begin(sched.Panic, message)
	case s.current != nil: // what a test prints is its own business
		return false
	case heading(text) != "":
		if s.crashAge > 0 && !strings.Contains(s.crash, "all goroutines are asleep") {
			begin(sched.Panic, s.crash)
		} else {
			begin(sched.Deadlock, "")
		}
		s.report.loose, s.crashAge = true, 0
		return s.continueReport(text)
	}
	s.noteCrash(text)
	return false
}

// noteCrash remembers what may be the message of a crash, if a stack follows it.
func (s *stream) noteCrash(text string) {
	s.crashAge = max(s.crashAge-1, 0)
	if !strings.Contains(text, "panic") && !strings.Contains(text, "fatal error: ") {
		return
	}
	if m := crashLine.FindStringSubmatch(text); m != nil {
		message, _, _ := strings.Cut(m[1]+m[2], " [recovered")
		s.crash, s.crashAge = clip(message, MaxMessage), crashReach
	}
}

var runningTest = regexp.MustCompile(`^(\S+) \([\dhms.]+\)$`)

// continueReport reports whether a line is part of the report. If not, that has ended.
func (s *stream) continueReport(text string) bool {
	r, word := s.report, firstWord(text)
	if r.endsAt(word, text) {
		s.endReport()
		return false
	}
	line := heading(text)
	switch {
	case r.Kind == sched.Race:
		if line = raceHeading.FindString(text); line == "" && frameText(text) != "" {
			line = "  " + strings.Replace(frameText(text), "\t", "  ", 1)
		}
	case line != "":
		r.endGoroutine()
	case r.text.Len() == 0:
		r.beforeGoroutines(text)
		return true
	default:
		line = frameText(text)
	}
	switch {
	case line == "" && text != "": // some CI systems double each line break
		r.strays++
	case line != "" && r.text.Len() < maxReport:
		r.text.WriteString(line + "\n")
		r.strays = 0
	}
	return true
}

func (r *report) endsAt(word, text string) bool {
	switch {
	case slices.Contains([]string{"FAIL", "ok", "===", "---", "✖", "exit"}, word), r.strays > maxStrays:
		return true
	case strings.HasSuffix(text, raceBanner), r.Kind == sched.Race && strings.HasSuffix(text, "====="):
		return true
	}
	begun := r.text.Len()+len(r.stacks) > 0
	return begun && (strings.Contains(text, "panic") || strings.Contains(text, "fatal")) && crashLine.MatchString(text)
}

func (r *report) beforeGoroutines(text string) {
	if m := runningTest.FindStringSubmatch(text); m != nil && r.listing && len(r.running) < MaxFailures {
		r.running = append(r.running, clip(m[1], maxName))
		return
	}
	r.strays++
	r.listing = r.listing || text == "running tests:"
}

// endGoroutine keeps the one that panicked, which comes first, or those of tests that wait for something of their own.
func (r *report) endGoroutine() {
	text := r.text.String()
	r.text.Reset()
	_, frames, _ := strings.Cut(text, "\n")
	if r.loose && len(r.stacks)+len(r.dump) == 0 && strings.Contains(text, "[running]:\n") && strings.Contains(text, "\npanic(") {
		r.Kind = sched.Panic // it was recovered, and logged in words of the program's own
	}
	switch {
	case frames == "":
	case r.Kind == sched.Panic:
		if len(r.stacks) == 0 {
			r.stacks = append(r.stacks, belowPanic(runner.ReadGoroutine(text, noStd)))
		}
	case strings.Contains(text, "\ntesting.tRunner("):
		if len(r.stacks) < maxSigns && !waitsForTests.MatchString(text) {
			r.stacks = append(r.stacks, runner.ReadGoroutine(text, noStd))
		}
	case !r.seen[frames] && len(r.dump) < maxDump && len(frames) < maxReport/16:
		if r.seen == nil {
			r.seen = map[string]bool{}
		}
		r.seen[frames], r.dump = true, append(r.dump, runner.ReadGoroutine(text, noStd))
	}
}

// belowPanic leaves out the deferred calls that have printed or repeated a panic.
func belowPanic(stack []wire.Frame) []wire.Frame {
	for i, f := range slices.Backward(stack) {
		if f.Func == "panic" || f.Func == "runtime.gopanic" {
			return stack[i+1:]
		}
	}
	return stack
}

var waitsForTests = regexp.MustCompile(`^goroutine .*\n(?:runtime\..*\n\t.*\n)*testing\.`)

func (s *stream) endReport() {
	r := s.report
	if s.report = nil; r == nil {
		return
	}
	if r.Kind != sched.Race {
		r.endGoroutine()
	}
	switch r.Kind {
	case sched.Race:
		r.Race = runner.ReadRace(r.text.String(), noStd)
		if len(r.Race) > 0 && len(s.races) < maxSigns && !slices.ContainsFunc(s.races, func(known Sign) bool { return sameSign(known, r.Sign) }) {
			s.races = append(s.races, r.Sign)
		}
	case sched.Panic:
		s.endPanic(r)
	default:
		s.endHang(r)
	}
}

var lateCall = regexp.MustCompile(`in goroutine after (\S+) has completed`)

// endPanic blames the test that has just failed, or the one in the stack, or the one that is running.
func (s *stream) endPanic(r *report) {
	inTest := len(r.stacks) == 0
	if !inTest {
		r.Stack = r.stacks[0]
		inTest = slices.ContainsFunc(r.Stack, func(f wire.Frame) bool { return f.Func == "testing.tRunner" })
	}
	if strings.HasPrefix(r.Message, "fatal error: concurrent map") { // to the detector, that is one side of a race
		r.Race = []runner.Access{{Kind: "use of a map", Stack: r.Stack}}
	}
	suspects := testsIn(r.Sign)
	if m := lateCall.FindStringSubmatch(r.Message); m != nil {
		suspects = []string{m[1]}
	}
	switch c := s.current; {
	case r.loose && len(r.stacks) > 0:
		s.suppose(cmp.Or(append(suspects, "")...), r.Sign)
	case c != nil && c.over && (inTest || c.Test == "" && len(suspects) == 0):
		c.addSign(r.Sign)
	case len(r.stacks) == 0: // it may be any line that a test printed
	case c != nil && !c.over && (len(suspects) == 0 || suspects[0] == wire.TopLevel(c.Test)):
		s.blame(c.Test, r.Sign)
	default:
		s.blame(cmp.Or(append(suspects, "")...), r.Sign)
	}
}

// endHang blames each test that was running, with the waits that may be its own.
func (s *stream) endHang(r *report) {
	if r.loose || len(r.stacks)+len(r.running)+len(s.running) == 0 && len(r.dump) > 0 { // a program's, and no test's
		if r.Dump = append(r.dump, r.stacks...); len(r.Dump) > 0 {
			s.suppose("", r.Sign)
		}
		return
	}
	var waits []Sign
	var named []string
	for _, stack := range r.stacks {
		wait := Sign{Kind: sched.Deadlock, Message: r.Message, Stack: stack}
		waits, named = append(waits, wait), append(named, testsIn(wait)...)
	}
	tests := r.running
	if len(tests) == 0 {
		tests = named
	}
	if len(tests) == 0 && len(s.running) > 0 {
		latest := slices.MaxFunc(slices.Collect(maps.Values(s.running)), func(a, b *run) int { return a.number - b.number })
		tests = []string{latest.Test}
	}
	if len(tests) == 0 {
		tests = []string{""}
	}
	for _, test := range tests {
		if slices.ContainsFunc(tests, func(other string) bool { return strings.HasPrefix(other, test+"/") }) {
			continue
		}
		own := slices.DeleteFunc(slices.Clone(waits), func(wait Sign) bool {
			names := testsIn(wait)
			return len(names) > 0 && !slices.Contains(names, wire.TopLevel(test))
		})
		if len(own) == 0 {
			own = []Sign{r.Sign}
		}
		s.blame(test, own...)
	}
}

var testFunction = regexp.MustCompile(`^(?:.*/)?[^./]+\.((?:Test|Example|Fuzz)[\pL\pN_]*)(?:$|[.-])`)

// testsIn returns the top-level tests that a sign's stacks name, outermost first.
func testsIn(sign Sign) (tests []string) {
	for _, stack := range sign.Stacks() {
		for _, f := range slices.Backward(stack) {
			m := testFunction.FindStringSubmatch(f.Func)
			if m != nil && strings.HasSuffix(f.File, "_test.go") && m[1] != runner.MainName && !slices.Contains(tests, m[1]) {
				tests = append(tests, m[1])
			}
		}
	}
	return tests
}
