package search

import (
	"context"
	"slices"
	"strings"

	"github.com/racehunt/racehunt/internal/judge"
	"github.com/racehunt/racehunt/internal/runner"
	"github.com/racehunt/racehunt/internal/sched"
)

// maxLooks bounds the sets of failures that one search looks into, at a few processes each.
const maxLooks = 64

// lookBehind attends to a schedule's later failures, if the baseline accepts its
// first. A run tells only one, so an old fault would else hide a new one for good.
func (s *Search) lookBehind(ctx context.Context, r *runner.Result, at slot) (course, error) {
	first := s.known(r.Fault)
	if first == nil || !first.Accepted || r.Schedule.Plan.PassOver > 0 || slices.Contains(s.LookedBehind, r.FailureSet) || len(s.LookedBehind) >= maxLooks {
		return onward, nil
	}
	schedule, set := r.Schedule, r.FailureSet
	for hidesMore(r) {
		schedule.Plan.PassOver++
		lab := &runner.Runner{Test: s.Test}
		var err error
		r, err = lab.Fresh(ctx, schedule, runner.Steps)
		if lab.Close(); err != nil {
			return onward, err
		}
		if r.Fault == nil || strings.HasPrefix(r.Fault.Message, runner.RaceEcho) {
			continue
		}
		next, err := s.attendFailure(ctx, judge.Case{Result: r, History: lab.History()}, at)
		if f := s.known(r.Fault); err != nil || next == changed || f != nil && ends(f) {
			return next, err
		}
	}
	s.LookedBehind = append(slices.Clip(s.LookedBehind), set)
	return onward, nil
}

// hidesMore reports whether something else went wrong after the failure that r tells.
func hidesMore(r *runner.Result) bool {
	told := r.Schedule.Plan.PassOver + 1
	return r.Failures > told || r.Failures == told && (r.End == sched.Deadlocked || r.End == sched.Stuck)
}
