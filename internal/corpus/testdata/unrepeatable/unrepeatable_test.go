// These pass under go test, whatever the order of goroutines. They fail alone, or when repeated.
package unrepeatable

import (
	"sync"
	"sync/atomic"
	"testing"
)

func twice(f func()) {
	var wg sync.WaitGroup
	wg.Go(f)
	wg.Go(f)
	wg.Wait()
}

var (
	registered, quota atomic.Int32
	stored            atomic.Bool
	sinks             = map[string]bool{"console": true, "debug": true}
)

func TestRegistersOnce(t *testing.T) {
	twice(func() {
		if registered.Add(1) > 2 {
			panic("registered twice")
		}
	})
}

func TestUsesUpAQuota(t *testing.T) {
	twice(func() {
		if quota.Add(1) > 8 {
			t.Error("the quota is used up")
		}
	})
}

func TestSetsUp(t *testing.T) {
	stored.Store(true)
	delete(sinks, "debug")
}

func TestNeedsTheSetUp(t *testing.T) {
	twice(func() {
		if !stored.Load() {
			t.Error("nothing is stored")
		}
	})
}

func TestFirstSink(t *testing.T) {
	twice(func() {
		for name := range sinks {
			if name != "console" {
				t.Errorf("the first sink is %s", name)
			}
			break
		}
	})
}
