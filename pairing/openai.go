package pairing

import "github.com/racehunt/racehunt/pairing/internal/outline"

// legacyCall is the Marker of a call from before tool_calls. It has no id.
const legacyCall = "function_call"

func chatMessage(n *node) (Message, error) {
	m, err := newMessage(n)
	if n.Str("role") == "tool" {
		m.add(n, checked(OpenAIChat, n, Block{Kind: Result, ID: n.Str("tool_call_id")}))
		// It may name its call in another spelling, which is then not understood.
		if !n.Has("tool_call_id") && callID(n, false) != "" {
			n.Taken = false
		}
		return m, err
	}
	m.addContent(n.Get("content"))
	for call := range n.Get("tool_calls").Each() {
		switch {
		case call.Has("custom"):
			m.add(call, Block{Kind: Call, ID: call.Str("id"), Tool: call.Get("custom").Str("name")})
		case call.Kind == outline.Object:
			m.add(call, checked(OpenAIChat, call, Block{Kind: Call, ID: call.Str("id"), Tool: call.Get("function").Str("name")}))
		}
	}
	if calls := n.Get("tool_calls"); calls.Kind == outline.Array && len(calls.Kids) == 0 {
		m.add(calls, Block{Kind: Marker, Tool: emptyCalls})
	}
	if call := n.Get("function_call"); call.Kind == outline.Object {
		m.add(call, Block{Kind: Marker, Tool: legacyCall})
	}
	return m, err
}
