package shrink

import (
	"flag"
	"os"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/racehunt/racehunt/internal/runner"
	"github.com/racehunt/racehunt/internal/sched"
	"github.com/racehunt/racehunt/internal/worker/wire"
)

// These tests play programs on the scheduler itself. Package finding has those with real workers.

func TestMain(m *testing.M) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	os.Exit(m.Run())
}

// A program lists the sites of each goroutine's operations.
type program [][]uint32

// play runs p to its end, or makes it panic after some steps.
func (p program) play(plan sched.Plan, steps int64) *runner.Result {
	var s sched.Scheduler
	plan.FairFrom, plan.MaxSteps = 1<<40, 1<<40
	s.Begin(&plan)
	left := map[*sched.Task][]uint32{}
	for _, sites := range p {
		t := s.Spawn(sched.Point{}, nil)
		left[t] = sites
		s.Wake(t)
	}
	for t := s.Next(); t != nil && s.Steps < steps; {
		if len(left[t]) == 0 {
			s.Exit(t)
			t = s.Next()
			continue
		}
		site := left[t][0]
		left[t] = left[t][1:]
		t = s.Step(t, sched.Point{Op: sched.OpStore, Site: site, Object: 1})
	}
	r := &runner.Result{Run: wire.Run{Measures: s.Measures, Records: s.Records, Choices: s.Choices}}
	for _, t := range s.Tasks {
		r.Goroutines = append(r.Goroutines, wire.Goroutine{Key: t.Key})
	}
	return r
}

const toTheEnd = 1 << 20

func randomRun(t *rapid.T, steps int64) (program, *course) {
	p := program(rapid.SliceOfN(rapid.SliceOfN(rapid.Uint32Range(1, 3), 1, 8), 2, 4).Draw(t, "program"))
	return p, newCourse(p.play(sched.Plan{Strategy: sched.Random, Seed: rapid.Uint64().Draw(t, "seed")}, steps))
}

func TestARunsOwnOrderRepeatsIt(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		steps := rapid.Int64Range(2, 40).Draw(t, "steps")
		p, c := randomRun(t, steps)
		_, differs := Diverge(c.Result, p.play(c.ordered(c.all()).Plan, steps))
		require.False(t, differs)
	})
}

func TestADelayedStepComesAfterAllThatCan(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		p, c := randomRun(t, toTheEnd)
		i := rapid.IntRange(0, c.steps-1).Draw(t, "move")
		other := newCourse(p.play(c.delayed(i, i+1, c.holds(i+1, len(c.moves))).Plan, toTheEnd))

		var ahead, behind []sched.Visit
		for j, m := range c.moves {
			if j >= i && m.Task == c.moves[i].Task {
				behind = append(behind, m.visit)
			} else {
				ahead = append(ahead, m.visit)
			}
		}
		var got []sched.Visit
		for _, m := range other.moves {
			got = append(got, m.visit)
		}
		require.Equal(t, append(ahead, behind...), got)
	})
}

func TestHalvingCostsWhatMatters(t *testing.T) {
	items := make([]int, 100_000)
	for i := range items {
		items[i] = i
	}
	trials := 0
	kept := halveDown(items, func() bool { return false }, func(some []int) bool {
		trials++
		return slices.Contains(some, 31_337) && slices.Contains(some, 90_001)
	})
	assert.Equal(t, []int{31_337, 90_001}, kept)
	assert.Less(t, trials, 100)
}

func TestHalvingStopsWhenSpent(t *testing.T) {
	trials := 0
	halveDown(make([]int, 1000), func() bool { return trials == 5 }, func([]int) bool { trials++; return false })
	assert.Equal(t, 5, trials)
}

func TestBoundaries(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		high := rapid.IntRange(1, 500).Draw(t, "high")
		edge := rapid.IntRange(0, high-1).Draw(t, "edge")
		holds := func(i int) bool { return i <= edge }
		require.Equal(t, edge, boundary(0, high, holds))
		require.Equal(t, edge, firstBoundary(0, high, holds))
	})
	// In a loop the window opens again and again, and the first time says most.
	assert.Equal(t, 0, firstBoundary(0, 100, func(i int) bool { return i%2 == 0 }))
}

func TestTheLeastStallComesBeforeTheFewestPreemptions(t *testing.T) {
	run := func(stall int64, preemptions int) *runner.Result {
		return &runner.Result{Run: wire.Run{Measures: sched.Measures{Stall: stall, Preemptions: preemptions}}}
	}
	assert.Negative(t, compare(run(0, 9), run(1, 0)))
	assert.Negative(t, compare(run(1e6, 9), run(2e6, 0)))
	assert.Negative(t, compare(run(1e6+101, 0), run(1e6, 1)), "a reading of the clock is no stall")
}
