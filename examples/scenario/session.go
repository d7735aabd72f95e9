// Package watchdog is the example of "From a bug report to a scenario", in
// docs/scenarios.md: a tool and its timeout both answer one call.
package watchdog

import (
	"slices"
	"sync"
)

// Session holds the results of the calls in one reply.
type Session struct {
	mu      sync.Mutex
	results []string // call ids
}

// Results returns the id of each result so far.
func (s *Session) Results() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.results)
}

// AnswerAsReported adds a result unless the call has one. It lets go of the
// lock between the test and the write.
func (s *Session) AnswerAsReported(id string) {
	if slices.Contains(s.Results(), id) {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.results = append(s.results, id)
}

// Answer is the fix: it tests and writes under one hold of the lock.
func (s *Session) Answer(id string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !slices.Contains(s.results, id) {
		s.results = append(s.results, id)
	}
}
