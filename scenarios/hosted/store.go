package hosted

import (
	"slices"
	"sync"
)

// Store is a history that only grows. It is safe for concurrent use.
type Store struct {
	mu      sync.Mutex
	history []Message
}

// Append adds a message.
func (s *Store) Append(m Message) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.history = append(s.history, m)
}

// History returns the messages so far. Callers must not change them.
func (s *Store) History() []Message {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clip(s.history)
}

// Reload replaces the messages that an earlier [Save] of this store covers with
// their saved form, and keeps those that have arrived since.
func (s *Store) Reload(saved []byte) error {
	loaded, err := Load(saved)
	if err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.history = append(loaded, s.history[min(len(loaded), len(s.history)):]...)
	return nil
}
