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

func NewPipe() *Pipe { return &Pipe{make(chan int, 16)} }

func (p *Pipe) Send(v int) { p.c <- v }
func (p *Pipe) Close()     { close(p.c) }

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
