package search

import (
	"github.com/racehunt/racehunt/internal/judge"
	"github.com/racehunt/racehunt/internal/probe"
	"github.com/racehunt/racehunt/internal/sched"
	"github.com/racehunt/racehunt/internal/worker/wire"
)

// A Workload spreads a scenario's iterations over its schedules.
type Workload struct {
	Iters     int64 // 0 for no limit
	Subagents int
}

// A scenario is the subject of a search with a Workload.
type scenario struct {
	usersTest
	search *Search
}

func (scenario) repeatable() bool        { return true }
func (scenario) wantsDetector() bool     { return true }
func (scenario) instruct(j *judge.Judge) { j.Repeatable = true }

func (c scenario) beyond(at slot) bool {
	iters := c.search.Workload.Iters
	return iters > 0 && at.firstIter >= iters
}

// conversations are the ranges that a conversation's length is drawn from.
// Short ones vary their order thoroughly; long ones have long histories.
var conversations = [...][2]int{{2, 8}, {9, 64}, {65, 400}, {200, 600}}

const maxBatch = 8

func (c scenario) slot(index int, firstIter int64) slot {
	s := c.search
	rand := sched.Rand(sched.Mix(^s.Seed, uint64(index)))
	span := conversations[rand.Below(len(conversations))]
	calls := int64(span[0] + rand.Below(span[1]-span[0]+1))
	if s.Workload.Iters > 0 {
		calls = min(calls, s.Workload.Iters-firstIter)
	}
	return slot{index, firstIter, calls, 1 + rand.Below(maxBatch)}
}

// params counts iterations from 1.
func (c scenario) params(slots []slot) []wire.Column {
	subagents := c.search.Workload.Subagents
	column := func(name string, value func(slot) int) wire.Column {
		column := wire.Column{Name: name}
		for _, sl := range slots {
			column.Values = append(column.Values, value(sl))
		}
		return column
	}
	return []wire.Column{
		column(probe.Schedule, func(sl slot) int { return sl.index + 1 }),
		column(probe.FirstIter, func(sl slot) int { return int(sl.firstIter) + 1 }),
		column(probe.Calls, func(sl slot) int { return int(sl.calls) }),
		column(probe.Batch, func(sl slot) int { return sl.batch }),
		column(probe.Subagents, func(slot) int { return subagents }),
	}
}

// A conversation is a scenario in an exhaustive search: the same short one, again and again.
type conversation struct{ scenario }

func (conversation) slot(index int, _ int64) slot { return slot{index: index, batch: 1} }
func (conversation) beyond(slot) bool             { return false }

// params is asked for one slot at a time.
func (c conversation) params(slots []slot) []wire.Column {
	whole := slots[0]
	whole.calls = c.search.Workload.Iters
	return append(c.scenario.params([]slot{whole}), wire.Column{Name: probe.Minimal, Values: []int{1}})
}
