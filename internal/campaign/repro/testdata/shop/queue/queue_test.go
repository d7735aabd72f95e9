package queue

import (
	"sync/atomic"
	"testing"
	"time"
)

func busy() {}

func TestClose(t *testing.T) {
	var closed atomic.Bool
	orders := make(chan int, 1)
	go func() {
		if !closed.Load() {
			busy()
			orders <- 1
		}
	}()
	time.Sleep(time.Millisecond)
	closed.Store(true)
	close(orders)
	time.Sleep(time.Second)
}

func TestTransfer(t *testing.T) { t.Error("no room") }
