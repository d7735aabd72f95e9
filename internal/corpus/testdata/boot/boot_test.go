// Package boot holds tests that depend on goroutines from init and TestMain.
package boot

import (
	"os"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

var (
	jobs     = make(chan func())
	booted   = time.Now()
	beats    atomic.Int32
	shutdown = make(chan bool)
)

func init() {
	for range 2 {
		go func() {
			for job := range jobs {
				job()
			}
		}()
	}
}

func TestMain(m *testing.M) {
	stopped := make(chan bool)
	go func() {
		defer close(stopped)
		for ticks := time.Tick(5 * time.Millisecond); ; {
			select {
			case <-ticks:
				beats.Add(1)
			case <-shutdown:
				return
			}
		}
	}()
	time.Sleep(10 * time.Millisecond)
	status := m.Run()
	close(shutdown)
	<-stopped
	os.Exit(status)
}

func inPool(t *testing.T, bump func(*atomic.Int32)) {
	var n atomic.Int32
	var wg sync.WaitGroup
	for range 2 {
		wg.Add(1)
		jobs <- func() { defer wg.Done(); bump(&n) }
	}
	if wg.Wait(); n.Load() != 2 {
		t.Error("an update was lost")
	}
}

// want: assert 1
func TestPoolFaulty(t *testing.T) { inPool(t, func(n *atomic.Int32) { n.Store(n.Load() + 1) }) }
func TestPoolFixed(t *testing.T)  { inPool(t, func(n *atomic.Int32) { n.Add(1) }) }

func TestBackgroundTicks(t *testing.T) {
	before := beats.Load()
	if time.Sleep(200 * time.Millisecond); beats.Load() == before {
		t.Error("TestMain's ticker has stopped")
	}
	if age := time.Since(booted); age < 0 || age > time.Hour {
		t.Errorf("init ran %v ago", age)
	}
}
