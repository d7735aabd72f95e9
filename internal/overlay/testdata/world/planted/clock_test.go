package planted

import (
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"
	"time"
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
	wantEqual(t, time.Since(first).Abs() < time.Minute, true)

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
