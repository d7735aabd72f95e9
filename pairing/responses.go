package pairing

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/racehunt/racehunt/pairing/internal/outline"
)

// family is a sort of call in the Responses API, with its own sort of output.
// All other formats have only the first.
type family uint8

const (
	functionFamily family = iota
	customFamily
	searchFamily
	shellFamily
	localShellFamily
	patchFamily
	computerFamily
	approvalFamily
)

// families gives the item types. A function's output may also answer a tool search
// or a local shell call.
var families = [...]struct{ call, output string }{
	functionFamily:   {"function_call", "function_call_output"},
	customFamily:     {"custom_tool_call", "custom_tool_call_output"},
	searchFamily:     {"tool_search_call", "tool_search_output"},
	shellFamily:      {"shell_call", "shell_call_output"},
	localShellFamily: {"local_shell_call", "local_shell_call_output"},
	patchFamily:      {"apply_patch_call", "apply_patch_call_output"},
	computerFamily:   {"computer_call", "computer_call_output"},
	approvalFamily:   {"mcp_approval_request", "mcp_approval_response"},
}

func (b *Block) kin() family {
	if b.Custom {
		return customFamily
	}
	return b.family
}

// familyOf says whether an item type is a Call or a Result, or else a Marker.
func familyOf(itemType string) (family, Kind) {
	for f := range families {
		switch itemType {
		case families[f].call:
			return family(f), Call
		case families[f].output:
			return family(f), Result
		}
	}
	return 0, Marker
}

const (
	reasoningItem = "reasoning"
	referenceItem = "item_reference"
)

// isResponsesItem reports whether n is an input item other than a message.
func isResponsesItem(n *node) bool {
	itemType := n.Str("type")
	if f, kind := familyOf(itemType); kind != Marker {
		return n.Has("call_id") || f != functionFamily && (n.Has("id") || n.Has("approval_request_id")) || isStandaloneOutput(n)
	}
	switch itemType {
	case reasoningItem, referenceItem, "web_search_call", "file_search_call", "code_interpreter_call", "mcp_call":
		return n.Has("id")
	}
	return false
}

// isItemReference allows for the type being left out, as the API does.
func isItemReference(n *node) bool {
	return n.Str("type") == referenceItem || n.Has("id") && !n.Has("type") && !n.Has("role")
}

// isStandaloneOutput recognises an output that names a tool and answers no call.
func isStandaloneOutput(n *node) bool {
	return n.Str("type") == families[functionFamily].output && n.Has("name") && !n.Has("call_id")
}

// isHostedItem recognises the provider's own work, which takes no output.
func isHostedItem(n *node) bool {
	itemType := n.Str("type")
	if f, kind := familyOf(itemType); kind != Marker {
		return f == searchFamily && (n.Str("execution") == "server" || !n.Has("call_id") && n.Str("execution") != "client")
	}
	switch itemType {
	case "program", "program_output", "multi_agent_call", "multi_agent_call_output", "mcp_list_tools":
		return true
	}
	if !strings.HasSuffix(itemType, "_call") {
		return false
	}
	_, mayWantOutput := asStray(n)
	return !mayWantOutput
}

// responsesMessage makes a message of each item, so indexes are those of input.
func responsesMessage(n *node) (Message, error) {
	m := Message{Role: Assistant, Line: int(n.Line)}
	itemType := n.Str("type")
	marker := Block{Kind: Marker, Tool: itemType, Item: n.Str("id")}
	switch f, kind := familyOf(itemType); {
	case n.Kind == outline.String:
		m.Role = User
		m.addText(n)
	case isHostedItem(n), itemType == reasoningItem:
		m.add(n, marker)
	case isStandaloneOutput(n):
		m.Role = Tool
		m.add(n, marker)
	case kind != Marker:
		if kind == Result {
			m.Role = Tool
		}
		m.add(n, pairedItem(n, f, kind))
	case n.Has("role"), itemType == "message", itemType == "" && !isItemReference(n):
		m, err := newMessage(n)
		m.addContent(n.Get("content"))
		return m, err
	default:
		m.Role, marker.Tool = System, cmp.Or(itemType, referenceItem)
		m.place(n, marker)
	}
	return m, nil
}

func pairedItem(n *node, f family, kind Kind) Block {
	b := Block{Kind: kind, ID: n.Str("call_id"), Tool: n.Str("name"), Item: n.Str("id"), Custom: f == customFamily, family: f}
	if f == approvalFamily || f == localShellFamily {
		b.ID = cmp.Or(n.Str("approval_request_id"), b.ID, b.Item)
	}
	if kind == Call {
		if f != functionFamily {
			b.Tool = cmp.Or(b.Tool, strings.TrimSuffix(families[f].call, "_call"))
		}
		// A shell in the provider's container is answered by the provider.
		b.Async = n.Is("async") || strings.HasPrefix(n.Get("environment").Str("type"), "container")
	}
	if f == functionFamily || f == customFamily && kind == Result {
		return checked(OpenAIResponses, n, b)
	}
	return b
}

// marks reports whether the message is just a Marker of this type.
func (m *Message) marks(itemType string) bool {
	return len(m.Blocks) == 1 && m.Blocks[0].Kind == Marker && m.Blocks[0].Tool == itemType
}

// noteDanglingReasoning warns of a stored reasoning item that lacks the message
// or call that it led to.
func (c *Conversation) noteDanglingReasoning() {
	for i := range c.Messages {
		m := &c.Messages[i]
		if !m.marks(reasoningItem) || m.Blocks[0].Item == "" {
			continue
		}
		if next := i + 1; next == len(c.Messages) || c.Messages[next].Role != Assistant && !c.Messages[next].marks(referenceItem) {
			f := c.warning(DanglingReasoning, i, 0,
				fmt.Sprintf("Item '%s' of type 'reasoning' was provided without its required following item.", m.Blocks[0].Item))
			f.CallID, f.Tool, f.Param = m.Blocks[0].Item, "", "input"
			c.notes = append(c.notes, f)
		}
	}
}

// standIn is what an item reference may stand for. The zero value is anything.
type standIn struct {
	kind   Kind
	family family
}

// standInFor goes by the prefix of the item's id.
func standInFor(item string) standIn {
	switch prefix, _, _ := strings.Cut(item, "_"); prefix {
	case "msg", "rs", "ws", "fs", "ci", "ig", "mcp", "mcpl", "cmp":
		return standIn{kind: Marker}
	case "fc":
		return standIn{Call, functionFamily}
	case "fco":
		return standIn{Result, functionFamily}
	case "ctc":
		return standIn{Call, customFamily}
	case "ctco":
		return standIn{Result, customFamily}
	case "mcpr":
		return standIn{Call, approvalFamily}
	}
	return standIn{}
}

// excuseReferenced lets each item reference stand for the other half of at most
// one call or output.
func (c *Conversation) excuseReferenced(found []Finding) []Finding {
	if len(found) == 0 || !c.Format.rules().flat {
		return found
	}
	spare := map[standIn]int{}
	for i := range c.Messages {
		if m := &c.Messages[i]; m.marks(referenceItem) {
			spare[standInFor(m.Blocks[0].Item)]++
		}
	}
	spend := func(s standIn) bool {
		spare[s]--
		return spare[s] >= 0
	}
	return slices.DeleteFunc(found, func(f Finding) bool {
		if f.Severity != Error || f.Block == HeldByServer {
			return false
		}
		switch kin := c.Messages[f.Index].Blocks[f.Block].kin(); f.Rule {
		case OrphanResult:
			return spend(standIn{Call, kin}) || spend(standIn{})
		case MissingResult:
			return spend(standIn{Result, kin}) || spend(standIn{})
		}
		return false
	})
}
