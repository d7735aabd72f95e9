package search

import (
	"context"
	"slices"

	"github.com/racehunt/racehunt/internal/runner"
	"github.com/racehunt/racehunt/internal/sched"
)

// discountDeadlines returns the failure to report in place of failed, or nil if
// the test merely gave its work a short time limit, which a timer fired early
// is bound to break. Such a timer is left to wait from then on.
func (s *Search) discountDeadlines(ctx context.Context, lab *runner.Runner, failed *runner.Result) (*runner.Result, error) {
	if failed.Crashed {
		return failed, nil
	}
	patient := failed.Schedule
	patient.Plan.Slack = 0
	if failed.EarlyTimers == 0 {
		failed.Schedule = patient // so that shrinking brings in no deadline
		return failed, nil
	}
	result, err := lab.Fresh(ctx, patient, runner.Steps)
	if err != nil {
		return nil, err
	}
	if result.Fault.Same(failed.Fault) {
		return result, nil
	}
	// Only the test's own verdict can be a deadline.
	if failed.Failure.Fault != sched.Assert && failed.Failure.Fault != sched.Panic {
		return failed, nil
	}

	// If it fails although no early timer is delivered, it needs either the
	// clock's move alone, as when a test measures itself, or no timer at all.
	stalling := failed.Schedule
	stalling.Plan.Stall = true
	stalled, err := lab.Fresh(ctx, stalling, runner.Steps)
	if err != nil {
		return nil, err
	}
	sites := failed.EarlySites
	if stalled.Fault.Same(failed.Fault) {
		if result, err = lab.Fresh(ctx, withoutClock(stalled), runner.Steps); err != nil || result.Fault.Same(failed.Fault) {
			return result, err
		}
	} else if sites, err = deadlines(ctx, lab, failed); err != nil {
		return nil, err
	}
	if len(sites) == 0 {
		return failed, nil
	}
	// Whole stacks name the test's own line, not one in an assertion library.
	if failed, err = lab.Fresh(ctx, failed.Schedule, runner.Stacks); err != nil {
		return nil, err
	}
	for _, site := range sites {
		if !slices.Contains(s.Deadlines, site) {
			s.Deadlines = append(slices.Clip(s.Deadlines), site)
		}
		timer := "a short timer"
		for _, r := range failed.Records {
			if place := runner.Place(failed.Stacks[r.Stack]); r.Site == site && place != "" {
				timer = "the timer at " + place
			}
		}
		s.note("%s is a deadline: the test fails if its work takes longer", timer)
	}
	return nil, nil
}

// withoutClock returns a schedule in which the goroutines take turns as they did
// in r, but no timer fires early. Dropping the clock's choices would not do:
// those that follow a step of the clock would go with them.
func withoutClock(r *runner.Result) runner.Schedule {
	choices := slices.DeleteFunc(slices.Clone(r.Choices), func(c sched.Choice) bool { return c.Run != 0 })
	var last sched.Record
	for _, step := range r.Records {
		if step.Op.IsMark() || step.Op == sched.OpClock {
			continue
		}
		if step.Task != last.Task && last.Task != 0 {
			choices = append(choices, sched.Choice{After: r.Goroutines[last.Task].Key, Step: last.Step, Run: r.Goroutines[step.Task].Key})
		}
		last = step
	}
	schedule := r.Schedule.With(choices)
	schedule.Plan.Slack = 0
	return schedule
}

// deadlines returns the sites of the timers that fail the test just by being early.
func deadlines(ctx context.Context, lab *runner.Runner, failed *runner.Result) ([]uint32, error) {
	fails := func(schedule runner.Schedule, eager []uint32) (bool, error) {
		schedule.Plan.Eager = eager
		result, err := lab.Fresh(ctx, schedule, runner.Verdict)
		return err == nil && result.Fault != nil && result.Fault.Kind == failed.Fault.Kind, err
	}
	suspects := [][]uint32{}
	for _, site := range failed.EarlySites {
		suspects = append(suspects, []uint32{site})
	}
	if len(suspects) > 1 {
		suspects = append(suspects, failed.EarlySites)
	}
	for _, sites := range suspects {
		for _, schedule := range []runner.Schedule{failed.Schedule.With(nil), failed.Schedule} {
			if guilty, err := fails(schedule, sites); guilty || err != nil {
				return sites, err
			}
		}
	}
	return nil, nil
}
