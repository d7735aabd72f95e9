// Package awkward has faults that lie behind something else.
package awkward

import (
	"sync"
	"sync/atomic"
)

// Tally has a race that most uses meet, and a claim that two can win.
type Tally struct {
	mu      sync.Mutex
	n       int
	claimed atomic.Bool
}

func (t *Tally) Add() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.n++
}

func (t *Tally) Reset() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.n = 0
}

func (t *Tally) Peek() int { return t.n }

func (t *Tally) Claim() bool {
	if t.claimed.Load() {
		return false
	}
	t.claimed.Store(true)
	return true
}

// Table loses updates, and only one of its constructors is fit for a search.
type Table struct {
	room []byte
	n    atomic.Int64
}

func NewEndless() *Table {
	for {
	}
}

func NewHuge() *Table  { return &Table{room: make([]byte, 64<<20)} }
func NewSmall() *Table { return &Table{} }

func (t *Table) Next() int64 {
	n := t.n.Load() + 1
	t.n.Store(n)
	return n
}

// Door loses updates, but only once its listener has failed.
type Door struct{ shifts atomic.Int64 }

type Listener interface{ Accept() (int, error) }

func (d *Door) Admit(l Listener) int64 {
	for {
		if _, err := l.Accept(); err != nil {
			n := d.shifts.Load() + 1
			d.shifts.Store(n)
			return n
		}
	}
}

// Hoard would be small enough, if its goroutine let it be collected.
type Hoard struct{ room chan byte }

func NewHoard() *Hoard {
	h := &Hoard{make(chan byte, 9<<20)}
	go func() { <-h.room }()
	return h
}

func (h *Hoard) Put()     { h.room <- 0 }
func (h *Hoard) Take()    { <-h.room }
func (h *Hoard) Len() int { return len(h.room) }
func (h *Hoard) Cap() int { return cap(h.room) }
