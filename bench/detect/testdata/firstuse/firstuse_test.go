// Package firstuse has bugs that only a process's first run of the test can show.
package firstuse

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

var table map[string]int

func TestLazyTableRaces(t *testing.T) {
	twice(func() {
		if table == nil {
			table = map[string]int{}
		}
	})
}

var client atomic.Pointer[int]

func TestTwoClientsAreMade(t *testing.T) {
	got := make(chan *int, 2)
	twice(func() {
		c := client.Load()
		if c == nil {
			c = new(int)
			client.Store(c)
		}
		got <- c
	})
	if <-got != <-got {
		t.Error("there are two clients")
	}
}

var loading, limit atomic.Int32

func TestFlagIsSetBeforeTheValue(t *testing.T) {
	twice(func() {
		if loading.CompareAndSwap(0, 1) {
			limit.Store(10)
		}
		if limit.Load() == 0 {
			t.Error("there is no limit")
		}
	})
}

var drivers sync.Map

func TestRegisteredTwice(t *testing.T) {
	twice(func() {
		if _, known := drivers.Load("disk"); !known {
			if _, again := drivers.LoadOrStore("disk", 1); again {
				t.Error("the driver is registered twice")
			}
		}
	})
}

var (
	startWorker sync.Once
	listening   atomic.Bool
)

func TestWorkerIsNotYetListening(t *testing.T) {
	startWorker.Do(func() {
		started := make(chan bool)
		go func() { started <- true; listening.Store(true) }()
		<-started
		time.Sleep(time.Microsecond)
	})
	if !listening.Load() {
		t.Error("nobody listens")
	}
}

var port = sync.OnceValue(func() int { return 1020 + rand.IntN(200) })

func TestPrivilegedPortIsDrawn(t *testing.T) {
	twice(func() {
		if port() < 1024 {
			t.Error("the port is privileged")
		}
	})
}

var fallback = sync.OnceValue(func() (name string) {
	for name = range map[string]bool{"a": true, "b": true, "c": true, "d": true, "e": true, "f": true, "g": true, "retired": true} {
		break
	}
	return name
})

func TestFallbackFollowsMapOrder(t *testing.T) {
	twice(func() {
		if fallback() == "retired" {
			t.Error("the fallback is retired")
		}
	})
}

var schema struct {
	sync.RWMutex
	migrations int
}

func TestMigratedTwice(t *testing.T) {
	var ran atomic.Int32
	twice(func() {
		schema.RLock()
		fresh := schema.migrations == 0
		schema.RUnlock()
		if fresh {
			schema.Lock()
			schema.migrations++
			ran.Add(1)
			schema.Unlock()
		}
	})
	if ran.Load() > 1 {
		t.Error("the migration ran twice")
	}
}

var (
	configure        sync.Once
	configMu, logsMu sync.Mutex
)

func TestSetUpTakesLocksInTheOtherOrder(t *testing.T) {
	done := make(chan bool)
	go func() {
		logsMu.Lock()
		configMu.Lock()
		configMu.Unlock()
		logsMu.Unlock()
		close(done)
	}()
	configure.Do(func() {
		configMu.Lock()
		logsMu.Lock()
		logsMu.Unlock()
		configMu.Unlock()
	})
	<-done
}

var ready = make(chan bool)

func TestReadyIsClosedTwice(t *testing.T) {
	twice(func() {
		select {
		case <-ready:
		default:
			close(ready)
		}
	})
}
