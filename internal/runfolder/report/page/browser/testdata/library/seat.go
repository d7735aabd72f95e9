// Package library stands for a dependency with a fault of its own.
package library

import "sync/atomic"

// A Seat is for one. It is safe for concurrent use.
type Seat struct{ taken atomic.Bool }

// Take reports whether the caller got the seat.
func (s *Seat) Take() bool {
	if s.taken.Load() {
		return false
	}
	s.taken.Store(true)
	return true
}
