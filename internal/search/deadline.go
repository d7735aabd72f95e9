package search

import (
	"context"
	"slices"

	"github.com/racehunt/racehunt/internal/sched"
	"github.com/racehunt/racehunt/internal/trial"
)

// discountDeadlines returns the failure to report in place of failed, or nil if
// the test merely gave its work a short time limit, which a timer fired early
// is bound to break. Such a timer is left to wait from then on.
func (s *Search) discountDeadlines(ctx context.Context, lab *trial.Runner, failed *trial.Result) (*trial.Result, error) {
	if failed.Crashed {
		return failed, nil
	}
	patient := failed.Schedule
	patient.Plan.Slack = 0
	if failed.EarlyTimers == 0 {
		failed.Schedule = patient // so that shrinking brings in no deadline
		return failed, nil
	}
	result, err := lab.Fresh(ctx, patient, trial.Steps)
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

	sites, err := deadlines(ctx, lab, failed)
	if err != nil {
		return nil, err
	}
	if len(sites) == 0 {
		return failed, nil
	}
	// Whole stacks name the test's own line, not one in an assertion library.
	if failed, err = lab.Fresh(ctx, failed.Schedule, trial.Stacks); err != nil {
		return nil, err
	}
	for _, site := range sites {
		if !slices.Contains(s.Deadlines, site) {
			s.Deadlines = append(slices.Clip(s.Deadlines), site)
		}
		timer := "a short timer"
		for _, r := range failed.Records {
			if place := trial.Place(failed.Stacks[r.Stack]); r.Site == site && place != "" {
				timer = "the timer at " + place
			}
		}
		s.note("%s is a deadline: the test fails if its work takes longer", timer)
	}
	return nil, nil
}

// deadlines returns the sites of the timers that fail the test just by being early.
func deadlines(ctx context.Context, lab *trial.Runner, failed *trial.Result) ([]uint32, error) {
	fails := func(schedule trial.Schedule, eager []uint32, stall bool) (bool, error) {
		schedule.Plan.Eager, schedule.Plan.Stall = eager, stall
		result, err := lab.Fresh(ctx, schedule, trial.Verdict)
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
		for _, schedule := range []trial.Schedule{failed.Schedule.With(nil), failed.Schedule} {
			if guilty, err := fails(schedule, sites, false); guilty || err != nil {
				return sites, err
			}
		}
	}
	// A test that measures how long it took fails by the clock's move alone.
	if guilty, err := fails(failed.Schedule, nil, true); guilty || err != nil {
		return failed.EarlySites, err
	}
	return nil, nil
}
