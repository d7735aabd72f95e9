package innocent

// These have methods that were never meant to overlap.

import (
	"errors"
	"sort"
	"sync"
	"sync/atomic"
	"time"
)

// Agenda is filled by chains such as Every(2).Do().
type Agenda struct {
	mu    sync.Mutex
	every int
	jobs  []int
}

func (a *Agenda) Every(n int) *Agenda {
	a.every = n
	return a
}

func (a *Agenda) Do() {
	every := a.every
	a.every = 0
	a.mu.Lock()
	defer a.mu.Unlock()
	a.jobs = append(a.jobs, every)
}

func (a *Agenda) Len() int {
	a.mu.Lock()
	defer a.mu.Unlock()
	return len(a.jobs)
}

// Gauge has methods for the one goroutine that drives it.
type Gauge struct {
	n       atomic.Int64
	samples int64
}

func (g *Gauge) Add(n int64) int64 { return g.n.Add(n) }

// Decay assumes that it is called every five seconds.
func (g *Gauge) Decay() { g.n.Store(g.n.Load() / 2) }

// Advance should only be called from a single goroutine at a time.
func (g *Gauge) Advance() { g.n.Store(g.n.Load() + 1) }

func (g *Gauge) Flush() { g.Advance() }

func (g *Gauge) Sample() {
	g.samples++
	g.Add(g.samples)
}

// Server is started once, before it is shared.
type Server struct{ jobs chan int }

func (s *Server) Start() {
	s.jobs = make(chan int, 16)
	s.jobs <- 0
}

func (s *Server) Offer(job int) bool {
	select {
	case s.jobs <- job:
		return true
	default:
		return false
	}
}

// Quota is set up before it is shared.
type Quota struct {
	mu          sync.Mutex
	limit, used int
	weights     []int
}

func (q *Quota) Configure(limit int) { q.limit, q.used = limit, 0 }
func (q *Quota) Use(weight int)      { q.weights = append(q.weights, weight) }

func (q *Quota) Take() bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.used += q.cost()
	return q.used <= q.limit
}

func (q *Quota) cost() int { return 1 + len(q.weights) }

// Line has one owner, and only borrows its buffer from a pool.
type Line struct {
	text []byte
	home *sync.Pool
}

func (l *Line) Add(word string) { l.text = append(l.text, word...) }
func (l *Line) Free()           { l.home.Put(l.text) }

// Kiln asks whether it is lit before it is set up, which does not make that safe.
type Kiln struct {
	mu   sync.Mutex
	lit  bool
	heat int
}

func (k *Kiln) Lit() bool {
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.lit
}

func (k *Kiln) SetHeat(heat int) {
	if !k.Lit() {
		k.heat = heat
	}
}

// Journal can be told to do without its lock.
type Journal struct {
	mu       sync.Mutex
	unlocked bool
	lines    int
}

func (j *Journal) SetNoLock() { j.unlocked = true }

func (j *Journal) Write() {
	if !j.unlocked {
		j.mu.Lock()
		defer j.mu.Unlock()
	}
	j.lines++
}

// Depot takes its lock to be set up, before anyone else has it.
type Depot struct {
	mu    sync.Mutex
	bays  int
	loads atomic.Int64
}

func (d *Depot) Init(bays int) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.bays = bays
}

func (d *Depot) Load() bool { return d.loads.Add(1) <= int64(d.bays) }

// Signal turns one lamp on after the other, which only an onlooker can tell.
type Signal struct{ near, far atomic.Bool }

func (s *Signal) Light() {
	s.near.Store(true)
	s.far.Store(true)
}

func (s *Signal) Near() bool { return s.near.Load() }
func (s *Signal) Far() bool  { return s.far.Load() }

// Shelf gives each reader a Cursor of its own.
type Shelf struct {
	mu    sync.RWMutex
	books int
}

// NewShelf fails with the first size that is tried.
func NewShelf(books int) (*Shelf, error) {
	if books < 10 {
		return nil, errors.New("too few books")
	}
	return &Shelf{books: books}, nil
}

func (s *Shelf) Add() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.books++
}

func (s *Shelf) Browse() *Cursor { return &Cursor{shelf: s} }

type Cursor struct {
	shelf *Shelf
	at    int
}

func (c *Cursor) Next() bool {
	c.shelf.mu.RLock()
	defer c.shelf.mu.RUnlock()
	c.at++
	return c.at <= c.shelf.books
}

// Kiosk has one loop, and a lock so that others may ask about it.
type Kiosk struct {
	mu   sync.Mutex
	till *int
}

func (k *Kiosk) Serve() {
	k.mu.Lock()
	k.till = new(int)
	k.mu.Unlock()
	*k.till++
}

func (k *Kiosk) Opened() bool {
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.till != nil
}

// Ranking exports what package sort needs.
type Ranking struct {
	mu     sync.Mutex
	scores []int
}

func (r *Ranking) Add(score int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.scores = append(r.scores, score)
	sort.Sort(r)
}

func (r *Ranking) Len() int           { return len(r.scores) }
func (r *Ranking) Less(i, j int) bool { return i < j }
func (r *Ranking) Swap(i, j int)      {}

// Relay is given its outlet before it is shared. The outlet has a lock of its own.
type Relay struct{ out *Outlet }

type Outlet struct{ mu sync.Mutex }

func NewOutlet() *Outlet { return &Outlet{} }

func NewRelay() *Relay { return &Relay{NewOutlet()} }

func (r *Relay) Plug(out *Outlet) { r.out = out }

func (r *Relay) Send() {
	r.out.mu.Lock()
	defer r.out.mu.Unlock()
}

// Stopwatch gives times as plain numbers.
type Stopwatch struct {
	start time.Time
	laps  atomic.Int64
}

func NewStopwatch() *Stopwatch { return &Stopwatch{start: time.Now()} }

func (s *Stopwatch) Lap() float64 {
	s.laps.Add(1)
	return time.Since(s.start).Seconds()
}

// Board takes what others post under its lock, and is drawn by one goroutine.
type Board struct {
	mu           sync.Mutex
	posts, drawn int
}

func (b *Board) Post() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.posts++
}

func (b *Board) Draw() {
	b.mu.Lock()
	posts := b.posts
	b.mu.Unlock()
	b.drawn = max(b.drawn, posts)
}

// Script has a lock for its count alone. Reset holds it for longer than it needs to.
type Script struct {
	mu    sync.Mutex
	plays int
	lines []string
}

func (s *Script) Say(line string) { s.lines = append(s.lines, line) }
func (s *Script) Pause()          { s.lines = append(s.lines, "") }

func (s *Script) Reset() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.plays, s.lines = 0, nil
}

// Errand is asked for its result once all its work has been started.
type Errand struct {
	wg   sync.WaitGroup
	mu   sync.Mutex
	done int
}

func (e *Errand) Go() {
	e.wg.Add(1)
	go func() {
		defer e.wg.Done()
		e.mu.Lock()
		defer e.mu.Unlock()
		e.done++
	}()
}

func (e *Errand) Result() int {
	e.wg.Wait()
	return e.done
}
