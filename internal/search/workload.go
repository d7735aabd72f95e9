package search

import (
	"github.com/racehunt/racehunt/internal/probe"
	"github.com/racehunt/racehunt/internal/sched"
	"github.com/racehunt/racehunt/internal/worker/wire"
)

// A Workload spreads a scenario's iterations over its schedules.
type Workload struct {
	Iters     int64 // 0 for no limit
	Subagents int
}

// A slot is one schedule's place in a search.
type slot struct {
	index            int
	firstIter, calls int64
	batch            int
}

// conversations are the ranges that a conversation's length is drawn from.
// Short ones vary their order thoroughly; long ones have long histories.
var conversations = [...][2]int{{2, 8}, {9, 64}, {65, 400}, {200, 600}}

const maxBatch = 8

func (s *Search) slot(index int, firstIter int64) slot {
	if s.Workload == nil {
		return slot{index: index}
	}
	rand := sched.Rand(sched.Mix(^s.Seed, uint64(index)))
	span := conversations[rand.Below(len(conversations))]
	calls := int64(span[0] + rand.Below(span[1]-span[0]+1))
	if s.Workload.Iters > 0 {
		calls = min(calls, s.Workload.Iters-firstIter)
	}
	return slot{index, firstIter, calls, 1 + rand.Below(maxBatch)}
}

// columns returns the parameters of each slot; iterations count from 1.
func (s *Search) columns(slots []slot) []wire.Column {
	if s.Test.Invented {
		return s.steering(len(slots))
	}
	if s.Workload == nil {
		return nil
	}
	column := func(name string, value func(slot) int) wire.Column {
		c := wire.Column{Name: name}
		for _, sl := range slots {
			c.Values = append(c.Values, value(sl))
		}
		return c
	}
	return []wire.Column{
		column(probe.Schedule, func(sl slot) int { return sl.index + 1 }),
		column(probe.FirstIter, func(sl slot) int { return int(sl.firstIter) + 1 }),
		column(probe.Calls, func(sl slot) int { return int(sl.calls) }),
		column(probe.Batch, func(sl slot) int { return sl.batch }),
		column(probe.Subagents, func(slot) int { return s.Workload.Subagents }),
	}
}
