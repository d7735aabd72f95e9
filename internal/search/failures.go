package search

import (
	"context"
	"fmt"
	"slices"

	"github.com/racehunt/racehunt/internal/judge"
	"github.com/racehunt/racehunt/internal/runner"
	"github.com/racehunt/racehunt/internal/sched"
	"github.com/racehunt/racehunt/internal/text"
	"github.com/racehunt/racehunt/internal/worker/wire"
)

// The judge says what a failure means. This file only says how the search goes on after that.

// A course is how a search goes on after a schedule that needed attention.
type course int

const (
	onward  course = iota // the schedule counts, and the next one follows
	changed               // it does not: the search has started over, or must run it otherwise
)

// judge returns the search's judge, which makes its experiments with lab.
func (s *Search) judge(lab *runner.Runner) judge.Judge {
	j := judge.Judge{Ledger: s.Ledger, Search: s.Name(), Lab: judge.Processes{Runner: lab}, Excuses: s.Excuses}
	if s.Package != nil {
		j.Package = s.Package
	}
	s.subject().instruct(&j)
	return j
}

func (s *Search) caseOf(r *runner.Result, index int, history runner.History) judge.Case {
	c := judge.Case{Result: r, Number: index + 1, Foreign: !s.owns(index), Native: s.native(), History: history}
	if !r.Passed() || len(r.Leaks) > 0 {
		c.Tries = s.tries(index)
	}
	return c
}

// attend deals with a schedule that has come back in detail.
func (s *Search) attend(ctx context.Context, c judge.Case) (course, error) {
	switch {
	case c.Passed():
		return s.attendLeaks(ctx, c)
	case c.Fault != nil:
		return s.attendFailures(ctx, c)
	case c.End == sched.Overdue:
		return changed, s.hurryMore(c.Result)
	}
	return s.attendEscape(ctx, c)
}

// rule has the judge rule on the open entries of one run.
func (s *Search) rule(ctx context.Context, open []*judge.Entry) ([]*judge.Entry, error) {
	lab := &runner.Runner{Test: s.Test}
	defer lab.Close()
	return s.judge(lab).Rule(ctx, open)
}

func (s *Search) attendFailures(ctx context.Context, c judge.Case) (next course, err error) {
	entries, err := s.rule(ctx, s.Ledger.Enter(s.Name(), c))
	if err != nil {
		return onward, err
	}
	s.expectAgain(c.Result, entries)
	for _, e := range entries {
		var after course
		if e.Status == judge.Found {
			after = s.followFinding(e, c)
		} else if after, err = s.followClosing(e, c); err != nil {
			return changed, err
		}
		next = max(next, after)
	}
	return next, nil
}

// dueOpen returns the open entries of one schedule that the search will not come
// to by itself: those from the census, from an experiment or from before -resume.
func (s *Search) dueOpen() (due []*judge.Entry) {
	if s.Ledger == nil {
		return nil
	}
	for _, e := range s.Ledger.Of(s.Name(), judge.Open) {
		if e.AwaitsTrial() && (s.Done || e.Number <= s.Next) && (due == nil || e.Number == due[0].Number) {
			due = append(due, e)
		}
	}
	return due
}

func (s *Search) judgeOpen(ctx context.Context, open []*judge.Entry) error {
	entries, err := s.rule(ctx, open)
	if err != nil {
		return err
	}
	for _, e := range entries {
		if e.Status == judge.Found {
			s.endWith(e)
		}
		if e.Status == judge.Closed && !e.IsAdvice() && slices.Contains(open, e) { // else the search itself has told of it
			s.noteClosing(e)
		}
	}
	return s.advanced(nil)
}

func (s *Search) noteClosing(e *judge.Entry) {
	s.note("a failure (%s) is no finding, because %s", gist(&e.Fault), e.Why)
}

// Unexcuse tells the search, between turns, that a finding which it went on past does count.
func (s *Search) Unexcuse(e judge.Entry) {
	e.MayBeExcused = false
	s.endWith(&e)
}

// endWith is for a finding that has not come from the latest schedule. Its test may have been left out since.
func (s *Search) endWith(e *judge.Entry) {
	if member := s.member(e.Fault.Test); s.endsWith(e) && !s.Done && !slices.Contains(s.Without, member) {
		s.goOnWithout(member)
	}
}

// endsWith reports whether a finding is the last word on its test. Other bugs lie
// behind one that needs a stall, one that is excused, and one of a single spec.
func (s *Search) endsWith(e *judge.Entry) bool {
	return !s.KeepGoing && (e.Stall == 0 && !e.MayBeExcused && e.Fault.Spec == "" || s.subject().repeatable())
}

// fatalRepeats is how often a stall may end in the same panic or hang, at a
// process each, before the search keeps to shorter stalls.
const fatalRepeats = 32

func (s *Search) followFinding(e *judge.Entry, c judge.Case) course {
	fatal := c.End != sched.Finished
	if fatal && e.Stall > 0 && e.Repeats >= fatalRepeats && !s.Exhaustive {
		s.Limits.Slack = min(s.Limits.Slack, int64(e.Stall)/2)
	}
	member := s.member(e.Fault.Test)
	stopsSiblings := c.Usual && fatal && member != ""
	if !s.endsWith(e) && !stopsSiblings {
		return onward
	}
	s.goOnWithout(member)
	if s.Done {
		return onward
	}
	s.Totals.Schedules++
	return changed
}

// maxKnown keeps requests small, since the list travels with each.
const maxKnown = 64

// expectAgain spares later schedules with just these failures the trip to the judge.
func (s *Search) expectAgain(r *runner.Result, entries []*judge.Entry) {
	if s.KeepGoing || r.End != sched.Finished || r.Raced || len(s.Known) >= maxKnown {
		return
	}
	known, j := wire.Known{Mark: r.FailureSet}, s.judge(nil)
	for _, e := range entries {
		// To a worker, all specs fail alike.
		if e.Fault.Spec != "" || e.MayNeedLess() || j.Known(&e.Fault, int64(e.Stall), false) == nil {
			return
		}
		known.Stall = max(known.Stall, min(int64(e.Stall)/2+1, int64(e.Stall)))
	}
	if !slices.Contains(s.Known, known) {
		s.Known = append(slices.Clip(s.Known), known)
	}
}

// isolateShare says when a test that minds earlier runs gets a process for each
// schedule: once more than one in so many has failed for that.
const isolateShare = 20

// followClosing changes whatever made a schedule fail that no go test command could have.
func (s *Search) followClosing(e *judge.Entry, c judge.Case) (course, error) {
	switch {
	case e.Evidence == judge.Unrepeatable:
		why := fmt.Sprintf("a failure (%s) came only after an earlier run in the same process, which takes a higher -count", gist(&e.Fault))
		s.Unrepeated++
		if s.Unrepeated*isolateShare >= c.Number {
			s.isolate(why)
			return changed, nil
		}
		s.note("%s", why)
	case e.Evidence == judge.EarlierTests && c.Usual:
		return changed, s.goOnAfterNeeded(e)
	case e.Evidence == judge.EarlierTests:
		if !e.IsAdvice() {
			s.note("a failure (%s) needs the test to run alone; -run '%s' can show it", gist(&e.Fault), runner.Pattern(e.Fault.Test))
		}
		if s.goOnAfterEarlier(e) {
			return changed, nil
		}
	case e.Steps > 0:
		s.Limits.MaxSteps = min(max(2*e.Steps, 4*s.Limits.MaxSteps), runner.MaxSteps)
		return changed, nil
	case e.Why == judge.Hurried:
		s.Limits.Hurry, s.Limits.MaxSteps, s.Unhurried = 0, runner.MaxSteps, true
		return changed, nil
	case c.Usual:
		if s.Root == "" { // no test will be shown as uncontrolled for it
			s.noteClosing(e)
		}
		return changed, s.giveUp(runner.Uncontrolled{Name: e.Fault.Test, Why: e.Why})
	default:
		s.note("some schedules were given up, because %s", e.Why)
	}
	return onward, nil
}

// goOnAfterEarlier starts over after the earlier tests, unless the search has them already.
// Alone, a failure that they prevent would hide any real one at the same place.
func (s *Search) goOnAfterEarlier(e *judge.Entry) bool {
	earlier := s.Package.Earlier(wire.TopLevel(e.Fault.Test), true)
	if s.Role == WholePackage || len(earlier) <= len(s.After) {
		return false
	}
	s.Ledger.Retire(e)
	s.After, s.Totals = earlier, wire.Totals{}
	s.startOver()
	return true
}

// goOnAfterNeeded starts over with the earlier tests that one needs. If it needs more, such as its siblings, a wider search has it among them.
func (s *Search) goOnAfterNeeded(e *judge.Entry) error {
	if len(e.With) <= len(s.After) && s.Role == OwnTest {
		return s.giveUp(runner.Uncontrolled{Name: e.Fault.Test, Why: "it cannot pass without tests that its search has to leave out"})
	}
	if len(e.With) <= len(s.After) {
		s.goOnWithout(s.member(e.Fault.Test))
		return nil
	}
	if s.Root != "" {
		s.note("it cannot pass alone, so it was explored after %s; -run '%s' shows the failure", text.List(e.With, 3), runner.Pattern(s.Root))
	}
	s.After = e.With
	s.startOver()
	return nil
}

const differentSecondRun = "a second run in one process goes differently"

// isolate starts over with a new process for each schedule. It forgets the
// schedules so far, since when the need showed depends on the workers.
func (s *Search) isolate(why string) {
	// A process reports a race only once, so later runs in it showed what lies behind that.
	if slices.ContainsFunc(s.Findings(), func(f *judge.Finding) bool { return f.Fault.Kind == sched.Race }) {
		why = differentSecondRun
	}
	s.Notes = slices.DeleteFunc(slices.Clone(s.Notes), func(note string) bool { return note == why })
	s.note("%s; so each schedule had a new process", why)
	s.startOver()
	s.Isolated, s.Totals = true, wire.Totals{}
}

func gist(f *wire.Fault) string {
	if place := runner.Place(f.Where); place != "" {
		return string(f.Kind) + " at " + place
	}
	return string(f.Kind)
}

// timedOut ends a search on Go's own scheduler, where a hang shows in no other way.
func (s *Search) timedOut() error {
	hang := &wire.Fault{Kind: sched.Deadlock, Test: s.Root, Message: fmt.Sprint("the test did not finish within ", s.Test.Timeout)}
	f := judge.NewFinding(&runner.Result{Fault: hang})
	f.Unreplayable = judge.NativeFlag
	s.Ledger.EnterReal(s.Name(), f)
	s.Done = true
	return s.advanced(nil)
}
