package pairs

import (
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

func expiry(t *testing.T, bump func(*atomic.Int32)) {
	var n atomic.Int32
	fired := make(chan bool)
	time.AfterFunc(10*time.Millisecond, func() { n.Add(1); close(fired) })
	bump(&n)
	<-fired
	want(t, n.Load(), 2)
}

// want: assert 1
func TestTimerFaulty(t *testing.T) { expiry(t, func(n *atomic.Int32) { n.Store(n.Load() + 1) }) }
func TestTimerFixed(t *testing.T)  { expiry(t, func(n *atomic.Int32) { n.Add(1) }) }

func withTimeout(buffer int) {
	result := make(chan int, buffer)
	go func() { result <- 1 }()
	select {
	case <-result:
	case <-time.After(20 * time.Millisecond):
	}
}

// want: leak 0
func TestTimeoutFaulty(t *testing.T) { withTimeout(0) }
func TestTimeoutFixed(t *testing.T)  { withTimeout(1) }

func besideTicker(work ...func()) {
	stop := make(chan bool)
	defer close(stop)
	go func() {
		for ticks := time.Tick(time.Second); ; {
			select {
			case <-ticks:
			case <-stop:
				return
			}
		}
	}()
	together(work...)
}

// The ticker keeps the program from ever being wholly blocked.
//
// want: deadlock 1
func TestTickerFaulty(t *testing.T) {
	a, b := &account{}, &account{}
	besideTicker(transfer(a, b), transfer(b, a))
}

func TestTickerFixed(t *testing.T) {
	a, b := &account{}, &account{}
	besideTicker(transfer(a, b), transfer(a, b))
}

func inBubble(t *testing.T, bump func(*atomic.Int32)) {
	synctest.Test(t, func(t *testing.T) {
		start := time.Now()
		var n atomic.Int32
		later := func() { time.Sleep(time.Second); bump(&n) }
		go later()
		go later()
		time.Sleep(time.Second)
		synctest.Wait()
		want(t, time.Since(start), time.Second)
		want(t, n.Load(), 2)
	})
}

// want: assert 1
func TestSynctestFaulty(t *testing.T) { inBubble(t, func(n *atomic.Int32) { n.Store(n.Load() + 1) }) }
func TestSynctestFixed(t *testing.T)  { inBubble(t, func(n *atomic.Int32) { n.Add(1) }) }

func timersTouch(lock sync.Locker) {
	n := 0
	var wg sync.WaitGroup
	for _, d := range []time.Duration{time.Millisecond, 2 * time.Millisecond} {
		wg.Add(1)
		time.AfterFunc(d, func() { lock.Lock(); n++; lock.Unlock(); wg.Done() })
	}
	wg.Wait()
}

// want: race 0
func TestAfterFuncRaceFaulty(t *testing.T) { timersTouch(noLock{}) }
func TestAfterFuncRaceFixed(t *testing.T)  { timersTouch(&sync.Mutex{}) }

func waitsTouch(lock sync.Locker) {
	n := 0
	together(func() {
		lock.Lock()
		n++
		lock.Unlock()
		<-time.After(time.Millisecond)
	}, func() {
		<-time.After(5 * time.Millisecond)
		lock.Lock()
		n++
		lock.Unlock()
	})
}

// want: race 0
func TestAfterRaceFaulty(t *testing.T) { waitsTouch(noLock{}) }
func TestAfterRaceFixed(t *testing.T)  { waitsTouch(&sync.Mutex{}) }

func besideCallback(lock sync.Locker) {
	n := 0
	var unrelated atomic.Int32
	bump := func() { lock.Lock(); n++; lock.Unlock() }
	time.AfterFunc(10*time.Millisecond, bump)
	unrelated.Add(1)
	bump()
}

// In the usual schedule the callback runs after the test, where a race does not count.
//
// want: race
func TestLateCallbackFaulty(t *testing.T) { besideCallback(noLock{}) }
func TestLateCallbackFixed(t *testing.T)  { besideCallback(&sync.Mutex{}) }
