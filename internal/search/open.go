package search

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/racehunt/racehunt/internal/judge"
	"github.com/racehunt/racehunt/internal/probe"
	"github.com/racehunt/racehunt/internal/runner"
	"github.com/racehunt/racehunt/internal/sched"
	"github.com/racehunt/racehunt/internal/search/profile"
)

// A schedule may take this many times the steps of the usual one before it is
// suspected of never ending.
const stepsMargin = 100

// open runs schedule 0, the usual policy in a new process, and learns from it
// how the rest must be run.
func (s *Search) open(ctx context.Context, budget Budget) error {
	if s.Limits.MaxSteps == 0 {
		s.Limits = runner.WarmUp(0).Limits
		s.Limits.Slack, s.Limits.ShortReads = int64(s.Slack), s.ShortReads
	}
	if s.Test.Invented { // the test itself has watched what the calls left behind
		s.Limits.Drain, s.Limits.Spin = 1, int64(probe.Spin)
	}
	if s.Scope.Whole {
		s.Limits.Drain = judge.LongDrain
	}
	s.profiler = profile.Builder{}
	if course, err := s.trySaved(ctx); err != nil || course == changed || s.Done {
		return err
	}
	if s.Settled() {
		s.Done, s.Choiceless = true, !s.Entry.Varies
		return s.commit(slot{}, s.Entry.totals(), nil)
	}
	limited, cancel := budget.within(ctx)
	defer cancel()
	first, started := s.slot(0, 0), time.Now()
	opening := limited
	if budget.Patient {
		opening = ctx
	}
	reply, cold, err := s.runUsual(opening, first)
	if errors.Is(err, runner.ErrWarmUp) { // the tests before it do not always get through
		s.After = nil
		s.startOver()
		s.Package.wantNativeRun()
		return s.giveUp(Outsider{Why: "it cannot pass without tests that do not always end under control"})
	}
	if err != nil {
		return cutOff(ctx, err)
	}
	s.perSchedule = time.Since(started)
	if cold.Solo && !s.NeedsQuiet() {
		s.Solo = true
		if !budget.Alone {
			return nil // another worker may have got in its way
		}
	}
	s.Unmatched = cold.Unmatched && len(s.Without) == 0
	s.Choiceless = s.Workload == nil && !s.native() && (!cold.Varies() || s.Exhaustive && cold.Decisions == 0)
	s.Coverage.add(reply, 0)
	s.noteSubtests(cold)
	s.addToProfile(cold)

	var next course
	if cold.Passed() {
		s.PassedOnce = true
		next, err = s.learnFrom(ctx, limited, cold)
	} else {
		s.runner(0).Close()
		next, err = s.attendFailure(ctx, judge.Case{Result: cold, Usual: true}, first)
		s.Isolated = s.Isolated || next == onward && cold.End != sched.Finished // it is no use as a warm-up
	}
	if err != nil || next == changed {
		return cutOff(ctx, err)
	}
	s.Done = s.Done || s.Choiceless || cold.Unmatched && s.Root != ""
	return s.commit(first, cold.Totals, cold.Log)
}

// Settled reports whether the census has done all that there is to do.
func (s *Search) Settled() bool {
	return s.Entry != nil && s.Next == 0 && len(s.Without)+len(s.Saved) == 0 && (s.Role == WholePackage || s.settledBy(s.Entry))
}

// Unrun reports whether the search is of a test that no run has yet got through.
func (s *Search) Unrun() bool {
	return s.Role == OwnTest && s.Package != nil && s.Totals.Schedules == 0 && !s.PassedOnce && (s.Entry == nil || !s.Entry.sound() && !s.Entry.failed())
}

// Urgent reports whether the census saw a failure that this search is to make a finding of.
func (s *Search) Urgent() bool {
	if s.Role == WholePackage {
		return s.Package.census.Pieces == 1 && !s.Package.census.Passed
	}
	return s.Entry != nil && s.Entry.failed()
}

// Recall gives the search saved schedules to try first, even if it had nothing else to do.
func (s *Search) Recall(saved []runner.Schedule) {
	s.Saved = saved
	s.Done = s.Done && (s.Role != WholePackage || len(saved) == 0)
}

func (s *Search) trySaved(ctx context.Context) (course, error) {
	if s.native() || !s.owns(0) {
		return onward, nil
	}
	for len(s.Saved) > 0 && !s.Done {
		saved := s.Saved[0]
		s.Saved = s.Saved[1:]
		result, next, err := s.try(ctx, saved)
		if err == nil && s.Done && result != nil {
			s.Totals.Add(result.Totals)
			err = s.advanced(nil)
		}
		if err != nil || next == changed {
			return next, err
		}
	}
	return onward, nil
}

// try runs a schedule that is not one of the search's own, and attends to any failure.
func (s *Search) try(ctx context.Context, schedule runner.Schedule) (*runner.Result, course, error) {
	if s.NeedsQuiet() {
		s.Close()
	}
	lab := &runner.Runner{Test: s.Test}
	result, err := lab.Fresh(ctx, schedule, runner.Steps)
	lab.Close()
	if errors.Is(err, runner.ErrWarmUp) || err == nil && result.Fault == nil {
		return result, onward, nil
	}
	if err != nil {
		return nil, onward, err
	}
	next, err := s.attendFailure(ctx, judge.Case{Result: result, History: lab.History()}, slot{})
	return result, next, err
}

// learnFrom goes on from a usual schedule that has passed. Its own runs end with limited.
func (s *Search) learnFrom(ctx, limited context.Context, cold *runner.Result) (course, error) {
	if next, err := s.pursueCensus(ctx); err != nil || next == changed || s.Done {
		return next, err
	}
	if cold.Unmatched || s.Choiceless && len(cold.Leaks) == 0 || s.once() {
		return onward, nil
	}
	return s.warmUp(ctx, limited, cold)
}

// warmUp runs the usual schedule again, uncounted, in the process that has just
// passed it. That shows what the later schedules are to be held against.
func (s *Search) warmUp(ctx, limited context.Context, cold *runner.Result) (course, error) {
	if cold.Raced && !s.native() && !s.Isolated { // too late to count, but the detector will not report it again
		s.isolate(nil)
		return changed, nil
	}
	usual, warm := cold.Schedule, cold
	usual.Plan.Cold = s.Isolated
	if !s.Isolated {
		var err error
		warm, err = s.runner(0).Run(limited, usual, runner.Steps)
		if err == nil && usual.Scope.Litters && !onlyLitters(cold, warm) {
			s.Keeps = true
			s.startOver()
			return changed, nil
		}
		if errors.Is(err, runner.ErrWarmUp) || err == nil && warm.Fault == nil && !warm.Passed() {
			s.isolate(nil)
			return changed, nil
		}
		if err != nil {
			return onward, err
		}
		if !warm.Passed() {
			return s.attendFailure(ctx, judge.Case{Result: warm, History: s.runner(0).History()}, slot{})
		}
	}
	s.Usual, s.FirstUse = usual, warm.Digest != cold.Digest
	s.Limits.FairFrom = max(runner.FairFrom, 10*warm.Steps)
	s.Limits.MaxSteps = min(max(runner.MinSteps, stepsMargin*warm.Steps), runner.MaxSteps)
	if len(warm.Leaks) == 0 || s.Leaks == NoLeaks {
		return onward, nil
	}
	return s.learnLeaks(ctx, warm)
}

// onlyLitters reports whether a test's second run does without what its first left behind, and leaves the like again.
func onlyLitters(first, second *runner.Result) bool {
	again := map[uint32]bool{}
	for _, site := range second.Leftovers {
		again[site] = second.Passed()
	}
	return !slices.ContainsFunc(first.Leftovers, func(site uint32) bool { return !again[site] })
}

// noteSubtests keeps those that the census did not see to their end.
func (s *Search) noteSubtests(usual *runner.Result) {
	if s.Root == "" || s.Package == nil || s.Entry != nil && s.Entry.sound() {
		return
	}
	for _, t := range usual.Tests {
		if t.State.Over() && !slices.ContainsFunc(s.Subtests, func(known runner.NativeTest) bool { return known.Name == t.Name }) {
			s.Subtests = append(s.Subtests, runner.NativeTest{Name: t.Name, State: t.State})
		}
	}
}
