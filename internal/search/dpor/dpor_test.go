package dpor

import (
	"flag"
	"maps"
	"math/bits"
	"os"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/racehunt/racehunt/internal/sched"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1") // the command line may still override these
	_ = flag.Set("rapid.checks", "60")
	_ = flag.Set("rapid.nofailfile", "true")
	os.Exit(m.Run())
}

// families are operations that tend to meet.
var families = [][]sched.Op{
	{sched.OpLoad, sched.OpStore},
	{sched.OpLoad, sched.OpStore, sched.OpChoose, sched.OpYield},
	{sched.OpLock, sched.OpLock, sched.OpRLock},
	{sched.OpLock, sched.OpTryLock},
	{sched.OpSend, sched.OpRecv, sched.OpSelect, sched.OpSelect, sched.OpTryRecv, sched.OpClose},
	{sched.OpGroupAdd, sched.OpGroupWait, sched.OpLoad, sched.OpStore},
	{sched.OpSleep, sched.OpTimerNew, sched.OpTimerStop, sched.OpLoad},
}

func programs(t *rapid.T) program {
	ops := slices.Concat(rapid.SliceOfN(rapid.SampledFrom(families), 1, 2).Draw(t, "families")...)
	bit := rapid.IntRange(0, 1)
	p := make(program, rapid.IntRange(2, 4).Draw(t, "goroutines"))
	insert := func(id, from int, in instruction) int {
		at := rapid.IntRange(from, len(p[id])).Draw(t, "at")
		p[id] = slices.Insert(p[id], at, in)
		return at
	}
	closers := map[sched.Op]sched.Op{sched.OpLock: sched.OpUnlock, sched.OpTryLock: sched.OpUnlock,
		sched.OpRLock: sched.OpRUnlock, sched.OpGroupAdd: sched.OpGroupDone}
	for n := range rapid.IntRange(len(p), 9-len(p)/2).Draw(t, "operations") {
		id := len(p) - 1 - n%len(p)
		in := instruction{rapid.SampledFrom(ops).Draw(t, "op"), bit.Draw(t, "a"), bit.Draw(t, "b")}
		at := insert(id, 0, in)
		if closer, ok := closers[in.Op]; ok {
			insert(id, at+1, instruction{Op: closer, A: in.A})
		}
	}
	for id := 1; id < len(p); id++ {
		insert(rapid.IntRange(0, id-1).Draw(t, "parent"), 0, instruction{Op: sched.OpGo, A: id})
	}
	return p
}

func (p program) triesLocks() bool {
	return slices.ContainsFunc(slices.Concat(p...), func(in instruction) bool { return in.Op == sched.OpTryLock })
}

// tooMany is how many schedules brute force may take before a program is passed over.
const tooMany = 1500

// bruteForce runs every schedule, sharing no code with the search. It returns the
// fewest preemptions that each outcome takes, or nil if there are too many schedules.
func bruteForce(p program, config Config) map[string]int {
	type fork struct {
		choices []sched.Choice
		from    int // the first record at which it may depart again
	}
	outcomes := map[string]int{}
	for runs, forks := 0, []fork{{}}; len(forks) > 0; runs++ {
		if runs > tooMany {
			return nil
		}
		f := forks[len(forks)-1]
		forks = forks[:len(forks)-1]
		r := execute(p, f.choices, config, p.triesLocks())
		if r.preemptions > config.Bound {
			continue
		}
		if fewest, ok := outcomes[r.outcome]; !ok || r.preemptions < fewest {
			outcomes[r.outcome] = r.preemptions
		}
		ready, last := map[uint64]bool{}, sched.Choice{After: sched.ClockKey}
		for i, record := range r.Records {
			key := r.Keys[record.Task]
			depart := func(c sched.Choice) {
				if i >= f.from {
					forks = append(forks, fork{append(slices.Clip(f.choices), c), i + 1})
				}
			}
			switch {
			case record.Op == sched.MarkWake:
				ready[r.Keys[record.Arg]] = true
			case record.Op == sched.MarkBlock, record.Op == sched.MarkExit:
				delete(ready, key)
			case record.Op == sched.OpChoose:
				depart(sched.Choice{After: key, Step: record.Step, Value: 1})
			case record.Op == sched.MarkCase && bits.OnesCount64(record.Object) > 1:
				depart(sched.Choice{After: key, Step: record.Step, Value: 1})
			case !record.Op.IsMark() && record.Flags&sched.Decided != 0:
				for other := range ready {
					if other != key {
						depart(run(last, other))
					}
				}
				if record.Flags&sched.TimerReady != 0 {
					depart(run(last, sched.ClockKey))
				}
			}
			if !record.Op.IsMark() {
				last = sched.Choice{After: key, Step: record.Step}
			}
		}
	}
	return outcomes
}

// walk runs one tree to its end, so that no other can make up for what it misses.
func walk(t rapid.TB, p program, config Config) (outcomes map[string]int, runs int) {
	tr := &tree{model: model{timers: config.Timers, tryLocks: p.triesLocks()}, bound: config.Bound}
	outcomes = map[string]int{}
	for more := true; more; more = tr.advance() {
		if runs > tooMany {
			t.Skip("too many schedules")
		}
		r := execute(p, tr.choices(), config, tr.tryLocks)
		require.LessOrEqual(t, r.preemptions, config.Bound)
		outcomes[r.outcome]++
		tr.add(&r.Trace)
		runs++
	}
	require.Empty(t, tr.gap)
	return outcomes, runs
}

func reachesEveryOutcome(t *rapid.T, bound int) {
	p, config := programs(t), Config{Bound: bound, Timers: rapid.Bool().Draw(t, "timers")}
	want := bruteForce(p, config)
	if want == nil {
		t.Skip("too many schedules")
	}
	got, _ := walk(t, p, config)
	require.Equal(t, slices.Sorted(maps.Keys(want)), slices.Sorted(maps.Keys(got)), "%v", p)
}

func TestReducedSearchReachesEveryOutcome(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) { reachesEveryOutcome(t, Unbounded) })
}

func TestBoundedSearchReachesEveryOutcomeWithinItsBound(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) { reachesEveryOutcome(t, rapid.IntRange(0, 2).Draw(t, "bound")) })
}

// Programs too large for brute force still have their shallow outcomes checked.
func TestReducedSearchReachesShallowOutcomes(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		p := programs(t)
		for id, more := range programs(t) {
			if id < len(p) {
				p[id] = append(p[id], slices.DeleteFunc(more, func(in instruction) bool { return in.Op == sched.OpGo })...)
			}
		}
		want := bruteForce(p, Config{Bound: 1})
		got, _ := walk(t, p, Config{Bound: Unbounded})
		require.Subset(t, slices.Collect(maps.Keys(got)), slices.Collect(maps.Keys(want)), "%v", p)
	})
}

// search runs at most limit schedules.
func search(p program, config Config, limit int, edit func(run int, r *result)) (*Search, map[string]int) {
	s, outcomes := New(config), map[string]int{}
	for run := 0; !s.Done() && run < limit; run++ {
		r := execute(p, s.Next(), config, s.TryLocks())
		if outcomes[r.outcome]++; edit != nil {
			edit(run, &r)
		}
		s.Add(&r.Trace)
	}
	return s, outcomes
}

func TestAnUnfinishedSearchClaimsOnlyWhatItCovered(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		p, config := programs(t), Config{Bound: Unbounded, Timers: true}
		all := bruteForce(p, config)
		if all == nil {
			t.Skip("too many schedules")
		}
		s, got := search(p, config, rapid.IntRange(1, 60).Draw(t, "runs"), nil)
		require.Equal(t, s.Done(), s.Covered() == Unbounded)
		for outcome, preemptions := range all {
			if preemptions <= s.Covered() {
				require.Contains(t, got, outcome, "%v", p)
			}
		}
	})
}

func spawning(bodies ...[]instruction) program {
	p := program{nil}
	for i, body := range bodies {
		p[0] = append(p[0], instruction{Op: sched.OpGo, A: i + 1})
		p = append(p, body)
	}
	return p
}

func repeat(op sched.Op, object, n int) []instruction {
	return slices.Repeat([]instruction{{Op: op, A: object}}, n)
}

func TestSchedulesRun(t *testing.T) {
	joined := spawning(repeat(sched.OpGroupDone, 0, 1), repeat(sched.OpGroupDone, 0, 1), repeat(sched.OpGroupDone, 0, 1))
	joined[0] = slices.Concat(repeat(sched.OpGroupAdd, 0, 3), joined[0], repeat(sched.OpGroupWait, 0, 1))
	for name, c := range map[string]struct {
		program
		runs int
	}{
		"separate variables": {spawning(repeat(sched.OpStore, 0, 9), repeat(sched.OpStore, 1, 9)), 1},
		"readers":            {spawning(repeat(sched.OpLoad, 0, 9), repeat(sched.OpLoad, 0, 9)), 1},
		"a wait group":       {joined, 1},
		"writers":            {spawning(repeat(sched.OpStore, 0, 3), repeat(sched.OpStore, 0, 3)), 20}, // 6 choose 3
	} {
		_, runs := walk(t, c.program, Config{Bound: Unbounded})
		assert.Equal(t, c.runs, runs, name)
	}
}

func TestAWatchedTestGetsEveryInterleaving(t *testing.T) {
	p := program{{{Op: sched.OpGo, A: 1}, {Op: sched.OpStore}}, {{Op: sched.OpStore, A: 1}}}
	orders := map[uint64]bool{}
	s, _ := search(p, Config{Bound: Unbounded}, 100, func(_ int, r *result) {
		var order uint64
		for _, record := range r.Records {
			if !record.Op.IsMark() {
				order = order*4 + uint64(record.Task)
			}
		}
		orders[order], r.Watched = true, true
	})
	assert.Equal(t, Unbounded, s.Covered())
	assert.Len(t, orders, 6) // two steps of each goroutine
}

func TestGaps(t *testing.T) {
	writers := spawning(repeat(sched.OpStore, 0, 2), repeat(sched.OpStore, 0, 2))
	for gap, c := range map[Gap]struct {
		program
		edit func(int, *result)
	}{
		Looping:    {spawning(repeat(sched.OpCAS, 0, 1), repeat(sched.OpStore, 0, 1)), nil},
		Diverged:   {writers, func(run int, r *result) { r.Records[2].Site += uint32(run) }},
		Unfinished: {writers, func(_ int, r *result) { r.Records = r.Records[:len(r.Records)-1] }},
		TooLong:    {spawning(repeat(sched.OpStore, 0, maxMoves+1)), nil},
	} {
		s, _ := search(c.program, Config{Bound: Unbounded}, 5000, c.edit)
		assert.True(t, s.Done(), gap)
		assert.Equal(t, gap, s.Gap())
		assert.NotEqual(t, Unbounded, s.Covered(), gap)
	}
}

func TestABoundIsKept(t *testing.T) {
	p := spawning(repeat(sched.OpStore, 0, 3), repeat(sched.OpStore, 0, 3))
	s, _ := search(p, Config{Bound: 1}, 1000, func(_ int, r *result) { assert.LessOrEqual(t, r.preemptions, 1) })
	assert.True(t, s.Done())
	assert.Equal(t, 1, s.Covered())
}
