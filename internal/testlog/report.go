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
	// noStd starts no path. Which frames are Go's own is for the module's owner to say.
	noStd = "\x00"
)

// A report is a race report or a dump of goroutines that is being read.
type report struct {
	Sign
	text   strings.Builder // of the race, or of the latest goroutine
	strays int

	listing bool           // within "running tests:"
	running []string       // as that lists them
	stacks  [][]wire.Frame // a panic's own, or those of the tests that hang
}

func (s *stream) beginReport(text string) bool {
	begin := func(kind sched.Kind, message string) bool {
		s.report = &report{Sign: Sign{Kind: kind, Message: clip(message, MaxMessage)}}
		return true
	}
	switch text = strings.TrimLeft(text, "`"); {
	case text == "WARNING: DATA RACE":
		return begin(sched.Race, "")
	case strings.HasPrefix(text, "panic: test timed out"), strings.HasPrefix(text, "fatal error: all goroutines are asleep"), strings.HasPrefix(text, "SIGQUIT: "):
		return begin(sched.Deadlock, strings.TrimPrefix(text, "panic: "))
	case strings.HasPrefix(text, "panic: "), strings.HasPrefix(text, "fatal error: "):
		message, _, _ := strings.Cut(strings.TrimPrefix(text, "panic: "), " [recovered")
		return begin(sched.Panic, message)
	}
	return false
}

var (
	frameLine   = regexp.MustCompile(`\.(?:go|s):\d+(?: |$)`)
	runningTest = regexp.MustCompile(`^(\S+) \([\dhms.]+\)$`)
)

// continueReport reports whether a line is part of the report. If not, that has ended.
func (s *stream) continueReport(text string) bool {
	r, word := s.report, firstWord(text)
	switch {
	case word == "FAIL" || word == "ok" || word == "===" || word == "---" || word == "✖" || word == "WARNING:" || word == "exit" || r.strays > maxStrays,
		r.Kind == sched.Race && strings.HasPrefix(text, "====="),
		(word == "panic:" || word == "fatal") && r.text.Len()+len(r.stacks) > 0:
		s.endReport()
		return false
	case r.Kind == sched.Race:
		if !strings.HasSuffix(text, ":") && text != "" {
			text = "  " + text
		}
	case word == "goroutine" && strings.HasSuffix(text, "]:"):
		r.endGoroutine()
	case r.text.Len() == 0:
		r.beforeGoroutines(text)
		return true
	case text == "": // some CI systems double each line break, and others drop empty lines
		return true
	case strings.Contains(text, ":") && frameLine.MatchString(text):
		text = "\t" + text
	}
	if r.strays++; strings.Contains(text, ".go:") {
		r.strays = 0
	}
	if r.text.Len() < maxReport && text != "" {
		r.text.WriteString(text + "\n")
	}
	return true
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
	switch {
	case text == "" || len(r.stacks) >= maxSigns:
	case r.Kind == sched.Panic && len(r.stacks) > 0:
	case r.Kind == sched.Deadlock && (!strings.Contains(text, "\ntesting.tRunner(") || waitsForTests.MatchString(text)):
	default:
		r.stacks = append(r.stacks, runner.ReadGoroutine(text, noStd))
	}
}

var waitsForTests = regexp.MustCompile(`^goroutine .*\n(?:runtime\..*\n\t.*\n)*testing\.`)

func (s *stream) endReport() {
	r := s.report
	if s.report = nil; r == nil {
		return
	}
	switch r.Kind {
	case sched.Race:
		r.Race = runner.ReadRace(r.text.String(), noStd)
		if len(r.Race) > 0 && len(s.races) < maxSigns && !slices.ContainsFunc(s.races, func(known Sign) bool { return sameSign(known, r.Sign) }) {
			s.races = append(s.races, r.Sign)
		}
	case sched.Panic:
		r.endGoroutine()
		s.endPanic(r)
	default:
		r.endGoroutine()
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
	suspects := testsIn(r.Sign)
	if m := lateCall.FindStringSubmatch(r.Message); m != nil {
		suspects = []string{m[1]}
	}
	switch c := s.current; {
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
