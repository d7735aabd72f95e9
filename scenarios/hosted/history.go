// Package hosted stores and re-sends a conversation in which some calls are run
// by the provider, such as Anthropic's web search.
//
// When one reply holds a local call and a hosted one, the hosted call stays
// pending. It must go back as server_tool_use, which needs no result; as
// tool_use it gets the request rejected. [Pending] decides which calls those are.
package hosted

import (
	"encoding/json"
	"fmt"
)

// Kind is the type of a [Content].
type Kind string

// The kinds of content.
const (
	Text   Kind = "text"
	Call   Kind = "call"
	Result Kind = "result"
)

// The roles of a stored message.
const (
	User      = "user"
	Assistant = "assistant"
	Tool      = "tool"
)

// Content is one item of a stored message. It keeps nothing of the provider's
// raw block, so it means the same after [Save] and [Load].
type Content struct {
	Kind   Kind   `json:"kind"`
	CallID string `json:"call_id,omitempty"`
	// ID tells apart calls with one CallID. On a result, it names the call that
	// is answered. It is optional.
	ID     string `json:"id,omitempty"`
	Name   string `json:"name,omitempty"`
	Hosted bool   `json:"hosted,omitempty"`
	// Text is the text itself, a call's input as JSON, or a result's output.
	Text    string `json:"text,omitempty"`
	IsError bool   `json:"is_error,omitempty"`
}

// Message is one entry of a stored history.
type Message struct {
	Role     string    `json:"role"`
	Contents []Content `json:"contents"`
}

// Save returns the history as JSON.
func Save(history []Message) ([]byte, error) { return json.Marshal(history) }

// Load reads what Save wrote.
func Load(saved []byte) ([]Message, error) {
	var history []Message
	if err := json.Unmarshal(saved, &history); err != nil {
		return nil, fmt.Errorf("loading a history: %w", err)
	}
	return history, nil
}
