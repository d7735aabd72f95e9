// Package grow holds correct tests whose size is the variable SIZE.
package grow

import (
	"context"
	"os"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

var size, _ = strconv.Atoi(os.Getenv("SIZE"))

func crowd(n int, meanwhile func(), each func(i int)) {
	var wg sync.WaitGroup
	for i := range n {
		wg.Go(func() { each(i) })
	}
	meanwhile()
	wg.Wait()
}

func TestGoroutines(t *testing.T) {
	var mu sync.Mutex
	n := 0
	crowd(size, func() {}, func(int) { mu.Lock(); n++; mu.Unlock() })
	if n != size {
		t.Error(n)
	}
}

func TestSelects(t *testing.T) {
	ctx, cancel := context.WithCancel(context.Background())
	never := make(chan int)
	crowd(size, cancel, func(int) {
		select {
		case <-ctx.Done():
		case <-never:
		}
	})
}

func TestSleepers(t *testing.T) {
	crowd(size, func() {}, func(i int) { time.Sleep(time.Duration(i%40) * time.Millisecond) })
}

func TestSteps(t *testing.T) {
	var n atomic.Int64
	crowd(2, func() {}, func(int) {
		for range size / 2 {
			n.Add(1)
		}
	})
}

func TestSubtests(t *testing.T) {
	var n atomic.Int64
	for i := range size {
		t.Run(strconv.Itoa(i), func(t *testing.T) { t.Parallel(); n.Add(1) })
	}
}
