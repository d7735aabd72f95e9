package deep

import (
	"context"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

// In each test a timer must fire early, and two more switches must follow, amid 1,000 steps.

// The reaper sees the session idle, the user takes it up, and the reaper closes it under them.
func TestReaperClosesWhatIsInUse(t *testing.T) {
	var busy, closed atomic.Bool
	reaped := make(chan bool)
	time.AfterFunc(delay, func() {
		idle := !busy.Load()
		work(100)
		if idle {
			closed.Store(true)
		}
		close(reaped)
	})
	work(500)
	if busy.Store(true); !closed.Load() {
		work(20)
		if closed.Load() {
			t.Error("it was closed while in use")
		}
	}
	busy.Store(false)
	work(400)
	<-reaped
}

// The waiter of a timer takes two of the four turns, with work of its own between them.
func TestHandoversWithATimer(t *testing.T) {
	turn, done := swapper(), make(chan bool)
	go func() {
		time.Sleep(delay)
		work(100)
		turn(1)
		work(200)
		if turn(3) {
			t.Error("all three handovers happened")
		}
		close(done)
	}()
	work(300)
	turn(0)
	work(100)
	turn(2)
	work(300)
	<-done
}

// The timer's turn lies between those of two other goroutines, which then have one more each.
func TestTimerBetweenTwoOthers(t *testing.T) {
	turn := swapper()
	var wg sync.WaitGroup
	wg.Add(1)
	time.AfterFunc(delay, func() { turn(1); wg.Done() })
	wg.Go(func() {
		work(400)
		turn(0)
		work(50)
		turn(3)
	})
	work(100)
	turn(2)
	work(450)
	if turn(4) {
		t.Error("all four handovers happened")
	}
	wg.Wait()
}

// A flush copies the batch and then empties it, in two critical sections. Only the flush by the timer can lose an item.
func TestFlushByTickerLosesTheLastItem(t *testing.T) {
	var mu sync.Mutex
	pending, flushed := 0, 0
	flush := func() {
		mu.Lock()
		n := pending
		mu.Unlock()
		work(30)
		mu.Lock()
		if n > 0 {
			pending, flushed = 0, flushed+n
		}
		mu.Unlock()
	}
	ticker, stop := time.NewTicker(delay), make(chan bool)
	var wg sync.WaitGroup
	wg.Go(func() {
		for {
			select {
			case <-ticker.C:
				flush()
			case <-stop:
				return
			}
		}
	})
	for range 2 {
		work(500)
		mu.Lock()
		pending++
		mu.Unlock()
	}
	ticker.Stop()
	close(stop)
	wg.Wait()
	if flush(); flushed != 2 {
		t.Error("an item was lost")
	}
}

// A caller that times out takes back its place in the queue, just as the grant is on its way.
func TestGrantCrossesATimeout(t *testing.T) {
	var waiting, granted atomic.Bool
	ctx, cancel := context.WithTimeout(context.Background(), delay)
	defer cancel()
	ready, gaveUp := make(chan bool, 1), make(chan bool, 1)
	waiting.Store(true)
	go func() {
		select {
		case <-ready:
			gaveUp <- false
		case <-ctx.Done():
			work(200)
			lost := !granted.Load()
			work(10)
			gaveUp <- waiting.Swap(false) && lost
		}
	}()
	work(700)
	if waiting.Load() {
		granted.Store(true)
		work(5)
		if !waiting.Load() && <-gaveUp {
			t.Error("the grant went to a caller who had left")
		}
		ready <- true
	}
	work(100)
}

// The same turns, while the timer that matters is one of many that are set and stopped.
func TestHandoversWithOneTimerOfMany(t *testing.T) {
	turn := swapper()
	for attempt := range 10 {
		done := make(chan bool)
		timer := time.AfterFunc(delay, func() {
			if attempt == 7 {
				turn(1)
				work(20)
				if turn(3) {
					t.Error("all three handovers happened")
				}
			}
			close(done)
		})
		work(40)
		if attempt == 7 {
			turn(0)
			work(20)
			turn(2)
		}
		work(40)
		if !timer.Stop() {
			<-done
		}
	}
}
