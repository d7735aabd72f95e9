package agent

import (
	"slices"
	"sync"

	"github.com/racehunt/racehunt/internal/probe"
	"github.com/racehunt/racehunt/pairing"
)

// Message is one entry of a conversation. A reply is stored as text, calls
// included, and parsed again on each use.
type Message struct {
	Role    pairing.Role
	Text    string
	Results []Result // only where Role is pairing.Tool
}

// Result answers one call.
type Result struct {
	CallID  string
	Output  string
	IsError bool
}

// Prompt returns a message from the user.
func Prompt(text string) Message { return Message{Role: pairing.User, Text: text} }

// Results returns the message that carries results.
func Results(results ...Result) Message { return Message{Role: pairing.Tool, Results: results} }

// History is a conversation's log. It belongs to one goroutine until Share.
type History struct {
	shared   bool
	mu       sync.Mutex
	messages []Message
}

// Share makes each single operation safe for concurrent use. Call it before
// starting the other goroutines.
func (h *History) Share() { h.shared = true }

// Append logs a message.
func (h *History) Append(m Message) {
	if h.shared {
		h.mu.Lock()
		defer h.mu.Unlock()
	}
	h.messages = append(h.messages, m)
}

// Messages returns the log so far. Callers must not change it.
func (h *History) Messages() []Message {
	if h.shared {
		h.mu.Lock()
		defer h.mu.Unlock()
	}
	return slices.Clip(h.messages)
}

// Replace makes messages, which must be a new slice, the whole log.
func (h *History) Replace(messages []Message) {
	if h.shared {
		h.mu.Lock()
		defer h.mu.Unlock()
	}
	h.messages = messages
}

// Last returns the latest message.
func (h *History) Last() Message {
	if h.shared {
		h.mu.Lock()
		defer h.mu.Unlock()
	}
	return h.messages[len(h.messages)-1]
}

// SetLast overwrites the latest message, which must not have been sent yet.
func (h *History) SetLast(m Message) {
	if h.shared {
		h.mu.Lock()
		defer h.mu.Unlock()
	}
	h.messages[len(h.messages)-1] = m
}

// mark notes a use of the history, which only matters if others write to it.
func (h *History) mark(event string) {
	if h.shared && probe.Current.Tracing() {
		probe.Current.Event(1, event)
	}
}

// NewHistory returns an empty history with room for size messages.
func NewHistory(size int) *History { return &History{messages: make([]Message, 0, size)} }
