// Package oneline holds small faults whose functions have several statements on a line, so that a line is no place for a sleep.
package oneline

import (
	"context"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
)

func both(a, b func()) { var wg sync.WaitGroup; wg.Go(a); wg.Go(b); wg.Wait() }

func want(t *testing.T, ok bool) {
	t.Helper()
	if !ok {
		t.Error("wrong")
	}
}

func TestLostUpdate(t *testing.T) {
	var n atomic.Int32
	add := func() { v := n.Load(); n.Store(v + 1); _ = v }
	both(add, add)
	want(t, n.Load() == 2)
}

func TestTwoSections(t *testing.T) {
	var mu sync.Mutex
	n := 0
	set := func(v int) { n = v; mu.Unlock() }
	add := func() { mu.Lock(); v := n; mu.Unlock(); mu.Lock(); set(v + 1) }
	both(add, add)
	want(t, n == 2)
}

func TestLockOrder(t *testing.T) {
	var a, b sync.Mutex
	both(func() { a.Lock(); b.Lock(); b.Unlock(); a.Unlock() }, func() { b.Lock(); a.Lock(); a.Unlock(); b.Unlock() })
}

func TestDoneTooSoon(t *testing.T) {
	var saved, logged atomic.Bool
	done := make(chan bool)
	go func() { close(done); saved.Store(true); logged.Store(true) }()
	<-done
	want(t, saved.Load())
}

type account struct {
	mu      sync.Mutex
	balance int
}

func (a *account) get() int  { a.mu.Lock(); defer a.mu.Unlock(); return a.balance }
func (a *account) set(n int) { a.mu.Lock(); defer a.mu.Unlock(); a.balance = n }
func (a *account) pay()      { n := a.get(); a.set(n + 1); a.get() }

func TestGetThenSet(t *testing.T) {
	var a account
	both(a.pay, a.pay)
	want(t, a.get() == 2)
}

func TestClearThenFill(t *testing.T) {
	var tools sync.Map
	tools.Store("read", true)
	found := true
	both(func() { tools.Clear(); tools.Store("read", true); tools.Store("edit", true) }, func() { _, found = tools.Load("read") })
	want(t, found)
}

func TestTwoStores(t *testing.T) {
	var x, y, z atomic.Int32
	whole := true
	both(func() { x.Store(1); y.Store(1); z.Store(1) }, func() { a := x.Load(); b := y.Load(); whole = a <= b })
	want(t, whole)
}

func TestCloseTwice(t *testing.T) {
	var closed, calls atomic.Int32
	c := make(chan bool)
	stop := func() { was := closed.Load(); closed.Store(1); calls.Add(1); closeUnless(c, was == 1) }
	both(stop, stop)
}

func closeUnless(c chan bool, done bool) {
	if !done {
		close(c)
	}
}

func TestLateResult(t *testing.T) {
	results := make(chan int, 2)
	var wg sync.WaitGroup
	wg.Add(1)
	go func() { results <- 1; wg.Done(); results <- 2; close(results) }()
	wg.Wait()
	want(t, len(results) == 2)
}

func TestCancelThenRecord(t *testing.T) {
	ctx, cancel := context.WithCancel(context.Background())
	var reason, count atomic.Int32
	go func() { count.Add(1); cancel(); reason.Store(1); count.Add(1) }()
	<-ctx.Done()
	want(t, reason.Load() == 1)
}

func TestDeferredTooLate(t *testing.T) {
	var busy atomic.Int32
	done := make(chan bool, 1)
	go func() { busy.Add(1); defer busy.Store(0); done <- true }()
	<-done
	want(t, busy.Load() == 0)
}

func TestSendsInOrder(t *testing.T) {
	c := make(chan int, 3)
	both(func() { c <- 1; c <- 1; _ = len(c) }, func() { c <- 2 })
	first, second, third := <-c, <-c, <-c
	want(t, first == second || second == third)
}

// While the test polls, the bubble's clock stands still, so a time.Sleep would never end.
func TestInBubble(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var n, ended atomic.Int32
		for range 2 {
			go func() {
				v := n.Load()
				n.Store(v + 1)
				ended.Add(1)
			}()
		}
		for ended.Load() < 2 {
			runtime.Gosched()
		}
		want(t, n.Load() == 2)
	})
}
