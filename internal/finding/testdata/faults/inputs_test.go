package faults

// In these faults an input is to blame, or the failure shows far from its origin.

import (
	"fmt"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/racehunt/racehunt/harness"
)

// chores does some work on other goroutines, in a number of steps that depends on their order.
func chores() {
	jobs := make(chan int, 2)
	var wg sync.WaitGroup
	wg.Go(func() {
		for range jobs {
			wg.Go(func() {})
		}
	})
	jobs <- 1
	jobs <- 2
	close(jobs)
	wg.Wait()
}

func TestChoiceAlone(t *testing.T) {
	chores()
	paused := harness.Choose(7) == 5
	chores()
	if paused {
		t.Error("the paused reply was taken as finished")
	}
}

func TestNamedChoice(t *testing.T) {
	if harness.ChooseNamed("a whole reply", "an error", "a paused reply") == 2 {
		t.Error("the paused reply was taken as finished")
	}
}

func TestChoiceAndOrder(t *testing.T) {
	chores()
	var saved atomic.Bool
	save := func() { saved.Store(true) }
	if harness.Choose(3) == 2 {
		go save()
	} else {
		save()
	}
	if !saved.Load() {
		t.Error("not saved")
	}
}

func TestRandomNumber(t *testing.T) {
	unrelated := rand.IntN(100)
	chores()
	port := rand.IntN(4)
	if chores(); port == 0 {
		t.Error("no port", rand.IntN(1+unrelated))
	}
}

func TestMapOrder(t *testing.T) {
	chores()
	var names string
	for name := range map[string]bool{"a": true, "b": true} {
		names += name
	}
	if names != "ab" {
		t.Error("got", names)
	}
}

func endSpan() {
	if p := recover(); p != nil {
		defer panic(p)
	}
}

func TestRaisedAgain(t *testing.T) {
	var wg sync.WaitGroup
	wg.Go(func() {
		defer endSpan()
		var seen map[string]bool
		seen["x"] = true
	})
	wg.Wait()
}

func TestWatchdog(t *testing.T) {
	defer time.AfterFunc(time.Minute, func() { panic("timeout") }).Stop()
	TestDeadlock(t)
}

func TestColours(t *testing.T) {
	fmt.Println("\x1b[38;5;9m\x1b[1m[FAILED]\x1b[0m cart \x1b[38;5;243madds up\x1b[0m")
	t.Fail()
}

func bucket() int64 { return time.Now().Unix() }

func TestNewSecond(t *testing.T) {
	first := bucket()
	if time.Sleep(time.Millisecond); max(bucket(), bucket()) != first {
		t.Error("two buckets")
	}
}
