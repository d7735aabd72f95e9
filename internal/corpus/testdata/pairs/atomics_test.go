package pairs

import (
	"iter"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
)

// want: assert 1
func TestAtomicFaulty(t *testing.T) {
	var n atomic.Int64
	bump := func() { n.Store(n.Load() + 1) }
	together(bump, bump)
	want(t, n.Load(), 2)
}

func TestAtomicFixed(t *testing.T) {
	var n atomic.Int64
	bump := func() { n.Add(1) }
	together(bump, bump)
	want(t, n.Load(), 2)
}

// want: assert 1
func TestAtomicFuncFaulty(t *testing.T) {
	var n int32
	bump := func() { atomic.StoreInt32(&n, atomic.LoadInt32(&n)+1) }
	together(bump, bump)
	want(t, n, 2)
}

func TestAtomicFuncFixed(t *testing.T) {
	var n int32
	bump := func() {
		for old := atomic.LoadInt32(&n); !atomic.CompareAndSwapInt32(&n, old, old+1); {
			old = atomic.LoadInt32(&n)
		}
	}
	together(bump, bump)
	want(t, n, 2)
}

// want: assert 1
func TestValueFaulty(t *testing.T) {
	var v atomic.Value
	v.Store("")
	grow := func() { v.Store(v.Load().(string) + "x") }
	together(grow, grow)
	want(t, v.Load().(string), "xx")
}

func TestValueFixed(t *testing.T) {
	var v atomic.Value
	v.Store("")
	grow := func() {
		for old := v.Load(); !v.CompareAndSwap(old, old.(string)+"x"); {
			old = v.Load()
		}
	}
	together(grow, grow)
	want(t, v.Load().(string), "xx")
}

// want: panic 1
func TestPointerFaulty(t *testing.T) {
	var p atomic.Pointer[int]
	p.Store(new(1))
	together(func() {
		if p.Load() != nil {
			want(t, *p.Load(), 1)
		}
	}, func() { p.Store(nil) })
}

func TestPointerFixed(t *testing.T) {
	var p atomic.Pointer[int]
	p.Store(new(1))
	together(func() {
		if n := p.Load(); n != nil {
			want(t, *n, 1)
		}
	}, func() { p.Store(nil) })
}

func claims(t *testing.T, claim func(*sync.Map) bool) {
	var m sync.Map
	won := make([]bool, 2)
	together(func() { won[0] = claim(&m) }, func() { won[1] = claim(&m) })
	want(t, won[0] != won[1], true)
}

// want: assert 1
func TestSyncMapFaulty(t *testing.T) {
	claims(t, func(m *sync.Map) bool {
		_, taken := m.Load("job")
		m.Store("job", true)
		return !taken
	})
}

func TestSyncMapFixed(t *testing.T) {
	claims(t, func(m *sync.Map) bool {
		_, taken := m.LoadOrStore("job", true)
		return !taken
	})
}

func tickets(t *testing.T, draw func(*atomic.Int32) int32) {
	var last atomic.Int32
	pull := func() {
		next, stop := iter.Pull(func(yield func(int32) bool) { yield(draw(&last)) })
		defer stop()
		next()
	}
	together(pull, pull)
	want(t, last.Load(), 2)
}

// want: assert 1
func TestIteratorFaulty(t *testing.T) {
	tickets(t, func(last *atomic.Int32) int32 { return last.Swap(last.Load()+1) + 1 })
}

func TestIteratorFixed(t *testing.T) {
	tickets(t, func(last *atomic.Int32) int32 { return last.Add(1) })
}

func pulse(reset bool) {
	var flag atomic.Bool
	together(func() {
		flag.Store(true)
		runtime.Gosched()
		flag.Store(!reset)
	}, func() {
		for !flag.Load() {
			runtime.Gosched()
		}
	})
}

// want: livelock 0
func TestSpinFaulty(t *testing.T) { pulse(true) }
func TestSpinFixed(t *testing.T)  { pulse(false) }

// A pool sized by the number of processors needs more than one of them.
func sized(t *testing.T, bump func(*atomic.Int32)) {
	var n atomic.Int32
	var wg sync.WaitGroup
	for range runtime.GOMAXPROCS(0) {
		wg.Go(func() { bump(&n) })
	}
	wg.Wait()
	want(t, int(n.Load()), runtime.GOMAXPROCS(0))
}

// want: assert 1
func TestProcessorsFaulty(t *testing.T) { sized(t, func(n *atomic.Int32) { n.Store(n.Load() + 1) }) }
func TestProcessorsFixed(t *testing.T)  { sized(t, func(n *atomic.Int32) { n.Add(1) }) }

func parallelSubtests(t *testing.T, bump func(*atomic.Int32)) {
	var n atomic.Int32
	t.Cleanup(func() { want(t, n.Load(), 2) })
	for _, name := range []string{"a", "b"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			bump(&n)
		})
	}
}

// want: assert 1
func TestParallelFaulty(t *testing.T) {
	parallelSubtests(t, func(n *atomic.Int32) { n.Store(n.Load() + 1) })
}
func TestParallelFixed(t *testing.T) { parallelSubtests(t, func(n *atomic.Int32) { n.Add(1) }) }

type lazy struct {
	mu    sync.Mutex
	value *int
}

func (l *lazy) peek() *int { l.mu.Lock(); defer l.mu.Unlock(); return l.value }
func (l *lazy) set(v *int) { l.mu.Lock(); defer l.mu.Unlock(); l.value = v }
func (l *lazy) unsafely() *int {
	v := l.peek()
	if v == nil {
		v = new(int)
		l.set(v)
	}
	return v
}

var (
	singleton     lazy
	onceSingleton = sync.OnceValue(func() *int { return new(int) })
)

func sameInstance(t *testing.T, get func() *int) {
	var a, b *int
	together(func() { a = get() }, func() { b = get() })
	want(t, a == b, true)
}

// It can only go wrong the first time in a process.
//
// want: assert 1
func TestFirstUseFaulty(t *testing.T) { sameInstance(t, singleton.unsafely) }
func TestFirstUseFixed(t *testing.T)  { sameInstance(t, onceSingleton) }
