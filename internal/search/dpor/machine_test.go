package dpor

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/racehunt/racehunt/internal/sched"
)

// A program is a list of goroutines. The machine below runs it on the real
// scheduler, and blocks and wakes as Go's runtime does.
type program [][]instruction

type instruction struct {
	Op   sched.Op
	A, B int // objects; for OpGo, A is the goroutine to start
}

func (in instruction) String() string { return fmt.Sprint(in.Op, " ", in.A, " ", in.B) }

const (
	objectsOfAKind = 2
	slack          = 10
)

// Each kind of object has its own range of addresses.
const (
	variables = 10 * (1 + iota)
	mutexes
	channels
	groups
	timers
)

type thread struct {
	id, pc  int
	task    *sched.Task
	seen    []int // everything that it has observed
	blocked bool
	timer   sched.Timer
}

type mutex struct {
	holder  *thread
	readers []*thread
	waiters []*thread
}

type channel struct {
	buffer []int
	closed bool
}

// An offer is a blocked goroutine's readiness to send or receive.
type offer struct {
	*thread
	channel int
	sends   bool
}

type machine struct {
	sched.Scheduler
	program   program
	threads   map[*sched.Task]*thread
	variables [objectsOfAKind]int
	mutexes   [objectsOfAKind]mutex
	channels  [objectsOfAKind]channel // the capacity is the index
	offers    []offer
	group     int
	waiters   []*thread
}

type result struct {
	Trace
	outcome     string
	preemptions int
}

func execute(p program, choices []sched.Choice, config Config, tryLocks bool) result {
	m := &machine{program: p, threads: map[*sched.Task]*thread{}}
	plan := &sched.Plan{Limits: sched.Limits{FairFrom: 1e6, MaxSteps: 1e6}, Profile: &sched.Profile{TryLocks: tryLocks}}
	if config.Timers {
		plan.Slack = slack
	}
	plan.Choices = slices.SortedStableFunc(slices.Values(choices), func(a, b sched.Choice) int {
		return cmp.Or(cmp.Compare(a.After, b.After), cmp.Compare(a.Step, b.Step))
	})
	m.Records = make([]sched.Record, 0, 96)
	m.Begin(plan)
	m.start(0)
	for next := m.Next(); next != nil; {
		if next != &m.Clock {
			next = m.proceed(m.threads[next])
			continue
		}
		for timer := m.Due(); timer != nil; timer = m.Due() {
			timer.Owner.(func())()
		}
		next = m.Next()
	}

	r := result{Trace: Trace{Records: m.Records}, preemptions: m.Preemptions}
	states := make([]string, len(p))
	for _, task := range m.Tasks {
		if r.Keys = append(r.Keys, task.Key); task != &m.Clock {
			t := m.threads[task]
			states[t.id] = fmt.Sprint(t.pc, t.seen)
		}
	}
	r.outcome = fmt.Sprint(states, m.variables, m.channels)
	numbers := map[uint64]uint64{0: 0}
	for i, record := range r.Records {
		if record.Op.HasObject() {
			if _, known := numbers[record.Object]; !known {
				numbers[record.Object] = uint64(len(numbers))
			}
			r.Records[i].Object = numbers[record.Object]
		}
	}
	return r
}

func (m *machine) start(id int) {
	t := &thread{id: id, pc: -1, task: m.Spawn(sched.Point{Site: uint32(100 * id)}, nil)}
	m.threads[t.task] = t
	m.Wake(t.task)
}

// proceed performs t's pending operation, and stops t before its next.
func (m *machine) proceed(t *thread) *sched.Task {
	code := m.program[t.id]
	if t.pc >= 0 {
		if t.blocked = !m.perform(t, code[t.pc]); t.blocked {
			m.Block(t.task)
			return m.Next()
		}
	}
	for t.pc++; t.pc < len(code); t.pc++ {
		in := code[t.pc]
		at := sched.Point{Op: in.Op, Site: uint32(100*t.id + t.pc + 1), Object: uintptr(address(t, in))}
		switch {
		case in.Op == sched.OpChoose:
			if t.see(m.Choose(t.task, 2, at)) == 1 && m.skippable(t) {
				t.pc++
			}
		case in.Op == sched.OpUnlock && m.mutexes[in.A].holder != t:
		case in.Op == sched.OpRUnlock && !slices.Contains(m.mutexes[in.A].readers, t):
		case in.Op == sched.OpGo:
			m.start(in.A)
			return m.Step(t.task, at)
		default:
			return m.Step(t.task, at)
		}
	}
	m.Exit(t.task)
	return m.Next()
}

func address(t *thread, in instruction) int {
	switch in.Op {
	case sched.OpLoad, sched.OpStore, sched.OpCAS:
		return variables + in.A
	case sched.OpLock, sched.OpTryLock, sched.OpUnlock, sched.OpRLock, sched.OpRUnlock:
		return mutexes + in.A
	case sched.OpSend, sched.OpRecv, sched.OpTryRecv, sched.OpClose:
		return channels + in.A
	case sched.OpGroupAdd, sched.OpGroupDone, sched.OpGroupWait:
		return groups
	case sched.OpTimerNew, sched.OpTimerStop:
		return timers + t.id
	}
	return 0
}

func (t *thread) see(value int) int {
	t.seen = append(t.seen, value)
	return value
}

// perform reports whether the operation is complete.
func (m *machine) perform(t *thread, in instruction) bool {
	switch in.Op {
	case sched.OpLoad:
		if t.see(m.variables[in.A]) != 0 && in.B == 1 && m.skippable(t) {
			t.pc++
		}
	case sched.OpStore:
		m.variables[in.A] = t.id + 1
	case sched.OpCAS: // spins until the variable is set
		if m.variables[in.A] == 0 {
			t.pc--
		}
	case sched.OpLock, sched.OpTryLock, sched.OpRLock, sched.OpUnlock, sched.OpRUnlock:
		return m.lock(t, in)
	case sched.OpSend, sched.OpRecv, sched.OpTryRecv, sched.OpSelect, sched.OpClose:
		return t.blocked || m.communicate(t, in)
	case sched.OpGroupAdd:
		m.group++
	case sched.OpGroupDone:
		if m.group--; m.group == 0 {
			m.wakeAll(&m.waiters)
		}
	case sched.OpGroupWait:
		if !t.blocked && m.group != 0 {
			m.waiters = append(m.waiters, t)
			return false
		}
	case sched.OpSleep:
		if !t.blocked {
			m.Set(&sched.Timer{Owner: func() { m.Wake(t.task) }}, m.Now()+duration(in), 0, sched.Point{Site: 1})
		}
		return t.blocked
	case sched.OpTimerNew:
		t.timer.Owner = func() { m.variables[in.A] = -1 - t.id }
		writes := sched.Point{Site: 2, Object: uintptr(variables + in.A)} // as a real timer names its channel
		m.Set(&t.timer, m.Now()+duration(in)+int64(t.id), 0, writes)
	case sched.OpTimerStop:
		if m.Stop(&t.timer) {
			t.see(1)
		}
	}
	return true
}

// skippable keeps a WaitGroup from going below zero, which in Go is a panic.
func (m *machine) skippable(t *thread) bool {
	code := m.program[t.id]
	return t.pc+1 < len(code) && code[t.pc+1].Op != sched.OpGroupAdd
}

// duration is within the slack, or beyond it.
func duration(in instruction) int64 { return int64(slack/2 + in.B*slack) }

func (m *machine) wakeAll(waiters *[]*thread) {
	for _, t := range *waiters {
		m.Wake(t.task)
	}
	*waiters = nil
}

func (m *machine) lock(t *thread, in instruction) bool {
	mu := &m.mutexes[in.A]
	switch {
	case in.Op == sched.OpUnlock:
		mu.holder = nil
		m.wakeAll(&mu.waiters)
	case in.Op == sched.OpRUnlock:
		i := slices.Index(mu.readers, t)
		if mu.readers = slices.Delete(mu.readers, i, i+1); len(mu.readers) == 0 {
			m.wakeAll(&mu.waiters)
		}
	case in.Op == sched.OpRLock && mu.holder == nil:
		mu.readers = append(mu.readers, t)
	case mu.holder == nil && len(mu.readers) == 0:
		mu.holder = t
	case in.Op == sched.OpTryLock:
		t.see(-1)
	default:
		mu.waiters = append(mu.waiters, t)
		return false
	}
	return true
}

func (m *machine) communicate(t *thread, in instruction) bool {
	cases := []offer{{t, in.A, in.Op == sched.OpSend}}
	switch in.Op {
	case sched.OpClose:
		m.channels[in.A].closed = true
		for _, sends := range []bool{false, true} {
			for m.serve(in.A, sends, -1) != nil {
			}
		}
		return true
	case sched.OpSelect:
		cases = append(cases, offer{t, 1 - in.A, in.B == 1})
	}
	var ready []uint16
	for i, c := range cases {
		if in.Op == sched.OpSelect {
			m.Touch(uintptr(channels + c.channel))
		}
		ch := &m.channels[c.channel]
		if ch.closed || m.partner(c.channel, !c.sends) >= 0 || c.sends && len(ch.buffer) < c.channel || !c.sends && len(ch.buffer) > 0 {
			ready = append(ready, uint16(i))
		}
	}
	switch {
	case len(ready) > 0 && in.Op == sched.OpSelect:
		m.transfer(cases[m.SelectCase(t.task, ready)])
	case len(ready) > 0:
		m.transfer(cases[0])
	case in.Op != sched.OpTryRecv:
		m.offers = append(m.offers, cases...)
		return false
	}
	return true
}

func (m *machine) transfer(c offer) {
	ch := &m.channels[c.channel]
	c.see(c.channel)
	switch {
	case c.sends && ch.closed:
		c.see(-1)
	case c.sends:
		if c.see(0); m.serve(c.channel, false, c.id+1) == nil {
			ch.buffer = append(ch.buffer, c.id+1)
		}
	default:
		if sender := m.serve(c.channel, true, 0); sender != nil {
			ch.buffer = append(ch.buffer, sender.id+1)
		}
		if len(ch.buffer) == 0 {
			c.see(-1)
			return
		}
		c.see(ch.buffer[0])
		ch.buffer = ch.buffer[1:]
	}
}

func (m *machine) partner(channel int, sends bool) int {
	return slices.IndexFunc(m.offers, func(o offer) bool { return o.channel == channel && o.sends == sends })
}

// serve completes the oldest matching offer, if there is one.
func (m *machine) serve(channel int, sends bool, value int) *thread {
	i := m.partner(channel, sends)
	if i < 0 {
		return nil
	}
	t := m.offers[i].thread
	m.offers = slices.DeleteFunc(m.offers, func(o offer) bool { return o.thread == t })
	t.seen = append(t.seen, channel, value)
	m.Wake(t.task)
	return t
}
