package search

import (
	"context"
	"errors"
	"path"
	"time"

	"github.com/racehunt/racehunt/internal/runner"
	"github.com/racehunt/racehunt/internal/sched"
	"github.com/racehunt/racehunt/internal/search/profile"
)

const (
	// A schedule may take this many times the steps of the usual one, and at
	// least minSteps, before it is suspected of never ending.
	stepsMargin = 100
	minSteps    = 3 * runner.FairFrom

	// longDrain is the patience with which a suspected leak is confirmed.
	longDrain = 5000
)

// errChangedCourse ends a probe after which schedule 0 is not to be counted.
var errChangedCourse = errors.New("the search has changed course")

// open runs schedule 0, the usual policy in a new process, and learns from it
// how the rest must be run.
func (s *Search) open(ctx context.Context, budget Budget) error {
	s.Limits, s.profiler = runner.WarmUp(0).Limits, profile.Builder{}
	s.Limits.Slack = int64(s.Slack)
	if err := s.trySaved(ctx); err != nil || s.Done {
		return err
	}
	limited, cancel := budget.within(ctx)
	defer cancel()
	first, worker, started := s.slot(0, 0), s.runner(0), time.Now()
	reply, cold, err := s.runUsual(limited, first)
	if err != nil {
		return cutOff(ctx, err)
	}
	s.perSchedule = time.Since(started)
	if cold.Solo && !s.solo() {
		s.Solo = true
		if !budget.Alone {
			return nil // another worker may have got in its way
		}
	}
	s.Output, s.Skipped, s.Unmatched = cold.Output, cold.Totals.Skipped > 0, cold.Unmatched
	s.Coverage.add(reply, 0)
	s.profiler.Add(&cold.Run)

	if cold.Fault != nil || cold.End != sched.Finished {
		worker.Close()
		s.Isolated = s.Isolated || cold.End != sched.Finished // it is no use as a warm-up
		if again, err := s.judgeFailure(ctx, cold, first, nil); err != nil || again {
			return err
		}
	} else if s.Skipped || s.Unmatched {
		s.Done = true
	} else if err := s.probe(limited, cold); errors.Is(err, errChangedCourse) {
		return nil
	} else if err != nil {
		return cutOff(ctx, err)
	}
	return s.commit(first, cold.Totals, cold.Log)
}

func (s *Search) trySaved(ctx context.Context) error {
	if s.native() || !s.owns(0) {
		return nil
	}
	worker := &runner.Runner{Test: s.Test}
	defer worker.Close()
	for len(s.Saved) > 0 && !s.Done {
		result, err := worker.Fresh(ctx, s.Saved[0], runner.Steps)
		if s.Saved = s.Saved[1:]; ignoreWarmUp(err) != nil {
			return err
		}
		if err == nil && result.Fault != nil && !s.known(result.Fault) {
			s.found(&Finding{First: result}, slot{})
			if s.Done {
				s.Totals.Add(result.Totals)
				return s.advanced(nil)
			}
		}
	}
	return nil
}

// probe runs the usual schedule again, uncounted, in the process that has just passed it.
func (s *Search) probe(ctx context.Context, cold *runner.Result) error {
	worker, usual := s.runner(0), cold.Schedule
	choiceless := cold.Decisions == 0 && !s.native() && s.Workload == nil
	if choiceless && len(cold.Leaks) == 0 {
		s.Done = true
		return nil
	}
	s.Isolated = s.Isolated || cold.LateRace && !s.native()
	usual.Plan.Cold, s.Leftovers = s.Isolated, len(cold.Leaks) > 0
	warm, err := worker.Run(ctx, usual, runner.Steps)
	if ignoreWarmUp(err) != nil {
		return err
	}
	if err != nil || !passed(warm) {
		if err == nil && warm.End != sched.Escaped {
			if lasting, err := s.failsSecondRuns(ctx, usual, warm); err != nil || !lasting {
				return err
			}
		}
		s.isolate()
		usual.Plan.Cold, warm = true, cold
	}
	s.Usual, s.Leftovers = usual, len(warm.Leaks) > 0
	s.Limits.FairFrom = max(runner.FairFrom, 10*warm.Steps)
	s.Limits.MaxSteps = min(max(minSteps, stepsMargin*warm.Steps), runner.MaxSteps)
	s.FirstUse = warm.Digest != cold.Digest
	s.Done = choiceless
	if len(warm.Leaks) == 0 || s.Leaks == NoLeaks {
		return nil
	}
	return s.probeLeaks(ctx, usual, len(warm.Leaks))
}

// failsSecondRuns tells a test that cannot run twice in one process from one
// whose second run failed for another reason, which it reports.
func (s *Search) failsSecondRuns(ctx context.Context, usual runner.Schedule, second *runner.Result) (bool, error) {
	// First use often orders goroutines by accident, and so hides a true race.
	lasting := second.Fault == nil || second.Fault.Kind != runner.Race || s.Leftovers
	for try := 0; lasting && try < confirmations; try++ {
		again, err := s.runner(0).Fresh(ctx, usual, runner.Verdict) // after a warm-up, if it is controlled
		if err == nil && s.native() {
			again, err = s.runner(0).Run(ctx, usual, runner.Verdict)
		}
		if ignoreWarmUp(err) != nil {
			return false, err
		}
		lasting = err != nil || !passed(again)
	}
	if lasting && s.Workload == nil {
		return true, nil
	}
	again, err := s.judgeFailure(ctx, second, slot{}, nil)
	if again && err == nil {
		err = errChangedCourse
	}
	return false, err
}

// probeLeaks finds out which of the usual schedule's leaks outlast a long wait.
func (s *Search) probeLeaks(ctx context.Context, usual runner.Schedule, suspects int) error {
	usual.Plan.Drain = longDrain
	patient, err := s.runner(0).Run(ctx, usual, runner.Steps)
	if err != nil {
		return err
	}
	if s.Leaking = patient.Leaks; len(patient.Leaks) < suspects {
		s.Limits.Drain = longDrain
	}
	if s.Leaks == AllLeaks {
		return s.reportUsualLeaks(ctx, patient.Leaks, slot{})
	}
	return nil
}

func (s *Search) isolate() {
	s.Isolated = true
	s.note("a second run in one process goes differently, so each schedule had a process of its own")
}

// AllNotes returns the notes, with one for each leak that every schedule had.
func (s *State) AllNotes() []string {
	notes := append([]string(nil), s.Notes...)
	for _, kind := range s.Leaking {
		notes = append(notes, "every schedule leaves "+path.Base(kind)+" behind (a finding with -leaks all)")
	}
	return notes
}

func passed(r *runner.Result) bool { return r.Fault == nil && r.End == sched.Finished }
