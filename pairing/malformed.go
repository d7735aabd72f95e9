package pairing

import (
	"fmt"
	"slices"
	"strings"

	"github.com/racehunt/racehunt/pairing/internal/outline"
)

// shape is what an API's request types, as its own SDK declares them, require of
// tool traffic. Paths start at the call or result.
type shape struct {
	name, arguments, content []string // nil where the member is optional
	noArguments, noContent   string   // the JSON for having none
	// roles maps each role that the API lacks to its own word for it, or to "".
	roles map[string]string
}

var shapes = map[Format]*shape{
	Anthropic: {
		name: []string{"name"}, arguments: []string{"input"}, noArguments: `{}`,
		roles: map[string]string{"tool": "user", "function": "user", "developer": "system"},
	},
	OpenAIChat: {
		name: []string{"function", "name"}, arguments: []string{"function", "arguments"}, noArguments: `"{}"`,
		content: []string{"content"}, noContent: `""`,
	},
	OpenAIResponses: {
		name: []string{"name"}, arguments: []string{"arguments"}, noArguments: `"{}"`,
		content: []string{"output"}, noContent: `""`,
		roles: map[string]string{"tool": "", "function": ""},
	},
	Gemini: {
		name: []string{"functionCall", "name"}, content: []string{"functionResponse", "response"}, noContent: `{}`,
		roles: map[string]string{"assistant": "model", "system": ""},
	},
	Bedrock: {
		name: []string{"toolUse", "name"}, arguments: []string{"toolUse", "input"}, noArguments: `{}`,
		content: []string{"toolResult", "content"}, noContent: `[{"text":"(no output)"}]`,
		roles: map[string]string{"tool": "user", "function": "user", "developer": ""},
	},
}

// emptyCalls is the Marker of a tool_calls that lists none.
const emptyCalls = "empty tool_calls"

var snakeCase = strings.NewReplacer("functionCall", "function_call", "functionResponse", "function_response")

// spelt returns path as the block has it, since Gemini takes two spellings.
func spelt(path []string, has func(member string) bool) []string {
	if other := snakeCase.Replace(path[0]); other != path[0] && !has(path[0]) {
		return append([]string{other}, path[1:]...)
	}
	return path
}

// lacks reports whether a member that is required is absent or null.
func lacks(n *node, path []string) bool {
	if path == nil {
		return false
	}
	for _, member := range spelt(path, n.Has) {
		n = n.Get(member)
	}
	return n.Kind <= outline.Null
}

// noteMalformed finds what the API's schema refuses in the messages that c was read from.
func (c *Conversation) noteMalformed(messages []node) {
	s := shapes[c.Format]
	// With no tool traffic, the format may be only a guess.
	judgeRoles := c.Count(Call)+c.Count(Result) > 0
	for i := range c.Messages {
		n, blocks := &messages[i], c.Messages[i].Blocks
		_, lacked := s.roles[n.Str("role")]
		// With a tool_call_id it is a result in another format, and is listed as not understood.
		if lacked && judgeRoles && len(blocks) > 0 && !n.Has("tool_call_id") {
			c.malformed(UnknownRole, i, 0, fmt.Sprintf("Unexpected role %q: the API has no such role.", n.Str("role")))
		}
		for j := range blocks {
			if b := &blocks[j]; b.Kind == Marker && b.Tool == emptyCalls {
				c.malformed(EmptyToolCalls, i, j, fmt.Sprintf(
					"Invalid 'messages[%d].tool_calls': empty array. Expected an array with minimum length 1, but got an empty array instead.", i))
			} else if b.flaws != 0 {
				c.noteFlaws(b, i, j)
			}
		}
	}
}

// flaw is a set of required members that a call or result lacks.
type flaw uint8

const (
	noName flaw = 1 << iota
	noArguments
	noContent
)

// checked returns b with what it lacks in n, which it was read from.
func checked(format Format, n *node, b Block) Block {
	s := shapes[format]
	if b.Kind == Call && b.Tool == "" {
		b.flaws |= noName
	}
	if b.Kind == Call && lacks(n, s.arguments) {
		b.flaws |= noArguments
	}
	if b.Kind == Result && lacks(n, s.content) {
		b.flaws |= noContent
	}
	return b
}

func (c *Conversation) noteFlaws(b *Block, index, block int) {
	s := shapes[c.Format]
	required := func(rule Rule, path []string, how string) {
		c.malformed(rule, index, block, fmt.Sprintf("In message %d, '%s' of the %s is required, and is %s.", index, strings.Join(path, "."), b.Kind, how))
	}
	if b.flaws&noName != 0 {
		required(MissingName, s.name, "missing or empty")
	}
	if b.flaws&noArguments != 0 {
		required(MissingArguments, s.arguments, "missing or null")
	}
	if b.flaws&noContent != 0 {
		required(MissingContent, s.content, "missing or null")
	}
}

func (c *Conversation) malformed(rule Rule, index, block int, text string) {
	f := c.warning(rule, index, block, text)
	if f.Severity = Error; rule == EmptyToolCalls {
		f.Tool = ""
	}
	c.notes = append(c.notes, f)
}

// unknownTool names a call that had no name.
const unknownTool = "unknown_tool"

// fillIn mends what the API's schema refuses.
func (d *draft) fillIn(found []Finding) {
	s := shapes[d.Format]
	set := func(f Finding, path []string, value, action string) {
		e := d.element(f.position())
		path = spelt(path, func(member string) bool { return outline.Member(e.Text, member) != nil })
		if text, ok := outline.Set(e.Text, []byte(value), path...); ok {
			e.Text = text
			d.note(f, action)
		}
	}
	for _, f := range found {
		switch f.Rule {
		case MissingName:
			if f.CallID != "" { // else the name is all that would pair it
				set(f, s.name, string(quote(unknownTool)), "named the tool "+unknownTool)
			}
		case MissingArguments:
			set(f, s.arguments, s.noArguments, "gave the call empty arguments")
		case MissingContent:
			set(f, s.content, s.noContent, "gave the result empty content")
		case EmptyToolCalls:
			m := &d.list.Items[f.Index]
			if m.Text = outline.Remove(m.Text, "tool_calls"); d.Messages[f.Index].has(Text) || outline.Member(m.Text, "refusal") != nil {
				d.note(f, "removed the empty list")
			} else {
				m.Text = nil
				d.note(f, "dropped the message, which held nothing else")
			}
		}
	}
}

// renameRoles gives a role that the API lacks the API's own name for it.
func (d *draft) renameRoles(found []Finding) {
	for _, f := range slices.DeleteFunc(slices.Clone(found), func(f Finding) bool { return f.Rule != UnknownRole }) {
		m := &d.list.Items[f.Index]
		if role := shapes[d.Format].roles[string(outline.Unquote(nil, outline.Member(m.Text, "role")))]; role != "" {
			m.Text = outline.Replace(m.Text, quote(role), "role")
			d.note(f, "changed the role to "+role)
		}
	}
}
