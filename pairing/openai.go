package pairing

import (
	"cmp"
	"strings"

	"github.com/racehunt/racehunt/pairing/internal/outline"
)

func chatMessage(n *node) (Message, error) {
	m, err := newMessage(n)
	if n.Str("role") == "tool" {
		m.add(n, Block{Kind: Result, ID: n.Str("tool_call_id")})
		return m, err
	}
	m.addContent(n.Get("content"))
	for _, call := range n.Get("tool_calls").List() {
		m.add(&call, Block{Kind: Call, ID: call.Str("id"), Tool: cmp.Or(call.Get("function").Str("name"), call.Get("custom").Str("name"))})
	}
	return m, err
}

// isResponsesItem reports whether n is an input item other than a message.
func isResponsesItem(n *node) bool {
	switch kind := n.Str("type"); kind {
	case "function_call", "function_call_output", "custom_tool_call", "custom_tool_call_output", "local_shell_call":
		return n.Has("call_id")
	case "reasoning", "item_reference", "web_search_call", "file_search_call", "code_interpreter_call", "mcp_call":
		return n.Has("id")
	}
	return false
}

// isItemReference allows for the type being left out, as the API does.
func isItemReference(n *node) bool {
	return n.Str("type") == "item_reference" || n.Has("id") && !n.Has("type") && !n.Has("role")
}

// responsesMessage makes a message of each item, so indexes are those of input.
func responsesMessage(n *node) (Message, error) {
	m := Message{Role: Assistant, Line: int(n.Line)}
	kind := n.Str("type")
	b := Block{ID: n.Str("call_id"), Tool: n.Str("name"), Item: n.Str("id"), Custom: strings.HasPrefix(kind, "custom_")}
	switch {
	case n.Kind == outline.String:
		m.Role = User
		m.addText(n)
		return m, nil
	case kind == "function_call", kind == "custom_tool_call":
		b.Kind, b.Async = Call, n.Is("async")
	case kind == "local_shell_call":
		// A function_call_output may answer it, but so may an item of its own.
		b.Kind, b.Tool, b.Async = Call, "local_shell", true
	case kind == "function_call_output", kind == "custom_tool_call_output":
		m.Role, b.Kind = Tool, Result
	case n.Has("role"), kind == "message", kind == "" && !isItemReference(n):
		m, err := newMessage(n)
		m.addContent(n.Get("content"))
		return m, err
	case looksLikeTool(kind):
		return m, badInput(n, "an item of type %.40q belongs to no supported format", kind)
	default:
		if kind != "reasoning" && !strings.HasSuffix(kind, "_call") {
			m.Role = System
		}
		b = Block{Kind: Marker, Tool: kind}
	}
	m.add(n, b)
	return m, nil
}
