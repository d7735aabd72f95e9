package fakeapi

import (
	"slices"
	"sync"

	"github.com/racehunt/racehunt/pairing"
)

// memory is what the server holds of its own replies. With it, the server demands
// results for calls that a request's own body does not show.
type memory struct {
	mu      sync.Mutex
	pairing pairing.Memory
	replies map[string]heldReply
}

// heldReply is what the next reply depends on.
type heldReply struct {
	tools   []tool
	rounds  int
	pending []pairing.Block
}

// read returns a request as the sequel of the reply that it continues. A reply
// from elsewhere is taken on trust.
func (m *memory) read(body []byte, format pairing.Format) (*request, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	history, err := m.pairing.ReadRequest(body, format)
	if err != nil {
		return nil, err
	}
	req, err := parseRequest(body)
	if err != nil {
		return nil, err
	}
	previous := m.replies[req.PreviousResponseID]
	if req.Thread != nil && req.Thread.PreviousMessageID != "" {
		previous = m.replies[req.Thread.PreviousMessageID]
		req.Tools = slices.Concat(req.Tools, previous.tools) // a thread keeps those of its start
	}
	req.history, req.rounds, req.pending = history, rounds(history.Messages), pendingHosted(previous.pending, history.Messages)
	if !slices.ContainsFunc(history.Messages, isPrompt) {
		req.rounds += previous.rounds
	}
	return req, nil
}

// remember keeps a reply, if a later request can continue it.
func (m *memory) remember(t *turn, body []byte) {
	held := heldReply{rounds: t.req.rounds + 1}
	switch {
	case t.req.history.Format == pairing.OpenAIResponses:
	case t.req.Thread == nil:
		return
	default:
		held.tools = t.req.Tools
		for _, call := range t.Calls {
			if call.Hosted && t.leavesHostedPending() {
				held.pending = append(held.pending, pairing.Block{Kind: pairing.HostedCall, ID: call.ID, Tool: call.Name})
			}
		}
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.replies == nil {
		m.replies = map[string]heldReply{}
	}
	m.replies[t.id] = held
	_ = m.pairing.Remember(t.req.history, body) // the body is ours, and is JSON
}
