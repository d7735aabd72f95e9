// Package faults holds one fault of each kind, written as people write them.
package faults

import (
	"errors"
	"flag"
	"os"
	"runtime"
	"runtime/debug"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/racehunt/racehunt/harness"
)

type Server struct {
	mu    sync.RWMutex
	tools map[string]bool
	calls int
}

func (s *Server) Set(names ...string) {
	s.mu.Lock()
	s.tools = map[string]bool{}
	s.mu.Unlock()
	s.Add(names...)
}

func (s *Server) Add(names ...string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, name := range names {
		s.tools[name] = true
	}
}

func (s *Server) Has(name string) bool {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.tools[name]
}

func (s *Server) Count() {
	s.calls++
}

func TestAssert(t *testing.T) {
	s := &Server{tools: map[string]bool{"read": true}}
	var wg sync.WaitGroup
	defer wg.Wait()
	reload := func() {
		s.Set("read")
	}
	wg.Go(reload)
	require.True(t, s.Has("read"), "<b>read</b> is \x1b[31mgone")
}

func TestInvariant(t *testing.T) {
	var seats atomic.Int32
	harness.Attach("../seats.txt", []byte("one seat"))
	harness.Attach("replay.json", []byte("not a replay"))
	harness.Invariant(t, "one-seat", func() error {
		if seats.Load() > 1 {
			return errors.New("the seat is sold twice")
		}
		return nil
	})
	var wg sync.WaitGroup
	for _, name := range []string{"Ada", "Bob"} {
		wg.Go(func() {
			harness.Name(name)
			if seats.Load() == 0 {
				harness.Event("saw the seat free")
				seats.Add(1)
				harness.Event("booked the seat")
			}
		})
	}
	wg.Wait()
}

func describe(conn *atomic.Pointer[string], wg *sync.WaitGroup) {
	defer wg.Done()
	if conn.Load() != nil {
		println(*conn.Load())
	}
}

func TestPanic(t *testing.T) {
	var conn atomic.Pointer[string]
	conn.Store(new("db"))
	var wg sync.WaitGroup
	wg.Add(1)
	go describe(&conn, &wg)
	conn.Store(nil)
	wg.Wait()
}

func TestRace(t *testing.T) {
	s := &Server{}
	done := make(chan bool)
	go func() {
		s.Count()
		close(done)
	}()
	t.Log(s.calls)
	<-done
}

func TestDeadlock(t *testing.T) {
	var index, store sync.Mutex
	var wg sync.WaitGroup
	save := func() {
		store.Lock()
		defer store.Unlock()
		index.Lock()
		defer index.Unlock()
	}
	find := func() {
		index.Lock()
		defer index.Unlock()
		store.Lock()
		defer store.Unlock()
	}
	wg.Go(save)
	wg.Go(find)
	wg.Wait()
}

func fetch(result chan<- int) {
	result <- 42
}

func TestLeak(t *testing.T) {
	result := make(chan int)
	go fetch(result)
	select {
	case <-result:
	case <-time.After(10 * time.Millisecond):
	}
}

func TestLivelock(t *testing.T) {
	var ready atomic.Bool
	pulse := func() {
		ready.Store(true)
		runtime.Gosched()
		ready.Store(false)
	}
	go pulse()
	for !ready.Load() {
		runtime.Gosched()
	}
}

func TestForgottenWait(t *testing.T) {
	var saved atomic.Bool
	save := func() {
		saved.Store(true)
	}
	go save()
	if !saved.Load() {
		t.Error("not saved")
	}
}

func TestSelect(t *testing.T) {
	work, quit := make(chan int, 1), make(chan bool)
	work <- 1
	close(quit)
	select {
	case <-quit:
		if len(work) > 0 {
			t.Error("work was dropped")
		}
	case <-work:
	}
}

func TestCrowd(t *testing.T) {
	var total atomic.Int32
	count := func() {
		for range 20 {
			total.Store(total.Load() + 1)
		}
	}
	var wg sync.WaitGroup
	for range 50 {
		wg.Go(count)
	}
	wg.Wait()
	require.EqualValues(t, 1000, total.Load())
}

func descend(depth int) int {
	return descend(depth+1) + 1
}

func TestCrash(t *testing.T) {
	debug.SetMaxStack(1 << 20)
	var deep atomic.Bool
	var wg sync.WaitGroup
	wg.Go(func() { deep.Store(true) })
	if deep.Load() {
		descend(0)
	}
	wg.Wait()
}

var mark = flag.String("mark", "", "a file that makes TestFlaky pass")

// It never fails again once the mark is there.
func TestFlaky(t *testing.T) { failOnce(t) }

func failOnce(t *testing.T) {
	var n atomic.Int32
	var wg sync.WaitGroup
	wg.Go(func() { n.Add(1) })
	if _, err := os.ReadFile(*mark); n.Load() == 1 && err != nil {
		n.Store(0)
		t.Error("only once")
	}
	wg.Wait()
}
