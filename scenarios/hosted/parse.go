package hosted

import (
	"encoding/json"
	"fmt"
	"strings"
)

// ParseReply turns the content array of an Anthropic reply into a stored
// message. A hosted result is kept as a string, from which its native block
// cannot be rebuilt. Blocks of other types, such as thinking, are left out.
func ParseReply(content []byte) (Message, error) {
	var blocks []struct {
		Type      string          `json:"type"`
		Text      string          `json:"text"`
		ID        string          `json:"id"`
		Name      string          `json:"name"`
		Input     json.RawMessage `json:"input"`
		ToolUseID string          `json:"tool_use_id"`
		Content   json.RawMessage `json:"content"`
	}
	if err := json.Unmarshal(content, &blocks); err != nil {
		return Message{}, fmt.Errorf("parsing a reply: %w", err)
	}
	reply := Message{Role: Assistant, Contents: make([]Content, 0, len(blocks))}
	for i, b := range blocks {
		var c Content
		switch {
		case b.Type == "text":
			c = Content{Kind: Text, Text: b.Text}
		case b.Type == toolUse, b.Type == serverToolUse:
			c = Content{Kind: Call, CallID: b.ID, Name: b.Name, Text: string(b.Input), Hosted: b.Type == serverToolUse}
		case strings.HasSuffix(b.Type, "_"+toolResult):
			c = Content{Kind: Result, CallID: b.ToolUseID, Text: string(b.Content)}
		default:
			continue
		}
		if c.Kind != Text && c.CallID == "" {
			return Message{}, fmt.Errorf("parsing a reply: block %d, a %s, has no call id", i, b.Type)
		}
		reply.Contents = append(reply.Contents, c)
	}
	return reply, nil
}
