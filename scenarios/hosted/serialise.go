package hosted

import (
	"cmp"
	"encoding/json"
	"slices"

	"github.com/racehunt/racehunt/pairing"
)

const (
	toolUse       = "tool_use"
	serverToolUse = "server_tool_use"
	toolResult    = "tool_result"
)

// WireMessage marshals to a message of Anthropic's API.
type WireMessage struct {
	Role    string  `json:"role"`
	Content []Block `json:"content"`
}

// Block marshals to a content block of Anthropic's API.
type Block struct {
	Type      string          `json:"type"`
	Text      string          `json:"text,omitempty"`
	ID        string          `json:"id,omitempty"`
	Name      string          `json:"name,omitempty"`
	Input     json.RawMessage `json:"input,omitempty"`
	ToolUseID string          `json:"tool_use_id,omitempty"`
	Content   []Block         `json:"content,omitempty"`
	IsError   *bool           `json:"is_error,omitempty"`
}

// Serialise returns the messages of a request. Calls go in assistant messages
// and results in user messages, splitting a stored message where needed;
// neighbours with one role are left for the API to join. A request that would
// end on the assistant's words gets a "Continue".
func Serialise(history []Message, rule PendingRule) []WireMessage {
	pending := rule(history)
	wire := make([]WireMessage, 0, 2*len(history))
	for i, m := range history {
		first := len(wire)
		for j := range m.Contents {
			role, block := toBlock(m.Role, &m.Contents[j], slices.Contains(pending, Position{i, j}))
			if len(wire) == first || wire[len(wire)-1].Role != role {
				wire = append(wire, WireMessage{Role: role})
			}
			last := &wire[len(wire)-1]
			last.Content = append(last.Content, block)
		}
	}
	isCall := func(b Block) bool { return b.Type == toolUse || b.Type == serverToolUse }
	if n := len(wire); n > 0 && wire[n-1].Role == Assistant && !slices.ContainsFunc(wire[n-1].Content, isCall) {
		wire = append(wire, WireMessage{Role: User, Content: []Block{{Type: "text", Text: "Continue"}}})
	}
	return wire
}

func toBlock(storedRole string, c *Content, pending bool) (role string, b Block) {
	switch c.Kind {
	case Call:
		b = Block{Type: toolUse, ID: c.CallID, Name: c.Name, Input: json.RawMessage(cmp.Or(c.Text, "{}"))}
		if pending {
			b.Type = serverToolUse
		}
		return Assistant, b
	case Result:
		b = Block{Type: toolResult, ToolUseID: c.CallID, IsError: new(c.IsError)}
		if c.Text != "" {
			b.Content = []Block{{Type: "text", Text: c.Text}}
		}
		return User, b
	}
	if storedRole != Assistant {
		storedRole = User
	}
	return storedRole, Block{Type: "text", Text: c.Text}
}

// Check returns the first reason for which Anthropic would reject the request,
// as a [pairing.Finding], or nil.
func Check(request []WireMessage) error {
	var checker pairing.Checker
	blocks := make([]pairing.Block, 0, 10)
	for _, m := range request {
		blocks = blocks[:0]
		for i := range m.Content {
			b, kind := &m.Content[i], pairing.Text
			switch b.Type {
			case toolUse:
				kind = pairing.Call
			case serverToolUse:
				kind = pairing.HostedCall
			case toolResult:
				kind = pairing.Result
			}
			blocks = append(blocks, pairing.Block{Kind: kind, ID: cmp.Or(b.ID, b.ToolUseID), Tool: b.Name})
		}
		role := pairing.User
		if m.Role == Assistant {
			role = pairing.Assistant
		}
		checker.Add(pairing.Message{Role: role, Blocks: blocks})
	}
	return checker.Err()
}
