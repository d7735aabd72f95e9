package pairing

import (
	"slices"
	"strings"

	"github.com/racehunt/racehunt/pairing/internal/outline"
)

func geminiCall(part *node) *node     { return either(part, "functionCall", "function_call") }
func geminiResponse(part *node) *node { return either(part, "functionResponse", "function_response") }

// either returns whichever member is an object. Python's SDK writes both
// kinds of member in every part, as null where they do not apply.
func either(n *node, a, b string) *node {
	for _, key := range [...]string{a, b} {
		if member := n.Get(key); member.Kind == outline.Object {
			return member
		}
	}
	return &node{}
}

// isGeminiHosted recognises the parts of a tool that Google runs. Other programs
// use the same names, but give no tool type.
func isGeminiHosted(part *node) bool {
	return slices.ContainsFunc(part.Kids, func(kid node) bool { return kid.Has("toolType") || kid.Has("tool_type") })
}

func geminiMessage(n *node) (Message, error) {
	m := Message{Line: int(n.Line)}
	switch role := n.Str("role"); strings.ToLower(role) {
	case "", "user", "function", "tool":
	case "model", "assistant":
		m.Role = Assistant
	case "system":
		m.Role = System
	default:
		return m, badInput(n, "a content has the unknown role %.40q", role)
	}
	for part := range n.Get("parts").Each() {
		if call := geminiCall(part); call.Kind != outline.Absent {
			m.add(part, checked(Gemini, part, Block{Kind: Call, ID: call.Str("id"), Tool: call.Str("name")}))
		} else if response := geminiResponse(part); response.Kind != outline.Absent {
			m.add(part, checked(Gemini, part, Block{Kind: Result, ID: response.Str("id"), Tool: response.Str("name")}))
		} else if isGeminiHosted(part) {
			m.add(part, Block{Kind: Marker, Tool: "hosted tool"})
		} else {
			m.addText(part)
		}
	}
	return m, nil
}
