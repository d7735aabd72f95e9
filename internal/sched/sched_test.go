package sched

import (
	"flag"
	"fmt"
	"os"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func TestMain(m *testing.M) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	os.Exit(m.Run())
}

var strategies = []Strategy{Random, PCT, POS, SURW}

func programs() *rapid.Generator[program] {
	point := rapid.Custom(func(t *rapid.T) Point {
		object := rapid.IntRange(1, 3).Draw(t, "object")
		return Point{Op: rapid.SampledFrom([]Op{OpLoad, OpStore, OpYield, OpUnlock}).Draw(t, "op"), Object: uintptr(object), Site: uint32(object)}
	})
	return rapid.Map(rapid.SliceOfN(rapid.SliceOfN(point, 0, 12), 1, 5), func(p [][]Point) program { return p })
}

func TestChoicesReplayAnyStrategy(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		prog := programs().Draw(t, "program")
		var first, second Scheduler
		order := prog.run(&first, plan(rapid.SampledFrom(strategies).Draw(t, "strategy"), rapid.Uint64().Draw(t, "seed")))
		require.Equal(t, order, prog.run(&second, script(first.Choices)))
		require.Equal(t, first.Digest, second.Digest)
		require.Equal(t, first.Choices, second.Choices)
		require.Equal(t, first.Preemptions, second.Preemptions)
	})
}

func TestAScheduleDoesNotDependOnEarlierOnes(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		prog, strategy := programs().Draw(t, "program"), rapid.SampledFrom(strategies).Draw(t, "strategy")
		var fresh, used Scheduler
		programs().Draw(t, "earlier").run(&used, plan(POS, 9))
		prog.run(&fresh, plan(strategy, 5))
		prog.run(&used, plan(strategy, 5))
		require.Equal(t, fresh.Records, used.Records)
	})
}

func TestTheUsualPolicyNeverPreempts(t *testing.T) {
	var s Scheduler
	assert.Equal(t, []int{0, 0, 1, 1, 2, 2}, program{touch(1, 2), touch(1, 2), touch(1, 2)}.run(&s, script(nil)))
	assert.Empty(t, s.Choices)
	assert.Equal(t, Deadlocked, s.End, "nothing told it that the test had ended")
}

func TestAChoiceThatDoesNotFitIsSkipped(t *testing.T) {
	var s Scheduler
	prog := program{touch(1, 2), touch(1, 2)}
	prog.run(&s, script(nil))
	assert.Equal(t, []int{0, 0, 1, 1}, prog.run(&s, script([]Choice{{After: s.Tasks[1].Key, Step: 2, Run: 12345}})))
}

// share is how many of 2,000 schedules give an order that hit accepts.
func share(prog program, strategy Strategy, profile *Profile, hit func([]int) bool) float64 {
	var s Scheduler
	hits := 0
	for seed := range uint64(2000) {
		p := plan(strategy, seed)
		if p.Profile = profile; hit(prog.run(&s, p)) {
			hits++
		}
	}
	return float64(hits) / 2000
}

func TestEveryStrategyReachesEveryOrder(t *testing.T) {
	for _, strategy := range strategies {
		orders := map[string]bool{}
		share(program{nil, touch(1, 2), touch(1, 2)}, strategy, &Profile{Decisions: []int{6}}, func(order []int) bool {
			orders[fmt.Sprint(order)] = true
			return false
		})
		assert.Len(t, orders, 6, "strategy %d", strategy)
	}
}

// One goroutine must take thirty steps before the other takes its first.
func TestPrioritiesLetOneGoroutineGetFarAhead(t *testing.T) {
	prog := program{nil, touch(1, 1), append(touch(2, 30), touch(1, 1)...)}
	late := func(order []int) bool { return order[0] == 2 }
	profile := &Profile{Decisions: []int{32}}
	assert.Zero(t, share(prog, Random, profile, late))
	assert.Greater(t, share(prog, PCT, profile, late), 0.05)
	assert.Greater(t, share(prog, POS, profile, late), 0.02)
}

func TestSURWIsEvenWhateverLiesBetween(t *testing.T) {
	prog := program{nil, touch(1, 2), slices.Concat(touch(2, 40), touch(1, 1), touch(2, 40), touch(1, 1))}
	var s Scheduler
	prog.run(&s, script(nil))
	weights := []Weight{{Key: s.Tasks[1].Key, Count: 4}, {Key: s.Tasks[2].Key, Count: 2}, {Key: s.Tasks[3].Key, Count: 2}}
	slices.SortFunc(weights, func(a, b Weight) int { return map[bool]int{true: -1, false: 1}[a.Key < b.Key] })
	profile := &Profile{Groups: []Group{{Sites: []uint32{1}, Weights: weights, Total: 4}}}
	for _, want := range [][]int{{1, 1, 2, 2}, {2, 1, 2, 1}, {2, 2, 1, 1}} {
		assert.InDelta(t, 1.0/6, share(prog, SURW, profile, func(order []int) bool { return slices.Equal(order, want) }), 0.04, "%v", want)
	}
}

func TestASpinnerStarvesNobody(t *testing.T) {
	for _, strategy := range append(strategies, Scripted) {
		for seed := range uint64(20) {
			var s Scheduler
			spinner := start(&s, plan(strategy, seed))
			s.Wake(s.Spawn(Point{}, nil))
			for s.Step(spinner, Point{Op: OpLoad, Object: 1, Site: 1}) == spinner {
				require.Less(t, s.Steps, int64(2*timeSlice), "strategy %d", strategy)
			}
		}
	}
}

func TestReadySetKeepsItsThreeOrders(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		set, model := readySet{ranked: true}, []*Task{}
		member := func(t *rapid.T) int {
			if len(model) == 0 {
				t.Skip()
			}
			return rapid.IntRange(0, len(model)-1).Draw(t, "member")
		}
		t.Repeat(map[string]func(*rapid.T){
			"add": func(t *rapid.T) {
				model = append(model, &Task{priority: rapid.Uint64().Draw(t, "priority")})
				set.add(model[len(model)-1])
			},
			"remove": func(t *rapid.T) {
				i := member(t)
				set.remove(model[i])
				model = slices.Delete(model, i, i+1)
			},
			"rank": func(t *rapid.T) { set.rank(model[member(t)], rapid.Uint64().Draw(t, "priority")) },
			"": func(t *rapid.T) {
				require.Equal(t, len(model), set.len())
				at := set.oldest
				for _, task := range model {
					require.Same(t, task, at)
					require.Same(t, task, set.all[task.slot])
					require.GreaterOrEqual(t, set.top(nil).priority, task.priority)
					at = at.newer
				}
			},
		})
	})
}

func TestAStepAllocatesNothing(t *testing.T) {
	for _, strategy := range strategies {
		s := Scheduler{Outcome: Outcome{Records: make([]Record, 0, 4096), Choices: make([]Choice, 0, 4096)}}
		running := start(&s, plan(strategy, 1))
		s.Wake(s.Spawn(Point{}, nil))
		s.Wake(s.Spawn(Point{}, nil))
		assert.Zero(t, testing.AllocsPerRun(1000, func() { running = s.Step(running, Point{Op: OpStore, Object: 1}) }))
	}
}

// BenchmarkStep shows how the cost of a step grows with the goroutines that can run.
func BenchmarkStep(b *testing.B) {
	for i, strategy := range strategies {
		for _, ready := range []int{100, 10_000} {
			b.Run(fmt.Sprint([]string{"random", "pct", "pos", "surw"}[i], "/", ready), func(b *testing.B) {
				var s Scheduler
				running := start(&s, plan(strategy, 1))
				for range ready {
					s.Wake(s.Spawn(Point{}, nil))
				}
				for b.Loop() {
					s.Choices, s.Records = s.Choices[:0], s.Records[:0]
					running = s.Step(running, Point{Op: OpStore, Object: 1})
				}
			})
		}
	}
}
