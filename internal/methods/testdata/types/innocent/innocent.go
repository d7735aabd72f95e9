// Package innocent has correct types that differ from their serial orders at first sight.
package innocent

import (
	"math/rand"
	"os"
	"sync"
	"sync/atomic"
	"time"
)

// Chancy gives results that vary by themselves.
type Chancy[K comparable] struct {
	mu sync.Mutex
	m  map[K]*int
}

func NewChancy[K comparable]() *Chancy[K] { return &Chancy[K]{m: map[K]*int{}} }

func (c *Chancy[K]) Add(k K) (id int, at int64, address *int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.m[k] = new(int)
	return rand.Intn(2), time.Now().Unix(), c.m[k]
}

func (c *Chancy[K]) Pop() (k K) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for k = range c.m {
		break
	}
	delete(c.m, k)
	return k
}

// Meeting blocks, spins, panics and exits in serial orders too.
type Meeting struct {
	c     chan int
	mu    sync.Mutex
	ready atomic.Bool
}

func NewMeeting() *Meeting { return &Meeting{c: make(chan int)} }

func (m *Meeting) Put(v int) { m.c <- v }
func (m *Meeting) Take() int { return <-m.c }
func (m *Meeting) Enter()    { m.mu.Lock() }
func (m *Meeting) Leave()    { m.mu.Unlock() }
func (m *Meeting) Ready()    { m.ready.Store(true) }

func (m *Meeting) Spin() {
	for !m.ready.Load() {
	}
}

func (m *Meeting) Once() {
	if m.ready.Swap(true) {
		go os.Exit(1)
	}
}

// Later does its work in the background.
type Later struct {
	jobs       chan int64
	sum, doing atomic.Int64
}

func NewLater() *Later {
	l := &Later{jobs: make(chan int64, 16)}
	go func() {
		for n := range l.jobs {
			l.doing.Add(1)
			l.sum.Add(n)
			l.doing.Add(-1)
		}
	}()
	return l
}

func (l *Later) Add(n int64) { l.jobs <- n }
func (l *Later) Sum() int64  { return l.sum.Load() }

// Sharded counts its parts one after the other.
type Sharded struct {
	parts [2]atomic.Int64
	label string
}

func (s *Sharded) Add(part uint, n int64) { s.parts[part%2].Add(n) }
func (s *Sharded) SetLabel(label string)  { s.label = label }
func (s *Sharded) Label() string          { return s.label }

func (s *Sharded) Sum() (sum int64) {
	for i := range s.parts {
		sum += s.parts[i].Load()
	}
	return sum
}

// Tracker shows work that is under way.
type Tracker struct {
	busy atomic.Int64
	all  sync.WaitGroup
}

func (t *Tracker) Busy() bool { return t.busy.Load() > 0 }
func (t *Tracker) Wait()      { t.all.Wait() }

func (t *Tracker) Run(work func()) {
	t.all.Add(1)
	defer t.all.Done()
	t.busy.Add(1)
	defer t.busy.Add(-1)
	work()
}

// Pipe must not be used once it is closed.
type Pipe struct{ c chan int }

func NewDisabledPipe() *Pipe { return &Pipe{} }
func NewPipe() *Pipe         { return &Pipe{make(chan int, 16)} }

func (p *Pipe) Send(v int) {
	if p.c != nil {
		p.c <- v
	}
}

func (p *Pipe) Close() {
	if p.c != nil {
		close(p.c)
	}
}

// Reporter starts one goroutine for the whole process, on first use.
type Reporter struct{ a, b atomic.Int64 }

var reporting atomic.Bool

func (r *Reporter) Report() {
	if !reporting.Swap(true) {
		go func() { select {} }()
	}
	r.a.Add(1)
	r.b.Add(1)
}

// Lonely is not safe for concurrent use.
type Lonely struct {
	wake chan int
	n    int
}

func (l *Lonely) Poke() {
	l.n++
	select {
	case l.wake <- l.n:
	default:
	}
}

// Recycler may forget what it is given, as its pool may.
type Recycler struct{ pool sync.Pool }

func (r *Recycler) Put(v int) { r.pool.Put(v) }
func (r *Recycler) Get() any  { return r.pool.Get() }

// Window counts within each second of the clock.
type Window struct {
	mu        sync.Mutex
	second, n int64
	lease     time.Time
}

func (w *Window) Hit() int64 {
	w.mu.Lock()
	defer w.mu.Unlock()
	if now := time.Now().Unix(); now != w.second {
		w.second, w.n = now, 0
	}
	w.n++
	return w.n
}

// Extend reports whether a lease was still running, by a clock read before the lock.
func (w *Window) Extend(until time.Time) bool {
	now := time.Now()
	w.mu.Lock()
	defer w.mu.Unlock()
	old := w.lease
	w.lease = until
	return old.After(now)
}

// Sink must not be used once it is shut down, though that panics only until its goroutine has noticed.
type Sink struct {
	queue   chan int
	drained atomic.Bool
}

func NewSink() *Sink {
	s := &Sink{queue: make(chan int, 16)}
	go func() {
		for range s.queue {
		}
		s.drained.Store(true)
	}()
	return s
}

func (s *Sink) Shutdown() { close(s.queue) }

func (s *Sink) Push(v int) {
	if !s.drained.Load() {
		s.queue <- v
	}
}

// Feed holds a lock until the caller has read the channel that Items returns.
type Feed struct {
	mu sync.RWMutex
	n  int
}

func (f *Feed) Add() {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.n++
}

func (f *Feed) Items() <-chan int {
	items := make(chan int)
	go func() {
		f.mu.RLock()
		defer f.mu.RUnlock()
		for i := 0; i < f.n; i++ {
			items <- i
		}
	}()
	return items
}

// Slot counts what it holds a moment after that has changed.
type Slot struct{ value, n atomic.Int64 }

func (s *Slot) Len() int64 { return s.n.Load() }

func (s *Slot) Fill(v int64) bool {
	filled := s.value.CompareAndSwap(0, v)
	if filled {
		s.n.Add(1)
	}
	return filled
}

// Crew starts a worker whenever none is idle.
type Crew struct{ jobs chan int }

func NewCrew() *Crew { return &Crew{make(chan int)} }

func (c *Crew) Go() {
	select {
	case c.jobs <- 1:
	default:
		go func() {
			for range c.jobs {
			}
		}()
	}
}

// Stock has one item made in the background whenever it runs out, up to two.
type Stock struct {
	permits chan int
	ready   chan int
}

func NewStock() *Stock { return &Stock{make(chan int, 2), make(chan int, 2)} }

func (s *Stock) TryTake() bool {
	select {
	case <-s.ready:
		return true
	default:
	}
	select {
	case s.permits <- 1:
		go func() { s.ready <- 1 }()
	default:
	}
	return false
}

type Locker interface {
	Lock()
	Unlock()
}

// Guarded relies on the lock that it is given, and one of its constructors gives a shared value.
type Guarded struct {
	lock Locker
	n    int
	uses atomic.Int64
}

var standard = NewGuarded(new(sync.Mutex))

func NewGuarded(lock Locker) *Guarded { return &Guarded{lock: lock} }
func Standard() *Guarded              { return standard }

func (g *Guarded) Swap(n int) (old int) {
	g.uses.Add(1)
	g.lock.Lock()
	defer g.lock.Unlock()
	old, g.n = g.n, n
	return old
}
