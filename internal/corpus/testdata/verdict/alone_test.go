package verdict

import (
	"crypto/sha256"
	"expvar"
	"io"
	"maps"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

func twice(f func()) {
	var wg sync.WaitGroup
	wg.Go(f)
	wg.Go(f)
	wg.Wait()
}

func lostUpdate() bool {
	var n atomic.Int32
	twice(func() { n.Store(n.Load() + 1) })
	return n.Load() != 2
}

func TestAloneMapOrder(t *testing.T) {
	if keys := slices.Collect(maps.Keys(map[int]bool{1: true, 2: true})); keys[0] != 1 {
		t.Error("in another order")
	}
}

func TestAloneLottery(t *testing.T) {
	if rand.IntN(20) == 7 {
		t.Error("unlucky")
	}
}

func TestAloneSleepThenAssert(t *testing.T) {
	var done atomic.Bool
	go done.Store(true)
	time.Sleep(10 * time.Millisecond)
	if !done.Load() {
		t.Error("not done")
	}
}

func TestAloneSleepRunsOver(t *testing.T) {
	start := time.Now()
	time.Sleep(10 * time.Millisecond)
	if time.Since(start) > 35*time.Millisecond {
		t.Error("overslept")
	}
}

// Many stalls within the slack must not add up to this timeout.
func TestAloneLongTimeout(t *testing.T) {
	timeout := time.After(time.Second)
	for range 40 {
		go func() {}()
		select {
		case <-timeout:
			t.Fatal("timed out")
		case <-time.After(20 * time.Millisecond):
		}
	}
}

// The timeout fails the test, and a crash lies behind it.
func TestAloneCrashBehindTimeout(t *testing.T) {
	result := make(chan int, 1)
	var mu sync.Mutex
	var wg sync.WaitGroup
	defer wg.Wait()
	wg.Go(func() { mu.Lock(); defer mu.Unlock(); result <- 1 })
	select {
	case <-result:
	case <-time.After(20 * time.Millisecond):
		t.Error("timed out")
		mu.Lock()
		defer mu.Unlock()
		close(result)
	}
}

func TestAloneSkipsUsually(t *testing.T) {
	var early atomic.Bool
	go early.Store(true)
	if !early.Load() {
		t.Skip("not yet")
	}
	t.Error("it got here")
}

func TestAloneSubprocessOnTheWayToFailing(t *testing.T) {
	if lostUpdate() {
		out, _ := exec.Command("echo", "a diff").Output()
		t.Errorf("lost an update: %s", out)
	}
}

func TestAloneFourProcessors(t *testing.T) {
	if n := runtime.GOMAXPROCS(0); n > 2 && n == runtime.NumCPU() && underControl() {
		t.Error("the remainder is dropped")
	}
}

// underControl keeps that test passing natively on a large machine.
func underControl() bool {
	start := time.Now()
	time.Sleep(time.Millisecond)
	return time.Since(start) < time.Millisecond+5*time.Microsecond
}

func serve(stop chan bool) { <-stop }

// leakSometimes loses a server that starts just as it is closed.
func leakSometimes(start func(chan bool)) {
	var closed atomic.Bool
	var started atomic.Pointer[chan bool]
	var wg sync.WaitGroup
	wg.Go(func() {
		if !closed.Load() {
			stop := make(chan bool)
			started.Store(&stop)
			start(stop)
		}
	})
	closed.Store(true)
	if stop := started.Load(); stop != nil {
		close(*stop)
	}
	wg.Wait()
}

func startServer(stop chan bool) { go serve(stop) }

func TestAloneLeakBesideFixture(t *testing.T) {
	startServer(make(chan bool))
	leakSometimes(startServer)
}

func TestAloneLeakInNewProcesses(t *testing.T) {
	expvar.NewInt("requests") // a second run panics
	leakSometimes(startServer)
}

func TestAloneEndsByItself(t *testing.T) {
	var won atomic.Bool
	go func() {
		for end, late := time.Now().Add(10*time.Second), won.Swap(true); !late && time.Now().Before(end); {
			time.Sleep(time.Millisecond)
		}
	}()
	won.Swap(true)
}

func TestAloneAfterBusyLoop(t *testing.T) {
	var stop atomic.Bool
	time.AfterFunc(60*time.Millisecond, func() { stop.Store(true) })
	guard := time.AfterFunc(5*time.Second, func() {})
	defer guard.Stop()
	for !stop.Load() {
	}
	var open atomic.Bool
	var seen atomic.Int32
	var wg sync.WaitGroup
	wg.Go(func() { open.Store(true); open.Store(false) })
	wg.Go(func() {
		for range 5 {
			if open.Load() {
				seen.Add(1)
			}
		}
	})
	wg.Wait()
	if seen.Load() == 5 {
		t.Error("the window stayed open")
	}
}

func get(t *testing.T, use func(io.ReadCloser)) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { io.WriteString(w, "body") }))
	defer server.Listener.Close()
	reply, err := server.Client().Get(server.URL)
	if err != nil {
		t.Fatal(err)
	}
	use(reply.Body)
}

func TestBodyLeftOpen(t *testing.T) { get(t, func(io.ReadCloser) {}) }
func TestBodyClosed(t *testing.T) {
	get(t, func(body io.ReadCloser) { io.Copy(io.Discard, body); body.Close() })
}

func TestSlowEndlessLoop(t *testing.T) {
	var size atomic.Int32
	size.Store(4)
	go func() { size.Store(0); size.Store(4) }()
	for at, step := int32(0), size.Load(); at < 8; at += step {
	}
}

func TestSlowButFinite(t *testing.T) {
	var won atomic.Bool
	var n atomic.Int64
	var wg sync.WaitGroup
	wg.Go(func() {
		if !won.Swap(true) {
			for range 11_000_000 {
				n.Add(1)
			}
		}
	})
	won.Swap(true)
	wg.Wait()
}

func TestAloneSleepOutlastsItsLength(t *testing.T) {
	start := time.Now()
	time.Sleep(10 * time.Millisecond)
	if time.Since(start) < 10*time.Millisecond+time.Microsecond {
		t.Error("it ended on the dot")
	}
}

func TestAloneStallBesideLeftTicker(t *testing.T) {
	go func() {
		for range time.Tick(time.Millisecond) {
		}
	}()
	start := time.Now()
	time.Sleep(25 * time.Millisecond)
	time.Sleep(30 * time.Millisecond)
	if time.Since(start) > 80*time.Millisecond {
		t.Error("too late")
	}
}

func TestBehindARaceIsALeak(t *testing.T) {
	n, results, gaveUp := 0, make(chan int), make(chan bool)
	go func() { n++ }()
	n++
	go func() { results <- 1 }()
	go func() { close(gaveUp) }()
	select {
	case <-results:
	case <-gaveUp:
	}
}

// Its steps are so heavy that the hurry which its timer suggests is too little.
func TestSlowHeavySteps(t *testing.T) {
	var stop atomic.Bool
	time.AfterFunc(200*time.Millisecond, func() { stop.Store(true) })
	for started, data := time.Now(), make([]byte, 1<<20); !stop.Load(); sha256.Sum256(data) {
		if time.Since(started) > time.Minute {
			t.Fatal("the timer never fired")
		}
	}
}
