package sched

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

const ms = int64(1e6)

func set(s *Scheduler, after int64) *Timer {
	t := &Timer{}
	s.Set(t, s.Now()+after, 0, Point{Site: 7})
	return t
}

// firesEarly reports whether any of 50 schedules fires a timer during 20 steps.
func firesEarly(after int64, adjust func(*Plan)) bool {
	for seed := range uint64(50) {
		var s Scheduler
		p := plan(Random, seed)
		p.Timing, p.Slack = Anytime, 50*ms
		adjust(p)
		t := start(&s, p)
		set(&s, after)
		for range 20 {
			if s.Step(t, Point{Op: OpStore}) == &s.Clock {
				return true
			}
		}
	}
	return false
}

func TestOnlyShortTimersRaceWithWork(t *testing.T) {
	assert.True(t, firesEarly(50*ms, func(*Plan) {}))
	assert.False(t, firesEarly(50*ms+1, func(*Plan) {}))
	assert.False(t, firesEarly(ms, func(p *Plan) { p.Timing = Patient }))
}

func TestStallsNeverAddUpToMoreThanTheSlack(t *testing.T) {
	for _, timing := range []Timing{Anytime, Tardy, Eager} {
		var longest int64
		for seed := range uint64(100) {
			var s Scheduler
			p := plan(Random, seed)
			p.Timing, p.Slack = timing, 50*ms
			sleeper := start(&s, p)
			const naps = 40
			for range naps {
				due := s.Now() + 10*ms
				set(&s, 10*ms)
				if s.Step(sleeper, Point{Op: OpStore}) != &s.Clock {
					s.Block(sleeper)
					require.Same(t, &s.Clock, s.Next())
				}
				require.NotNil(t, s.Due())
				require.Greater(t, s.Now(), due, "no wait ends on the dot")
				s.Wake(sleeper)
				require.Same(t, sleeper, s.Next())
			}
			require.LessOrEqual(t, s.Passed(), naps*(10*ms+wakeCost)+p.Slack)
			longest = max(longest, s.Stall)
		}
		assert.Equal(t, 50*ms, longest)
	}
}

func TestWorkMovesTheClockNoFasterThanAProcessorWould(t *testing.T) {
	var s Scheduler
	start(&s, script(nil))
	set(&s, 100*ms)
	steps := int64(0)
	for ; !s.HasDue(); steps++ {
		s.Work(OpLock)
	}
	assert.Equal(t, graceSteps+100*ms/stepCost, steps)
}

func TestHurryLeavesLongerTimeoutsAlone(t *testing.T) {
	var s Scheduler
	p := script(nil)
	p.Hurry = 100 * ms
	start(&s, p)
	set(&s, 5000*ms)
	for range 2_000_000 {
		s.Work(OpLock)
	}
	assert.False(t, s.HasDue())
}

func TestHeavyWorkIsOverdueOnlyLongAfterItsTimer(t *testing.T) {
	for wait, want := range map[int64]End{300 * ms: Overdue, 5000 * ms: NotEnded} {
		var s Scheduler
		p := script(nil)
		p.Impatient = true
		worker := start(&s, p)
		set(&s, wait)
		s.RealTimePassed(3000*ms, 3000*ms)
		s.Step(worker, Point{Op: OpLock})
		assert.Equal(t, want, s.End)
	}
}

func TestEveryReadingDiffers(t *testing.T) {
	var s Scheduler
	start(&s, script(nil))
	assert.Less(t, s.Read(), s.Read())
	assert.Less(t, s.Glance(), s.Glance())
}

func TestOnlyReadingsOfTheProgramsOwnMakeABusyLoop(t *testing.T) {
	var s Scheduler
	start(&s, script(nil))
	for range 2 * hurriedGrace {
		s.Glance()
	}
	assert.Zero(t, s.BusyTime)
	for range 2 * hurriedGrace {
		s.Read()
	}
	assert.Positive(t, s.BusyTime)
}

func TestTimersFireInOrderOnceAllAreBlocked(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var s Scheduler
		sleeper := start(&s, script(nil))
		var want, got []int64
		for _, after := range rapid.SliceOf(rapid.Int64Range(1, 20)).Draw(t, "timers") {
			if timer := set(&s, after*longestNap); rapid.Bool().Draw(t, "stopped") {
				require.True(t, s.Stop(timer))
				require.False(t, s.Stop(timer))
			} else {
				want = append(want, timer.When)
			}
		}
		s.Block(sleeper)
		for s.Next() == &s.Clock {
			for timer := s.Due(); timer != nil; timer = s.Due() {
				require.GreaterOrEqual(t, s.Now(), timer.When)
				require.LessOrEqual(t, s.Now(), timer.When+wakeCost)
				got = append(got, timer.When)
			}
		}
		slices.Sort(want)
		require.Equal(t, want, got)
		require.Equal(t, Deadlocked, s.End)
	})
}

func TestOnlyResidentTimersOutliveASchedule(t *testing.T) {
	var s Scheduler
	start(&s, script(nil))
	kept := set(&s, 10*ms)
	s.KeepSurvivors(false)
	start(&s, script(nil))
	dropped, began := set(&s, ms), s.Now()
	s.Read()
	start(&s, script(nil))
	assert.False(t, dropped.Pending())
	assert.True(t, kept.Pending())
	assert.Equal(t, began+10*ms, kept.When)
	assert.Equal(t, began, s.Now())
}

func TestWorkThatBeatsItsTimersIsNotOverdue(t *testing.T) {
	var s Scheduler
	plan := script(nil)
	plan.Impatient = true
	start(&s, plan)
	for range 10 {
		limit := set(&s, 1e6)
		s.RealTimePassed(overdueAfter/2, overdueAfter/2)
		s.Stop(limit)
	}
	require.Zero(t, s.Owed)
	set(&s, 1e6)
	for range 3 {
		s.RealTimePassed(overdueAfter/2, overdueAfter/2)
	}
	require.Positive(t, s.Owed)
}

func TestABusyMachineMakesNoScheduleOverdue(t *testing.T) {
	var s Scheduler
	plan := script(nil)
	plan.Impatient = true
	start(&s, plan)
	set(&s, 1e6)
	s.RealTimePassed(10*overdueAfter, overdueAfter/2)
	require.Zero(t, s.Owed)
}

func TestOnlyTheFirstChangesToFoldersAreSlow(t *testing.T) {
	var s Scheduler
	s.Begin(&Plan{})
	for n := 1; n <= 1000; n++ {
		if s.SpendOnChange(); n == 12 {
			assert.Greater(t, s.Passed(), int64(time.Millisecond))
		}
	}
	assert.Less(t, s.Passed(), int64(25*time.Millisecond))
}
