package search

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/racehunt/racehunt/internal/runner"
	"github.com/racehunt/racehunt/internal/sched"
)

const (
	// confirmations is how often a failure gets to repeat before it counts as flaky.
	confirmations = 3
	// endlessSteps is how long a schedule with no timer set must go on to be a livelock.
	endlessSteps = 10_000_000
)

// judgeFailure decides what a schedule that did not pass means. It reports
// whether the search has changed course, so that the schedule is not to be counted.
func (s *Search) judgeFailure(ctx context.Context, first *runner.Result, at slot, history runner.History) (again bool, err error) {
	switch {
	case s.native():
		s.foundNatively(first, at, "-native was given")
		return false, nil
	case first.Fault == nil && first.End == sched.Overdue:
		return true, s.hurryMore(first.Owed)
	case first.Fault == nil:
		return true, s.giveUp("it " + first.Escape.Text + escapePlace(first))
	case s.repeat(first.Fault, at):
		return false, nil
	}
	lab := s.lab()
	defer lab.Close()
	if first.Fault.Kind == runner.Livelock && first.End == sched.OutOfSteps {
		if endless, again, err := s.judgeLength(ctx, lab, first, at); !endless {
			return again, err
		}
	}

	schedule := first.Schedule
	schedule.Plan.Journal = first.Crashed
	var confirmed *runner.Result
	for range confirmations {
		result, err := lab.Fresh(ctx, schedule, runner.Steps)
		if ignoreWarmUp(err) != nil {
			return false, err
		}
		if err == nil && result.Fault != nil && result.Fault.Kind == first.Fault.Kind {
			confirmed = result
			break
		}
	}
	if confirmed == nil {
		return s.judgeUnrepeated(ctx, lab, first, at, history)
	}
	if s.Leftovers && !confirmed.Schedule.Plan.Cold && s.Workload == nil {
		// The warm-up's goroutines took part, as they never would under go test.
		schedule.Plan.Cold = true
		alone, err := lab.Fresh(ctx, schedule, runner.Steps)
		if err != nil {
			return false, err
		}
		if !alone.Fault.Same(confirmed.Fault) {
			s.restartIsolated()
			return true, nil
		}
		confirmed = alone
	}
	if hasty, err := s.blameHurry(ctx, lab, confirmed); hasty || err != nil {
		return hasty, err
	}
	if confirmed, err = s.discountDeadlines(ctx, lab, confirmed); confirmed == nil || err != nil {
		return false, err
	}
	if at.index == 0 && s.Workload == nil {
		if artefact, err := s.failsOnlyUnderControl(ctx, lab, confirmed); artefact || err != nil {
			return artefact, err
		}
	}
	if !s.repeat(confirmed.Fault, at) {
		s.found(&Finding{First: confirmed}, at)
	}
	return false, nil
}

// judgeLength tells a schedule that never ends from one that is merely long.
func (s *Search) judgeLength(ctx context.Context, lab *runner.Runner, first *runner.Result, at slot) (endless, again bool, err error) {
	if at.index == 0 {
		return s.judgeEndlessUsual(ctx, first)
	}
	longer := first.Schedule
	if longer.Plan.MaxSteps = min(max(endlessSteps, 10*longer.Plan.MaxSteps), runner.MaxSteps); first.TimerSet || first.BusyTime > 0 {
		longer.Plan.MaxSteps = runner.MaxSteps
	}
	result := first
	if longer.Plan.MaxSteps > first.Steps {
		if result, err = lab.Fresh(ctx, longer, runner.Verdict); err != nil {
			return false, false, err
		}
	}
	switch {
	case result.End != sched.OutOfSteps:
		s.Limits.MaxSteps = min(max(2*result.Steps, 4*s.Limits.MaxSteps), runner.MaxSteps)
		return false, true, nil
	case s.Limits.MaxSteps >= runner.MaxSteps:
		// The usual schedule is itself too long for this one to stand out.
		s.note("some schedules were given up after %d million steps", runner.MaxSteps/1_000_000)
		return false, false, nil
	}
	return true, false, nil
}

// judgeUnrepeated deals with a failure that a new process does not show.
func (s *Search) judgeUnrepeated(ctx context.Context, lab *runner.Runner, first *runner.Result, at slot, history runner.History) (again bool, err error) {
	// The detector's reports are true whatever ran before.
	if !first.Schedule.Plan.Cold && first.Fault.Kind != runner.Race {
		lab.Close()
		carriedOver, err := lab.Relive(ctx, history)
		if err != nil {
			return false, err
		}
		if carriedOver && s.Workload == nil {
			s.restartIsolated()
			return true, nil
		}
	}
	if first.Crashed && first.Output == "" {
		return false, fmt.Errorf("%s, and did not when the schedule ran again: was it killed from outside?", first.Fault.Message)
	}
	s.found(&Finding{First: first, Flaky: true}, at)
	return false, nil
}

// escapePlace names the user's line behind an escape. A library may have made it
// on a goroutine of its own; then the test's is the one that waits.
func escapePlace(r *runner.Result) string {
	stacks := []uint32{r.Escape.Stack}
	for _, g := range slices.Backward(r.Goroutines) {
		if !g.Baseline {
			stacks = append(stacks, g.Stack)
		}
	}
	for _, stack := range stacks {
		if place := runner.Place(r.Stacks[stack]); place != "" {
			return " (" + place + ")"
		}
	}
	return ""
}

// giveUp leaves the test to Go's own scheduler.
func (s *Search) giveUp(why string) error {
	if s.Workload != nil {
		return errors.New("the scenario could not be controlled: " + why)
	}
	s.Close()
	s.Uncontrolled, s.Leaking = why, nil
	return nil
}

func (s *Search) known(fault *runner.Fault) bool {
	return slices.ContainsFunc(s.Findings, func(f *Finding) bool { return f.Fault.Same(fault) })
}

// repeat counts fault towards the finding that it repeats, if there is one.
func (s *Search) repeat(fault *runner.Fault, at slot) bool {
	for _, f := range s.Findings {
		if f.Fault.Same(fault) {
			if s.owns(at.index) {
				f.Repeats++
			}
			return true
		}
	}
	return false
}

// found completes f from f.First, and keeps it unless it is another shard's.
func (s *Search) found(f *Finding, at slot) {
	if !s.owns(at.index) {
		return
	}
	f.Fault, f.Schedule, f.Output = *f.First.Fault, f.First.Schedule, f.First.Output
	f.Number, f.Repeats = at.index+1, 1
	s.Findings = append(s.Findings, f)
	s.Done = s.Done || !s.KeepGoing
}

func ignoreWarmUp(err error) error {
	if errors.Is(err, runner.ErrWarmUp) {
		return nil
	}
	return err
}
