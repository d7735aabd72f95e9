package dpor

import (
	"math/bits"
	"slices"

	"github.com/racehunt/racehunt/internal/sched"
)

// Limits on one schedule, since the analysis is quadratic at worst.
const (
	maxMoves      = 20_000
	maxGoroutines = 256
	// maxLaps is how often a goroutine may be made to come back to one site.
	maxLaps = 200
)

// A model says where goroutines switch and which of their steps conflict.
type model struct {
	timers   bool
	tryLocks bool
	watched  bool
}

func (m model) after(trace *Trace) model {
	m.watched = m.watched || trace.Watched
	m.tryLocks = m.tryLocks || slices.ContainsFunc(trace.Records, func(r sched.Record) bool {
		return r.Op == sched.OpTryLock || r.Op == sched.OpTryRLock
	})
	return m
}

// A move is what happens between two points at which goroutines may switch: one
// step, and the smooth ones after it. Trying an operation that blocks is a move
// like any other, so a goroutine that can run stays so until it does.
type move struct {
	footprint
	task    int32
	key     uint64
	first   sched.Record
	steps   uint32 // its goroutine's count at the end
	enabler int    // the move that started or woke its goroutine, or -1
	woken   []int32
	values  []value
	awaits  uint64 // the WaitGroup that it found, or was told, to be at zero
	lap     int    // how often its goroutine had been at this site before
	hash    uint64

	// The state before it.
	ready   []uint64 // the keys of the goroutines that could run
	objects uint64   // how many had appeared
}

// A value is a select case, an option, or a result of Choose.
type value struct {
	step         uint32
	taken, first int32
	cases        uint64 // of a select
	least        int32  // of an option
	count        int64  // of Choose; of an option, one more than the most
	departed     bool
}

// advance moves to an option that has not been taken, if there is one.
func (v *value) advance() bool {
	next := int64(v.taken) + 1
	if v.taken == v.first {
		next = int64(v.least)
	}
	for ; next < v.count || next < int64(bits.Len64(v.cases)); next++ {
		if next != int64(v.first) && (v.cases == 0 || v.cases>>next&1 != 0) {
			v.taken = int32(next)
			return true
		}
	}
	return false
}

// A wait is an operation that may have blocked its goroutine.
type wait struct {
	op      sched.Op // OpStart if it is none of the trace's
	objects []uint64
}

type goroutine struct {
	wait     wait
	enabler  int
	fresh    bool // it has not been woken yet
	obscured bool // something that is no step woke it
	ending   bool // its test function has returned
}

// A parser cuts a trace into moves.
type parser struct {
	model
	eager      bool // whether waiting for a WaitGroup commutes with Done
	keys       []uint64
	moves      []move
	goroutines []goroutine
	ready      []uint64
	laps       map[[2]uint32]int
	objects    uint64
	running    bool // the latest move's goroutine has neither blocked nor exited
	gap        Gap
}

// parse returns the moves up to the point where exploration ends.
func parse(trace *Trace, m model, bounded bool) ([]move, Gap) {
	if len(trace.Keys) > maxGoroutines {
		return nil, TooLong
	}
	// Whether Wait blocks changes no outcome, but does change what counts as a preemption.
	p := parser{model: m, eager: !bounded, keys: trace.Keys,
		goroutines: make([]goroutine, len(trace.Keys)), laps: map[[2]uint32]int{}}
	for i := range p.goroutines {
		p.goroutines[i].enabler = -1
	}
	for _, r := range trace.Records {
		switch {
		case r.Op == sched.MarkSettle:
			return involve(p.moves, trace), p.gap
		case len(p.moves) > maxMoves:
			return nil, TooLong
		case !r.Op.IsMark():
			p.step(r)
		case len(p.moves) > 0:
			p.mark(r, &p.moves[len(p.moves)-1])
		case r.Op == sched.MarkWake:
			p.ready = append(p.ready, p.keys[r.Arg])
		}
		if r.Op.HasObject() {
			p.objects = max(p.objects, r.Object)
		}
	}
	if len(p.ready) > 0 && len(p.moves) > 0 {
		p.gap = Unfinished
		p.moves[len(p.moves)-1].widen(everything)
	}
	return involve(p.moves, trace), p.gap
}

// involve marks the moves that may have to do with the test: those of its own
// goroutines, and of any other once it has been woken by them or used their objects.
func involve(moves []move, trace *Trace) []move {
	tasks, objects := map[int32]bool{}, map[uint64]bool{}
	own := func(task int32) bool { return tasks[task] || int(task) >= len(trace.Resident) || !trace.Resident[task] }
	used := func(a access) bool { return a.object != clock && objects[a.object] }
	for i := range moves {
		m := &moves[i]
		m.involved = m.involved || slices.ContainsFunc(m.accesses, used)
		if m.task == 0 { // the clock is whatever it wakes
			m.involved = m.involved || slices.ContainsFunc(m.woken, own)
		} else {
			m.involved = m.involved || own(m.task) || m.enabler >= 0 && moves[m.enabler].involved
			tasks[m.task] = m.involved
		}
		for _, a := range m.accesses {
			objects[a.object] = objects[a.object] || m.involved
		}
	}
	return moves
}

func (p *parser) step(r sched.Record) {
	g := &p.goroutines[r.Task]
	if !p.running || p.moves[len(p.moves)-1].task != r.Task || !r.Op.Smooth(p.tryLocks) {
		place := [2]uint32{uint32(r.Task), r.Site}
		p.moves = append(p.moves, move{task: r.Task, key: p.keys[r.Task], first: r, enabler: g.enabler,
			lap: p.laps[place], hash: p.keys[r.Task], ready: p.ready, objects: p.objects})
		p.laps[place]++
		if r.Op != sched.OpResume {
			g.wait = wait{}
		}
	}
	m := &p.moves[len(p.moves)-1]
	m.steps, m.hash = r.Step, sched.Mix(m.hash^r.Object, uint64(r.Site)<<8|uint64(r.Op))
	p.running = r.Task != 0

	// What follows a test's last line decides whether others were in time.
	g.ending = g.ending || r.Op == sched.OpReturn
	if g.ending || g.obscured {
		m.widen(theTest)
	}
	if p.watched {
		m.widen(everything)
	}
	g.enabler, g.obscured = -1, false
	switch r.Op {
	case sched.OpChoose:
		if r.Object > 1 {
			m.values = append(m.values, value{step: r.Step, taken: r.Arg, first: r.Arg,
				count: int64(min(r.Object, 1<<31-1)), departed: r.Arg != 0})
		}
	case sched.OpResume:
		// Only these look at their object again; the rest were served as they slept.
		switch w := g.wait; w.op {
		case sched.OpLock, sched.OpRLock, sched.OpGroupWait, sched.OpNetRead, sched.OpNetWrite:
			p.perform(m, w.op, w.objects[0])
		default:
			g.wait = wait{}
		}
	default:
		if p.perform(m, r.Op, r.Object); r.Op.Waits() {
			g.wait = wait{r.Op, []uint64{r.Object}}
		}
	}
}

func (p *parser) perform(m *move, op sched.Op, object uint64) {
	switch {
	case op == sched.OpFileRead || op == sched.OpFileWrite:
		m.touch(access{object: files, shared: op.Reads()})
		m.touch(access{object: clock, shared: true}) // it takes time
	case op == sched.OpClock && p.eager && m.first.Flags&sched.Early != 0:
		m.touch(access{object: clock})
		m.touch(access{object: object})
	case op == sched.OpNetRead || op == sched.OpNetWrite:
		m.touch(access{object: network})
		m.touch(access{object: object})
		m.touch(access{object: clock, shared: true}) // for deadlines
		m.touch(access{object: files, shared: true}) // for the names of Unix sockets
	case op == sched.OpClock: // it waited for all to block
		m.widen(everything)
	case op >= sched.OpSleep: // timers
		m.touch(access{object: clock, shared: true})
		m.touch(access{object: object})
	case op == sched.OpNow: // MarkNow follows
	case op == sched.OpGroupDone:
		m.touch(access{object: object, shared: true, done: true})
	case op == sched.OpGroupWait && p.eager:
		m.touch(access{object: object, shared: true})
		m.awaits = object
	default:
		m.touch(access{object: object, shared: op.Reads()})
	}
}

func (p *parser) mark(r sched.Record, m *move) {
	g := &p.goroutines[m.task]
	switch r.Op {
	case sched.MarkTouch:
		m.touch(access{object: r.Object})
		if g.wait.objects = append(g.wait.objects, r.Object); len(m.accesses) > 64 {
			p.gap = WideSelect
		}
	case sched.MarkCase:
		if bits.OnesCount64(r.Object) > 1 {
			m.values = append(m.values, value{step: r.Step, taken: r.Arg, first: r.Arg,
				cases: r.Object, departed: r.Flags&sched.Departed != 0})
		}
		if r.Arg >= 64 {
			p.gap = WideSelect
		}
	case sched.MarkOption:
		least, most := r.Options()
		m.values = append(m.values, value{step: r.Step, taken: r.Arg, first: r.Arg,
			least: least, count: int64(most) + 1, departed: r.Flags&sched.Departed != 0})
	case sched.MarkNow:
		m.touch(access{object: clock, shared: true})
		m.touch(access{object: readings})
	case sched.MarkSpawn:
		p.goroutines[r.Arg].fresh = true
	case sched.MarkWake:
		p.wake(r.Arg, m)
	case sched.MarkBlock, sched.MarkExit:
		if r.Op == sched.MarkBlock {
			if g.wait.op == sched.OpStart {
				m.widen(theTest)
			}
			if g.wait.op == sched.OpGroupWait {
				m.awaits = 0
			}
		}
		p.running = false
		p.ready = slices.DeleteFunc(slices.Clone(p.ready), func(key uint64) bool { return key == m.key })
	}
}

func (p *parser) wake(task int32, by *move) {
	g := &p.goroutines[task]
	if !g.fresh && by.task != 0 && !slices.ContainsFunc(g.wait.objects, by.touches) {
		by.widen(theTest)
		g.obscured = true
	}
	// Waking a select takes it off all its channels.
	if g.wait.op == sched.OpSelect {
		for _, object := range g.wait.objects {
			by.touch(access{object: object})
		}
	}
	g.enabler, g.fresh, by.woken = len(p.moves)-1, false, append(by.woken, task)
	p.ready = append(slices.Clip(p.ready), p.keys[task])
}
