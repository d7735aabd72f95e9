package pairs

import (
	"bytes"
	"fmt"
	"io"
	"sync"
	"sync/atomic"
	"testing"
)

type noLock struct{}

func (noLock) Lock()   {}
func (noLock) Unlock() {}

func counter(lock sync.Locker) {
	n := 0
	bump := func() { lock.Lock(); n++; lock.Unlock() }
	together(bump, bump)
}

// want: race 0
func TestDataRaceFaulty(t *testing.T) { counter(noLock{}) }
func TestDataRaceFixed(t *testing.T)  { counter(&sync.Mutex{}) }

// Holding a read lock does not make writing safe.
//
// want: race 0
func TestReadLockRaceFaulty(t *testing.T) { counter(new(sync.RWMutex).RLocker()) }
func TestReadLockRaceFixed(t *testing.T)  { counter(new(sync.RWMutex)) }

func mapWrites(lock sync.Locker) {
	m := map[int]int{}
	write := func() { lock.Lock(); m[1]++; lock.Unlock() }
	together(write, write)
}

// want: race 0
func TestMapRaceFaulty(t *testing.T) { mapWrites(noLock{}) }
func TestMapRaceFixed(t *testing.T)  { mapWrites(&sync.Mutex{}) }

// fmt's pool of buffers must not order the two goroutines.
func printing(lock sync.Locker) {
	n := 0
	bump := func() {
		fmt.Fprint(io.Discard, "before")
		lock.Lock()
		n++
		lock.Unlock()
		fmt.Fprint(io.Discard, "after")
	}
	together(bump, bump)
}

// want: race 0
func TestPrintRaceFaulty(t *testing.T) { printing(noLock{}) }
func TestPrintRaceFixed(t *testing.T)  { printing(&sync.Mutex{}) }

// In most orders the flag happens to put the write before the read.
//
// want: race 0
func TestRareRaceFaulty(t *testing.T) {
	var published atomic.Bool
	n := 0
	together(func() { n = 1; published.Store(true) }, func() { published.Load(); _ = fmt.Sprint(n) })
}

func TestRareRaceFixed(t *testing.T) {
	var published atomic.Bool
	n := 0
	together(func() { n = 1; published.Store(true) }, func() {
		if published.Load() {
			_ = fmt.Sprint(n)
		}
	})
}

func pooled(use func(*sync.Pool)) {
	pool := &sync.Pool{New: func() any { return new(bytes.Buffer) }}
	together(func() { use(pool) }, func() { use(pool) })
}

// want: race 0
func TestUseAfterPutFaulty(t *testing.T) {
	pooled(func(pool *sync.Pool) {
		b := pool.Get().(*bytes.Buffer)
		pool.Put(b)
		b.WriteByte('x')
	})
}

func TestUseAfterPutFixed(t *testing.T) {
	pooled(func(pool *sync.Pool) {
		b := pool.Get().(*bytes.Buffer)
		b.WriteByte('x')
		pool.Put(b)
	})
}

func reused(t *testing.T, reset bool) {
	pooled(func(pool *sync.Pool) {
		b := pool.Get().(*bytes.Buffer)
		defer pool.Put(b)
		if reset {
			b.Reset()
		}
		b.WriteByte('x')
		want(t, b.String(), "x")
	})
}

// want: assert 0
func TestDirtyPoolFaulty(t *testing.T) { reused(t, false) }
func TestDirtyPoolFixed(t *testing.T)  { reused(t, true) }
