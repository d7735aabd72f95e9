package pairing

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/racehunt/racehunt/pairing/internal/outline"
)

// Memory holds what a provider keeps between requests: the replies that
// previous_response_id and Anthropic's threads continue, and the items that
// references name. Its zero value is empty. It is not safe for concurrent use.
//
// A reference to an unknown item excuses at most one call or output, of the sort
// that its id allows: "fc_" may be a function call, and "msg_" is none.
type Memory struct {
	replies map[string]*heldReply
	items   map[string]Message
}

// heldReply is where a conversation stood after one reply.
type heldReply struct {
	state    *Checker
	tools    anthropicTools
	previous *heldReply
	ids      map[string]bool // of the calls in the reply and its request
	partial  bool            // some of the turns before it are not known
}

// ReadRequest is like the function [ReadRequest], but the conversation is judged
// as the sequel of the reply that it continues, if m holds that.
func (m *Memory) ReadRequest(body []byte, format Format) (*Conversation, error) {
	if r := format.rules(); r == nil || r.log {
		return nil, fmt.Errorf("%q is not a request format", format)
	}
	request, err := plan.Value(body)
	if err != nil {
		return nil, err
	}
	if request.Kind != outline.Object {
		return nil, errors.New("the body is not one JSON object")
	}
	h, ok := requestHistory(request)
	if !ok {
		return nil, errNoMessages
	}
	c, err := h.read(format, m)
	if err != nil {
		return nil, err
	}
	// An API refuses a block or item of an unknown type. Other members it passes
	// over, so they cannot be the other half of anything.
	if slices.ContainsFunc(h.messages, func(n node) bool { return isUnknownPart(&n) }) {
		return nil, cmp.Or(tally(c.Unchecked).err(), ErrNotUnderstood)
	}
	c.unread = nil
	return c, nil
}

var errNoMessages = fmt.Errorf("%w: the body has no messages", ErrNoConversation)

// isUnknownPart reports whether n, or a block of its content, has the type of a
// call or result and was not taken.
func isUnknownPart(n *node) bool {
	if n.Taken {
		return false
	}
	_, isStray := asStray(n)
	return isStray && n.Has("type") || slices.ContainsFunc(n.Get("content").List(), func(b node) bool { return isUnknownPart(&b) })
}

// Remember keeps the body of the reply to a request. Only Anthropic's messages
// and the Responses API's responses can be continued; others are ignored.
func (m *Memory) Remember(request *Conversation, reply []byte) error {
	body, err := plan.Value(reply)
	if err == nil {
		m.remember(request, body)
	}
	return err
}

// remember takes a nil request for one that is not known.
func (m *Memory) remember(request *Conversation, reply *node) {
	id := reply.Str("id")
	format := Anthropic
	if reply.Has("output") {
		format = OpenAIResponses
	}
	if id == "" || format == Anthropic && reply.Str("role") != "assistant" {
		return
	}
	if m.replies == nil {
		m.replies, m.items = map[string]*heldReply{}, map[string]Message{}
	}
	if request == nil || request.Format != format {
		request = &Conversation{Format: format, Stored: request == nil || request.Stored}
	}
	var messages []Message
	if format == Anthropic {
		message, _ := request.tools.message(reply) // its role has been checked
		messages = append(messages, message)
	}
	for item := range reply.Get("output").Each() {
		if message, err := responsesMessage(item); err == nil {
			messages = append(messages, message)
			m.items[item.Str("id")] = message
		}
	}
	checker := request.checker()
	checker.Add(messages...)
	held := &heldReply{
		state: checker.sequel(), tools: request.tools, previous: request.earlier, ids: map[string]bool{},
		partial: request.Stored || request.earlier != nil && request.earlier.partial,
	}
	for _, message := range slices.Concat(request.Messages, messages) {
		if format == OpenAIResponses {
			message.addIDs(held.ids)
		}
	}
	m.replies[id] = held
}

// continuedBy returns the reply that a request continues, or nil.
func (m *Memory) continuedBy(request *node) *heldReply {
	if request == nil {
		return nil
	}
	return m.replies[continuedID(request)]
}

func continuedID(request *node) string {
	return cmp.Or(request.Str("previous_response_id"), request.Get("thread").Str("previous_message_id"))
}

// follow fills in what the server holds of c, and lists what is not known.
func (m *Memory) follow(c *Conversation, h history) {
	switch {
	case h.earlier != nil && h.earlier.state.Format == c.Format:
		c.earlier, c.Stored = h.earlier, false
		c.doubt = func(f *Finding) bool { return f.Rule == OrphanResult && h.earlier.mayHold(f.CallID) }
	case c.Stored:
		c.list(Unchecked{What: "a request's pairing with earlier turns that only the provider holds", Line: c.line, IDs: []string{continuedID(h.request)}})
	}
	for i := range c.Messages {
		reference := &c.Messages[i]
		if !reference.marks(referenceItem) {
			continue
		}
		id := reference.Blocks[0].Item
		if item, ok := m.items[id]; ok && id != "" {
			reference.Role, reference.Blocks = item.Role, slices.Clone(item.Blocks)
			for j := range reference.Blocks {
				reference.Blocks[j].Line = reference.Line
			}
		} else if standInFor(id).kind != Marker {
			c.list(Unchecked{What: "an item reference that may stand for a call or an output", Line: reference.Line, IDs: []string{id}})
		}
	}
	if c.Format == OpenAIResponses {
		c.noteDanglingReasoning()
	}
}

// mayHold reports whether a call with this id may have come earlier in the chain.
func (r *heldReply) mayHold(id string) bool {
	for ; r != nil; r = r.previous {
		if r.partial || r.ids[id] {
			return true
		}
	}
	return false
}
