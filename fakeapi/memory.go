package fakeapi

import (
	"cmp"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"sync"

	"github.com/racehunt/racehunt/pairing"
)

// memory is what the server holds of its own replies. With it, the server demands
// results for calls that a request's own body does not show.
type memory struct {
	mu        sync.Mutex
	pairing   pairing.Memory
	replies   map[string]heldReply // by their ids, and the latest of each conversation by its id
	unstored  map[string]bool      // the ids of replies made with store false, and of their items
	continued map[string]bool      // the replies that a thread has gone on from
}

// heldReply is what the next reply depends on.
type heldReply struct {
	tools   []tool
	rounds  int
	pending []pairing.Block
	text    string
}

// read returns a request as the sequel of the reply that it continues. A reply
// from elsewhere is taken on trust.
func (m *memory) read(body []byte, format pairing.Format, at *url.URL) (*request, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	history, err := m.pairing.ReadRequest(body, format)
	if err != nil {
		return nil, err
	}
	req, err := parseRequest(body, format, at)
	if err != nil {
		return nil, err
	}
	previous := m.replies[cmp.Or(req.PreviousResponseID, req.continues(), req.conversationID())]
	req.history, req.rounds, req.pending = history, rounds(history.Messages), pendingHosted(previous.pending, history.Messages)
	req.Tools, req.earlierText = slices.Concat(req.Tools, previous.tools), previous.text
	req.changeTools()
	if !slices.ContainsFunc(history.Messages, isPrompt) {
		req.rounds += previous.rounds
	}
	return req, nil
}

// notStored refuses a request that relies on what the client asked not to be kept.
func (m *memory) notStored(req *request) *problem {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.unstored[req.PreviousResponseID] {
		return &problem{
			status: http.StatusBadRequest, param: "previous_response_id", code: "previous_response_not_found",
			message: fmt.Sprintf("Previous response with id '%s' not found.", req.PreviousResponseID),
		}
	}
	for _, item := range list(req.Input) {
		kind, id := member(item, "type"), text(member(item, "id"))
		isReference := kind == "item_reference" || kind == nil && member(item, "role") == nil
		if m.unstored[id] && (isReference || kind == "reasoning" && text(member(item, "encrypted_content")) == "") {
			return &problem{status: http.StatusNotFound, param: "input", message: fmt.Sprintf(
				"Item with id '%s' not found. Items are not persisted when `store` is set to false.", id)}
		}
	}
	return nil
}

// CodeThreadContinued is the [Rejection.Code] of a request that continues a thread
// from a reply which has a sequel already. Anthropic's SDKs recover from it.
const CodeThreadContinued = "thread_already_continued"

// claim lets each reply of a thread be continued once.
func (m *memory) claim(req *request) *problem {
	id := req.continues()
	if id == "" {
		return nil
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.continued[id] {
		return &problem{status: http.StatusBadRequest, code: CodeThreadContinued, message: fmt.Sprintf(
			"thread.previous_message_id: %s has already been continued. Continue from the thread's most recent response.", id)}
	}
	put(&m.continued, id, true)
	return nil
}

// release undoes claim for a request that got no whole reply, so that it can be sent again.
func (m *memory) release(req *request) {
	m.mu.Lock()
	defer m.mu.Unlock()
	delete(m.continued, req.continues())
}

// remember keeps a reply, if a later request can continue it.
func (m *memory) remember(t *turn, reply object, keepText bool) {
	held := heldReply{rounds: t.req.rounds + 1}
	switch {
	case t.req.history.Format == pairing.OpenAIResponses:
		held.tools = slices.DeleteFunc(slices.Clone(t.req.Tools), func(t tool) bool { return !t.added })
	case t.req.Thread == nil:
		return
	default:
		held.tools = t.req.Tools // a thread keeps those of its start
		for _, call := range t.Calls {
			if call.Hosted && t.leavesHostedPending() {
				held.pending = append(held.pending, pairing.Block{Kind: pairing.HostedCall, ID: call.ID, Tool: call.Name})
			}
		}
	}
	if keepText {
		held.text = t.req.allText()
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if items, ok := reply["output"].([]object); ok && t.req.Store != nil && !*t.req.Store {
		put(&m.unstored, t.id, true)
		for _, item := range items {
			put(&m.unstored, text(item["id"]), true)
		}
		return
	}
	put(&m.replies, t.id, held)
	if id := t.req.conversationID(); id != "" {
		m.replies[id] = held
	}
	_ = m.pairing.Remember(t.req.history, encode(reply)) // the body is ours, and is JSON
}

func put[V any](m *map[string]V, key string, value V) {
	if *m == nil {
		*m = map[string]V{}
	}
	(*m)[key] = value
}
