// Package deep holds bugs that hide in long unrelated work.
package deep

import (
	"sync"
	"sync/atomic"
	"testing"
)

// In each test two goroutines must hand one variable back and forth three
// times, with 1,000 unrelated steps spread evenly around their four turns.
const stepsBetween = 167

// rally plays the four turns. Each goroutine makes noise before, between and
// after its own two.
func rally(t *testing.T, newNoise func() func(), turn func(from int32) bool) {
	var wg sync.WaitGroup
	for player := range int32(2) {
		noise := newNoise()
		wg.Go(func() {
			noise()
			turn(player)
			noise()
			if turn(player+2) && player == 1 {
				t.Error("all three handovers happened")
			}
			noise()
		})
	}
	wg.Wait()
}

func swapper() func(int32) bool {
	var x atomic.Int32
	return func(from int32) bool { return x.CompareAndSwap(from, from+1) }
}

func repeat(step func()) func() {
	return func() {
		for range stepsBetween {
			step()
		}
	}
}

func privateNoise() func() {
	n := new(atomic.Int32)
	return repeat(func() { n.Add(1) })
}

func lockNoise(mu *sync.Mutex) func() func() {
	n := 0
	return func() func() {
		return repeat(func() {
			mu.Lock()
			n++
			mu.Unlock()
		})
	}
}

func TestHandoversAmidPrivateWork(t *testing.T) { rally(t, privateNoise, swapper()) }

func TestHandoversAmidSharedCounter(t *testing.T) {
	var n atomic.Int32
	rally(t, func() func() { return repeat(func() { n.Add(1) }) }, swapper())
}

func TestHandoversAmidSharedMutex(t *testing.T) { rally(t, lockNoise(new(sync.Mutex)), swapper()) }

// The variable and the noise are behind one mutex.
func TestHandoversUnderTheBusyMutex(t *testing.T) {
	var mu sync.Mutex
	var x int32
	rally(t, lockNoise(&mu), func(from int32) bool {
		mu.Lock()
		defer mu.Unlock()
		if x != from {
			return false
		}
		x++
		return true
	})
}

type cell struct {
	mu    sync.Mutex
	value int32
}

//go:noinline
func (c *cell) advance(from int32) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.value != from {
		return false
	}
	c.value++
	return true
}

// Every step is at one line, so only the object tells a turn from noise.
func TestHandoversThroughOneHelper(t *testing.T) {
	rally(t, func() func() {
		own := new(cell)
		return repeat(func() { own.advance(0) })
	}, new(cell).advance)
}

func TestHandoversThroughOneHelperAmidSharedCells(t *testing.T) {
	busy := make([]cell, 3)
	rally(t, func() func() {
		i := 0
		return repeat(func() { i++; busy[i%len(busy)].advance(0) })
	}, new(cell).advance)
}

// The later stores are reached only by schedules that are already on their way.
func TestHandoversByLoadAndStore(t *testing.T) {
	var x atomic.Int32
	var wg sync.WaitGroup
	wg.Go(func() {
		noise := privateNoise()
		noise()
		x.Store(1)
		noise()
		if x.Load() == 2 {
			x.Store(3)
		}
		noise()
	})
	noise := privateNoise()
	noise()
	if x.Load() == 1 {
		x.Store(2)
	}
	noise()
	if x.Load() == 3 {
		t.Error("all three handovers happened")
	}
	noise()
	wg.Wait()
}

// The noise goes through a channel to a third goroutine, so the players keep blocking.
func TestHandoversAmidChannelTraffic(t *testing.T) {
	traffic, drained := make(chan int), make(chan bool)
	go func() {
		for range traffic {
		}
		close(drained)
	}()
	rally(t, func() func() {
		return func() {
			for i := range stepsBetween / 3 {
				traffic <- i
			}
		}
	}, swapper())
	close(traffic)
	<-drained
}
