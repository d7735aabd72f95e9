package dpor

import (
	"slices"

	"github.com/racehunt/racehunt/internal/sched"
)

// An order is the happens-before relation of a schedule's moves: program order,
// starting and waking, and every conflicting pair.
type order struct {
	moves []move
	// clocks holds a vector for each move: by goroutine, 1 plus the latest move before it.
	clocks   []int32
	latest   []int               // by goroutine, or -1
	involved []int               // likewise, the latest involved move
	swaying  [everything + 1]int // the latest move with at least that sway, or -1
	objects  map[uint64]*history
}

// A history is an object's latest exclusive access and the shared ones since.
type history struct {
	exclusive    int
	shared, done []int
}

func newOrder(moves []move, goroutines int) *order {
	return &order{moves: moves, clocks: make([]int32, len(moves)*goroutines),
		latest: slices.Repeat([]int{-1}, goroutines), involved: slices.Repeat([]int{-1}, goroutines),
		swaying: [...]int{-1, -1, -1}, objects: map[uint64]*history{}}
}

func (o *order) clock(j int) []int32 { return o.clocks[j*len(o.latest):][:len(o.latest)] }

func (o *order) precedes(i, j int) bool { return int(o.clock(j)[o.moves[i].task]) > i }

func (o *order) join(i, j int) {
	if i >= 0 {
		clock := o.clock(j)
		for task, at := range o.clock(i) {
			clock[task] = max(clock[task], at)
		}
	}
}

// begin orders move j after what it cannot do without.
func (o *order) begin(j int) {
	m := &o.moves[j]
	o.join(o.latest[m.task], j)
	o.join(m.enabler, j)
	o.clock(j)[m.task] = int32(j + 1)
}

// conflict orders move j after those that it conflicts with, and returns the
// ones that it races with: nothing else comes between them and it.
func (o *order) conflict(j int) (races []int) {
	m := &o.moves[j]
	rivals := []int{o.swaying[everything]}
	if m.involved {
		rivals, o.involved[m.task] = append(rivals, o.swaying[theTest]), j
	}
	if m.sway >= theTest {
		rivals, o.swaying[theTest] = append(rivals, o.involved...), j
	}
	if m.sway == everything {
		rivals, o.swaying[everything] = append(rivals, o.latest...), j
	}
	for _, a := range m.accesses {
		h := o.objects[a.object]
		if h == nil {
			h = &history{exclusive: -1}
			o.objects[a.object] = h
		}
		rivals = append(rivals, h.exclusive)
		if !a.shared {
			rivals = append(rivals, h.shared...)
			*h = history{exclusive: j}
		} else if h.shared = append(h.shared, j); a.done {
			h.done = append(h.done, j)
		}
	}
	o.latest[m.task] = j
	slices.Sort(rivals)
	for _, i := range slices.Backward(rivals) {
		if i >= 0 && !o.precedes(i, j) {
			races = append(races, i)
			o.join(i, j)
		}
	}
	return races
}

// finish orders the end of a wait after the calls of Done that allowed it. Those
// must not hide a race of the wait's start with an Add, so they come last.
func (o *order) finish(j int) {
	if group := o.moves[j].awaits; group != 0 {
		for _, i := range o.objects[group].done {
			o.join(i, j)
		}
	}
}

func (o *order) place(j int) {
	o.begin(j)
	o.conflict(j)
	o.finish(j)
}

// reverse places move j, and makes sure of a branch that turns each of its races round.
func (t *tree) reverse(o *order, j int) {
	o.begin(j)
	races := o.conflict(j)
	if o.moves[j].task != 0 || t.timers {
		for _, i := range races {
			t.reverseRace(o, i, j)
		}
	}
	o.finish(j)
}

// reverseRace looks at the moves between i and j that do not depend on i,
// followed by j. Any goroutine that could start that sequence will do.
func (t *tree) reverseRace(o *order, i, j int) {
	n := t.path[i]
	var sequence, starts []int
	for k := i + 1; k <= j; k++ {
		if k < j && o.precedes(i, k) {
			continue
		}
		if !slices.ContainsFunc(starts, func(start int) bool { return o.precedes(start, k) }) {
			if n.covers(o.moves[k].key) {
				return
			}
			starts = append(starts, k)
		}
		sequence = append(sequence, k)
	}
	first := o.moves[sequence[0]].key
	if slices.Contains(n.ready, first) || first == sched.ClockKey && n.timerReady {
		t.want(o.moves, i, branch{first, guide(o.moves, sequence)})
	}
}

// maxGuide bounds the memory of a branch. A guide only saves wasted schedules.
const maxGuide = 256

// guide returns the choices that run a sequence of moves once its first has been chosen.
func guide(moves []move, sequence []int) (choices []sched.Choice) {
	for k := range min(len(sequence)-1, maxGuide) {
		m := &moves[sequence[k]]
		for _, v := range m.values {
			choices = append(choices, v.choice(m.key))
		}
		choices = append(choices, sched.Choice{After: m.key, Step: m.steps, Run: moves[sequence[k+1]].key})
	}
	return choices
}

// reverseWithinBound is reverse under a bound, where equivalent schedules differ
// in cost. The nearest race may be too dear to turn round while an earlier one
// is not, so all are tried, and each also from the switch before it, where
// another goroutine costs no more.
func (t *tree) reverseWithinBound(o *order, j int) {
	o.begin(j)
	m := &o.moves[j]
	for i := range j {
		if o.precedes(i, j) || !m.conflicts(&o.moves[i].footprint) || m.task == 0 && !t.timers {
			continue
		}
		t.wantTowards(o.moves, i, m.key)
		start := i
		for start > 0 && t.path[start].running == o.moves[start].key {
			start--
		}
		t.wantTowards(o.moves, start, m.key)
	}
	o.conflict(j)
}

// wantTowards asks for a goroutine to run before moves[i], or for any that may enable it.
func (t *tree) wantTowards(moves []move, i int, key uint64) {
	if slices.Contains(t.path[i].ready, key) {
		t.want(moves, i, branch{key: key})
		return
	}
	for _, other := range t.path[i].ready {
		t.want(moves, i, branch{key: other})
	}
}
