package planted

import (
	"flag"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
	"time"
	"weak"
)

// want: assert
func TestSameSecond(t *testing.T) {
	stamp := time.Now().Unix()
	time.Sleep(5 * time.Millisecond)
	wantEqual(t, time.Now().Unix(), stamp)
}

// want: pass
func TestDateIsToday(t *testing.T) {
	dir, err := os.Stat(os.TempDir() + "/..") // made by the driver, on the real clock
	check(t, err)
	if age := time.Since(dir.ModTime()); age < 0 || age > 24*time.Hour && os.Getenv("WORLD_NATIVE") == "" {
		t.Error(age)
	}
}

// want: pass
// runs: 3
func TestFileWorkTakesTime(t *testing.T) {
	dir, start := t.TempDir(), time.Now()
	for i := range 100 {
		check(t, os.WriteFile(filepath.Join(dir, fmt.Sprint(i)), []byte("state"), 0o600))
	}
	wantEqual(t, time.Since(start) > time.Millisecond, true)
}

// want: pass
func TestFileTimes(t *testing.T) {
	const jiffies = 20 * time.Millisecond // the kernel's own clock is coarse
	dir := t.TempDir()
	name := filepath.Join(dir, "file")
	modified := func(name string) time.Time {
		info, err := os.Stat(name)
		check(t, err)
		return info.ModTime()
	}
	made := modified(dir)
	time.Sleep(jiffies)
	check(t, os.WriteFile(name+".new", []byte("one"), 0o600))
	check(t, os.Rename(name+".new", name))
	first := modified(name)
	wantEqual(t, modified(dir).After(made), true)
	wantEqual(t, time.Since(first).Abs() < 10*time.Second, true)

	time.Sleep(jiffies)
	check(t, os.Chmod(name, 0o644))
	wantEqual(t, modified(name), first)
	check(t, os.WriteFile(name, []byte("two"), 0o600))
	wantEqual(t, modified(name).After(first), true)
	check(t, os.Chtimes(name, made, made))
	wantEqual(t, modified(name).Equal(made), true)
}

// The requests together take longer than one's limit.
//
// want: pass
// runs: 1
func TestEachRequestHasItsOwnTime(t *testing.T) {
	if os.Getenv("WORLD_NATIVE") != "" {
		return // a loaded machine may really be that slow
	}
	var mu sync.Mutex
	for i := range 100 {
		done, limit := make(chan struct{}), time.NewTimer(10*time.Millisecond)
		go func() {
			defer close(done)
			for range 3000 {
				mu.Lock()
				mu.Unlock()
			}
		}()
		select {
		case <-done:
			limit.Stop()
		case <-limit.C:
			t.Fatal("request", i, "timed out")
		}
	}
}

// want: pass
// runs: 2
func TestNapsLengthen(t *testing.T) {
	var stop atomic.Bool
	time.AfterFunc(300*time.Millisecond, func() { stop.Store(true) })
	laps := 0
	for ; !stop.Load(); laps++ {
		time.Sleep(time.Microsecond)
	}
	if laps > 10_000 && os.Getenv("WORLD_NATIVE") == "" {
		t.Error(laps, "laps")
	}
}

// want: deadlock
func TestDeadlockBesideTicker(t *testing.T) {
	defer time.NewTicker(time.Nanosecond).Stop()
	<-make(chan int)
}

// want: pass
func TestRoundTripTakesTime(t *testing.T) {
	server := httptest.NewServer(http.NotFoundHandler())
	defer server.Close()
	start := time.Now()
	get(server.Client(), server.URL)
	wantEqual(t, time.Since(start) > 5*time.Microsecond, true)
}

// want: pass
func TestComputingTakesTime(t *testing.T) {
	start := time.Now()
	sum := fmt.Sprint(make([]int, 1000))
	t.Log(int64(len(sum))/time.Since(start).Microseconds(), "MB/s")
}

// The reading comes some steps after the timer is set, but no wait ends on the dot.
//
// want: pass
// runs: 1
func TestTimerSetBeforeTheStart(t *testing.T) {
	if os.Getenv("WORLD_NATIVE") != "" {
		return // a loaded machine may stall in between
	}
	const span = 10 * time.Millisecond
	timer := time.NewTimer(span)
	for range 10 {
		twice(func() {})
	}
	start := time.Now()
	<-timer.C
	wantEqual(t, time.Since(start) >= span, true)
}

// want: pass
// runs: 2
func TestMostTinyTicksAreDropped(t *testing.T) {
	ticker, end := time.NewTicker(100*time.Nanosecond), time.Now().Add(100*time.Millisecond)
	defer ticker.Stop()
	ticks := 0
	for ; time.Now().Before(end); ticks++ {
		<-ticker.C
	}
	if ticks > 1000 && os.Getenv("WORLD_NATIVE") == "" {
		t.Error(ticks, "ticks")
	}
}

// want: pass
func TestDeadlineIsGoTests(t *testing.T) {
	timeout := flag.Lookup("test.timeout").Value.(flag.Getter).Get().(time.Duration)
	deadline, ok := t.Deadline()
	if left := time.Until(deadline); !ok || left > timeout || left < timeout/2 {
		t.Error(left, "is left of", timeout)
	}
}

// want: deadlock
func TestRescuedAfterTheTimeout(t *testing.T) {
	select {
	case <-make(chan bool):
	case <-time.After(time.Hour):
	}
}

var buffers sync.Pool

// want: pass
// runs: 3
func TestTwoCollectionsEmptyAPool(t *testing.T) {
	buffer := new([64]byte)
	seen := weak.Make(buffer)
	buffers.Put(buffer)
	runtime.GC()
	runtime.GC()
	wantEqual(t, seen.Value(), nil)
}

// want: pass
// runs: 3
func TestCleanupSleeps(t *testing.T) {
	flushed := make(chan bool)
	runtime.AddCleanup(new([64]byte), func(int) { time.Sleep(time.Millisecond); close(flushed) }, 0)
	runtime.GC()
	select {
	case <-flushed:
	case <-time.After(5 * time.Second):
		t.Error("never flushed")
	}
}

// want: pass
// runs: 1
func TestOwnName(t *testing.T) { wantEqual(t, filepath.Base(os.Args[0]), "planted.test") }
