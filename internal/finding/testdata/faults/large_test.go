package faults

// In these faults, most of what happens has nothing to do with the cause.

import (
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

type link struct {
	mu         sync.Mutex
	out        chan int
	quit, gone chan struct{}
}

func (l *link) loop() {
	defer close(l.gone)
	<-l.quit
	l.out <- 0 // a farewell that nobody reads
}

func (l *link) keepalive() {
	select {
	case <-l.gone:
		return
	default:
	}
	time.AfterFunc(5*time.Second, l.keepalive)
	l.mu.Lock()
	l.mu.Unlock()
}

func (l *link) Close() {
	l.mu.Lock()
	defer l.mu.Unlock()
	close(l.quit)
	<-l.gone
}

// Close holds a lock and waits for the loop, which is stuck. Each keepalive adds a bystander on that lock.
func TestBystanders(t *testing.T) {
	l := &link{out: make(chan int), quit: make(chan struct{}), gone: make(chan struct{})}
	go l.loop()
	defer time.AfterFunc(5*time.Second, l.keepalive).Stop()
	closed := make(chan struct{})
	go func() { l.Close(); close(closed) }()
	<-closed
}

func gate(slots chan struct{}, patience time.Duration) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		select {
		case <-time.After(patience):
			w.WriteHeader(http.StatusServiceUnavailable)
		case slots <- struct{}{}:
			time.Sleep(5 * time.Second)
			<-slots
		}
	}
}

// The handler's select has a free slot and an expired timer, amid the selects of net/http.
func TestHandlerSelect(t *testing.T) {
	const n = 8
	s := httptest.NewServer(gate(make(chan struct{}, n), 0))
	defer s.Close()
	client := http.Client{Timeout: time.Minute}
	var wg sync.WaitGroup
	ask := func(want int) {
		wg.Go(func() {
			res, err := client.Get(s.URL)
			if err != nil {
				t.Error(err)
				return
			}
			res.Body.Close()
			if res.StatusCode != want {
				t.Errorf("status %d", res.StatusCode)
			}
		})
	}
	for range n {
		ask(http.StatusOK)
	}
	time.Sleep(2 * time.Second)
	for range n {
		ask(http.StatusServiceUnavailable)
	}
	wg.Wait()
}

// One lost update, after 100,000 steps that do no harm.
func TestNoise(t *testing.T) {
	const n = 12_500
	var mu sync.Mutex
	var count int
	var total atomic.Int32
	var wg sync.WaitGroup
	for range 4 {
		wg.Go(func() {
			for range n {
				mu.Lock()
				count++
				mu.Unlock()
			}
			total.Store(total.Load() + 1)
		})
	}
	wg.Wait()
	if total.Load() != 4 {
		t.Fatal("lost an update")
	}
}

// The bug needs the producer far ahead at one moment: a queue that drops when full.
func TestOverflow(t *testing.T)      { overflow(t, 1000) }
func TestShortOverflow(t *testing.T) { overflow(t, 40) }

func overflow(t *testing.T, n int) {
	q := make(chan int, n/4)
	var mu sync.Mutex
	var wg sync.WaitGroup
	var tick atomic.Int32
	wg.Go(func() {
		for range q {
			mu.Lock()
			mu.Unlock()
			tick.Add(1)
		}
	})
	pace := make(chan int)
	wg.Go(func() {
		for range pace {
			tick.Add(1)
		}
	})
	for i := range n {
		pace <- i
		select {
		case q <- i:
		default:
			t.Error("dropped")
		}
	}
	close(q)
	close(pace)
	wg.Wait()
}

// The peer logs after the test has returned.
func TestLateLog(t *testing.T) {
	near, far := net.Pipe()
	go func() {
		far.Write([]byte("hi"))
		if _, err := far.Write([]byte("bye")); err != nil {
			t.Log("peer:", err)
		}
	}()
	io.ReadFull(near, make([]byte, 2))
	t.Cleanup(func() { near.Close() })
}
