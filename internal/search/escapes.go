package search

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/racehunt/racehunt/internal/judge"
	"github.com/racehunt/racehunt/internal/runner"
	"github.com/racehunt/racehunt/internal/sched"
	"github.com/racehunt/racehunt/internal/worker/wire"
)

// This file deals with schedules that the guard has stopped, and leaves tests out of a search.

func (s *Search) attendEscape(ctx context.Context, c judge.Case) (course, error) {
	if c.Usual {
		return changed, s.giveUp(c.Uncontrolled()...)
	}
	mayLetThrough := s.Test.HasView() && !c.Foreign && !s.native() && !s.Test.Invented // with no view, it could change the user's files
	if c.Escape.Way == sched.Subprocess && mayLetThrough {
		through, err := s.letThrough(ctx, c.Result)
		if err != nil || through != nil && through.Passed() {
			return onward, err
		}
		if through != nil && through.Fault != nil {
			c.Result = through
			return s.attendFailures(ctx, c)
		}
	}
	if s.Root != "" { // else the test's own search tells of it
		s.note("some schedules were given up, because %s", c.Stopped())
	}
	return onward, nil
}

// letThrough runs a rare schedule to its end, subprocess and all: that may be how the test
// reports a failure. It does so once for each line, as a process's first run, or returns nil.
func (s *Search) letThrough(ctx context.Context, stopped *runner.Result) (*runner.Result, error) {
	line, schedule := stopped.Stopped(), stopped.Schedule
	if _, done := s.subprocesses.Load(line); done {
		return nil, nil
	}
	if !schedule.Plan.Cold {
		schedule = schedule.WithoutWarmUp()
	}
	again, err := s.Test.Once(ctx, schedule, runner.Verdict)
	if err != nil || again.Fault != nil {
		return again, err
	}
	if again.End != sched.Escaped {
		return nil, nil
	}
	if _, done := s.subprocesses.LoadOrStore(line, true); done {
		return nil, nil
	}
	schedule.Plan.Subprocesses = true
	return s.Test.Once(ctx, schedule, runner.Stacks)
}

// giveUp leaves tests to the plain run, and goes on with any others.
func (s *Search) giveUp(tests ...runner.Uncontrolled) error {
	if s.subject().repeatable() {
		return errors.New("the scenario could not be controlled: " + tests[0].Why)
	}
	for _, u := range tests {
		if s.Root == "" { // it has a search of its own, which knows best
			s.goOnWithout(u.Name)
		} else {
			s.leaveOut(u)
		}
	}
	return s.advanced(nil)
}

func (s *Search) leaveOut(u runner.Uncontrolled) {
	member := s.member(u.Name)
	if member == "" {
		u.Name = s.Root
	}
	s.Uncontrolled, s.Survivors.Usual = append(s.Uncontrolled, u), nil
	s.goOnWithout(member)
}

// maxWithout ends a search whose subtests get new names in each schedule.
const maxWithout = 1000

// goOnWithout starts over without one part of the unit, or ends the search if there is no such part.
func (s *Search) goOnWithout(member string) {
	restarted := s.Next == 0 && s.Limits.MaxSteps == 0 // one run can have several failures in it
	switch {
	case slices.Contains(s.Without, member) && restarted:
	case member == "" || slices.Contains(s.Without, member) || len(s.Without) >= maxWithout:
		s.Done = true
	default:
		s.Without = append(slices.Clip(s.Without), member)
		s.startOver()
	}
}

// member returns the part of this search's unit that it can leave out for a test's sake, or "" if that is all of it.
func (s *Search) member(test string) string {
	switch {
	case s.Role == Parallels || s.Role == WholePackage:
		return wire.TopLevel(test)
	case s.Root != "" && strings.HasPrefix(test, s.Root+"/"):
		return test
	}
	return ""
}
