package pairing

import (
	"fmt"
	"hash/fnv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/racehunt/racehunt/pairing/internal/outline"
)

// What [Repair] says to the model.
const (
	// A plain "failed" would invite the model to repeat a side effect.
	noteUnknown = "No result was recorded for this call, so its outcome is unknown. The tool may have run. Check before you repeat anything that has a side effect."
	noteDropped = "[A tool result that answered no call was removed here.]"
	noteCut     = "[The start of this conversation is not shown.]"
)

// dialect is how an API writes what [Repair] changes.
type dialect struct {
	blocks          string // the member of a message that lists its calls; "" if each is an item
	resultIsMessage bool
	idPath          map[Kind][]string // within a call or result
	textStart       string            // of a text block, up to its text
	// unknownOutcome makes the result for a call, given as read and as written.
	unknownOutcome func(call *Block, text []byte) [][]byte
}

var dialects = map[Format]*dialect{
	Anthropic: {
		blocks: "content", textStart: `{"type":"text","text":`, unknownOutcome: anthropicOutcome,
		idPath: map[Kind][]string{Call: {"id"}, Result: {"tool_use_id"}},
	},
	OpenAIChat: {
		blocks: "tool_calls", resultIsMessage: true, unknownOutcome: chatOutcome,
		idPath: map[Kind][]string{Call: {"id"}, Result: {"tool_call_id"}},
	},
	OpenAIResponses: {
		resultIsMessage: true, unknownOutcome: responsesOutcome,
		idPath: map[Kind][]string{Call: {"call_id"}, Result: {"call_id"}},
	},
	Gemini: {blocks: "parts", textStart: `{"text":`, unknownOutcome: geminiOutcome},
	Bedrock: {
		blocks: "content", textStart: `{"text":`, unknownOutcome: bedrockOutcome,
		idPath: map[Kind][]string{Call: {"toolUse", "toolUseId"}, Result: {"toolResult", "toolUseId"}},
	},
}

func quote(s string) []byte {
	quoted, _ := jsontext.AppendQuote(nil, s) // the error is about bytes that it has replaced
	return quoted
}

func (d *dialect) textBlock(note string) []byte {
	return fmt.Appendf(nil, "%s%s}", d.textStart, quote(note))
}

func (d *dialect) userMessage(blocks []byte) []byte {
	return fmt.Appendf(nil, `{"role":"user","%s":%s}`, d.blocks, blocks)
}

func userText(note string) []byte {
	return fmt.Appendf(nil, `{"role":"user","content":%s}`, quote(note))
}

// outcome fills in a result's id, then the note, then any further members.
func outcome(layout string, call *Block, more ...any) [][]byte {
	return [][]byte{fmt.Appendf(nil, layout, append([]any{quote(call.ID), quote(noteUnknown)}, more...)...)}
}

func anthropicOutcome(call *Block, text []byte) [][]byte {
	toolset := ""
	if name := outline.Member(text, "toolset_name"); name != nil {
		toolset = `,"toolset_name":` + string(name)
	}
	return outcome(`{"type":"tool_result","tool_use_id":%s,"is_error":true,"content":%s%s}`, call, toolset)
}

func chatOutcome(call *Block, _ []byte) [][]byte {
	return outcome(`{"role":"tool","tool_call_id":%s,"content":%s}`, call)
}

func bedrockOutcome(call *Block, _ []byte) [][]byte {
	return outcome(`{"toolResult":{"toolUseId":%s,"status":"error","content":[{"text":%s}]}}`, call)
}

func geminiOutcome(call *Block, _ []byte) [][]byte {
	if call.ID == "" {
		return outcome(`{"functionResponse":{"name":%[3]s,"response":{"error":%[2]s}}}`, call, quote(call.Tool))
	}
	return outcome(`{"functionResponse":{"id":%[1]s,"name":%[3]s,"response":{"error":%[2]s}}}`, call, quote(call.Tool))
}

// blankScreen is a PNG of one pixel.
const blankScreen = "data:image/png;base64,iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNkYPhfDwAChwGA60e6kgAAAABJRU5ErkJggg=="

func responsesOutcome(call *Block, _ []byte) [][]byte {
	switch call.kin() {
	case customFamily:
		return outcome(`{"type":"custom_tool_call_output","call_id":%s,"output":%s}`, call)
	case shellFamily:
		return outcome(`{"type":"shell_call_output","call_id":%s,"output":[{"stdout":"","stderr":%s,"outcome":{"type":"exit","exit_code":1}}]}`, call)
	case patchFamily:
		return outcome(`{"type":"apply_patch_call_output","call_id":%s,"status":"failed","output":%s}`, call)
	case approvalFamily:
		return outcome(`{"type":"mcp_approval_response","approval_request_id":%s,"approve":false,"reason":%s}`, call)
	case computerFamily:
		// Its output can only be a picture, so the words follow as a message.
		const layout = `{"type":"computer_call_output","call_id":%[1]s,"output":{"type":"computer_screenshot","image_url":%[3]s}}`
		return append(outcome(layout, call, quote(blankScreen)), userText(noteUnknown))
	}
	// This answers a tool search and a local shell too, and has room for words.
	return outcome(`{"type":"function_call_output","call_id":%s,"output":%s}`, call)
}

// acceptableID makes an id that every API takes, and that differs as id does.
func acceptableID(id string) string {
	const stem = 23 // with the hash, within the 40 characters of the strictest limit
	plain := strings.Map(func(r rune) rune {
		if !madeOf(string(r), "-") {
			return '_'
		}
		return r
	}, id)
	hash := fnv.New64a()
	_, _ = hash.Write([]byte(id))
	return fmt.Sprintf("%.*s_%016x", stem, plain, hash.Sum64())
}
