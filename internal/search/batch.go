package search

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/racehunt/racehunt/internal/runner"
	"github.com/racehunt/racehunt/internal/sched"
	"github.com/racehunt/racehunt/internal/worker/wire"
)

// A batch is a run of schedules for one worker.
type batch struct {
	slots []slot
	done  chan struct{}
	taken chan struct{}
	parts []part
	took  time.Duration
	err   error
}

func newBatch() *batch { return &batch{done: make(chan struct{}), taken: make(chan struct{})} }

// A part is as much of a batch as one reply covers.
type part struct {
	slots   []slot
	reply   *wire.Reply
	result  *runner.Result // of the last slot, if it needs attention
	history runner.History
}

func (p part) last() slot { return p.slots[len(p.slots)-1] }

// run runs a batch. If that has work for the judge, the judge gets this core, and may well end the search.
func (s *Search) run(ctx context.Context, w *worker, b *batch) {
	started := time.Now()
	b.err = s.runParts(ctx, w, b)
	b.took = time.Since(started)
	waits := slices.ContainsFunc(b.parts, func(p part) bool {
		return p.result != nil && (s.isNews(p.result) || len(p.result.Leaks) > len(s.Survivors.Usual))
	})
	close(b.done)
	if waits {
		select {
		case <-b.taken:
		case <-ctx.Done():
		}
	}
}

func (s *Search) isNews(r *runner.Result) bool { return !r.Passed() && !s.isRepeat(r) }

// runParts fills in b's parts. Unless the search keeps going, it stops at the first new fault.
func (s *Search) runParts(ctx context.Context, w *worker, b *batch) error {
	var unexplained *runner.Crash // the rest is run singly, to learn which schedule it was
	orCrash := func(err error) error {
		if unexplained != nil && runner.LeftLastWords(unexplained) && !errors.Is(err, context.Canceled) {
			return unexplained
		}
		return err
	}
	for slots := b.slots; len(slots) > 0; {
		n := 1
		if unexplained == nil {
			n = s.inOneProcess(slots)
		}
		p, err := s.runPart(ctx, w, slots[:n])
		if crash, ok := errors.AsType[*runner.Crash](err); ok && n > 1 {
			if !s.native() {
				unexplained = crash
				continue
			}
			p.slots, p.reply, p.result, err = slots[:1], &wire.Reply{}, runner.Crashed(runner.Schedule{}, crash), nil
		}
		if err != nil {
			return orCrash(err)
		}
		b.parts, slots = append(b.parts, p), slots[len(p.slots):]
		if p.result == nil || p.result.Passed() {
			continue
		}
		if p.result.Crashed {
			unexplained = nil
		}
		if !s.KeepGoing && s.isNews(p.result) {
			return nil // the rest, and any crash among them, come again
		}
	}
	return orCrash(nil)
}

// inOneProcess counts the first slots that can run in the same process.
func (s *Search) inOneProcess(slots []slot) int {
	blind := s.blind(slots[0].index)
	n := slices.IndexFunc(slots, func(sl slot) bool { return s.cold(sl.index) || s.blind(sl.index) != blind })
	if n < 0 {
		return len(slots)
	}
	return max(n, 1)
}

// runPart runs slots as far as one reply goes.
func (s *Search) runPart(ctx context.Context, w *worker, slots []slot) (p part, err error) {
	process := &w.detecting
	if first := slots[0].index; s.blind(first) {
		process = &w.blind
	} else if s.cold(first) {
		process = &runner.Runner{Test: s.Test} // so that the warm one can stay
		defer process.Close()
	}
	if process.Spent() {
		process.Close()
	}
	if p.reply, p.result, err = process.Search(ctx, s.request(slots)); err != nil {
		return p, err
	}
	n := p.reply.Passed.Schedules
	if p.result != nil {
		n, p.history = n+1, process.History()
	}
	p.slots = slots[:n]
	return p, nil
}

func (s *Search) request(slots []slot) *wire.Request {
	index, subject := slots[0].index, s.subject()
	request := &wire.Request{
		Scope:  s.scope(),
		Plan:   sched.Plan{Limits: s.Limits, Profile: s.Profile, Cold: s.cold(index), Impatient: !s.Unhurried && !subject.repeatable()},
		Params: subject.params(slots),
		Search: &sched.Search{Seed: s.Seed, Strategy: s.Strategy},
		Expect: s.expect(s.cold(index)),
		Trace:  index < sched.ProfileRuns,
	}
	request.Plan.Boot = s.boot(index)
	for _, sl := range slots {
		request.Indexes = append(request.Indexes, sl.index)
	}
	return request
}
