package deep

import (
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

// In each test a timer must fire between one load and the next store, after
// hundreds of steps. The store then undoes what the timer did.
const delay = 10 * time.Millisecond

func work(steps int) {
	n := new(atomic.Int32)
	for range steps {
		n.Add(1)
	}
}

// loseUpdate has start arrange for a second increment.
func loseUpdate(t *testing.T, start func(increment func())) {
	var n atomic.Int32
	done := make(chan bool)
	start(func() { n.Add(1); close(done) })
	work(400)
	n.Store(n.Load() + 1)
	work(200)
	if <-done; n.Load() != 2 {
		t.Error("lost the timer's update")
	}
}

func TestTimerByAfterFunc(t *testing.T) {
	loseUpdate(t, func(increment func()) { time.AfterFunc(delay, increment) })
}

func TestTimerByChannel(t *testing.T) {
	loseUpdate(t, func(increment func()) {
		fired := time.After(delay)
		go func() { <-fired; increment() }()
	})
}

func TestTimerBySleep(t *testing.T) {
	loseUpdate(t, func(increment func()) {
		go func() { time.Sleep(delay); increment() }()
	})
}

// Nine ticks come first.
func TestTimerBehindATicker(t *testing.T) {
	ticker, stop := time.NewTicker(delay/10), make(chan bool)
	var wg sync.WaitGroup
	wg.Go(func() {
		for {
			select {
			case <-ticker.C:
			case <-stop:
				return
			}
		}
	})
	loseUpdate(t, func(increment func()) { time.AfterFunc(delay, increment) })
	ticker.Stop()
	close(stop)
	wg.Wait()
}

// The timer is stopped if the work ends first, so few schedules show what it touches.
func TestTimerThatIsStopped(t *testing.T) {
	var state atomic.Int32
	expired := make(chan bool, 1)
	timer := time.AfterFunc(delay, func() { expired <- state.CompareAndSwap(0, 2) })
	work(500)
	finished := state.Load() == 0
	if finished {
		state.Store(1)
	}
	if !timer.Stop() && <-expired && finished {
		t.Error("it both finished and expired")
	}
}

// Every lap has the window, and only one lap's matters.
func TestTimerInOneLapOfMany(t *testing.T) {
	const laps, unlucky = 300, 217
	var n atomic.Int32
	seen := make(chan int32, 1)
	time.AfterFunc(delay, func() { seen <- n.Add(laps) - laps })
	for range laps {
		n.Store(n.Load() + 1)
	}
	if <-seen == unlucky && n.Load() != 2*laps {
		t.Error("lost the timer's update")
	}
}
