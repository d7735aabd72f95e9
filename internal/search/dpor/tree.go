package dpor

import (
	"slices"

	"github.com/racehunt/racehunt/internal/sched"
)

// A tree is one depth-first search. It keeps only the path to the next schedule.
type tree struct {
	model
	bound int
	path  []*node
	guide []sched.Choice // the choices from the last node on
	gap   Gap

	pruned bool // the bound has ruled something out
}

// A node is a state at which goroutines may switch.
type node struct {
	after      sched.Choice // places a choice here
	ready      []uint64
	timerReady bool   // the clock can move too
	running    uint64 // the goroutine that it takes a preemption to leave, or 0
	spent      int    // preemptions before it
	asleep     []*sleeper
	wanted     []uint64 // the goroutines that have been or will be run from here
	todo       []branch

	// The branch that the path follows; nil if it ends here.
	taken    *sleeper
	departed bool
	values   []value
	hash     uint64
}

// A branch is a goroutine to run, and a good way to go on from there.
type branch struct {
	key   uint64
	guide []sched.Choice
}

func (n *node) cost(key uint64) int {
	if n.running != 0 && key != n.running {
		return 1
	}
	return 0
}

func (n *node) sleeps(key uint64) bool {
	return slices.ContainsFunc(n.asleep, func(s *sleeper) bool { return s.key == key })
}

func (n *node) covers(key uint64) bool { return slices.Contains(n.wanted, key) || n.sleeps(key) }

func run(after sched.Choice, key uint64) sched.Choice {
	after.Run = key
	return after
}

func (v *value) choice(key uint64) sched.Choice {
	return sched.Choice{After: key, Step: v.step, Value: v.taken}
}

func (t *tree) bounded() bool { return t.bound != Unbounded }

func (t *tree) leaveOut(why Gap) {
	if t.gap == "" {
		t.gap = why
	}
}

func (t *tree) choices() (choices []sched.Choice) {
	for i, n := range t.path {
		last := i == len(t.path)-1
		if last || n.departed {
			choices = append(choices, run(n.after, n.taken.key))
		}
		for _, v := range n.values {
			if last || v.departed {
				choices = append(choices, v.choice(n.taken.key))
			}
		}
	}
	return append(choices, t.guide...)
}

// advance moves to the deepest branch not yet run, and reports whether there is one.
func (t *tree) advance() bool {
	for t.guide = nil; len(t.path) > 0; t.path = t.path[:len(t.path)-1] {
		n := t.path[len(t.path)-1]
		for ; len(n.values) > 0; n.values = n.values[:len(n.values)-1] {
			if n.values[len(n.values)-1].advance() {
				return true
			}
		}
		if len(n.todo) > 0 {
			if n.taken != nil && !t.bounded() {
				n.asleep = append(slices.Clip(n.asleep), n.taken)
			}
			n.taken, t.guide, n.todo = &sleeper{key: n.todo[0].key}, n.todo[0].guide, n.todo[1:]
			return true
		}
	}
	return false
}

// add extends the path along a trace, and notes the branches that this calls for.
func (t *tree) add(trace *Trace) {
	moves, gap := parse(trace, t.model, t.bounded())
	if gap != TooLong && !t.follows(moves) {
		gap, moves = Diverged, nil
	}
	if t.leaveOut(gap); len(moves) == 0 {
		return
	}
	order := newOrder(moves, len(trace.Keys))
	from := max(len(t.path)-1, 0)
	for j := range moves {
		if j < from {
			order.place(j)
			continue
		}
		if j == len(t.path) && !t.extend(moves) {
			return
		}
		t.path[j].take(&moves[j])
		if m := &moves[j]; m.lap >= maxLaps && len(m.values) > 0 {
			t.leaveOut(Looping)
			for i := range m.values { // keep what was taken, and nothing else
				t.path[j].values[i].cases, t.path[j].values[i].count = 0, 0
			}
		}
		if t.bounded() {
			t.reverseWithinBound(order, j)
		} else {
			t.reverse(order, j)
		}
	}
	for i, n := range slices.Backward(t.path) {
		if n.timerReady {
			t.want(moves, i, branch{key: sched.ClockKey})
			break
		}
	}
	if last := len(moves) - 1; gap == Unfinished {
		for _, key := range moves[last].ready {
			t.want(moves, last, branch{key: key})
		}
	}
}

// follows reports whether a schedule went the way that the path asked for.
func (t *tree) follows(moves []move) bool {
	if len(moves) < len(t.path) {
		return false
	}
	for i, n := range t.path {
		m := &moves[i]
		if m.key != n.taken.key || len(m.values) < len(n.values) || i < len(t.path)-1 && m.hash != n.hash {
			return false
		}
		for k, v := range n.values {
			if m.values[k].taken != v.taken {
				return false
			}
		}
	}
	return true
}

// extend adds the state before the next move, and reports whether that move is
// worth following. A worker knows nothing of sleepers, so it may have run one.
func (t *tree) extend(moves []move) bool {
	j := len(t.path)
	m := &moves[j]
	n := &node{after: sched.Choice{After: sched.ClockKey}, ready: m.ready, timerReady: m.first.Flags&sched.TimerReady != 0}
	if j > 0 {
		parent, before := t.path[j-1], &moves[j-1]
		n.after = sched.Choice{After: before.key, Step: before.steps}
		n.spent = parent.spent + parent.cost(before.key)
		for _, s := range parent.asleep {
			if !s.wokenBy(moves[j-1:]) {
				n.asleep = append(n.asleep, s)
			}
		}
		stayed := m.key == before.key && m.first.Op != sched.OpYield
		if before.task != 0 && (stayed || m.first.Flags&sched.Preempted != 0) && slices.Contains(m.ready, before.key) {
			n.running = before.key
		}
	}
	t.path = append(t.path, n)
	redundant := n.sleeps(m.key)
	if !redundant {
		n.taken, n.wanted = &sleeper{key: m.key}, []uint64{m.key}
	} else if i := slices.IndexFunc(n.ready, func(key uint64) bool { return !n.sleeps(key) }); i >= 0 {
		t.want(moves, j, branch{key: n.ready[i]})
	}
	// A timer that never fires in this trace is in no race. So the clock is tried before
	// each move that may stop it, and at its last chance; races then bring it further forward.
	if n.timerReady && (t.bounded() || redundant || m.sway == everything || m.touches(clock)) {
		t.want(moves, j, branch{key: sched.ClockKey})
	}
	return !redundant
}

func (n *node) take(m *move) {
	n.taken.include(m)
	n.departed, n.hash = m.first.Flags&sched.Departed != 0, m.hash
	for i, v := range m.values {
		if i < len(n.values) {
			n.values[i].departed = v.departed
		} else {
			n.values = append(n.values, v)
		}
	}
}

// want asks for a branch at the state before moves[i].
func (t *tree) want(moves []move, i int, b branch) {
	n := t.path[i]
	if n.covers(b.key) {
		return
	}
	if n.spent+n.cost(b.key) > t.bound {
		t.pruned = true
		return
	}
	n.wanted = append(n.wanted, b.key)
	if next := nextOf(b.key, moves[i:]); next != nil && next.lap >= maxLaps {
		t.leaveOut(Looping)
		return
	}
	n.todo = append(n.todo, b)
}
