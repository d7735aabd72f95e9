package pairs

import (
	"sync"
	"sync/atomic"
	"testing"
)

type account struct {
	mu      sync.Mutex
	balance int
}

func (a *account) get() int  { a.mu.Lock(); defer a.mu.Unlock(); return a.balance }
func (a *account) add(n int) { a.mu.Lock(); defer a.mu.Unlock(); a.balance += n }

// want: assert 1
func TestMutexFaulty(t *testing.T) {
	a := &account{balance: 10}
	withdraw := func() {
		if a.get() >= 10 {
			a.add(-10)
		}
	}
	together(withdraw, withdraw)
	want(t, a.get(), 0)
}

func TestMutexFixed(t *testing.T) {
	a := &account{balance: 10}
	withdraw := func() {
		a.mu.Lock()
		defer a.mu.Unlock()
		if a.balance >= 10 {
			a.balance -= 10
		}
	}
	together(withdraw, withdraw)
	want(t, a.get(), 0)
}

func transfer(first, second *account) func() {
	return func() {
		first.mu.Lock()
		second.mu.Lock()
		second.mu.Unlock()
		first.mu.Unlock()
	}
}

// want: deadlock 1
func TestLockOrderFaulty(t *testing.T) {
	a, b := &account{}, &account{}
	together(transfer(a, b), transfer(b, a))
}

func TestLockOrderFixed(t *testing.T) {
	a, b := &account{}, &account{}
	together(transfer(a, b), transfer(a, b))
}

func nestedRead(nested bool) {
	var mu sync.RWMutex
	together(func() {
		mu.RLock()
		defer mu.RUnlock()
		if nested {
			mu.RLock()
			defer mu.RUnlock()
		}
	}, func() {
		mu.Lock()
		defer mu.Unlock()
	})
}

// want: deadlock 1
func TestRWMutexFaulty(t *testing.T) { nestedRead(true) }
func TestRWMutexFixed(t *testing.T)  { nestedRead(false) }

func flush(t *testing.T, lock func(*sync.Mutex) bool) {
	var mu sync.Mutex
	flushed := 0
	flush := func() {
		if lock(&mu) {
			flushed++
			mu.Unlock()
		}
	}
	together(flush, flush)
	want(t, flushed, 2)
}

// want: assert 1
func TestTryLockFaulty(t *testing.T) { flush(t, (*sync.Mutex).TryLock) }
func TestTryLockFixed(t *testing.T)  { flush(t, func(mu *sync.Mutex) bool { mu.Lock(); return true }) }

func wakeUp(locked bool) {
	var ready atomic.Bool
	cond := sync.NewCond(&sync.Mutex{})
	together(func() {
		cond.L.Lock()
		defer cond.L.Unlock()
		for !ready.Load() {
			cond.Wait()
		}
	}, func() {
		if locked {
			cond.L.Lock()
			defer cond.L.Unlock()
		}
		ready.Store(true)
		cond.Signal()
	})
}

// want: deadlock 1
func TestCondFaulty(t *testing.T) { wakeUp(false) }
func TestCondFixed(t *testing.T)  { wakeUp(true) }

// want: assert 0
func TestWaitGroupFaulty(t *testing.T) {
	var wg sync.WaitGroup
	var done atomic.Int32
	wg.Go(func() {
		go func() { done.Add(1) }() // not counted in the group
	})
	started := make(chan bool)
	go close(started)
	<-started
	wg.Wait()
	want(t, done.Load(), 1)
}

func TestWaitGroupFixed(t *testing.T) {
	var wg sync.WaitGroup
	var done atomic.Int32
	wg.Go(func() {
		wg.Go(func() { done.Add(1) })
	})
	wg.Wait()
	want(t, done.Load(), 1)
}

// want: assert 1
func TestOnceFaulty(t *testing.T) {
	var started atomic.Bool
	var value atomic.Int32
	use := func() {
		if started.CompareAndSwap(false, true) {
			value.Store(7)
		}
		want(t, value.Load(), 7)
	}
	together(use, use)
}

func TestOnceFixed(t *testing.T) {
	var once sync.Once
	var value atomic.Int32
	use := func() {
		once.Do(func() { value.Store(7) })
		want(t, value.Load(), 7)
	}
	together(use, use)
}

// want: panic 1
func TestDoubleUnlockFaulty(t *testing.T) {
	var mu sync.Mutex
	var held atomic.Bool
	mu.Lock()
	held.Store(true)
	release := func() {
		if held.Load() {
			held.Store(false)
			mu.Unlock()
		}
	}
	together(release, release)
}

func TestDoubleUnlockFixed(t *testing.T) {
	var mu sync.Mutex
	mu.Lock()
	release := sync.OnceFunc(mu.Unlock)
	together(release, release)
}
