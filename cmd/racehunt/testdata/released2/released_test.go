package released

import (
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

func twice(f func()) {
	var wg sync.WaitGroup
	wg.Go(f)
	wg.Go(f)
	wg.Wait()
}

func lost() bool {
	var n atomic.Int32
	twice(func() { n.Store(n.Load() + 1) })
	return n.Load() != 2
}

func TestLostUpdate(t *testing.T) {
	if lost() {
		t.Fatal("an update was lost")
	}
}

func TestSleep(t *testing.T) {
	var done atomic.Bool
	go done.Store(true)
	time.Sleep(10 * time.Millisecond)
	if !done.Load() {
		t.Error("not done")
	}
}

func TestLottery(t *testing.T) {
	if rand.IntN(50) == 7 {
		t.Error("unlucky")
	}
}

func TestRace(t *testing.T) {
	var ready atomic.Bool
	n := 0
	var wg sync.WaitGroup
	wg.Go(func() { n++; ready.Store(true) })
	wg.Go(func() {
		if !ready.Load() {
			n++
		}
	})
	wg.Wait()
}

// The baseline accepts the first check, so the second is found behind it.
func TestBehind(t *testing.T) {
	if lost() {
		t.Error("the first check")
		if lost() {
			t.Error("the second check")
		}
	}
}

var mode = "strict"

func TestLoosens(t *testing.T) { mode = "loose" }

func TestVictim(t *testing.T) {
	if lost() && mode == "loose" {
		t.Error("an update was lost in the loose mode")
	}
}
