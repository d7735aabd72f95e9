// Package deep holds bugs that hide in long unrelated work.
package deep

import (
	"sync"
	"sync/atomic"
	"testing"
)

// In each test two goroutines must hand one variable back and forth three
// times, among 1,000 unrelated steps. These come before, between and after each
// one's two turns, and are lopsided, so that keeping pace does not find the bug.
var noiseSteps = [2][3]int{{300, 100, 100}, {100, 10, 390}}

// A noise takes that many steps.
type noise func(steps int)

// rally plays the four turns.
func rally(t *testing.T, newNoise func() noise, turn func(from int32) bool) {
	var wg sync.WaitGroup
	for player := range int32(2) {
		work, steps := newNoise(), noiseSteps[player]
		wg.Go(func() {
			work(steps[0])
			turn(player)
			work(steps[1])
			if turn(player+2) && player == 1 {
				t.Error("all three handovers happened")
			}
			work(steps[2])
		})
	}
	wg.Wait()
}

func swapper() func(int32) bool {
	var x atomic.Int32
	return func(from int32) bool { return x.CompareAndSwap(from, from+1) }
}

func repeat(step func()) noise {
	return func(steps int) {
		for range steps {
			step()
		}
	}
}

func privateNoise() noise {
	n := new(atomic.Int32)
	return repeat(func() { n.Add(1) })
}

func lockNoise(mu *sync.Mutex) func() noise {
	n := 0
	return func() noise {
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
	rally(t, func() noise { return repeat(func() { n.Add(1) }) }, swapper())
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
	rally(t, func() noise {
		own := new(cell)
		return repeat(func() { own.advance(0) })
	}, new(cell).advance)
}

func TestHandoversThroughOneHelperAmidSharedCells(t *testing.T) {
	busy := make([]cell, 3)
	rally(t, func() noise {
		i := 0
		return repeat(func() { i++; busy[i%len(busy)].advance(0) })
	}, new(cell).advance)
}

// The later stores are reached only by schedules that are already on their way.
func TestHandoversByLoadAndStore(t *testing.T) {
	var x atomic.Int32
	var wg sync.WaitGroup
	wg.Go(func() {
		work, steps := privateNoise(), noiseSteps[0]
		work(steps[0])
		x.Store(1)
		work(steps[1])
		if x.Load() == 2 {
			x.Store(3)
		}
		work(steps[2])
	})
	work, steps := privateNoise(), noiseSteps[1]
	work(steps[0])
	if x.Load() == 1 {
		x.Store(2)
	}
	work(steps[1])
	if x.Load() == 3 {
		t.Error("all three handovers happened")
	}
	work(steps[2])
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
	rally(t, func() noise {
		return func(steps int) {
			for i := range steps / 2 { // each has its receive
				traffic <- i
			}
		}
	}, swapper())
	close(traffic)
	<-drained
}
