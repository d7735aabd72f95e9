// Package planted has one fault in each type. Package fixed has their twins.
package planted

import (
	"runtime"
	"sync"
	"sync/atomic"
	"time"
)

type node struct {
	value int
	next  *node
}

// Claim checks, and then acts on what may have changed.
//
// want: invariant
type Claim struct {
	mu sync.RWMutex
	m  map[string]int
}

func NewClaim() *Claim { return &Claim{m: map[string]int{}} }

func (x *Claim) Get(k string) (int, bool) {
	x.mu.RLock()
	defer x.mu.RUnlock()
	v, ok := x.m[k]
	return v, ok
}

func (x *Claim) Set(k string, v int) {
	x.mu.Lock()
	defer x.mu.Unlock()
	x.m[k] = v
}

func (x *Claim) Claim(k string, v int) bool {
	if _, ok := x.Get(k); ok {
		return false
	}
	x.Set(k, v)
	return true
}

// Counter loses an update.
//
// want: invariant
type Counter struct {
	n int64
}

func (x *Counter) Value() int64 { return atomic.LoadInt64(&x.n) }

func (x *Counter) Add(d int64) { atomic.StoreInt64(&x.n, x.Value()+d) }

// Forget has a method that forgets the lock.
//
// want: race
type Forget struct {
	mu sync.RWMutex
	m  map[string]int
}

func NewForget() *Forget { return &Forget{m: map[string]int{}} }

func (x *Forget) Get(k string) (int, bool) {
	x.mu.RLock()
	defer x.mu.RUnlock()
	v, ok := x.m[k]
	return v, ok
}

func (x *Forget) Set(k string, v int) {
	x.mu.Lock()
	defer x.mu.Unlock()
	x.m[k] = v
}

func (x *Forget) Delete(k string) { delete(x.m, k) }

// Hits writes under a read lock.
//
// want: race
type Hits struct {
	mu   sync.RWMutex
	hits int
}

func (x *Hits) Hit() int {
	x.mu.RLock()
	defer x.mu.RUnlock()
	x.hits++
	return x.hits
}

// Escape hands out its own map.
//
// want: race
type Escape struct {
	mu sync.RWMutex
	m  map[string]int
}

func NewEscape() *Escape { return &Escape{m: map[string]int{}} }

func (x *Escape) Set(k string, v int) {
	x.mu.Lock()
	defer x.mu.Unlock()
	x.m[k] = v
}

func (x *Escape) All() map[string]int {
	x.mu.RLock()
	defer x.mu.RUnlock()
	return x.m
}

// Order takes two locks in both orders.
//
// want: deadlock
type Order struct {
	a, b sync.Mutex
	n    int
}

func (x *Order) Up() {
	x.a.Lock()
	defer x.a.Unlock()
	x.b.Lock()
	defer x.b.Unlock()
	x.n++
}

func (x *Order) Down() {
	x.b.Lock()
	defer x.b.Unlock()
	x.a.Lock()
	defer x.a.Unlock()
	x.n--
}

// Reenter takes its read lock twice.
//
// want: deadlock
type Reenter struct {
	mu sync.RWMutex
	m  map[string]int
}

func NewReenter() *Reenter { return &Reenter{m: map[string]int{}} }

func (x *Reenter) Get(k string) (int, bool) {
	x.mu.RLock()
	defer x.mu.RUnlock()
	v, ok := x.m[k]
	return v, ok
}

func (x *Reenter) Set(k string, v int) {
	x.mu.Lock()
	defer x.mu.Unlock()
	x.m[k] = v
}

func (x *Reenter) Has(k string) bool {
	x.mu.RLock()
	defer x.mu.RUnlock()
	_, ok := x.Get(k)
	return ok
}

// Gate misses a wake-up.
//
// want: deadlock
type Gate struct {
	cond *sync.Cond
	open atomic.Bool
}

func NewGate() *Gate { return &Gate{cond: sync.NewCond(new(sync.Mutex))} }

func (x *Gate) Wait() {
	x.cond.L.Lock()
	defer x.cond.L.Unlock()
	for !x.open.Load() {
		x.cond.Wait()
	}
}

func (x *Gate) Open() {
	x.open.Store(true)
	x.cond.Broadcast()
}

// Closer closes a channel twice.
//
// want: panic
type Closer struct {
	closed atomic.Bool
	done   chan int
}

func NewCloser() *Closer { return &Closer{done: make(chan int)} }

func (x *Closer) Close() {
	if !x.closed.Load() {
		x.closed.Store(true)
		close(x.done)
	}
}

// Sender drops the lock before it sends, on a channel that may be closed by then.
//
// want: race
type Sender struct {
	mu     sync.Mutex
	closed bool
	out    chan int
}

func NewSender() *Sender { return &Sender{out: make(chan int, 16)} }

func (x *Sender) Close() {
	x.mu.Lock()
	defer x.mu.Unlock()
	if !x.closed {
		x.closed = true
		close(x.out)
	}
}

func (x *Sender) Send(v int) {
	x.mu.Lock()
	closed := x.closed
	x.mu.Unlock()
	if !closed {
		x.out <- v
	}
}

// Reload loads a pointer again after checking it.
//
// want: panic
type Reload struct {
	p atomic.Pointer[int]
}

func (x *Reload) Set(v int) { x.p.Store(&v) }

func (x *Reload) Clear() { x.p.Store(nil) }

func (x *Reload) Get() int {
	if x.p.Load() == nil {
		return 0
	}
	return *x.p.Load()
}

// Helper lets two goroutines of its own close one channel.
//
// want: panic
type Helper struct {
	started atomic.Bool
	done    chan int
}

func NewHelper() *Helper { return &Helper{done: make(chan int)} }

func (x *Helper) work() { close(x.done) }

func (x *Helper) Start() {
	if !x.started.Load() {
		x.started.Store(true)
		go x.work()
	}
}

// Refill is empty for a moment while it is replaced.
//
// want: invariant
type Refill struct {
	mu sync.RWMutex
	m  map[string]int
}

func NewRefill() *Refill { return &Refill{m: map[string]int{}} }

func (x *Refill) Get(k string) (int, bool) {
	x.mu.RLock()
	defer x.mu.RUnlock()
	v, ok := x.m[k]
	return v, ok
}

func (x *Refill) Set(k string, v int) {
	x.mu.Lock()
	defer x.mu.Unlock()
	x.m[k] = v
}

func (x *Refill) Replace(k string, v int) {
	x.mu.Lock()
	clear(x.m)
	x.mu.Unlock()
	x.Set(k, v)
}

// Torn reads a pair in two steps.
//
// want: invariant
type Torn struct {
	mu   sync.Mutex
	w, h atomic.Int64
}

func (x *Torn) Square(side int64) {
	x.mu.Lock()
	defer x.mu.Unlock()
	x.w.Store(side)
	x.h.Store(side)
}

func (x *Torn) Size() (w, h int64) { return x.w.Load(), x.h.Load() }

// Stack pops one node twice.
//
// want: invariant
type Stack struct {
	top atomic.Pointer[node]
}

func (x *Stack) Push(v int) {
	for {
		top := x.top.Load()
		if x.top.CompareAndSwap(top, &node{v, top}) {
			return
		}
	}
}

func (x *Stack) Pop() int {
	top := x.top.Load()
	if top == nil {
		return 0
	}
	x.top.Store(top.next)
	return top.value
}

// Stale caches a value that has been replaced.
//
// want: invariant
type Stale struct {
	mu     sync.Mutex
	value  atomic.Int64
	cached atomic.Pointer[int64]
}

func (x *Stale) Set(v int64) {
	x.mu.Lock()
	defer x.mu.Unlock()
	x.value.Store(v)
	x.cached.Store(nil)
}

func (x *Stale) get() int64 {
	if p := x.cached.Load(); p != nil {
		return *p
	}
	v := x.value.Load()
	x.cached.Store(&v)
	return v
}

func (x *Stale) Get() int64 { return x.get() }

// Flusher lets a second caller return while the first is still at work.
//
// want: invariant
type Flusher struct {
	mu             sync.Mutex
	begun, flushed atomic.Bool
}

func (x *Flusher) Flushed() bool { return x.flushed.Load() }

func (x *Flusher) flush() {
	if !x.begun.Swap(true) {
		x.flushed.Store(true)
	}
}

func (x *Flusher) Flush() { x.flush() }

// Loop starts its goroutine twice.
//
// want: leak
type Loop struct {
	running atomic.Bool
	jobs    chan int
}

func NewLoop() *Loop { return &Loop{jobs: make(chan int)} }

func (x *Loop) loop() { <-x.jobs }

func (x *Loop) Start() {
	if !x.running.Load() {
		x.running.Store(true)
		go x.loop()
	}
}

// Polite has two callers each wait for the other to leave.
//
// want: livelock
type Polite struct {
	inside atomic.Int32
}

func (x *Polite) Visit() {
	x.inside.Add(1)
	for x.inside.Load() > 1 {
		runtime.Gosched()
	}
	x.inside.Add(-1)
}

// Tickets says that it is safe, in words that also serve to restrict a method.
//
// want: invariant
type Tickets struct{ last atomic.Int64 }

// Next returns a new number. It can be called from multiple goroutines.
func (x *Tickets) Next() int64 {
	n := x.last.Load() + 1
	x.last.Store(n)
	return n
}

// Timed lets two callers win, and measures how long that took.
//
// want: invariant
type Timed struct{ taken atomic.Bool }

func observe(time.Duration) {}

func (x *Timed) Claim() bool {
	start := time.Now()
	defer func() { observe(time.Since(start)) }()
	if x.taken.Load() {
		return false
	}
	x.taken.Store(true)
	return true
}

// Label is safe for concurrent use, or so it says: it has no lock at all.
//
// want: race
type Label struct{ text string }

func (x *Label) Set(text string) { x.text = text }

// Lenient locks to write, and not to read.
//
// want: race
type Lenient struct {
	mu sync.Mutex
	n  int
}

func (x *Lenient) lock() func() { x.mu.Lock(); return x.mu.Unlock }
func (x *Lenient) Len() int     { return x.n }

func (x *Lenient) Add() {
	defer x.lock()()
	x.n++
}

type Hasher interface{ Sum(key []byte) uint64 }

type Settings struct {
	Hasher Hasher
	Parts  int
}

// Shards takes its read lock twice, and can be made only with a stub in its settings.
//
// want: deadlock
type Shards struct {
	mu       sync.RWMutex
	settings Settings
}

func NewShards(settings Settings) *Shards {
	if settings.Hasher == nil || settings.Parts == 0 {
		panic("incomplete settings")
	}
	return &Shards{settings: settings}
}

func (x *Shards) Size() int { x.mu.RLock(); defer x.mu.RUnlock(); return x.settings.Parts }
func (x *Shards) Grow()     { x.mu.Lock(); defer x.mu.Unlock(); x.settings.Parts++ }

func (x *Shards) Owner(key []byte) uint64 {
	x.mu.RLock()
	defer x.mu.RUnlock()
	return x.settings.Hasher.Sum(key) % uint64(x.Size())
}

type Room struct{ name string }

// Rooms makes two of what should be one, though they are equal.
//
// want: invariant
type Rooms struct{ all sync.Map }

func (x *Rooms) GetOrCreate(name string) *Room {
	if room, ok := x.all.Load(name); ok {
		return room.(*Room)
	}
	room := &Room{name}
	x.all.Store(name, room)
	return room
}

type Loan struct{ lender *Lender }

// Lender loses count when two loans come back, which only it can have made.
//
// want: invariant
type Lender struct{ out atomic.Int64 }

func (x *Lender) Out() int64  { return x.out.Load() }
func (x *Lender) Lend() *Loan { x.out.Add(1); return &Loan{x} }

func (x *Lender) Return(loan *Loan) { loan.lender.out.Store(x.out.Load() - 1) }

// Kitchen reads its count with no lock. Only an order that it has numbered changes that.
//
// want: race
type Kitchen struct {
	mu     sync.Mutex
	last   int
	served int
}

func (x *Kitchen) TakeOrder() int {
	x.mu.Lock()
	defer x.mu.Unlock()
	x.last++
	return 100 + x.last
}

func (x *Kitchen) Finish(orderID int) {
	x.mu.Lock()
	defer x.mu.Unlock()
	if orderID > 100 {
		x.served++
	}
}

func (x *Kitchen) Len() int           { return x.served }
func (x *Kitchen) Less(a, b int) bool { return a < b }

// Latch wakes only one of those that wait.
//
// want: deadlock
type Latch struct {
	mu     sync.Mutex
	opened *sync.Cond
	open   bool
}

func NewLatch() *Latch {
	x := &Latch{}
	x.opened = sync.NewCond(&x.mu)
	return x
}

func (x *Latch) Pass() {
	x.mu.Lock()
	defer x.mu.Unlock()
	for !x.open {
		x.opened.Wait()
	}
}

func (x *Latch) Open() {
	x.mu.Lock()
	defer x.mu.Unlock()
	x.open = true
	x.opened.Signal()
}

// Turnstile loses a count, which only its statistics show.
//
// want: invariant
type Turnstile struct{ n atomic.Int64 }

func (x *Turnstile) Hit()        { x.n.Store(x.n.Load() + 1) }
func (x *Turnstile) Hits() int64 { return x.n.Load() }
