package agent

import (
	"strings"

	"github.com/racehunt/racehunt/pairing"
	"github.com/racehunt/racehunt/registry"
)

// Format says which kinds of call the parser recognises.
type Format int32

// The formats, named as in gptme's tool_format.
const (
	ToolFormat     Format = iota // structured and markdown calls
	MarkdownFormat               // markdown calls only
)

// Call is one use of a tool. A structured call is a line `@name(id): input`
// and needs a result. A markdown call is a fenced block tagged with the tool's
// name; it has no id and gets no result.
type Call struct {
	ID, Name, Input string
	// Tool is what [Agent.Resolve] found.
	Tool *registry.Tool
}

const fence = "```"

// Parse appends the calls in a reply to calls. What looks like a structured
// call inside a fenced block is only text, and so is a block that never closes.
func Parse(calls []Call, reply string, format Format) []Call {
	for reply != "" {
		line, rest := cutByte(reply, '\n')
		switch {
		case line == "":
		case line[0] == '@' && format == ToolFormat:
			open, shut := strings.IndexByte(line, '('), strings.IndexByte(line, ')')
			if open > 1 && shut > open+1 && strings.HasPrefix(line[shut:], "): ") {
				calls = append(calls, Call{ID: line[open+1 : shut], Name: line[1:open], Input: line[shut+len("): "):]})
			}
		case strings.HasPrefix(line, fence):
			// The search starts at the line's own newline, for an empty block.
			body, after, closed := strings.Cut(reply[len(line):], "\n"+fence)
			if tag := line[len(fence):]; closed && tag != "" {
				calls = append(calls, Call{Name: tag, Input: strings.TrimPrefix(body, "\n")})
			}
			_, rest = cutByte(after, '\n')
		}
		reply = rest
	}
	return calls
}

func cutByte(s string, sep byte) (before, after string) {
	if i := strings.IndexByte(s, sep); i >= 0 {
		return s[:i], s[i+1:]
	}
	return s, ""
}

// Reply returns the assistant message that holds exactly these calls.
func Reply(calls []Call) Message {
	var text strings.Builder
	for _, c := range calls {
		if c.ID == "" {
			text.WriteString(fence + c.Name + "\n" + c.Input + "\n" + fence + "\n")
		} else {
			text.WriteString("@" + c.Name + "(" + c.ID + "): " + c.Input + "\n")
		}
	}
	return Message{Role: pairing.Assistant, Text: text.String()}
}
