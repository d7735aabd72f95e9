// Package feed has faults that only a program has met.
package feed

import (
	"sync"
	"sync/atomic"
)

type Feed struct {
	mu     sync.RWMutex
	closed atomic.Bool
	events chan int
	votes  map[string]int
}

func New() *Feed { return &Feed{events: make(chan int, 8), votes: map[string]int{}} }

func (f *Feed) Close() {
	if f.closed.CompareAndSwap(false, true) {
		close(f.events)
	}
}

func (f *Feed) Publish(event int) {
	if !f.closed.Load() {
		f.events <- event // Publish
	}
}

func (f *Feed) Ping() { f.send() }

func (f *Feed) send() {
	f.events <- 0 // send
}

func (f *Feed) Vote(name string) {
	f.mu.RLock()
	defer f.mu.RUnlock()
	f.votes[name]++ // Vote
}

func (f *Feed) Size() int {
	f.mu.RLock() // Size
	defer f.mu.RUnlock()
	return len(f.events)
}

func (f *Feed) Empty() bool {
	f.mu.RLock()
	defer f.mu.RUnlock()
	return f.Size() == 0
}

func (f *Feed) Pause() {
	f.mu.Lock() // Pause
	defer f.mu.Unlock()
}

func (f *Feed) drain() {
	close(f.events) // drain
}

func (f *Feed) Each(visit func(int)) {
	f.mu.RLock()
	defer f.mu.RUnlock()
	visit(len(f.events)) // Each
}

func (f *Feed) Trim() {
	f.mu.Lock()
	defer f.mu.Unlock()
	if len(f.votes) > 1000 {
		close(f.events) // Trim
	}
}
