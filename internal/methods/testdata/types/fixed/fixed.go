// Package fixed has the types of package planted, without their faults.
package fixed

import (
	"maps"
	"runtime"
	"sync"
	"sync/atomic"
)

type node struct {
	value int
	next  *node
}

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
	x.mu.Lock()
	defer x.mu.Unlock()
	if _, ok := x.m[k]; ok {
		return false
	}
	x.m[k] = v
	return true
}

type Counter struct {
	n int64
}

func (x *Counter) Value() int64 { return atomic.LoadInt64(&x.n) }

func (x *Counter) Add(d int64) { atomic.AddInt64(&x.n, d) }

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

func (x *Forget) Delete(k string) {
	x.mu.Lock()
	defer x.mu.Unlock()
	delete(x.m, k)
}

type Hits struct {
	mu   sync.RWMutex
	hits int
}

func (x *Hits) Hit() int {
	x.mu.Lock()
	defer x.mu.Unlock()
	x.hits++
	return x.hits
}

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
	return maps.Clone(x.m)
}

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
	x.a.Lock()
	defer x.a.Unlock()
	x.b.Lock()
	defer x.b.Unlock()
	x.n--
}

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
	_, ok := x.Get(k)
	return ok
}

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
	x.cond.L.Lock()
	defer x.cond.L.Unlock()
	x.open.Store(true)
	x.cond.Broadcast()
}

type Closer struct {
	closed atomic.Bool
	done   chan int
}

func NewCloser() *Closer { return &Closer{done: make(chan int)} }

func (x *Closer) Close() {
	if !x.closed.Swap(true) {
		close(x.done)
	}
}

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
	defer x.mu.Unlock()
	if !x.closed {
		x.out <- v
	}
}

type Reload struct {
	p atomic.Pointer[int]
}

func (x *Reload) Set(v int) { x.p.Store(&v) }

func (x *Reload) Clear() { x.p.Store(nil) }

func (x *Reload) Get() int {
	if p := x.p.Load(); p != nil {
		return *p
	}
	return 0
}

type Helper struct {
	started atomic.Bool
	done    chan int
}

func NewHelper() *Helper { return &Helper{done: make(chan int)} }

func (x *Helper) work() { close(x.done) }

func (x *Helper) Start() {
	if !x.started.Swap(true) {
		go x.work()
	}
}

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
	defer x.mu.Unlock()
	x.m = map[string]int{k: v}
}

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

func (x *Torn) Size() (w, h int64) {
	x.mu.Lock()
	defer x.mu.Unlock()
	return x.w.Load(), x.h.Load()
}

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
	for {
		top := x.top.Load()
		if top == nil {
			return 0
		}
		if x.top.CompareAndSwap(top, top.next) {
			return top.value
		}
	}
}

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

func (x *Stale) Get() int64 {
	x.mu.Lock()
	defer x.mu.Unlock()
	return x.get()
}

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

func (x *Flusher) Flush() {
	x.mu.Lock()
	defer x.mu.Unlock()
	x.flush()
}

type Loop struct {
	running atomic.Bool
	jobs    chan int
}

func NewLoop() *Loop { return &Loop{jobs: make(chan int)} }

func (x *Loop) loop() { <-x.jobs }

func (x *Loop) Start() {
	if x.running.CompareAndSwap(false, true) {
		go x.loop()
	}
}

type Polite struct {
	inside atomic.Int32
}

func (x *Polite) Visit() {
	for !x.inside.CompareAndSwap(0, 1) {
		runtime.Gosched()
	}
	x.inside.Store(0)
}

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
	x.opened.Broadcast()
}

// Account is the twin of package awkward's.
type Account struct {
	mu      sync.Mutex
	balance int
}

func (a *Account) Transfer(to *Account) {
	a.add(-1)
	to.add(1)
}

func (a *Account) add(n int) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.balance += n
}

type Turnstile struct{ n atomic.Int64 }

func (x *Turnstile) Hit()        { x.n.Add(1) }
func (x *Turnstile) Hits() int64 { return x.n.Load() }
