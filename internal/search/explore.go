package search

import (
	"context"
	"errors"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/racehunt/racehunt/internal/runner"
	"github.com/racehunt/racehunt/internal/sched"
	"github.com/racehunt/racehunt/internal/worker/wire"
)

const (
	// A batch is sized to take about batchTime, so that messages cost little
	// and progress still shows.
	batchTime = 100 * time.Millisecond
	maxSlots  = 8192
)

// explore runs batches on all workers, and takes their results in order. It
// returns early when one of them changes how the later ones must be run.
func (s *Search) explore(ctx context.Context, budget Budget) error {
	if s.Next >= sched.ProfileRuns && s.Profile == nil && !s.native() {
		s.Profile = s.profiler.Profile()
	}
	workers := budget.Workers
	if s.Next < sched.ProfileRuns {
		workers = 1
	}
	before := s.tuning()
	work, stop := s.startWorkers(ctx, workers)
	queue, err := s.dealAndTake(ctx, budget, workers, work)
	stop()
	s.keepUntaken(queue)
	if ctx.Err() != nil {
		s.EnterUntaken()
	}
	if s.tuning().unrepeated != before.unrepeated { // their state is what made a schedule fail
		s.Close()
	}
	return err
}

// startWorkers runs the batches that are sent to work, until stop is called.
func (s *Search) startWorkers(ctx context.Context, workers int) (work chan<- *batch, stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	s.worker(workers - 1)
	frozen := *s // since judging changes the search
	batches := make(chan *batch, 4*workers)
	var group errgroup.Group
	for _, w := range s.workers[:workers] {
		group.Go(func() error {
			for b := range batches {
				frozen.run(ctx, w, b)
			}
			return nil
		})
	}
	return batches, func() {
		cancel()
		close(batches)
		_ = group.Wait() // errors travel in the batches
	}
}

// dealAndTake returns the batches that were not taken in full.
func (s *Search) dealAndTake(ctx context.Context, budget Budget, workers int, work chan<- *batch) (queue []*batch, err error) {
	next := s.subject().slot(s.Next, s.NextIter)
	for dealt := 0; ; {
		for len(queue) < s.lookahead(workers) && (dealt == 0 || !budget.ends(next.index)) {
			b := newBatch()
			b.slots, next = s.deal(next, s.batchSize(workers, budget))
			if len(b.slots) == 0 {
				break
			}
			queue, dealt = append(queue, b), dealt+1
			work <- b
		}
		if len(queue) == 0 && s.beyond(next) { // the last few belonged to other shards
			s.Next, s.NextIter, s.Done = next.index, next.firstIter, true
			return nil, s.advanced(nil)
		}
		if len(queue) == 0 {
			return nil, nil
		}
		b := queue[0]
		<-b.done
		if void, err := s.take(ctx, b); void || err != nil || s.Done {
			return queue, err
		}
		close(b.taken)
		queue = queue[1:]
	}
}

// lookahead is how many batches are handed out ahead of the one to be taken.
func (s *Search) lookahead(workers int) int {
	if s.perSchedule > batchTime || workers == 1 {
		return workers
	}
	return 3 * workers
}

func (s *Search) batchSize(workers int, budget Budget) int {
	length := batchTime
	if !budget.Until.IsZero() {
		length = min(length, max(time.Until(budget.Until), batchTime/10))
	}
	// Small at first, since most findings come early.
	size := min(int(length/max(s.perSchedule, time.Microsecond)), maxSlots, 3*s.Next)
	if s.Runs > 0 && workers > 1 {
		size = min(size, max((s.Runs-s.Next)/(2*workers), 16))
	}
	return max(size, 1)
}

// deal returns up to size of this shard's slots, and the slot after them.
// Every shard runs the profile's schedules, which come one to a batch.
func (s *Search) deal(next slot, size int) ([]slot, slot) {
	subject := s.subject()
	var slots []slot
	for len(slots) < size && !s.beyond(next) {
		profiling := next.index < sched.ProfileRuns
		if !profiling && s.Profile == nil && !s.native() {
			break
		}
		if profiling || s.owns(next.index) {
			slots = append(slots, next)
		}
		next = subject.slot(next.index+1, next.firstIter+next.calls)
		if profiling {
			break
		}
	}
	return slots, next
}

// take commits a batch, and reports whether the batches after it are void.
func (s *Search) take(ctx context.Context, b *batch) (void bool, err error) {
	covered := 0
	for _, p := range b.parts {
		b.parts = b.parts[1:]
		covered += len(p.slots)
		if n := p.reply.Passed.Schedules; n > 0 {
			s.Coverage.add(p.reply, p.slots[n-1].index)
			if err := s.commit(p.slots[n-1], p.reply.Passed, p.reply.Log); err != nil {
				return true, err
			}
		}
		if p.result == nil {
			continue
		}
		if void, err := s.takeResult(ctx, p); void || err != nil || s.Done {
			return true, err
		}
	}
	if errors.Is(b.err, runner.ErrWarmUp) && !s.subject().repeatable() {
		s.isolate(differentSecondRun)
		return true, nil
	}
	if covered > 0 {
		s.perSchedule = b.took / time.Duration(covered)
	}
	return covered < len(b.slots), b.err
}

// takeResult deals with the schedule that ends a part.
func (s *Search) takeResult(ctx context.Context, p part) (void bool, err error) {
	result, at, before := p.result, p.last(), s.tuning()
	s.subject().saw(result)
	if next, err := s.attend(ctx, s.caseOf(result, at.index, p.history)); err != nil || next == changed {
		return true, err
	}
	if at.index < sched.ProfileRuns {
		s.addToProfile(result)
	}
	s.Coverage.add(p.reply, at.index)
	return s.tuning() != before, s.commit(at, result.Totals, result.Log)
}

// keepUntaken remembers the failures of batches that ran ahead. The search comes to them again, if it goes on.
func (s *Search) keepUntaken(queue []*batch) {
	s.untaken = slices.DeleteFunc(s.untaken, func(p part) bool { return p.last().index < s.Next })
	for _, b := range queue {
		for _, p := range b.parts {
			kept := func(other part) bool { return other.last() == p.last() }
			if p.result != nil && s.isNews(p.result) && !slices.ContainsFunc(s.untaken, kept) {
				s.untaken = append(s.untaken, p)
			}
		}
	}
}

// EnterUntaken puts those into the ledger. It is for a search that will get no further.
func (s *Search) EnterUntaken() {
	for _, p := range s.untaken {
		if !s.Done && !s.isRepeat(p.result) {
			s.Ledger.Enter(s.Name(), s.caseOf(p.result, p.last().index, p.history))
		}
	}
	s.untaken = nil
}

// isRepeat reports whether the judge knows all that went wrong in a run.
func (s *Search) isRepeat(r *runner.Result) bool {
	j := s.judge(nil)
	return r.Fault != nil && !slices.ContainsFunc(r.Faults, func(f *wire.Fault) bool { return j.Known(f, r.Stall, false) == nil })
}

// tuning sums up what requests are made from.
type tuning struct {
	limits                                    sched.Limits
	known, ignored, slow, avoided, unrepeated int
}

func (s *Search) tuning() tuning {
	return tuning{s.Limits, len(s.Known), len(s.Survivors.Ignored), len(s.Survivors.Slow), len(s.Steering.Avoided), s.Unrepeated}
}
