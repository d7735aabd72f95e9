package search

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/racehunt/racehunt/internal/runner"
	"github.com/racehunt/racehunt/internal/sched"
	"github.com/racehunt/racehunt/internal/search/profile"
	"github.com/racehunt/racehunt/internal/worker/wire"
)

// A schedule may take this many times the steps of the usual one before it is
// suspected of never ending.
const stepsMargin = 100

// firstLimits returns those of a unit of which nothing is known yet.
func (s *Search) firstLimits() sched.Limits {
	limits := runner.WarmUp(s.Hurry).Limits
	// A stall is less than the slack. Else it would just reach a timeout of that length.
	limits.Slack, limits.ShortReads = int64(s.Slack-s.Slack/100), s.ShortReads
	if s.Scope.Whole {
		limits.Drain = runner.LongDrain
	}
	s.subject().limit(&limits)
	return limits
}

// open runs schedule 0, the usual policy in a new process, and learns from it
// how the rest must be run.
func (s *Search) open(ctx context.Context) error {
	s.Close()
	s.profiler = profile.Builder{}
	if s.Limits.MaxSteps == 0 {
		s.Limits = s.firstLimits()
	}
	if next, err := s.trySaved(ctx); err != nil || next == changed || s.Done {
		return err
	}
	first, started := s.subject().slot(0, 0), time.Now()
	reply, cold, err := s.runUsual(ctx, first)
	if errors.Is(err, runner.ErrWarmUp) {
		return s.giveUp(runner.Uncontrolled{Why: "it cannot pass without tests that do not always end under control"})
	}
	if err != nil {
		return err
	}
	if earlier := s.missedSetUp(cold); len(earlier) > 0 {
		s.After = earlier
		s.startOver()
		return nil
	}
	s.perSchedule = time.Since(started)
	s.Unmatched = cold.Unmatched && len(s.Without) == 0
	s.OneOrder, s.Draws = s.hasOneOrder(cold), cold.Draws > 0
	s.Coverage.add(reply, 0)
	s.addToProfile(cold)
	next, err := s.learnFrom(ctx, cold)
	if err != nil || next == changed {
		return err
	}
	s.Done = s.Done || s.OneOrder || cold.Unmatched && s.Root != ""
	return s.commit(first, cold.Totals, cold.Log)
}

// missedSetUp returns the earlier tests of one that started goroutines in the census, and starts none without them.
func (s *Search) missedSetUp(usual *runner.Result) []string {
	spawns := slices.ContainsFunc(usual.Tests, func(t *sched.Test) bool { return t.Spawns })
	if spawns || s.Census == nil || !s.Census.Spawns || !usual.Passed() || len(s.After)+len(s.Without) > 0 {
		return nil
	}
	return s.Package.Earlier(wire.TopLevel(s.Root), true)
}

func (s *Search) hasOneOrder(usual *runner.Result) bool {
	switch {
	case s.subject().repeatable() || s.native():
		return false
	case s.Exhaustive:
		return usual.Decisions == 0
	}
	bootVaries := s.Scope.Whole && s.Package.BootVaries()
	return !usual.Varies() && !bootVaries
}

func (s *Search) trySaved(ctx context.Context) (course, error) {
	if s.native() || !s.owns(0) {
		return onward, nil
	}
	for len(s.Saved) > 0 && !s.Done {
		result, err := s.Test.Once(ctx, s.Saved[0], runner.Steps)
		s.Saved = s.Saved[1:]
		if errors.Is(err, runner.ErrWarmUp) || err == nil && result.Fault == nil {
			continue
		}
		if err != nil {
			return onward, err
		}
		if next, err := s.attendFailures(ctx, s.caseOf(result, 0, nil)); err != nil || next == changed {
			return next, err
		}
		if s.Done {
			s.Totals.Add(result.Totals)
			return onward, s.advanced(nil)
		}
	}
	return onward, nil
}

// learnFrom goes on from the usual schedule.
func (s *Search) learnFrom(ctx context.Context, cold *runner.Result) (course, error) {
	if !cold.Passed() {
		s.Close()
		c := s.caseOf(cold, 0, nil)
		c.Usual = true
		next, err := s.attend(ctx, c)
		if err != nil || next == changed || s.Done {
			return next, err
		}
		return s.learnFromFailure(ctx, cold)
	}
	if cold.Unmatched || s.OneOrder && len(cold.Leaks) == 0 || s.once() {
		return onward, nil
	}
	return s.warmUp(ctx, cold)
}

// learnFromFailure is for a usual schedule whose failure the search goes on past.
func (s *Search) learnFromFailure(ctx context.Context, cold *runner.Result) (course, error) {
	if cold.End != sched.Finished { // it is no use as a warm-up
		s.Isolated = true
		return onward, nil
	}
	usual := cold.Schedule
	usual.Plan.Cold = s.Isolated
	failsCheck := slices.ContainsFunc(cold.Faults, func(f *wire.Fault) bool { return f.Kind != sched.Race })
	if failsCheck && s.Leaks != AllLeaks { // that may be what left its goroutines behind
		for _, leak := range cold.Leaks {
			s.Survivors.ignore(leak)
		}
	}
	return s.learnLimits(ctx, usual, cold)
}

// warmUp runs the usual schedule again, uncounted, in the process that has just
// passed it. That shows what the later schedules are to be held against.
func (s *Search) warmUp(ctx context.Context, cold *runner.Result) (course, error) {
	usual := cold.Schedule
	usual.Plan.Cold = s.Isolated
	if s.Isolated {
		return s.learnLimits(ctx, usual, cold)
	}
	process := &s.worker(0).detecting
	warm, err := process.Run(ctx, usual, runner.Steps)
	switch {
	case err != nil && !errors.Is(err, runner.ErrWarmUp):
		return onward, err
	case err == nil && usual.Scope.DropsLeftovers && !leavesTheLike(cold, warm):
		s.KeepsLeftovers = true
		s.startOver()
		return changed, nil
	case err == nil && warm.Fault != nil:
		return s.attendFailures(ctx, s.caseOf(warm, 0, process.History()))
	case err != nil || !warm.Passed() || cold.Raced && !s.native(): // a race came too late to count, and is not reported twice
		s.isolate(differentSecondRun)
		return changed, nil
	}
	s.FirstUse = firstUseOf(cold, warm)
	return s.learnLimits(ctx, usual, warm)
}

// leavesTheLike reports whether a test's second run does without what its first left behind, and leaves the like again.
func leavesTheLike(first, second *runner.Result) bool {
	again := map[uint32]bool{}
	for _, site := range second.Leftovers {
		again[site] = second.Passed()
	}
	return !slices.ContainsFunc(first.Leftovers, func(site uint32) bool { return !again[site] })
}
