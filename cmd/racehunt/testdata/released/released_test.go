package released

import (
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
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

func TestLostUpdate(t *testing.T) {
	var n atomic.Int32
	twice(func() { n.Store(n.Load() + 1) })
	if n.Load() != 2 {
		t.Fatal("an update was lost")
	}
}

func TestRandomShard(t *testing.T) {
	var shards [8]atomic.Int32
	twice(func() {
		shard := &shards[rand.IntN(len(shards))]
		shard.Store(shard.Load() + 1)
	})
	total := int32(0)
	for i := range shards {
		total += shards[i].Load()
	}
	if total != 2 {
		t.Fatal("an update of a shard was lost")
	}
}

func TestTimer(t *testing.T) {
	var mu sync.Mutex
	entries := map[string]int{}
	expiry := time.AfterFunc(10*time.Millisecond, func() {
		mu.Lock()
		defer mu.Unlock()
		entries = nil
	})
	defer expiry.Stop()
	mu.Lock()
	open := entries != nil
	mu.Unlock()
	if open {
		mu.Lock()
		defer mu.Unlock()
		entries["a"]++
	}
}

func TestHTTP(t *testing.T) {
	var hits atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
		hits.Store(hits.Load() + 1)
	}))
	defer server.Close()
	twice(func() {
		if reply, err := server.Client().Get(server.URL); err == nil {
			io.Copy(io.Discard, reply.Body)
			reply.Body.Close()
		}
	})
	if hits.Load() != 2 {
		t.Fatal("a hit was lost")
	}
}

func TestDeadlock(t *testing.T) {
	var a, b sync.Mutex
	var wg sync.WaitGroup
	both := func(first, second *sync.Mutex) {
		first.Lock()
		defer first.Unlock()
		second.Lock()
		defer second.Unlock()
	}
	wg.Go(func() { both(&a, &b) })
	wg.Go(func() { both(&b, &a) })
	wg.Wait()
}

func TestLeak(t *testing.T) {
	values, stop := make(chan int), make(chan int)
	go func() { values <- 1 }()
	go close(stop)
	select {
	case <-values:
	case <-stop:
	}
}

func TestRace(t *testing.T) {
	var ready atomic.Bool
	n := 0
	twice(func() {
		if !ready.Load() {
			n++
			ready.Store(true)
		}
	})
}

func TestSubtest(t *testing.T) {
	t.Run("quiet", func(t *testing.T) { twice(func() {}) })
	t.Run("lossy", TestLostUpdate)
}
