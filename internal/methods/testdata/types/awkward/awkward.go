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
