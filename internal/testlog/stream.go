package testlog

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/racehunt/racehunt/internal/runner"
	"github.com/racehunt/racehunt/internal/sched"
	"github.com/racehunt/racehunt/internal/worker/wire"
)

const (
	maxRunning = 2000 // tests whose end has not been seen; past that, the older half is forgotten
	maxSigns   = 32   // of one run; the latest are kept, since a failure tends to come last
	maxName    = 1 << 10
)

// A stream is the output of one package after another.
type stream struct {
	*reader
	pkg     string // if events say it
	heading string // the package that gotestsum says the following lines are of
	partial string // an event's line that has not ended
	shuffle string
	passed  bool // the tests said PASS, so a failure of the package is TestMain's

	running map[string]*run
	begun   int
	current *run   // whose lines these are
	failed  []*run // until the package's name is known
	races   []Sign // that no test has claimed yet

	message *message // still being read
	report  *report  // likewise

	crash    string // the latest line that may be the message of one
	crashAge int    // for how many more lines it may be
	stray    run    // has the messages that no test's name came before
}

// A run is one run of a test.
type run struct {
	Failure
	number int // in order of beginning
	indent int // of its FAIL line
	over   bool
}

// A message is a sign whose further lines are indented below the first.
type message struct {
	Sign
	indent  int
	inTrace bool // within testify's Error Trace
}

// output takes text from an event, which tells its test.
func (s *stream) output(test, text string) {
	for part := range strings.Lines(text) {
		if s.partial += part[:min(len(part), maxLine-len(s.partial))]; !strings.HasSuffix(part, "\n") {
			return
		}
		if r := s.running[test]; r != nil && r != s.current {
			s.endMessage()
			s.current = r
		}
		line := s.partial
		s.partial = ""
		s.line(string(undecorated([]byte(line))))
	}
}

func (s *stream) line(line string) {
	text := strings.TrimSpace(line)
	indent := len(line) - len(text)
	switch {
	case s.report != nil && s.continueReport(text):
	case s.landmark(text, indent):
	case s.current == nil && s.unfold(text):
	case s.message != nil && s.message.takes(text, indent):
	default:
		s.endMessage()
		if !s.beginReport(text) {
			s.beginMessage(text, indent)
		}
	}
}

var (
	gotestsumFailure = regexp.MustCompile(`^=== FAIL: (\S+) +([^\s(]\S*)? ?\(`)
	packageEnd       = regexp.MustCompile(`^(FAIL|ok|✖|✓)\s+(\S+)(?:\s+(?:[\d.]+s|\(cached\)|\(\d[\d.hmµn]*s\)|\(-test\.shuffle|(\[(?:build|setup) failed\]))(?:\s|$)|$)`)
	shuffleSeed      = regexp.MustCompile(`-test\.shuffle[ =](-?\d{1,19})\b`)
	// gotestsum's testname format ends a test with a line like a package's.
	gotestsumTest = regexp.MustCompile(`\.(Test|Example|Fuzz)[^.]*$|^(Test|Example|Fuzz)`)
)

// landmark deals with the lines in which a test or a package begins or ends.
func (s *stream) landmark(text string, indent int) bool {
	if strings.Contains(text, "-test.shuffle") {
		s.noteSeed(text)
	}
	// A test's own output may lack its last newline, so a verdict can stand anywhere.
	if _, rest, ok := strings.Cut(text, "--- FAIL: "); ok {
		s.fail(firstWord(rest), indent)
		return true
	}
	switch word := firstWord(text); word {
	case "===":
		return s.switchTest(text)
	case "---":
		return s.pass(text)
	case "PASS":
		s.endMessage()
		s.passed = s.passed || text == word
		return text == word
	case "FAIL", "ok", "✖", "✓":
		m := packageEnd.FindStringSubmatch(text)
		switch {
		case m == nil || gotestsumTest.MatchString(m[2]):
			return false
		case m[3] != "" && len(s.Unbuilt) < MaxFailures:
			s.Unbuilt = append(s.Unbuilt, clip(m[2], maxName))
		}
		s.endPackage(m[2], word == "FAIL" || word == "✖")
		return true
	}
	return false
}

func (s *stream) noteSeed(text string) {
	seed := shuffleSeed.FindStringSubmatch(text)
	if seed == nil {
		return
	}
	if _, err := strconv.ParseInt(seed[1], 10, 64); err != nil {
		return
	}
	s.shuffle = clip(seed[1], maxName)
	if end := packageEnd.FindStringSubmatch(text); end != nil && (end[1] == "✖" || end[1] == "FAIL") && len(s.seeds) < MaxFailures {
		s.seeds[clip(end[2], maxName)] = s.shuffle
	}
}

func firstWord(text string) string {
	if end := strings.IndexAny(text, " \t`"); end >= 0 {
		return text[:end]
	}
	return text
}

// clip returns a copy of text's start, which keeps no long line in memory.
func clip(text string, most int) string { return strings.Clone(text[:min(len(text), most)]) }

func (s *stream) switchTest(text string) bool {
	s.endMessage()
	verb, name, _ := strings.Cut(strings.TrimPrefix(text, "=== "), " ")
	switch name = strings.TrimSpace(name); verb {
	case "RUN":
		s.current = s.begin(name)
	case "CONT", "NAME":
		if s.current = s.running[name]; s.current == nil && name != "" { // an excerpt may lack its start
			s.current = s.begin(name)
		}
	case "FAIL:":
		if m := gotestsumFailure.FindStringSubmatch(text); m != nil {
			s.endPackage("", true)
			s.fail(m[2], 0)
			s.heading = clip(m[1], maxName)
		}
	default:
		s.current = nil
	}
	return true
}

func (s *stream) begin(name string) *run {
	if len(s.running) >= maxRunning {
		maps.DeleteFunc(s.running, func(_ string, r *run) bool { return r.number <= s.begun-maxRunning/2 })
	}
	s.begun++
	r := &run{Failure: Failure{Test: clip(name, maxName)}, number: s.begun}
	s.running[r.Test] = r
	return r
}

func (s *stream) pass(text string) bool {
	verb, rest, _ := strings.Cut(strings.TrimPrefix(text, "--- "), ": ")
	if verb != "PASS" && verb != "SKIP" {
		return false
	}
	s.endMessage()
	delete(s.running, firstWord(rest))
	s.current, s.Passed, s.stray = nil, true, run{}
	return true
}

// fail notes that a test has failed. Without -v, what it printed is yet to come.
func (s *stream) fail(name string, indent int) {
	s.endMessage()
	if len(s.failed) >= MaxFailures { // a long -count, whose repeats add spares
		s.flush("")
	}
	r := s.running[name]
	if r == nil {
		r = s.begin(name)
	}
	delete(s.running, r.Test)
	r.over, r.indent = true, indent
	s.current, s.failed = r, append(s.failed, r)
}

var (
	testify     = regexp.MustCompile(`^(?:Error Trace|Error|Test|Messages):`)
	strayLine   = regexp.MustCompile("Error Trace:.*|[^\\s`]+_test\\.go:\\d+:(?: [^`]*|$)")
	testifyTest = regexp.MustCompile(`(?m)^Test:\s+(\S+)$`)
)

func (s *stream) beginMessage(text string, indent int) {
	if !strings.Contains(text, ".go:") {
		return
	}
	if s.current == nil { // an excerpt may be just a test's line, even within a sentence
		if text = strayLine.FindString(text); text == "" {
			return
		}
	}
	// A test's own lines follow those of its subtests, further left.
	for _, r := range slices.Backward(s.failed) {
		if s.current != nil && s.current.indent > 0 && indent <= s.current.indent && r.indent < s.current.indent && runner.Within(s.current.Test, r.Test) {
			s.current = r
		}
	}
	m := &message{Sign: Sign{Kind: sched.Assert}, indent: indent}
	if at, words, ok := place(text); ok {
		m.Stack, m.Message, s.message = []wire.Frame{at}, clip(words, MaxMessage), m
	} else if testify.MatchString(text) && m.takes(text, indent) { // its early versions hid the first line
		s.message = m
	}
}

// place reads "path/file.go:12: words". It uses no pattern, since most lines of a large log come here.
func place(text string) (at wire.Frame, words string, ok bool) {
	file, rest, _ := strings.Cut(text, ".go:")
	number, words, _ := strings.Cut(rest, ":")
	line, err := strconv.ParseUint(number, 10, 30)
	if err != nil || strings.ContainsAny(file, " \t") || words != "" && words[0] != ' ' {
		return at, "", false
	}
	return wire.Frame{File: clip(file+".go", maxName), Line: int(line)}, strings.TrimSpace(words), true
}

// takes adds a line to m, if it belongs there. Pasting can have cost it its indentation.
func (m *message) takes(text string, indent int) bool {
	if strings.HasPrefix(text, "Error Trace:") {
		if m.Message != "" {
			return false
		}
		m.Stack, m.inTrace, text = nil, true, strings.TrimSpace(strings.TrimPrefix(text, "Error Trace:"))
	}
	if m.inTrace {
		if at, _, ok := place(text); ok && len(m.Stack) < maxSigns {
			m.Stack = append(m.Stack, at)
		} else if text != "" {
			m.inTrace = false
		}
	}
	switch {
	case m.inTrace || text == "":
	case indent <= m.indent && !testify.MatchString(text):
		return false
	case len(m.Message) < MaxMessage:
		m.Message = clip(strings.TrimSpace(m.Message+"\n"+text), MaxMessage)
	}
	return true
}

func (s *stream) endMessage() {
	m := s.message
	if s.message = nil; m == nil {
		return
	}
	switch {
	case s.current == nil:
		if named := testifyTest.FindStringSubmatch(m.Message); named != nil {
			s.stray.Test = named[1]
		}
		if m.Message != "" {
			s.stray.addSign(m.Sign)
		}
	case strings.HasPrefix(m.Message, runner.RaceEcho):
		s.claimRaces(s.current)
	default:
		s.current.addSign(m.Sign)
	}
}

func (r *run) addSign(sign Sign) {
	r.Signs = slices.DeleteFunc(r.Signs, func(known Sign) bool {
		return known.Kind == sign.Kind && slices.Equal(known.Stack, sign.Stack) && len(known.Race) == 0 &&
			sameWords(known.Message, sign.Message)
	})
	if len(r.Signs) >= maxSigns {
		r.Signs = slices.Delete(r.Signs, 0, 1)
	}
	r.Signs = append(r.Signs, sign)
}

// claimRaces gives a test the races so far, except those whose stacks name only other tests.
func (s *stream) claimRaces(r *run) {
	s.races = slices.DeleteFunc(s.races, func(race Sign) bool {
		named := testsIn(race)
		own := len(named) == 0 || slices.Contains(named, wire.TopLevel(r.Test))
		if own {
			r.addSign(race)
		}
		return own
	})
	if !slices.ContainsFunc(r.Signs, func(s Sign) bool { return s.Kind == sched.Race }) {
		r.addSign(Sign{Kind: sched.Race})
	}
}

// blame adds a failure that no FAIL line has announced.
func (s *stream) blame(test string, signs ...Sign) {
	s.fail(test, 0)
	for _, sign := range signs {
		s.current.addSign(sign)
	}
	s.current = nil
}

// suppose adds a failure that stands only if go test reports none.
func (s *stream) suppose(test string, signs ...Sign) {
	s.blame(test, signs...)
	s.failed[len(s.failed)-1].supposed = true
}

// claimUnended deals with what tests printed whose own verdict an excerpt lacks.
func (s *stream) claimUnended() {
	unended := slices.SortedFunc(maps.Values(s.running), func(a, b *run) int { return a.number - b.number })
	unended = slices.DeleteFunc(unended, func(r *run) bool { return len(r.Signs) == 0 })
	for _, r := range unended {
		for _, parent := range s.failed {
			if parent.Test != "" && runner.Within(r.Test, parent.Test) {
				for _, sign := range r.Signs {
					parent.addSign(sign)
				}
			}
		}
	}
	// The lines that come before a bare FAIL line are those of -v, with the start cut off.
	if len(s.failed) > 0 && len(s.failed[0].Signs) == 0 && s.failed[0].Test != "" {
		s.failed[0].Signs = s.stray.Signs
	}
	if len(s.failed) > 0 || s.passed {
		return
	}
	if len(unended) > 0 {
		s.suppose(unended[len(unended)-1].Test, unended[len(unended)-1].Signs...)
	} else if len(s.stray.Signs) > 0 {
		s.suppose(s.stray.Test, s.stray.Signs...)
	}
}

// endPackage hands on a package's failures, or drops them if it passed: they were only text.
func (s *stream) endPackage(name string, failed bool) {
	s.endReport()
	s.endMessage()
	if failed {
		for _, race := range s.races {
			s.blame(cmp.Or(append(testsIn(race), "")...), race)
		}
		s.claimUnended()
		if len(s.failed) == 0 && s.passed && name != "" {
			s.blame("")
		}
		s.flush(name)
	} else if s.Passed = true; s.pkg == "" {
		// An excerpt may lack the line that ended the package before.
		s.failed = slices.DeleteFunc(s.failed, func(r *run) bool { return r.Test == "" })
		s.flush("")
	}
	*s = stream{reader: s.reader, pkg: s.pkg, running: map[string]*run{}}
}

func (s *stream) flush(pkg string) {
	for _, r := range s.failed {
		f := r.Failure
		f.Package, f.Shuffle = cmp.Or(s.pkg, s.heading, clip(pkg, maxName)), s.shuffle
		s.add(&f)
	}
	s.failed = nil
}
