// Package traps holds correct tests that a controlled scheduler could easily
// fail. Each passes, natively too, unless the line above it says otherwise.
package traps

import (
	"context"
	crand "crypto/rand"
	"encoding/json"
	"fmt"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
	"unique"
	"weak"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"
	"pgregory.net/rapid"
)

func twice(f func()) {
	var wg sync.WaitGroup
	wg.Go(f)
	wg.Go(f)
	wg.Wait()
}

// work takes n locks in the background, and closes the result when it has.
func work(n int) chan bool {
	done := make(chan bool)
	go func() {
		defer close(done)
		var mu sync.Mutex
		for range n {
			mu.Lock()
			mu.Unlock()
		}
	}()
	return done
}

func TestEventually(t *testing.T) {
	var ready atomic.Bool
	time.AfterFunc(5*time.Millisecond, func() { ready.Store(true) })
	require.Eventually(t, ready.Load, 5*time.Second, time.Millisecond)
	assert.Never(t, func() bool { return !ready.Load() }, 10*time.Millisecond, time.Millisecond)
}

// runs: 20
func TestRapid(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var sum atomic.Int64
		n := rapid.Int64Range(0, 99).Draw(t, "n")
		twice(func() { sum.Add(n) })
		require.Equal(t, 2*n, sum.Load())
	})
}

func TestGoleakInside(t *testing.T) {
	defer goleak.VerifyNone(t, goleak.IgnoreCurrent())
	go time.Sleep(time.Millisecond)
	<-work(3)
}

func TestNumGoroutine(t *testing.T) {
	before := runtime.NumGoroutine()
	<-work(3)
	time.Sleep(100 * time.Millisecond)
	assert.LessOrEqual(t, runtime.NumGoroutine(), before)
}

func TestSynctestIsExact(t *testing.T) {
	for _, name := range []string{"a", "b"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			synctest.Test(t, func(t *testing.T) {
				start := time.Now()
				ctx, cancel := context.WithTimeout(t.Context(), 5*time.Millisecond)
				defer cancel()
				<-work(10)
				time.Sleep(5*time.Millisecond - 1)
				synctest.Wait()
				require.NoError(t, ctx.Err())
				<-ctx.Done()
				assert.Equal(t, 5*time.Millisecond, time.Since(start))
			})
		})
	}
}

// runs: 10
func TestLongWorkBeatsLongTimeout(t *testing.T) {
	select {
	case <-work(300_000):
	case <-time.After(5 * time.Second):
		t.Error("timed out")
	}
}

// want: stall
func TestShortTimeout(t *testing.T) {
	select {
	case <-work(20):
	case <-time.After(40 * time.Millisecond):
		t.Error("timed out")
	}
}

// want: stall
func TestShortContext(t *testing.T) {
	done := work(20)
	ctx, cancel := context.WithTimeout(context.Background(), 40*time.Millisecond)
	defer cancel()
	select {
	case <-done:
	case <-ctx.Done():
		t.Error(ctx.Err())
	}
}

// want: stall
func TestSleepForWork(t *testing.T) {
	var done atomic.Bool
	go func() { time.Sleep(time.Millisecond); done.Store(true) }()
	time.Sleep(40 * time.Millisecond)
	assert.True(t, done.Load())
}

// want: stall
func TestShortEventually(t *testing.T) {
	var ready atomic.Bool
	go func() { <-work(5); ready.Store(true) }()
	assert.Eventually(t, ready.Load, 45*time.Millisecond, 2*time.Millisecond)
}

// want: stall
func TestMeasuresItself(t *testing.T) {
	background := time.AfterFunc(45*time.Millisecond, func() {})
	defer background.Stop()
	<-work(2)
	start := time.Now()
	<-work(5)
	assert.Less(t, time.Since(start), 40*time.Millisecond)
}

func TestClockMoves(t *testing.T) {
	first, second := time.Now(), time.Now()
	assert.True(t, second.After(first))
	assert.Positive(t, time.Since(second))
	assert.Greater(t, second.Year(), 2024)
	<-work(1)
}

// runs: 30
func TestWatchesTheClock(t *testing.T) {
	done := work(3)
	for start := time.Now(); time.Since(start) < 20*time.Millisecond; {
	}
	<-done
}

// runs: 30
func TestSpinsWhileTheTestSleeps(t *testing.T) {
	var stop atomic.Bool
	var wg sync.WaitGroup
	laps := make([]int, 4)
	for i := range laps {
		wg.Go(func() {
			for !stop.Load() {
				laps[i]++
			}
		})
	}
	time.Sleep(100 * time.Millisecond)
	stop.Store(true)
	wg.Wait()
	assert.Positive(t, slices.Min(laps))
}

// Each lap is slower than the last, so counting out 300 ms of steps would never end.
//
// runs: 10
func TestHeavyWorkUntilATimer(t *testing.T) {
	var mu sync.Mutex
	var names []string
	twice(func() {
		for done := time.After(300 * time.Millisecond); ; {
			select {
			case <-done:
				return
			default:
			}
			mu.Lock()
			names = append(slices.Clone(names), "name")
			mu.Unlock()
		}
	})
	assert.NotEmpty(t, names)
}

func TestSpinWaits(t *testing.T) {
	var flag int32
	var mu sync.Mutex
	guarded := false
	go func() { atomic.StoreInt32(&flag, 1); mu.Lock(); guarded = true; mu.Unlock() }()
	for atomic.LoadInt32(&flag) == 0 {
	}
	for seen := false; !seen; {
		mu.Lock()
		seen = guarded
		mu.Unlock()
	}
}

func TestPoliteLockers(t *testing.T) {
	var a, b sync.Mutex
	both := func(first, second *sync.Mutex) {
		for first.Lock(); !second.TryLock(); first.Lock() {
			first.Unlock()
			runtime.Gosched()
		}
		second.Unlock()
		first.Unlock()
	}
	var wg sync.WaitGroup
	wg.Go(func() { both(&a, &b) })
	wg.Go(func() { both(&b, &a) })
	wg.Wait()
}

func TestTimerSemantics(t *testing.T) {
	timer := time.NewTimer(time.Millisecond)
	time.Sleep(60 * time.Millisecond)
	assert.True(t, timer.Reset(time.Hour), "its value was never received")
	select {
	case <-timer.C:
		t.Error("a stale value")
	default:
	}
	assert.True(t, timer.Stop())
	assert.False(t, timer.Stop())

	ticker := time.NewTicker(time.Millisecond)
	defer ticker.Stop()
	time.Sleep(60 * time.Millisecond)
	first, second, third := <-ticker.C, <-ticker.C, <-ticker.C
	assert.True(t, first.Before(second) && second.Before(third))
	<-work(1)
}

func TestTimerOrdersItsSetter(t *testing.T) {
	n, timer, done := 0, time.NewTimer(time.Hour), make(chan int)
	go func() { <-timer.C; done <- n }()
	n = 1
	timer.Reset(time.Millisecond)
	assert.Equal(t, 1, <-done)
}

var lazyWorker = sync.OnceValue(func() chan chan bool {
	requests := make(chan chan bool)
	go func() {
		for ticks := time.Tick(10 * time.Millisecond); ; {
			select {
			case reply := <-requests:
				close(reply)
			case <-ticks:
			}
		}
	}()
	return requests
})

func TestLazyWorker(t *testing.T) {
	twice(func() {
		reply := make(chan bool)
		lazyWorker() <- reply
		<-reply
	})
}

var rareWorker sync.Once

func TestRareLazyWorker(t *testing.T) {
	var inside atomic.Int32
	twice(func() {
		if inside.Add(1) == 2 {
			rareWorker.Do(func() { go func() { select {} }() })
		}
		inside.Add(-1)
	})
}

// want: note leaves
func TestAlwaysLeaks(t *testing.T) {
	go func() {
		for range time.Tick(time.Millisecond) {
		}
	}()
	<-work(2)
}

func TestStragglerEndsLater(t *testing.T) {
	var first atomic.Bool
	go func() {
		if first.CompareAndSwap(false, true) {
			for range 200 {
				time.Sleep(time.Second)
			}
		}
	}()
	first.Store(true)
}

// go test has exited long before this watchdog barks.
func TestForgottenWatchdog(t *testing.T) {
	time.AfterFunc(time.Hour, func() { panic("too slow") })
	<-work(2)
}

var registered atomic.Int32

// want: note earlier run
// runs: 15
func TestRunsOnlyOnce(t *testing.T) {
	require.EqualValues(t, 1, registered.Add(1))
	<-work(2)
}

var interval time.Duration

// A second run's write would race with the first run's goroutine, if that went on.
//
// want: note leaves
// runs: 15
func TestLeavesAReader(t *testing.T) {
	interval = 10 * time.Millisecond
	go func() {
		for {
			time.Sleep(interval)
		}
	}()
	time.Sleep(50 * time.Millisecond)
}

var uses atomic.Int32

// want: note earlier run
// runs: 30
func TestWearsOut(t *testing.T) {
	require.Less(t, uses.Add(1), int32(6))
	<-work(2)
}

// runs: 20
func TestCollector(t *testing.T) {
	finalized := make(chan bool)
	runtime.SetFinalizer(new([32]byte), func(*[32]byte) { close(finalized) })
	gone := weak.Make(new([32]byte))
	runtime.GC()
	select {
	case <-finalized:
	case <-time.After(5 * time.Second):
		t.Error("no finalizer ran")
	}
	assert.Nil(t, gone.Value())
	twice(func() { assert.Equal(t, unique.Make("a"), unique.Make("a")) })
}

// The order of each map decides which steps are taken, and so the digest.
func TestRandomKeys(t *testing.T) {
	ids := map[string]int{}
	for i := range 20 {
		ids[crand.Text()] = i
	}
	text, err := json.Marshal(ids)
	require.NoError(t, err)
	require.Greater(t, len(text), 20)
	for _, i := range ids {
		<-work(i % 3)
	}
}

func TestLockedThreads(t *testing.T) {
	c := make(chan int)
	go func() { runtime.LockOSThread(); c <- 1 }() // its thread ends with it
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	assert.Equal(t, 1, <-c)
}

// runs: 10
func TestManyGoroutines(t *testing.T) {
	var n atomic.Int32
	var wg sync.WaitGroup
	start := make(chan bool)
	for range 2000 {
		wg.Go(func() { <-start; n.Add(1) })
	}
	close(start)
	wg.Wait()
	assert.EqualValues(t, 2000, n.Load())
}

func TestRecovers(t *testing.T) {
	twice(func() {
		assert.Panics(t, func() { panic("expected") })
		assert.False(t, assert.Equal(new(testing.T), 1, 2))
	})
}

// The collector does not start by itself in so short a schedule.
func TestWaitsForTheCollector(t *testing.T) {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	for range 64 {
		sink = make([]byte, 1<<20)
	}
	runtime.ReadMemStats(&after)
	assert.Greater(t, after.NumGC, before.NumGC)
}

var sink []byte

func FuzzSeeds(f *testing.F) {
	f.Add(2)
	f.Fuzz(func(t *testing.T, n int) { <-work(n % 5) })
}

func Example() {
	<-work(2)
	fmt.Println("done")
	// Output: done
}

// Its goroutines take random turns while the timer is set, and must do so alike in a new process and a warm one.
//
// runs: 2
func TestLongBusyStretch(t *testing.T) {
	defer time.AfterFunc(time.Hour, func() { t.Error("an hour has passed") }).Stop()
	var n atomic.Int64
	twice(func() {
		for range 60_000 {
			n.Add(1)
		}
	})
}

// Go lets a loop get only so far ahead of the sleepers that it starts.
//
// runs: 1
func TestSleepersDoNotPileUp(t *testing.T) {
	var wg sync.WaitGroup
	var asleep atomic.Int64
	for range 20_000 {
		wg.Go(func() {
			asleep.Add(1)
			time.Sleep(time.Millisecond)
			asleep.Add(-1)
		})
	}
	if n := asleep.Load(); n > 10_000 {
		t.Errorf("%d sleep at once", n)
	}
	wg.Wait()
}

// How many goroutines the bubble leaves depends on their order.
func TestExpectsItsBubbleToLeak(t *testing.T) {
	assert.Panics(t, func() {
		synctest.Test(t, func(*testing.T) {
			var started atomic.Int32
			never := make(chan bool)
			twice(func() {
				if started.Load() == 0 {
					started.Add(1)
					go func() { <-never }()
				}
			})
		})
	})
}
