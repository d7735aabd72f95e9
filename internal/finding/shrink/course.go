package shrink

import (
	"cmp"
	"maps"
	"slices"

	"github.com/racehunt/racehunt/internal/runner"
	"github.com/racehunt/racehunt/internal/sched"
)

// A course is a run as a list of moves, from which orders are made: the run's
// own, or one in which some of it happens later.
type course struct {
	*runner.Result
	// moves[n-1] is step n. After the steps come the moves of the goroutines that
	// could still have run at the end.
	moves []move
	steps int
	end   int // the index past the move in which it failed, or else steps
	// endless is set if only the start of the run is kept. Its orders then end early too.
	endless bool
}

// A move is one step, or one that a goroutine was ready to take.
type move struct {
	sched.Record
	from     sched.Hold  // where its goroutine stood before it
	visit    sched.Visit // and after it
	previous int         // the index of that goroutine's move before, or -1
	ready    int         // the index from which it could have been made
	option   bool        // it has an unusual option
	taken    int32       // that option, or a select's case
	cases    uint64      // and those that were ready, if several were
	chosen   bool        // the case was not the usual one
}

func newCourse(r *runner.Result) *course {
	c := &course{Result: r, endless: r.End == sched.OutOfSteps}
	records := r.Records
	if c.endless {
		chosen := len(records)
		for chosen > 0 && records[chosen-1].Flags&sched.Departed == 0 {
			chosen--
		}
		records = records[:min(len(records), chosen+loopKept)]
	}
	visits, latest, ready := map[sched.Visit]uint32{}, map[int32]int{}, map[int32]int{}
	next := func(at sched.Record) move {
		m := move{Record: at, previous: -1, ready: len(c.moves)}
		m.from.Key = r.Goroutines[at.Task].Key
		if i, ok := latest[at.Task]; ok {
			m.previous, m.from.Visit = i, c.moves[i].visit
		}
		if i, ok := ready[at.Task]; ok {
			m.ready = i
		}
		m.from.Waking, m.visit = at.Op == sched.OpResume, m.from.Visit
		return m
	}
	blocked := map[int32]bool{}
	for _, at := range records {
		if int(at.Task) >= len(r.Goroutines) {
			break
		}
		switch last := len(c.moves) - 1; {
		case !at.Op.IsMark():
			m := next(at)
			if site := (sched.Visit{Key: m.from.Key, Site: at.Site}); at.Op != sched.OpResume {
				visits[site]++
				m.visit, m.visit.Nth = site, visits[site]
			}
			c.moves, latest[at.Task], blocked[at.Task] = append(c.moves, m), last+1, false
			if at.Op != sched.OpClock {
				ready[at.Task] = last + 2
			}
		case at.Op == sched.MarkWake && int(at.Arg) < len(r.Goroutines):
			ready[at.Arg] = last + 1
		case at.Op == sched.MarkBlock || at.Op == sched.MarkExit:
			delete(ready, at.Task)
			blocked[at.Task] = true
		case at.Op == sched.MarkCase && at.Flags&sched.Decided != 0 && last >= 0:
			m := &c.moves[last]
			m.taken, m.cases, m.chosen = at.Arg, at.Object, at.Flags&sched.Departed != 0
		case at.Op == sched.MarkOption && at.Flags&sched.Departed != 0 && last >= 0:
			c.moves[last].option, c.moves[last].taken = true, at.Arg
		case at.Op == sched.MarkFail:
			c.end = last + 1
		}
	}
	c.steps = len(c.moves)
	c.end = cmp.Or(c.end, c.steps)
	for _, task := range slices.Sorted(maps.Keys(ready)) {
		at := sched.Record{Task: task, Op: sched.OpYield} // what it would do is not known
		if blocked[task] {
			at.Op = sched.OpResume
		}
		if ready[task] < c.steps && !r.Truncated && !c.endless {
			c.moves = append(c.moves, next(at))
		}
	}
	return c
}

func (m *move) early() bool { return m.Flags&sched.Early != 0 }

// hold returns what keeps move i in its place. The clock's makes its timer fire there.
func (c *course) hold(i int) sched.Hold {
	h := c.moves[i].from
	if c.moves[i].Op == sched.OpClock {
		h = sched.Hold{Visit: c.moves[i].visit}
	}
	h.Rank = int32(i)
	return h
}

// switches reports whether move i needs a hold to keep its place.
func (c *course) switches(i int) bool {
	if m := &c.moves[i]; m.Op == sched.OpClock {
		return m.early()
	}
	return i == 0 || i >= c.steps || c.moves[i-1].Task != c.moves[i].Task
}

// holds returns those that repeat the moves from one index up to another. The
// rank of each is its move's index.
func (c *course) holds(from, to int) (holds []sched.Hold) {
	for i := from; i < to; i++ {
		if c.switches(i) {
			holds = append(holds, c.hold(i))
		}
		if m := &c.moves[i]; m.cases != 0 {
			holds = append(holds, sched.Hold{Visit: m.visit, Rank: int32(i), Case: m.taken + 1})
		}
	}
	return holds
}

func (c *course) all() []sched.Hold { return c.holds(0, len(c.moves)) }

// departures returns the holds that stand for the run's own choices: those of
// preempted goroutines, early timers and unusual cases. They are often enough.
func (c *course) departures() []sched.Hold {
	return slices.DeleteFunc(c.all(), func(h sched.Hold) bool {
		m := &c.moves[h.Rank]
		if h.Case > 0 {
			return !m.chosen
		}
		preempted := m.ready == m.previous+1 && m.ready < c.steps && c.moves[m.ready].Flags&(sched.Preempted|sched.Early) != 0
		return !preempted && !m.early()
	})
}

// later returns h with a rank after that of any move.
func later(h sched.Hold) sched.Hold {
	h.Rank += 1 << 29
	return h
}

// stepwise is how many of the delayed moves each wait anew. Later ones keep only their order.
const stepwise = 1000

// delayed returns the run's order up to an index, and then the rest. The moves from an
// earlier index on wait whenever anything else can run, and no timer among them fires early.
func (c *course) delayed(from, to int, rest []sched.Hold) runner.Schedule {
	holds := c.holds(0, from)
	for _, h := range c.holds(from, to) {
		if h.Key != sched.ClockKey {
			holds = append(holds, later(h))
		}
	}
	for i := from; i < min(to, from+stepwise); i++ {
		if m := &c.moves[i]; !c.switches(i) && m.Op != sched.OpClock && (i == from || m.Flags&sched.Decided != 0) {
			holds = append(holds, later(c.hold(i)))
		}
	}
	return c.ordered(append(holds, rest...))
}

// find returns the index of the move that another run's move m is, or -1.
func (c *course) find(m *move, from int) int {
	for i := from; i < len(c.moves); i++ {
		if other := &c.moves[i]; other.from == m.from && m.Op != sched.OpClock || m.Op == sched.OpClock && other.visit == m.visit {
			return i
		}
	}
	return -1
}

// nextOf returns the index of a goroutine's first move from some index on, or -1.
func (c *course) nextOf(key uint64, from int) int {
	for i := from; i < len(c.moves); i++ {
		if c.moves[i].from.Key == key {
			return i
		}
	}
	return -1
}

// ordered returns the run's schedule under other holds. Its choices and options keep their values.
func (c *course) ordered(holds []sched.Hold) runner.Schedule {
	holds = slices.Concat(holds, c.values())
	slices.SortFunc(holds, func(a, b sched.Hold) int {
		return cmp.Or(cmp.Compare(a.Key, b.Key), cmp.Compare(a.Site, b.Site), cmp.Compare(a.Nth, b.Nth), cmp.Compare(a.Rank, b.Rank))
	})
	s := c.Schedule.With(c.overruns())
	s.Plan.Order = &sched.Order{Patience: 4*int64(c.steps) + sparePatience, Holds: holds}
	if c.endless { // a loop that waits for what is held must not pass for the fault
		s.Plan.Order.Patience, s.Plan.MaxSteps = int64(c.steps), min(s.Plan.MaxSteps, int64(c.steps)+sparePatience)
	}
	return s
}

// loopKept is how many records of an endless run are kept after its last choice.
const loopKept = 500

// sparePatience is for a run that failed early, since one that passes goes on for longer.
const sparePatience = 20_000

// input returns the value of a harness.Choose or an option, and whether that is not the usual one.
func (m *move) input() (value int32, unusual bool) {
	if m.Op == sched.OpChoose {
		return m.Arg, m.Arg != 0
	}
	return m.taken, m.option
}

// values returns what gives the run's unusual inputs their values, in whatever order it then goes.
func (c *course) values() (holds []sched.Hold) {
	for i := range c.steps {
		if value, unusual := c.moves[i].input(); unusual {
			holds = append(holds, sched.Hold{Visit: c.moves[i].visit, Rank: int32(i), Case: value + 1})
		}
	}
	return holds
}

// overruns returns the choices that no hold stands for: those of a clock that runs over.
func (c *course) overruns() (choices []sched.Choice) {
	for i := range c.steps {
		if m := &c.moves[i]; m.Op == sched.OpClock && m.Arg != 0 {
			choices = append(choices, sched.Choice{After: m.from.Key, Step: m.Step, Value: m.Arg})
		}
	}
	return choices
}

// Of a run with manyHolds, up to maxServers goroutines are each tried as the only late one.
const manyHolds, maxServers = 50, 4

// servers returns the keys of the goroutines that the most others wake, as senders do a queue's reader.
func (c *course) servers() []uint64 {
	wakers := map[uint64]map[int32]bool{}
	for i := range c.end {
		if m := &c.moves[i]; m.Op == sched.OpResume && m.ready > 0 {
			if wakers[m.from.Key] == nil {
				wakers[m.from.Key] = map[int32]bool{}
			}
			wakers[m.from.Key][c.moves[m.ready-1].Task] = true
		}
	}
	keys := slices.SortedFunc(maps.Keys(wakers), func(a, b uint64) int { return cmp.Or(len(wakers[b])-len(wakers[a]), cmp.Compare(a, b)) })
	return keys[:min(len(keys), maxServers)]
}

// fewestHolds returns as few of c's holds as it finds that still make it fail, and
// that run. The run is nil if even all of them do not.
//
// Dropping a hold joins two stretches of one goroutine and leaves the rest in
// order, so halving works: the cost follows the holds that matter.
func (l *lab) fewestHolds(c *course) (holds []sched.Hold, failed *runner.Result) {
	fails := func(fewer []sched.Hold) bool {
		r := l.run(c.ordered(fewer), runner.Verdict)
		if !l.fails(r) {
			return false
		}
		holds, failed = fewer, r
		return true
	}
	repeats := func() bool { return fails(nil) || fails(c.departures()) || fails(c.all()) }
	// What one run leaves in globals, such as a seeded generator, may change the next.
	if !repeats() && !l.isolated && !c.Schedule.Plan.Cold {
		l.isolated = true
		l.isolated = repeats()
	}
	// The shortest waits are dropped first. Alone, a hold can last far longer than it did, and so stand for another cause.
	waited := func(h sched.Hold) int { return int(h.Rank) - c.moves[h.Rank].ready }
	slices.SortStableFunc(holds, func(a, b sched.Hold) int { return waited(b) - waited(a) })
	// A goroutine that falls behind needs its own holds and no others, which halving does not find.
	for _, key := range c.servers() {
		others := func(h sched.Hold) bool { return h.Key != key && h.Key != sched.ClockKey && h.Case == 0 }
		if len(holds) < manyHolds || fails(slices.DeleteFunc(slices.Clone(holds), others)) {
			break
		}
	}
	// A program has far fewer sites than a long run has holds.
	type site struct {
		at    uint32
		cases bool
	}
	siteOf := func(h sched.Hold) site { return site{h.Site, h.Case > 0} }
	var sites []site
	for _, h := range holds {
		if !slices.Contains(sites, siteOf(h)) {
			sites = append(sites, siteOf(h))
		}
	}
	halveDown(sites, l.spent, func(kept []site) bool {
		return fails(slices.DeleteFunc(slices.Clone(holds), func(h sched.Hold) bool { return !slices.Contains(kept, siteOf(h)) }))
	})
	for before := len(holds) + 1; len(holds) < before; {
		before = len(holds)
		halveDown(holds, l.spent, fails)
	}
	return holds, failed
}

// halveDown drops ever shorter stretches of items, for as long as enough holds of the rest.
func halveDown[T any](items []T, spent func() bool, enough func([]T) bool) []T {
	for size := len(items); size > 1 && len(items) > 1; {
		size = (min(size, len(items)) + 1) / 2
		for end := len(items); end > 0 && size < len(items) && !spent(); end -= size {
			if fewer := slices.Concat(items[:max(end-size, 0)], items[end:]); enough(fewer) {
				items = fewer
			}
		}
	}
	return items
}

// boundary bisects for an index in [low, high) at which holds is true, and false
// at the next. It takes it to be true at low and false at high.
func boundary(low, high int, holds func(int) bool) int {
	for high-low > 1 {
		if middle := (low + high) / 2; holds(middle) {
			low = middle
		} else {
			high = middle
		}
	}
	return low
}

// firstBoundary is boundary for one that is likely to be near low.
func firstBoundary(low, high int, holds func(int) bool) int {
	for stride := 1; low+stride < high; stride *= 2 {
		if !holds(low + stride) {
			return boundary(low, low+stride, holds)
		}
		low += stride
	}
	return boundary(low, high, holds)
}
