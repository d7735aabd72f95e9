// Package idle has a goroutine from init that mostly leaves its tests alone.
package idle

import (
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

var unflushed atomic.Int32

// A flusher, as many libraries start when they are imported.
func init() {
	go func() {
		for range time.Tick(20 * time.Millisecond) {
			unflushed.Store(0)
		}
	}()
}

func TestLockedAdds(t *testing.T) {
	var mu sync.Mutex
	var wg sync.WaitGroup
	n := 0
	for range 2 {
		wg.Go(func() { mu.Lock(); n++; mu.Unlock() })
	}
	if wg.Wait(); n != 2 {
		t.Error(n)
	}
}

func TestFlusherInterferes(t *testing.T) {
	unflushed.Store(1)
	if unflushed.Load() != 1 {
		t.Error("it was flushed")
	}
}
