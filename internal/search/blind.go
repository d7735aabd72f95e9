package search

import (
	"context"
	"errors"
	"slices"

	"github.com/racehunt/racehunt/internal/runner"
)

// Most schedules show the race detector nothing new, and it takes most of their
// time. So once new orders have become rare, schedules run in a blind worker,
// which is the same binary with the detector switched off. The detector still
// sees each one that shows a new order or reaches new code, and a sample of the rest.
const (
	// The search asks whether to go blind after each round of this many schedules,
	// and does if at most one in rareNews of them showed a new order.
	sightedRound = 100
	rareNews     = 5
	// The sample is the first sampleSize of every samplePeriod, which is prime, to fall on every shard.
	samplePeriod = 2039
	sampleSize   = 32
)

// Blindness is the part of a search's state that says which schedules the detector sees.
type Blindness struct {
	From     int   // the first schedule that may be blind; 0 until that is decided
	RoundEnd int   // until then, the schedule before which it is decided next
	News     int   // the schedules of this round that have shown a new order
	Sighted  []int // later ones that went otherwise under the detector
	Reached  map[uint32]bool
}

// mayGoBlind reports whether a second kind of process can run beside the first.
func (s *Search) mayGoBlind() bool {
	return s.Test.CanGoBlind() && s.Workload == nil && !s.Isolated && !s.NeedsQuiet()
}

// horizon returns the first schedule that cannot be dealt yet, or 0 if all can.
func (s *Search) horizon() int {
	b := &s.Blindness
	if b.From > 0 || !s.mayGoBlind() {
		return 0
	}
	if b.RoundEnd > 0 && s.Next >= b.RoundEnd && b.News*rareNews*max(s.Shards, 1) <= sightedRound {
		b.From = b.RoundEnd
		return 0
	}
	if s.Next >= b.RoundEnd {
		b.RoundEnd, b.News = b.RoundEnd+sightedRound, 0
	}
	return b.RoundEnd
}

func (s *Search) blind(index int) bool {
	b := &s.Blindness
	return b.From > 0 && index >= b.From && index%samplePeriod >= sampleSize && !slices.Contains(b.Sighted, index) && !s.cold(index) && s.mayGoBlind()
}

// news returns the slots of a leg that showed an order, or reached code, that none before them had.
func (s *Search) news(l leg) []slot {
	novel := map[int]bool{}
	for i, order := range l.reply.Orders {
		novel[l.reply.SeenAt[i]] = novel[l.reply.SeenAt[i]] || !s.Coverage.Orders[order]
	}
	for i, code := range l.reply.Code {
		novel[l.reply.ReachedAt[i]] = novel[l.reply.ReachedAt[i]] || !s.Blindness.Reached[code]
	}
	slots := l.slots
	if l.result != nil && !l.result.Passed() { // the judge will run that one
		slots = slots[:len(slots)-1]
	}
	return slices.DeleteFunc(slices.Clone(slots), func(sl slot) bool { return !novel[sl.index] })
}

// checkNews shows the detector what is new in a leg, before the leg counts. It
// reports whether one of them went otherwise, so that the leg must be run again.
func (s *Search) checkNews(ctx context.Context, l leg) (void bool, err error) {
	news := s.news(l)
	if !s.blind(l.slots[0].index) {
		s.Blindness.News += len(news)
		return false, nil
	}
	sighted := s.runner(0)
	if len(news) > 0 {
		s.seat(0).mu.Lock()
		defer s.seat(0).mu.Unlock()
	}
	for rest := news; len(rest) > 0; {
		if sighted.Worn() {
			sighted.Close()
		}
		request := s.request(rest)
		request.Expect.AnyLeaks = true // the blind run has told
		reply, result, err := sighted.Search(ctx, request)
		if _, crashed := errors.AsType[*runner.Crash](err); crashed {
			s.Blindness.Sighted = append(slices.Clip(s.Blindness.Sighted), request.Indexes...)
			return true, nil
		}
		if err != nil {
			return true, err
		}
		rest = rest[reply.Passed.Schedules:]
		if result != nil && !s.isRepeat(result) {
			s.Blindness.Sighted = append(slices.Clip(s.Blindness.Sighted), rest[0].index)
			return true, nil
		}
		if result != nil {
			rest = rest[1:]
		}
	}
	if s.Blindness.Reached == nil {
		s.Blindness.Reached = map[uint32]bool{}
	}
	for _, code := range l.reply.Code {
		s.Blindness.Reached[code] = true
	}
	s.Totals.Blind -= len(news)
	return false, nil
}
