package innocent

// These show by design how their calls overlapped, or are for one goroutine though they have an atomic.

import (
	"errors"
	"io"
	"sync"
	"sync/atomic"
)

var ErrBusy = errors.New("busy")

// Compactor refuses a second job while it has one.
type Compactor struct {
	busy atomic.Bool
	done atomic.Int32
}

func (c *Compactor) Compact() error {
	if !c.busy.CompareAndSwap(false, true) {
		return ErrBusy
	}
	defer c.busy.Store(false)
	c.done.Add(1)
	return nil
}

type Stats struct{ Hits, Misses int64 }

// Memo counts a miss for each caller that found nothing.
type Memo struct {
	known        sync.Map
	hits, misses atomic.Int64
}

func (m *Memo) Square(n int) int {
	if v, ok := m.known.Load(n); ok {
		m.hits.Add(1)
		return v.(int)
	}
	m.misses.Add(1)
	m.known.Store(n, n*n)
	return n * n
}

func (m *Memo) Stats() Stats { return Stats{m.hits.Load(), m.misses.Load()} }

// Spool has one writer, whose progress others may watch.
type Spool struct {
	written atomic.Int64
	last    byte
}

func (s *Spool) Put(b byte) {
	s.written.Add(1)
	s.last = b
}

func (s *Spool) Written() int64 { return s.written.Load() }

// Packer locks against its own workers. Reset makes a new one of it.
type Packer struct {
	mu  sync.Mutex
	out io.Writer
	err error
}

func (p *Packer) Flush() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.err = io.ErrShortWrite
	return p.err
}

func (p *Packer) Reset(w io.Writer) { p.out, p.err = w, nil }
