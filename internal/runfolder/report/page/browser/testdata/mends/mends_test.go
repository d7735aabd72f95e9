//go:build wanted

package mends

import (
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"example.com/library"
)

// The last step of this deadlock is a timer's.
func TestDeadlock(t *testing.T) {
	time.AfterFunc(time.Second, func() {})
	<-make(chan bool)
}

func TestSixLanes(t *testing.T) {
	var seat library.Seat
	var seated atomic.Int32
	passengerWithALongName := func() {
		if seat.Take() {
			seated.Add(1)
		}
	}
	var wg sync.WaitGroup
	for range 5 {
		wg.Go(passengerWithALongName)
	}
	wg.Wait()
	if seated.Load() > 1 {
		t.Error("the seat is taken twice")
	}
}

func TestSixLanesAgain(t *testing.T) { TestSixLanes(t) }

func TestRanOnce(t *testing.T) {
	t.Run("elsewhere", func(t *testing.T) { t.Skip() })
}

func TestSearched(t *testing.T) {
	done := make(chan bool)
	go close(done)
	<-done
}
