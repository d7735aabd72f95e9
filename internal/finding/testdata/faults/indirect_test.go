package faults

// In these faults, the first thing to hand is not the one to name.

import (
	"context"
	"math/rand"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

type spinLock struct{ held atomic.Bool }

func (l *spinLock) Lock() {
	for !l.held.CompareAndSwap(false, true) {
		runtime.Gosched()
	}
}

func (l *spinLock) Unlock() { l.held.Store(false) }

type pool struct {
	lock spinLock
	idle int
}

func (p *pool) put() {
	p.lock.Lock()
	defer p.lock.Unlock()
	p.idle++
}

func (p *pool) hasIdle() bool {
	p.lock.Lock()
	defer p.lock.Unlock()
	return p.idle > 0
}

// Both operations are the same line of a lock.
func TestOwnLock(t *testing.T) {
	var p pool
	go p.put()
	if !p.hasIdle() {
		t.Error("no worker is idle")
	}
}

func serve(requests chan chan bool, quit chan struct{}) {
	for {
		select {
		case reply := <-requests:
			reply <- true
		case <-quit:
			return
		}
	}
}

// The queue takes a request although its reader has gone.
func TestStranded(t *testing.T) {
	requests, quit := make(chan chan bool, 1), make(chan struct{})
	close(quit)
	var wg sync.WaitGroup
	wg.Go(func() { serve(requests, quit) })
	wg.Wait()
	reply := make(chan bool)
	select {
	case <-quit:
	case requests <- reply:
		<-reply
	}
}

// The timer of another subtest is due at the same moment.
func TestSiblings(t *testing.T) {
	t.Run("sound", func(t *testing.T) {
		t.Parallel()
		time.Sleep(10 * time.Millisecond)
	})
	t.Run("hasty", func(t *testing.T) {
		t.Parallel()
		var done atomic.Bool
		go func() { done.Store(true) }()
		time.Sleep(10 * time.Millisecond)
		if !done.Load() {
			t.Error("not done")
		}
	})
}

var seeded = rand.New(rand.NewSource(1))

// No two runs in one process take the same number of steps.
func TestSeeded(t *testing.T) {
	var total atomic.Int32
	var wg sync.WaitGroup
	rounds := 1 + seeded.Intn(50)
	for range 2 {
		wg.Go(func() {
			for i := range rounds {
				if n := total.Load(); i == rounds-1 {
					total.Store(n + 1)
				}
			}
		})
	}
	if wg.Wait(); total.Load() != 2 {
		t.Error("lost an update")
	}
}

func drain(queue chan int) {
	for range queue {
	}
}

// Whichever sender is stopped from overflowing the queue, the next one does.
func TestSlowReader(t *testing.T) {
	queue := make(chan int, 4)
	defer close(queue)
	go drain(queue)
	for range 20 {
		var wg sync.WaitGroup
		for range 2 {
			wg.Go(func() {
				select {
				case queue <- 0:
				default:
					t.Error("the queue is full")
				}
			})
		}
		wg.Wait()
	}
}

// The deadline is passed on by a goroutine that the test knows nothing of.
func TestDeadline(t *testing.T) {
	ctx, cancel := context.WithTimeout(context.Background(), 10*time.Millisecond)
	defer cancel()
	if ctx.Err() != nil {
		t.Error("too late")
	}
}

type lobby struct {
	mu      sync.Mutex
	waiting int
}

func (l *lobby) enter(ctx context.Context) {
	l.mu.Lock()
	l.waiting++
	l.mu.Unlock()
	<-ctx.Done()
	l.mu.Lock()
	l.waiting--
	l.mu.Unlock()
}

func (l *lobby) callNext(calls chan<- bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.waiting > 0 {
		calls <- true
	}
}

// Both operations only take a lock. The news is the cancellation before them, and the send after.
func TestCancelledWaiter(t *testing.T) {
	var l lobby
	ctx, cancel := context.WithCancel(context.Background())
	go l.enter(ctx)
	time.Sleep(time.Hour)
	cancel()
	calls := make(chan bool, 1)
	if l.callNext(calls); len(calls) > 0 {
		t.Error("one who had left was called")
	}
}

// stoppedPipe returns before the pipe's goroutine has closed its channels.
func stoppedPipe() *pipe {
	p := &pipe{make(chan int), make(chan int), make(chan int), make(chan int)}
	go p.run()
	close(p.stop)
	<-p.stopped
	return p
}

func wantClosed(t *testing.T, c chan int) {
	t.Helper()
	select {
	case <-c:
	default:
		t.Fatal("still open")
	}
}

func TestPipeOut(t *testing.T)  { wantClosed(t, stoppedPipe().out) }
func TestPipeErrs(t *testing.T) { wantClosed(t, stoppedPipe().errs) }

// The second row always fails, which may be for want of the first.
func TestRows(t *testing.T) {
	for _, name := range []string{"first", "second", "third"} {
		t.Run(name, func(t *testing.T) {
			if name == "second" {
				t.Error("wrong row")
			}
		})
	}
}

// The detector's report of these has no line of Add or Wait.
type crew struct{ jobs sync.WaitGroup }

func (c *crew) submit(done chan bool) {
	c.jobs.Go(func() {})
	close(done)
}

func TestAddBesideWait(t *testing.T) {
	var c crew
	done := make(chan bool)
	go c.submit(done)
	c.jobs.Wait()
	<-done
}

func TestAddInEachWorker(t *testing.T) {
	var wg sync.WaitGroup
	release := make(chan bool)
	for range 2 {
		go func() {
			wg.Add(1)
			<-release
			wg.Done()
		}()
	}
	time.AfterFunc(2*time.Second, func() { close(release) })
	time.Sleep(time.Second)
	wg.Wait()
}
