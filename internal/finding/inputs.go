package finding

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/racehunt/racehunt/internal/finding/trace"
	"github.com/racehunt/racehunt/internal/sched"
	"github.com/racehunt/racehunt/internal/text"
)

// compareValues explains runs that part in a select, a harness.Choose or an option.
func (s *story) compareValues(went, instead *trace.Step) {
	s.place, s.key = s.run.Top(went), []int{went.N}
	s.pair[0], s.held = s.place, s.mark(went, s.run.Stacks[went.Stack], s.place, "decisive choice")
	switch {
	case went.Op == sched.OpChoose:
		s.cause = s.input(went) + ", and then " + s.outcome()
		s.decisive = fmt.Sprintf("the choice is %s; with %s the test passes", went.Outcome, instead.Outcome)
	case went.Option != instead.Option:
		s.cause = s.input(went) + ", and then " + s.outcome()
		s.decisive = fmt.Sprintf("it %s; the test passes in a run where it %s", went.Option, instead.Option)
	case went.Outcome == instead.Outcome:
		s.cause = fmt.Sprintf("%s %s while a library had two things ready, and took one first", s.run.Who(went), s.ran(s.place, went.N))
		s.decisive = "two cases of a library's select are ready; with the other the test passes"
	default:
		s.cause = fmt.Sprintf("%s took `%s`%s although `%s` was ready too%s", s.run.Who(went), went.Outcome, inParens(s.place), instead.Outcome, s.unreceived(went))
		s.decisive = fmt.Sprintf("two cases are ready; with `%s` the test passes", instead.Outcome)
	}
}

var sendCase = regexp.MustCompile(`^case (?:[\w.]*\.)?(\w+) <- `)

// unreceived tells of a value that a select left in a channel for good, because its reader has gone.
func (s *story) unreceived(sent *trace.Step) string {
	channel := sendCase.FindStringSubmatch(sent.Outcome)
	if channel == nil || len(sent.Wakes) > 0 {
		return ""
	}
	receives := receiveFrom(channel[1])
	var reader *trace.Step
	for i := range s.run.Steps {
		step := &s.run.Steps[i]
		if !step.Shares(sent) {
			continue
		}
		at := s.run.Top(step)
		took := step.Operation() == sched.OpRecv || step.Op == sched.OpTryRecv || !s.run.Direct(step) // under whatever name
		if step.N > sent.N && (took || receives.MatchString(cmp.Or(step.Outcome, s.code(at)))) {
			return ""
		}
		if slices.ContainsFunc(append(s.source.Cases(at), s.code(at)), receives.MatchString) {
			reader = step
		}
	}
	if reader == nil || s.run.Goroutines[reader.Goroutine].Alive || s.result.Truncated {
		return ""
	}
	s.key = append(s.key, reader.N)
	return ", and its reader " + s.run.Who(reader) + " exited without receiving that" + inParens(s.run.Top(reader))
}

// input says what a goroutine chose in a step, or which option it got.
func (s *story) input(step *trace.Step) string {
	what := cmp.Or(step.Option, "chose "+step.Outcome)
	if step.Op == sched.OpChoose && len(step.Events) > 0 { // the program says what the number means
		what += " and " + eventPhrase(s.run, step, step.Events[0]).text
	}
	return s.run.Who(step) + " " + what + inParens(s.run.Top(step))
}

// inputsNote tells of the choices and options that the failure needs besides its cause.
func (s *story) inputsNote() string {
	var inputs []string
	for _, n := range s.contrast.Inputs {
		if step := s.run.Step(n); step != nil {
			inputs = append(inputs, s.input(step))
		}
	}
	if len(inputs) == 0 {
		return ""
	}
	return "It also needs that " + text.List(inputs, 4) + "."
}

// luck returns the sentence for a failure that the random numbers of one line decide, or the time of day.
func (s *story) luck() string {
	switch {
	case s.shuffleSeed() != "":
		return ""
	case s.contrast.Phase:
		return "It depends on the time of day, as when two readings of the clock fall into different seconds or milliseconds: " +
			"with the clock set back by under a second, the same schedule passes." + s.readings()
	case s.contrast.Draw == 0:
		return ""
	}
	stack := s.source.Stack(s.result.Stacks[s.contrast.Draw])
	what := "the random numbers of"
	if slices.ContainsFunc(stack, func(f trace.Frame) bool { return strings.HasPrefix(f.Func, "runtime.mapIter") }) {
		what = "the order of a map in"
	}
	at := stack.Top()
	return fmt.Sprintf("It depends on %s `%s`%s: with other luck there, the same schedule passes.", what, s.code(at), inParens(at))
}

// readings quotes the lines known to read the clock, if they are few. A reading that is no step has no line.
func (s *story) readings() string {
	const few = 2
	var lines []string
	for i := range s.run.Steps {
		step := &s.run.Steps[i]
		if at := s.run.Top(step); step.Op == sched.OpNow && at.Own && s.run.Direct(step) {
			lines = append(lines, "`"+s.code(at)+"`"+inParens(at))
		}
	}
	slices.Sort(lines)
	lines = slices.Compact(lines)
	if len(lines) == 0 || len(lines) > few {
		return ""
	}
	return "\nThe clock is read in " + text.List(lines, few) + "."
}
