// Package planted holds, for each hook, a test that goes wrong without it.
package planted

import (
	crand "crypto/rand"
	"errors"
	"iter"
	oldrand "math/rand"
	"math/rand/v2"
	"mime"
	"os"
	"path/filepath"
	"reflect"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
	_ "unsafe"

	"github.com/racehunt/racehunt/harness"
	"go.uber.org/goleak"
)

func twice(f func()) {
	var wg sync.WaitGroup
	wg.Go(f)
	wg.Go(f)
	wg.Wait()
}

// lostUpdate has two goroutines run bump, which should add one.
func lostUpdate(t *testing.T, bump func(*int32)) {
	var n int32
	twice(func() { bump(&n) })
	if n != 2 {
		t.Error("an update was lost")
	}
}

func loadThenStore(n *int32) { atomic.StoreInt32(n, atomic.LoadInt32(n)+1) }

// stepsIn counts the steps of f.
func stepsIn(t *testing.T, f func()) int {
	steps := 0
	harness.Invariant(t, "count", func() error { steps++; return nil })
	f()
	return steps
}

func oneStep(t *testing.T, f func()) {
	if steps := stepsIn(t, f); steps != 1 {
		t.Errorf("%d steps, not one", steps)
	}
}

// want: assert
func TestBaton(t *testing.T) { lostUpdate(t, loadThenStore) }

// want: assert
func TestAtomic(t *testing.T) { lostUpdate(t, loadThenStore) }

// Package mime takes no steps, so only the go statement lets the child in first.
//
// want: assert
func TestGo(t *testing.T) {
	remember("nobody")
	done := make(chan bool)
	go func() { remember("child"); close(done) }()
	remember("parent")
	if <-done; remembered() == "parent" {
		t.Error("the child was first")
	}
}

func remember(word string) { mime.AddExtensionType(".planted", "x/"+word) }
func remembered() string   { return strings.TrimPrefix(mime.TypeByExtension(".planted"), "x/") }

// want: assert
func TestGosched(t *testing.T) {
	remember("n")
	twice(func() {
		old := remembered()
		runtime.Gosched()
		remember(old + "1")
	})
	if remembered() != "n11" {
		t.Error("an update was lost")
	}
}

// want: assert
func TestCoroutine(t *testing.T) {
	lostUpdate(t, func(n *int32) {
		next, stop := iter.Pull(func(func(int) bool) { loadThenStore(n) })
		defer stop()
		next()
	})
}

// want: deadlock
func TestChannel(t *testing.T) {
	c := make(chan int, 1)
	twice(func() {
		if len(c) == 0 {
			c <- 1
		}
	})
}

// want: assert
func TestSelect(t *testing.T) {
	token, never := make(chan int, 1), make(chan int)
	token <- 1
	twice(func() {
		select {
		case <-token:
		case <-never:
		default:
			t.Error("the token was away")
		}
		select {
		case token <- 1:
		case <-never:
		default:
		}
	})
}

// guarded checks, under the lock, two counts that a second critical section lets drift.
func guarded(t *testing.T, write, read sync.Locker) {
	var a, b int
	var busy atomic.Int32
	harness.Invariant(t, "in-step", func() error {
		read.Lock()
		defer read.Unlock()
		if a-b > 1 {
			return errors.New("two updates overlap")
		}
		return nil
	})
	twice(func() {
		for _, n := range []*int{&a, &b} {
			write.Lock()
			busy.Add(1)
			*n++
			write.Unlock()
		}
	})
}

// want: invariant
func TestMutex(t *testing.T) {
	var mu sync.Mutex
	guarded(t, &mu, &mu)
}

// want: invariant
func TestRWMutex(t *testing.T) {
	var mu sync.RWMutex
	guarded(t, &mu, mu.RLocker())
}

// want: pass
func TestStarvation(t *testing.T) {
	var mu sync.Mutex
	served := false
	mu.Lock()
	go func() { mu.Lock(); served = true; mu.Unlock() }()
	for range 4 {
		time.Sleep(time.Second)
		mu.Unlock()
		mu.Lock()
	}
	defer mu.Unlock()
	if !served {
		t.Error("the waiter starved")
	}
}

// want: pass
func TestWaitGroup(t *testing.T) {
	var wg sync.WaitGroup
	wg.Add(1)
	go wg.Wait()
	time.Sleep(time.Second)
	oneStep(t, wg.Done)
}

// want: pass
func TestCond(t *testing.T) {
	cond := sync.NewCond(&sync.Mutex{})
	cond.Signal() // its first use is an atomic operation anyway
	oneStep(t, cond.Signal)
}

var (
	onces [1 << 16]sync.Once
	used  int
)

// Each schedule is the first to use its Once. Only a new process may notice.
//
// want: pass
func TestOnce(t *testing.T) {
	twice(func() {})
	if used++; used > 1 {
		oneStep(t, func() { onces[used].Do(func() {}) })
	}
}

// want: pass
func TestSyncMapStoreIsOneStep(t *testing.T) {
	var m sync.Map
	oneStep(t, func() { m.Store("n", 0) })
}

// want: assert
func TestSyncMap(t *testing.T) {
	var m sync.Map
	m.Store("n", 0)
	twice(func() {
		n, _ := m.Load("n")
		m.Store("n", n.(int)+1)
	})
	if n, _ := m.Load("n"); n != 2 {
		t.Error("an update was lost")
	}
}

var pool sync.Pool

// want: pass
func TestPool(t *testing.T) {
	if pool.Get() != nil {
		t.Error("an item came from another schedule")
	}
	twice(func() { pool.Put(new(int)); pool.Put(new(int)) })
}

// want: pass
func TestValue(t *testing.T) {
	var v atomic.Value
	v.Store(1)
	oneStep(t, func() { v.Load() })
}

// want: pass
func TestClock(t *testing.T) {
	start := time.Now()
	if time.Sleep(30 * time.Second); time.Since(start) < 30*time.Second || start.Year() < 2026 {
		t.Error("the clock is wrong")
	}
}

//go:linkname nanotime runtime.nanotime
func nanotime() int64

//go:linkname now time.now
func now() (sec int64, nsec int32, mono int64)

// want: pass
func TestLinkedClock(t *testing.T) {
	start := nanotime()
	startSec, _, _ := now()
	time.Sleep(30 * time.Second)
	if sec, _, _ := now(); sec-startSec < 30 || nanotime()-start < int64(30*time.Second) {
		t.Error("the runtime's clocks have missed the sleep")
	}
}

// want: assert
func TestSynctest(t *testing.T) {
	twice(func() {})
	synctest.Test(t, func(t *testing.T) {
		a, b, c, d := time.After(time.Second), time.After(time.Second), time.After(time.Second), time.After(time.Second)
		select {
		case <-a:
		case <-b:
		case <-c:
		case <-d:
			t.Error("the last timer won the tie")
		}
	})
}

// want: assert
func TestRand(t *testing.T) {
	m := map[int]bool{}
	for i := range 20 {
		m[i] = true
	}
	twice(func() {})
	for first := range m {
		if first+rand.IntN(3) == 9 {
			t.Error("an unlucky draw")
		}
		break
	}
}

// want: assert
func TestCryptoRand(t *testing.T) {
	if twice(func() {}); crand.Text()[0] == 'A' {
		t.Error("an unlucky draw")
	}
}

// want: assert
func TestPointerMap(t *testing.T) {
	type wrapped struct {
		name string
		to   any
	}
	plain, nested, shared := map[*int]int{}, map[wrapped]int{}, sync.Map{}
	for i := range 40 {
		// No two processes have the same id, so the addresses differ too.
		key := &make([]int, 1+os.Getpid()%64)[0]
		plain[key], nested[wrapped{"key", key}] = i, i
		shared.Store(key, i)
	}
	walk := func(i int) { // its steps show the order
		for range i {
			runtime.Gosched()
		}
		new(atomic.Int32).Add(1)
	}
	for _, i := range plain {
		walk(i)
	}
	for _, i := range nested {
		walk(i)
	}
	shared.Range(func(_, i any) bool { walk(i.(int)); return true })
	t.Error("each replay must take the same steps")
}

// want: hint
func TestPointerMapTooLargeToOrder(t *testing.T) {
	m := map[*int]bool{}
	for range 2000 {
		m[new(int)] = true
	}
	for range m {
	}
	t.Error("a finding that comes with a hint")
}

// want: pass
func TestPointerMapChangesInItsRange(t *testing.T) {
	m, seen := map[*int]bool{}, map[*int]int{}
	for range 40 {
		m[new(int)] = true
	}
	var spared *int
	for key, old := range m {
		if seen[key]++; seen[key] > 1 || spared != nil && old && key != spared {
			t.Fatal("a key came twice, or after it was deleted")
		}
		if m[new(int)] = false; len(seen) == 20 {
			for other, old := range m {
				if spared == nil && old && seen[other] == 0 {
					spared = other
				} else if old {
					delete(m, other)
				}
			}
		}
	}
	if spared != nil && seen[spared] != 1 {
		t.Error("a key that was there throughout never came")
	}
}

// want: assert
func TestPointerMapShowsAnAddedKey(t *testing.T) {
	m := map[*int]bool{}
	for range 40 {
		m[new(int)] = true
	}
	for _, old := range m {
		if m[new(int)] = false; !old {
			t.Fatal("Go may give a key that was added during the range")
		}
	}
}

// want: pass
func TestProcessors(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(2))
	if twice(func() {}); runtime.NumCPU() != 4 || runtime.GOMAXPROCS(3) != 2 || runtime.GOMAXPROCS(0) != 3 {
		t.Error("not the processors that every machine reports")
	}
}

// want: pass
func TestGC(t *testing.T) {
	var cleaned atomic.Bool
	runtime.AddCleanup(new([64]byte), func(int) { cleaned.Store(true) }, 0)
	if runtime.GC(); !cleaned.Load() {
		t.Error("the cleanup has not run")
	}
}

// want: pass
func TestAllocations(t *testing.T) {
	var n atomic.Int32
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	for range 1000 {
		n.Add(1)
	}
	if runtime.ReadMemStats(&after); after.Mallocs != before.Mallocs {
		t.Error("steps allocate")
	}
	go func() { sink = make([]byte, n.Load()) }()
	if testing.AllocsPerRun(1, func() { n.Add(1) }) != 0 {
		t.Error("another goroutine's allocation was counted")
	}
	if testing.AllocsPerRun(10, func() { time.Sleep(time.Microsecond) }) != 0 {
		t.Error("the clock's allocations were counted")
	}
	if testing.AllocsPerRun(10, func() { ownSink = make([]byte, 100) }) != 1 {
		t.Error("the test's own allocation was not counted")
	}
}

var sink, ownSink []byte

// want: pass
func TestFileTime(t *testing.T) {
	name := filepath.Join(t.TempDir(), "file")
	written := func() time.Time {
		os.WriteFile(name, []byte("text"), 0o666)
		info, _ := os.Stat(name)
		return info.ModTime()
	}
	first := written()
	if time.Sleep(20 * time.Millisecond); !written().After(first) {
		t.Error("the file is no newer")
	}
}

// want: pass
func TestGoleak(t *testing.T) {
	twice(func() {})
	goleak.VerifyNone(t)
}

// want: panic
func TestCrash(t *testing.T) {
	lostUpdate(t, func(n *int32) {
		if atomic.LoadInt32(n) == 0 && atomic.AddInt32(n, 1) > 1 {
			panic("two firsts")
		}
		atomic.CompareAndSwapInt32(n, 1, 2)
	})
}

// want: race
func TestRace(t *testing.T) {
	n := 0
	twice(func() { n++ })
}

// want: skip
func TestTesting(t *testing.T) { t.Skip("seen as a skip, not a pass") }

// want: assert
func TestChance(t *testing.T) {
	if rand.IntN(100) == 7 {
		t.Error("unlucky")
	}
}

// want: assert
func TestReflectedOrder(t *testing.T) {
	if keys := reflect.ValueOf(map[int]bool{1: true, 2: true, 3: true}).MapKeys(); keys[0].Int() == 3 && keys[1].Int() == 1 {
		t.Error("in that order")
	}
}

var (
	byClock = oldrand.New(oldrand.NewSource(time.Now().UnixNano()))
	byRote  = oldrand.New(oldrand.NewSource(1))

	twinSeed    = time.Now().UnixNano() + 1
	left, right = oldrand.NewSource(twinSeed), oldrand.NewSource(twinSeed)
)

// want: assert
func TestSeeds(t *testing.T) {
	if byClock.Intn(100) == 7 {
		t.Error("unlucky")
	}
}

func TestFixedSeed(t *testing.T) {
	if byRote.Intn(100) != oldrand.New(oldrand.NewSource(1)).Intn(100) || left.Int63() != right.Int63() {
		t.Error("the numbers have changed")
	}
}

// want: uncontrolled thread of C code
func TestCThread(t *testing.T) {
	callBackLater()
	select {
	case <-callbacks:
	case <-time.After(10 * time.Second):
		t.Error("no callback")
	}
}

// The race lies on a path that one schedule in hundreds takes, with no new order on it.
//
// want: race
// runs: 20000
func TestBlind(t *testing.T) {
	rare, n := rand.IntN(1500) == 0, 0
	twice(func() {
		if rare {
			n++
		}
	})
}
