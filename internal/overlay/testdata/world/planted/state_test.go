package planted

import (
	"bytes"
	"expvar"
	"fmt"
	"io"
	"log"
	"log/slog"
	"os"
	"path/filepath"
	"runtime"
	"runtime/pprof"
	"runtime/trace"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

func together(fs ...func()) {
	var wg sync.WaitGroup
	for _, f := range fs {
		wg.Go(f)
	}
	wg.Wait()
}

// numbered has two goroutines each take a number under a lock, and use it after.
func numbered(use func(n int)) {
	var mu sync.Mutex
	next := 0
	twice(func() {
		mu.Lock()
		n := next
		next++
		mu.Unlock()
		use(n)
	})
}

// want: assert
func TestStampAfterUnlock(t *testing.T) {
	var stamps [2]time.Time
	numbered(func(n int) { stamps[n] = time.Now() })
	wantEqual(t, stamps[0].Before(stamps[1]), true)
}

// Nothing but the clock connects these goroutines.
//
// want: assert
func TestStampsInOrder(t *testing.T) {
	var first, second time.Time
	together(func() { first = time.Now() }, func() { second = time.Now() })
	wantEqual(t, first.Before(second), true)
}

// No clock is read on the way.
//
// want: assert
func TestRecordAfterUnlock(t *testing.T) {
	var out bytes.Buffer
	handler, ctx := slog.NewTextHandler(&out, nil), t.Context()
	numbered(func(n int) { handler.Handle(ctx, slog.Record{Level: slog.Level(n)}) })
	wantEqual(t, bytes.HasPrefix(out.Bytes(), []byte("level=INFO ")), true)
}

// want: assert
func TestLogAfterUnlock(t *testing.T) {
	var out bytes.Buffer
	logger := log.New(&out, "", 0)
	numbered(func(n int) { logger.Print(n) })
	wantEqual(t, out.String(), "0\n1\n")
}

// want: assert
func TestExpvarLostUpdate(t *testing.T) {
	var n expvar.Int
	twice(func() { n.Set(n.Value() + 1) })
	wantEqual(t, n.Value(), 2)
}

// want: assert
func TestSetenvClobbered(t *testing.T) {
	t.Setenv("WORLD_OWNER", "")
	claim := func(name string) {
		os.Setenv("WORLD_OWNER", name)
		wantEqual(t, os.Getenv("WORLD_OWNER"), name)
	}
	together(func() { claim("a") }, func() { claim("b") })
}

// want: assert
func TestPoolUsedAfterPut(t *testing.T) {
	pool := &sync.Pool{New: func() any { return new(atomic.Int32) }}
	together(func() {
		n := pool.Get().(*atomic.Int32)
		n.Store(0)
		wantEqual(t, n.Load(), 0)
	}, func() {
		n := pool.Get().(*atomic.Int32)
		pool.Put(n)
		n.Store(1)
	})
}

// want: assert
func TestPoolNotReset(t *testing.T) {
	pool := &sync.Pool{New: func() any { return new(string) }}
	together(func() { wantEqual(t, *pool.Get().(*string), "") }, func() {
		user := pool.Get().(*string)
		*user = "admin"
		pool.Put(user)
	})
}

// want: pass
func TestPoolDoesNotAllocate(t *testing.T) {
	pool := sync.Pool{New: func() any { return new([256]byte) }}
	wantEqual(t, testing.AllocsPerRun(500, func() { pool.Put(pool.Get()) }), 0)
}

// rangeWhileMoving returns the keys seen of a map whose one entry moves, and that is never empty.
func rangeWhileMoving() (old, moved bool) {
	var m sync.Map
	m.Store("old", 0)
	together(func() { m.Store("moved", 0); m.Delete("old") }, func() {
		for key := range m.Range {
			old, moved = old || key == "old", moved || key == "moved"
		}
	})
	return old, moved
}

// want: assert
func TestRangeMisses(t *testing.T) {
	old, moved := rangeWhileMoving()
	wantEqual(t, old || moved, true)
}

func spool(t *testing.T) (done chan struct{}) {
	dir, done := t.TempDir(), make(chan struct{})
	go func() {
		defer close(done)
		<-t.Context().Done()
		for i := range 3 {
			os.WriteFile(filepath.Join(dir, fmt.Sprint(i)), nil, 0o600)
		}
	}()
	return done
}

// want: assert
func TestWriterOutlivesTempDir(t *testing.T) { spool(t) }

// want: pass
func TestWriterEndsBeforeTempDir(t *testing.T) {
	done := spool(t)
	t.Cleanup(func() { <-done })
}

// want: pass
func TestCleanupsThatBlock(t *testing.T) {
	cleaned := make(chan struct{})
	for range 2 {
		runtime.AddCleanup(new([64]byte), func(c chan struct{}) { c <- struct{}{} }, cleaned)
	}
	runtime.GC()
	for range 2 {
		select {
		case <-cleaned:
		case <-time.After(time.Minute):
			t.Fatal("no cleanup")
		}
	}
}

// want: pass
// runs: 2
func TestProfilers(t *testing.T) {
	check(t, pprof.StartCPUProfile(io.Discard))
	defer pprof.StopCPUProfile()
	check(t, trace.Start(io.Discard))
	defer trace.Stop()
	numbered(func(int) {})
}
