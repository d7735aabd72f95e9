package sched

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestStepsShowInTheNextReading(t *testing.T) {
	for firstModel, want := range map[bool]int64{false: 10*sendCost + readingCost, true: readingCost} {
		var s Scheduler
		p := script(nil)
		p.FirstModel = firstModel
		start(&s, p)
		before := s.Read()
		for range 10 {
			s.Work(OpNetWrite)
		}
		assert.Equal(t, want, s.Read()-before)
	}
}

func TestAFewStepsDoNotPartEqualTimers(t *testing.T) {
	var s Scheduler
	start(&s, script(nil))
	first := set(&s, ms)
	s.Work(OpGo)
	assert.Equal(t, first.When, set(&s, ms).When)
}

func TestEarlierStepsDoNotCountAgainstAShortTimer(t *testing.T) {
	var s Scheduler
	start(&s, script(nil))
	for range 10 {
		s.Work(OpNetWrite)
	}
	set(&s, 3*sendCost)
	for range 3 {
		require.False(t, s.HasDue())
		s.Work(OpNetWrite)
	}
	assert.True(t, s.HasDue())
}

func TestStepsHoldOthersUpByTheSlopAtMost(t *testing.T) {
	var s Scheduler
	start(&s, script(nil))
	s.Wake(s.Spawn(Point{}, nil))
	before := s.Now()
	for range 1000 {
		s.Work(OpNetWrite)
	}
	assert.InDelta(t, slop, s.Settled()-before, sendCost)
}

func TestOnlyAFastTickerDropsTicks(t *testing.T) {
	ticksInASecond := func(period int64) (ticks int) {
		var s Scheduler
		start(&s, script(nil))
		ticker := &Timer{}
		s.Set(ticker, s.Now()+period, period, Point{})
		for ; ticker.When-Boot <= 1000*ms; ticks++ {
			s.Spend(ticker.When - s.Now())
			s.Repeat(s.Due())
		}
		return ticks
	}
	assert.Equal(t, 2000, ticksInASecond(ms/2))
	assert.InDelta(t, 1600, ticksInASecond(100), 10)
}

func TestTheTimeoutEndsOnlyALongerWait(t *testing.T) {
	for wait, want := range map[int64]End{999 * ms: NotEnded, 1001 * ms: Stuck} {
		var s Scheduler
		sleeper := start(&s, script(nil))
		s.SetTimeout(1000 * ms)
		set(&s, wait)
		s.Block(sleeper)
		s.Next()
		assert.Equal(t, want, s.End)
	}
}
