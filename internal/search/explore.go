package search

import (
	"context"
	"errors"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/racehunt/racehunt/internal/judge"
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

// A batch is a run of schedules for one worker.
type batch struct {
	slots []slot
	done  chan struct{}
	taken chan struct{}
	legs  []leg
	took  time.Duration
	err   error
}

// A leg is the part of a batch that one reply covers.
type leg struct {
	slots   []slot
	reply   *wire.Reply
	result  *runner.Result // of the last slot, if it needs attention
	history runner.History
}

// explore runs batches on all workers, and takes their results in order. It
// returns early when one of them changes how the later ones must be run.
func (s *Search) explore(ctx context.Context, budget Budget) error {
	if s.Next >= sched.ProfileRuns && s.Profile == nil && !s.native() {
		s.Profile = s.profiler.Profile()
	}
	workers := budget.Workers
	if s.NeedsQuiet() || s.Next < sched.ProfileRuns {
		workers = 1
	}
	running, cancel := budget.within(ctx)
	var group errgroup.Group
	var queue []*batch
	stale := false
	s.runsAhead = !s.NeedsQuiet()
	defer func() {
		cancel()
		_ = group.Wait() // errors travel in the batches
		s.rest(stale)
		if ctx.Err() != nil && !s.Done {
			s.setAsideAll(queue)
		}
	}()

	horizon := s.horizon()
	// The workers read a copy, since judging changes the search.
	settings := &Search{Options: s.Options, Unit: s.Unit, State: s.State, Test: s.Test, Package: s.Package}
	work := make(chan *batch, 4*workers)
	defer close(work)
	for i := range workers {
		pair := s.seat(i)
		group.Go(func() error {
			for b := range work {
				started := time.Now()
				b.err = settings.runBatch(running, pair, b)
				b.took = time.Since(started)
				judged := slices.ContainsFunc(b.legs, settings.needsJudge)
				if close(b.done); judged { // the judge gets this core, and may well end the search
					select {
					case <-b.taken:
					case <-running.Done():
					}
				}
			}
			return nil
		})
	}

	next := s.slot(s.Next, s.NextIter)
	for first := true; ; first = false {
		for len(queue) < s.lookahead(workers) && (first && len(queue) == 0 || !budget.spent()) {
			b := &batch{done: make(chan struct{}), taken: make(chan struct{})}
			if b.slots, next = settings.deal(next, s.batchSize(workers), horizon); len(b.slots) == 0 {
				break
			}
			queue = append(queue, b)
			work <- b
		}
		if len(queue) == 0 {
			if over := s.beyond(next.index, next.firstIter); over || next.index == horizon { // the last few belonged to other shards
				s.Next, s.NextIter, s.Done = next.index, next.firstIter, over
				return s.advanced(nil)
			}
			return nil
		}
		b := queue[0]
		queue = queue[1:]
		<-b.done
		if void, err := s.take(ctx, running, b); void || err != nil || s.Done {
			// What a blind process has reached in schedules that do not count, it would not tell again.
			stale = void && s.Blindness.From > 0
			return cutOff(ctx, err)
		}
		close(b.taken)
	}
}

// needsJudge reports whether a leg ends in something that may be a new finding.
func (s *Search) needsJudge(l leg) bool {
	return l.result != nil && (!l.result.Passed() && !s.isRepeat(l.result) || len(l.result.Leaks) > len(s.Leaking))
}

// lookahead is how many batches are handed out ahead of the one to be taken.
func (s *Search) lookahead(workers int) int {
	if s.perSchedule > batchTime || s.NeedsQuiet() {
		return workers
	}
	return 3 * workers
}

func (s *Search) batchSize(workers int) int {
	// Small at first, since most findings come early.
	size := min(int(batchTime/max(s.perSchedule, time.Microsecond)), maxSlots, s.Next)
	if s.Runs > 0 {
		size = min(size, max((s.Runs-s.Next)/(2*workers), 16))
	}
	return max(size, 1)
}

// deal returns up to size of this shard's slots, and the slot after them.
// Every shard runs the profile's schedules, which come one to a batch.
func (s *Search) deal(next slot, size, horizon int) ([]slot, slot) {
	var slots []slot
	for len(slots) < size && !s.beyond(next.index, next.firstIter) && next.index != horizon {
		profiling := next.index < sched.ProfileRuns
		if !profiling && s.Next < sched.ProfileRuns {
			break
		}
		if profiling || s.owns(next.index) {
			slots = append(slots, next)
		}
		if next = s.slot(next.index+1, next.firstIter+next.calls); profiling {
			break
		}
	}
	return slots, next
}

// A new process costs as much as several hundred small schedules. A test whose first
// run differs gets one often at first, then ever more seldom; the periods are prime, so
// that they fall on every shard. Any other test gets a few, in case only a rare path
// has a first use.
func coldPeriod(index int) int {
	switch {
	case index < 300:
		return 13
	case index < 2000:
		return 197
	}
	return 1013
}

var spotChecks = [...]int{31, 1009, 10007}

// cold reports whether a schedule gets a new process, so that what happens on
// first use is explored too.
func (s *Search) cold(index int) bool {
	switch {
	case s.Isolated:
		return true
	case s.Workload != nil || s.native() || s.Exhaustive || index < sched.ProfileRuns:
		return false
	case s.FirstUse:
		return index%coldPeriod(index) == 3
	}
	return slices.Contains(spotChecks[:], index)
}

func (s *Search) request(slots []slot) *wire.Request {
	index := slots[0].index
	request := &wire.Request{
		Scope:  s.scope(),
		Plan:   sched.Plan{Limits: s.Limits, Profile: s.Profile, Cold: s.cold(index), Impatient: !s.Unhurried && s.Workload == nil},
		Params: s.columns(slots),
		Search: &sched.Search{Seed: s.Seed, Strategy: s.Strategy},
		Expect: s.expect(s.cold(index)),
		Trace:  index < sched.ProfileRuns,
	}
	for _, sl := range slots {
		request.Indexes = append(request.Indexes, sl.index)
	}
	return request
}

// runBatch fills in b's legs. Unless the search keeps going, it stops at the first fault.
func (s *Search) runBatch(ctx context.Context, pair *seat, b *batch) error {
	var unexplained *runner.Crash // the rest is run singly, to learn which schedule it was
	for slots := b.slots; len(slots) > 0; {
		if err := ctx.Err(); err != nil {
			return err
		}
		first := slots[0].index
		n := slices.IndexFunc(slots, func(sl slot) bool { return s.cold(sl.index) || s.blind(sl.index) != s.blind(first) })
		switch {
		case n == 0 || unexplained != nil:
			n = 1
		case n < 0:
			n = len(slots)
		}
		l, err := s.runLeg(ctx, pair, slots[:n])
		if crash, ok := errors.AsType[*runner.Crash](err); ok && n > 1 {
			if !s.native() {
				unexplained = crash
				continue
			}
			l.reply, l.result, err = &wire.Reply{}, runner.Crashed(runner.Schedule{}, crash), nil
		}
		if err != nil {
			return err
		}
		if n = l.reply.Passed.Schedules; l.result != nil {
			n++
		}
		l.slots, slots = slots[:n], slots[n:]
		b.legs = append(b.legs, l)
		if l.result != nil && !l.result.Passed() {
			unexplained = nil
			if !s.KeepGoing && !s.isRepeat(l.result) {
				break
			}
		}
	}
	if unexplained != nil && runner.LeftLastWords(unexplained) {
		return unexplained
	}
	return nil
}

// runLeg runs slots that all need the same kind of process, as far as one reply goes.
func (s *Search) runLeg(ctx context.Context, pair *seat, slots []slot) (l leg, err error) {
	worker := pair.blind
	switch first := slots[0].index; {
	case s.blind(first):
	case s.cold(first):
		worker = &runner.Runner{Test: s.Test} // so that the warm process can stay
		defer worker.Close()
		if s.NeedsQuiet() {
			pair.sighted.Close()
		}
	default:
		pair.mu.Lock()
		defer pair.mu.Unlock()
		worker = pair.sighted
	}
	if worker.Worn() {
		worker.Close()
	}
	l.reply, l.result, err = worker.Search(ctx, s.request(slots))
	l.history = worker.History()
	return l, err
}

// take commits a batch, and reports whether the batches after it are void.
func (s *Search) take(ctx, running context.Context, b *batch) (void bool, err error) {
	covered := 0
	for _, l := range b.legs {
		if void, err := s.checkNews(running, l); void || err != nil {
			return true, err
		}
		covered += len(l.slots)
		if n := l.reply.Passed.Schedules; n > 0 {
			s.Coverage.add(l.reply, l.slots[n-1].index)
			if err := s.commit(l.slots[n-1], l.reply.Passed, l.reply.Log); err != nil {
				return true, err
			}
		}
		if l.result != nil {
			if void, err := s.attend(ctx, l); void || err != nil || s.Done {
				return true, err
			}
		}
	}
	if errors.Is(b.err, runner.ErrWarmUp) && s.Workload == nil { // a scenario has logged too much to start over
		s.isolate(nil)
		return true, nil
	}
	if covered > 0 {
		s.perSchedule = b.took / time.Duration(covered)
	}
	return covered < len(b.slots), b.err
}

// attend deals with the schedule that ends a leg.
func (s *Search) attend(ctx context.Context, l leg) (void bool, err error) {
	result, at := l.result, l.slots[len(l.slots)-1]
	if result.Solo && !s.NeedsQuiet() {
		s.Solo = true
		return true, nil // to run it again with no other worker beside it
	}
	before := s.settings()
	if s.Test.Invented {
		if overlap := unsteer(result); s.isRepeat(result) {
			s.avoid(overlap)
		}
	}
	var next course
	if result.Passed() {
		next, err = s.attendLeaks(ctx, result, at)
	} else {
		next, err = s.attendFailure(ctx, judge.Case{Result: result, History: l.history}, at)
	}
	if err != nil || next == changed {
		return true, err
	}
	if !result.Passed() {
		result.Totals.Blind = 0 // it, or one just like it, has been confirmed
	}
	if at.index < sched.ProfileRuns {
		s.addToProfile(result)
	}
	s.Coverage.add(l.reply, at.index)
	return s.settings() != before, s.commit(at, result.Totals, result.Log)
}

// settings sums up what requests are made from.
type settings struct {
	limits                        sched.Limits
	known, ignored, slow, avoided int
}

func (s *Search) settings() settings {
	return settings{s.Limits, len(s.Known), len(s.Ignored), len(s.Slow), len(s.Avoided)}
}
