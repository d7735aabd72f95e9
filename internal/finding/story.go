package finding

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/racehunt/racehunt/internal/judge"
	"github.com/racehunt/racehunt/internal/text"

	"github.com/racehunt/racehunt/internal/finding/shrink"
	"github.com/racehunt/racehunt/internal/finding/trace"
	"github.com/racehunt/racehunt/internal/runner"
	"github.com/racehunt/racehunt/internal/sched"
)

// A story is all that is known about one failing run.
type story struct {
	target *runner.Target
	found  *judge.Finding
	with   []string // the other tests that it needs
	source *trace.Source
	result *runner.Result
	run    *trace.Trace
	codes  map[trace.Frame]string // lines of source, as they are quoted

	runTime  time.Duration // of one run in a new process, if that is known
	contrast shrink.Contrast
	passing  *trace.Trace // nil if no passing run is known

	cause       string
	place       trace.Frame    // of the decisive switch
	pair        [2]trace.Frame // of the operations whose order decides
	meets       bool           // the pair's steps touch one object
	opened      trace.Frame    // the line from which the victim's window was open
	released    bool           // with that line the victim had let the intruder go on
	decisive    string
	held        *trace.Mark // where the goroutine stood that the decisive switch kept waiting
	sequel      string      // how the two runs go on differently
	waits       []*wait
	watchdog    *trace.Step // the timer that ended a hang
	hung        []*wait     // and the waits of that hang
	key         []int       // the steps that the cause names
	loop        []spinner
	repeatsFrom int          // the step from which the run only goes round, or 0
	earlier     int          // the step of a race's first access, or 0
	cycling     map[int]bool // the goroutines that never stop running

	caveat         string // why it cannot be replayed
	notes, closing []string
}

func newStory(t *runner.Target, result *runner.Result) *story {
	s := &story{target: t, source: trace.NewSource(t.Package), result: result, codes: map[trace.Frame]string{}}
	s.run = trace.New(result, s.source, nil)
	if s.kind() == sched.Livelock || result.End == sched.Stuck {
		s.findLoop()
	}
	s.watchdog, s.earlier = s.findWatchdog(), s.earlierAccess()
	s.findWaits()
	return s
}

func (s *story) kind() sched.Kind { return s.result.Fault.Kind }

// experiment looks for the nearest passing run, and reads the cause from the difference.
func (s *story) experiment(ctx context.Context) {
	if s.result.Crashed || s.result.End == sched.Spun && s.result.Schedule.Plan.Spin == 0 {
		return
	}
	limited, cancel := context.WithTimeout(ctx, s.experimentLimit())
	defer cancel()
	s.contrast = shrink.Decisive(limited, s.target.Test, s.result)
	if s.contrast.Passing != nil {
		s.passing = trace.New(s.contrast.Passing, s.source, s.run)
		s.compare()
		s.findWaits()
	}
	whyCut := "the budget for experiments ran out"
	if limited.Err() != nil {
		whyCut = cmp.Or(interruption(ctx), fmt.Sprint("the experiments met their cap of ", s.experimentLimit()))
	}
	if note := s.verdictOnOrder(whyCut); note != "" {
		s.notes = append(s.notes, note)
	}
}

// verdictOnOrder says what the experiments showed, where the cause does not.
func (s *story) verdictOnOrder(whyCut string) string {
	tried := text.Counted(s.contrast.Tried, "other schedule")
	// Of these, the opening has the cause.
	evident := s.kind() == sched.Race || s.kind() == sched.Deadlock && len(s.waits) > 0 || len(s.hung) > 0 || s.lateSentence() != ""
	switch {
	case s.contrast.Orders > 0 && s.contrast.Needed == 0 && (s.contrast.Pivot > 0 || s.contrast.Chance):
		return "The order of goroutines made no difference: " + text.Counted(s.contrast.Orders, "very different order") + " all fail."
	case s.cause != "" && len(s.result.Choices) == 0:
		return "This is the plainest order there is: each goroutine runs until it blocks."
	case s.contrast.Pivot > 0, s.result.Schedule.Plan.Boot != 0 && s.passing == nil: // the judge's remark on init says it
		return ""
	case s.result.Decisions == 0:
		return "No switch is decisive: the test offers no other order."
	case s.contrast.Cut && !evident:
		return "The cause was not found: " + whyCut + " after " + tried + "."
	case s.contrast.Unsteady && !evident:
		return "The cause was not found: a schedule passed, but not again in a new process."
	case s.passing == nil && s.contrast.Tried > 0 && !s.contrast.Unsteady:
		return "No switch is decisive: none of " + tried + " passed."
	case s.passing != nil && !evident && !s.contrast.Chance:
		return "The cause was not found: other schedules pass, but in " + text.Count(s.contrast.Tried) + " the failure followed no one switch."
	}
	return ""
}

// involved returns the goroutines that the failure is known to depend on.
func (s *story) involved() map[int]bool {
	involved := map[int]bool{}
	for _, n := range s.key {
		if step := s.run.Step(n); step != nil {
			involved[step.Goroutine] = true
		}
	}
	for _, p := range s.contrast.Pauses {
		involved[p.Goroutine] = true
	}
	for _, access := range s.run.Race {
		involved[access.Goroutine] = true
	}
	if step := s.failedStep(); step != nil {
		involved[step.Goroutine] = true
	}
	return involved
}

var shuffleLine = regexp.MustCompile(`(?m)^-test.shuffle (-?\d+)$`)

// shuffleSeed returns the value of -shuffle that gives the run's order of tests, or "".
func (s *story) shuffleSeed() string {
	given := s.result.Schedule.Scope.Shuffle
	if seed := shuffleLine.FindStringSubmatch(s.result.Output); seed != nil && given != "" {
		return seed[1]
	}
	return given
}

// allNotes returns what qualifies the cause.
func (s *story) allNotes() (notes []string) {
	if s.caveat != "" {
		notes = append(notes, "NOT REPLAYABLE: "+s.caveat+".")
	}
	if s.found != nil && slices.Contains(s.found.Needs, judge.Count) {
		notes = append(notes, "It needs -count: no first run of the test was seen to fail in this way.")
	}
	if seed := s.shuffleSeed(); seed != "" { // then other luck is another order of tests
		notes = append(notes, "It needs the tests in another order: go test -shuffle="+seed+" gives this one.")
	} else if s.contrast.Chance && s.luck() == "" {
		notes = append(notes, "It depends on chance too: with other luck in math/rand, map order, timer ties or the moment at which a new second begins, this schedule passes.")
	}
	return append(notes, s.notes...)
}

// text returns the explanation. Its parts stand a blank line apart.
func (s *story) text() string {
	parts := []string{s.calls(), s.lead(), s.table(), s.failure(), strings.Join(slices.Concat(s.allNotes(), s.closing), "\n")}
	for i := range parts {
		parts[i] = strings.TrimRight(parts[i], "\n")
	}
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), "\n\n") + "\n"
}

// lead returns the opening, and the sentences that add to it.
func (s *story) lead() string {
	return lines(s.opening(), s.sequel, s.inputsNote())
}

// lines puts each of the sentences that there are on a line.
func lines(sentences ...string) string {
	return strings.Join(slices.DeleteFunc(sentences, func(line string) bool { return line == "" }), "\n")
}

// brief returns the explanation in a few lines, for a finding that needs a stall.
// Those can be many, and the finding's folder has the rest.
func (s *story) brief() string {
	closing := slices.DeleteFunc(slices.Clone(s.closing), func(line string) bool { return strings.HasPrefix(line, "Found in") })
	failure := string(s.kind()) + inParens(s.failedAt()) + ": " + text.Clip(s.shownMessage(), outputWidth)
	return strings.Join(slices.Concat([]string{s.opening(), failure}, s.allNotes(), closing), "\n") + "\n"
}

// opening returns the sentences that the explanation starts with: what the
// failure needs, and then the order of events.
func (s *story) opening() string {
	var outcome string
	switch {
	case len(s.run.Race) == 2:
		outcome = s.raceSentence()
	case s.lateSentence() != "":
		outcome = s.lateSentence() + "."
	case len(s.hung) > 0:
		outcome = s.hangSentence()
	case s.cause == "":
		outcome = s.outcome() + "."
	case len(s.waits) > 0:
		outcome = s.cause + ".\nThen " + waitSentence(s.waits) + "."
	default:
		outcome = s.cause + "."
	}
	return lines(s.others(), s.stall(), s.luck(), outcome)
}

var joinSentences = strings.NewReplacer(".\nThen ", "; then ", ".\nSo ", "; so ", ".\nThat ", "; that ", ".\nThe clock ", "; the clock ", ".\n", "; ")

// causeLine returns the opening as one sentence, without its full stop.
func (s *story) causeLine() string {
	return strings.TrimSuffix(joinSentences.Replace(s.opening()), ".")
}

// meaningful reports whether a step is an operation that the program chose to do.
func meaningful(run *trace.Trace, step *trace.Step) bool {
	switch step.Op {
	case sched.OpStart, sched.OpResume, sched.OpGo, sched.OpReturn, sched.OpYield, sched.OpUnlock, sched.OpRUnlock:
		return false
	}
	// A library's goroutine says goodbye to its group.
	return run.Top(step).File != "" && (step.Op != sched.OpGroupDone || run.Top(step).Own)
}

func inParens(at trace.Frame) string {
	if at.File == "" {
		return ""
	}
	return " (" + at.Place() + ")"
}
