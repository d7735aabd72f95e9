package search

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/racehunt/racehunt/internal/runner"
	"github.com/racehunt/racehunt/internal/sched"
	"github.com/racehunt/racehunt/internal/search/dpor"
)

// The gaps that only a schedule's result shows.
const (
	crashed   dpor.Gap = "a schedule killed its process"
	abandoned dpor.Gap = "a schedule could not be run to its end"
	busy      dpor.Gap = "it waits for the clock in a busy loop"
)

// exhaustion is an exhaustive search's place. No checkpoint holds it, so a
// resumed search begins again.
type exhaustion struct {
	starts []*start
	turn   int
}

// A start is one state that the test can start from, and the search from there.
type start struct {
	*dpor.Search
	cold   bool
	batch  int // of a scenario
	worker int
}

// exhaust runs one schedule of an exhaustive search.
func (s *Search) exhaust(ctx context.Context) error {
	if s.Next == 0 {
		s.exhaustion = nil
		return s.openExhaustive(ctx)
	}
	if s.exhaustion == nil {
		s.exhaustion = s.newExhaustion()
	}
	from := s.exhaustion.next()
	at := slot{index: s.Next, batch: from.batch}
	schedule := runner.ScheduleOf(s.request([]slot{at}), 0)
	schedule.Plan = sched.Plan{Limits: s.Limits, Index: at.index, Cold: from.cold, Choices: from.Next()}
	schedule.Plan.Profile = &sched.Profile{TryLocks: from.TryLocks()}
	worker := &s.worker(from.worker).detecting
	if worker.Spent() {
		worker.Close()
	}
	result, err := worker.Run(ctx, schedule, runner.Steps)
	if errors.Is(err, runner.ErrWarmUp) {
		s.isolate(differentSecondRun)
		return nil
	}
	if err != nil {
		return err
	}

	trace := &dpor.Trace{Records: result.Records, Watched: result.Watched}
	for _, g := range result.Goroutines {
		trace.Keys, trace.Resident = append(trace.Keys, g.Key), append(trace.Resident, g.Resident)
	}
	if next, err := s.attend(ctx, s.caseOf(result, at.index, worker.History())); next == changed || err != nil {
		return err
	}
	switch {
	case result.End != sched.Finished && result.Fault == nil:
		from.Skip(abandoned)
	case result.Crashed:
		from.Skip(crashed)
	case result.Truncated:
		from.Skip(dpor.TooLong)
	case result.BusyTime > 0:
		from.Skip(busy)
	default:
		from.Add(trace)
	}
	s.exhaustion.turn++
	covered, gap, done := s.exhaustion.progress()
	s.Done = s.Done || done
	s.sayCovered(covered, gap)
	return s.commit(at, result.Totals, result.Log)
}

// openExhaustive runs schedule 0.
func (s *Search) openExhaustive(ctx context.Context) error {
	if err := s.open(ctx); err != nil || s.Next == 0 || s.Unmatched {
		return err
	}
	covered := -1
	if s.OneOrder {
		covered = dpor.Unbounded
	}
	s.sayCovered(covered, "")
	return s.advanced(nil)
}

func (s *Search) bound() int {
	if s.Bound == 0 {
		return dpor.Unbounded
	}
	return s.Bound - 1
}

func (s *Search) batches() int { return int(min(s.Workload.Iters, maxBatch)) }

func (s *Search) newExhaustion() *exhaustion {
	e := &exhaustion{}
	add := func(from start) {
		from.Search = dpor.New(dpor.Config{Bound: s.bound(), Timers: s.Slack > 0})
		e.starts = append(e.starts, &from)
	}
	if s.Workload != nil {
		for batch := range s.batches() {
			add(start{cold: s.Isolated, batch: batch + 1})
		}
		return e
	}
	add(start{cold: s.Isolated})
	if s.FirstUse.Differs && !s.Isolated {
		add(start{cold: true, worker: 1})
	}
	return e
}

// next returns the start whose turn it is.
func (e *exhaustion) next() *start {
	open := slices.DeleteFunc(slices.Clone(e.starts), (*start).Done)
	return open[e.turn%len(open)]
}

// progress returns what holds for all starts.
func (e *exhaustion) progress() (covered int, gap dpor.Gap, done bool) {
	covered, done = dpor.Unbounded, true
	for _, from := range e.starts {
		covered = min(covered, from.Covered())
		done = done && from.Done()
		gap = cmp.Or(gap, from.Gap())
	}
	return covered, gap, done
}
