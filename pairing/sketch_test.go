package pairing_test

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/racehunt/racehunt/pairing"
)

// A sketch is a history in short: "U[t] A[c:a c:b] U[r:a]". Messages are User,
// Assistant or System. Blocks are text, call, result, running result (p), hosted
// call (h) and hosted result (hr), each with an id and perhaps "/tool".
var sketchMessage = regexp.MustCompile(`([UAS])\[([^\]]*)\]`)

func sketch(text string) []pairing.Message {
	roles := map[string]pairing.Role{"U": pairing.User, "A": pairing.Assistant, "S": pairing.System}
	kinds := map[string]pairing.Kind{"c": pairing.Call, "r": pairing.Result, "p": pairing.Result, "h": pairing.HostedCall, "hr": pairing.HostedResult}
	var messages []pairing.Message
	for _, match := range sketchMessage.FindAllStringSubmatch(text, -1) {
		m := pairing.Message{Role: roles[match[1]]}
		for field := range strings.FieldsSeq(match[2]) {
			kind, rest, _ := strings.Cut(field, ":")
			id, tool, named := strings.Cut(rest, "/")
			if !named {
				tool = "read"
			}
			m.Blocks = append(m.Blocks, pairing.Block{Kind: kinds[kind], ID: id, Tool: tool, Running: kind == "p"})
		}
		messages = append(messages, m)
	}
	return messages
}

type object = map[string]any

func toJSON(v any) string {
	data, err := json.Marshal(v)
	if err != nil {
		panic(err)
	}
	return string(data)
}

// body writes a history as the format's request body.
func body(format pairing.Format, messages []pairing.Message) object {
	list := []object{}
	for _, m := range messages {
		role := m.Role.String()
		var blocks, calls []object
		for _, b := range m.Blocks {
			switch format {
			case pairing.OpenAIResponses:
				list = append(list, [...]object{
					{"role": role, "content": "text"},
					{"type": "function_call", "call_id": b.ID, "name": b.Tool, "arguments": "{}"},
					{"type": "function_call_output", "call_id": b.ID, "output": ""},
				}[b.Kind])
			case pairing.OpenAIChat:
				if b.Kind == pairing.Result {
					list = append(list, object{"role": "tool", "tool_call_id": b.ID, "content": ""})
				} else if b.Kind == pairing.Call {
					calls = append(calls, object{"id": b.ID, "function": object{"name": b.Tool, "arguments": "{}"}})
				} else if m.Role != pairing.Assistant {
					list = append(list, object{"role": role, "content": "text"})
				}
			default:
				blocks = append(blocks, block(format, b))
			}
		}
		switch {
		case format == pairing.OpenAIChat && m.Role == pairing.Assistant:
			list = append(list, object{"role": role, "content": nil, "tool_calls": calls})
		case format == pairing.Gemini:
			list = append(list, object{"role": strings.Replace(role, "assistant", "model", 1), "parts": blocks})
		case format == pairing.Anthropic, format == pairing.Bedrock:
			list = append(list, object{"role": role, "content": blocks})
		}
	}
	switch format {
	case pairing.OpenAIResponses:
		return object{"model": "m", "input": list}
	case pairing.Gemini:
		return object{"contents": list}
	}
	return object{"messages": list}
}

func block(format pairing.Format, b pairing.Block) object {
	switch format {
	case pairing.Gemini:
		ref := object{"id": b.ID, "name": b.Tool, "response": object{}}
		return [...]object{{"text": "text"}, {"functionCall": ref}, {"function_response": ref}}[b.Kind]
	case pairing.Bedrock:
		ref := object{"toolUseId": b.ID, "name": b.Tool, "input": object{}, "content": []object{}}
		return [...]object{{"text": "text"}, {"toolUse": ref}, {"toolResult": ref}}[b.Kind]
	}
	if b.Running {
		return object{"type": "tool_result", "tool_use_id": b.ID, "status": "running"}
	}
	return [...]object{
		{"type": "text", "text": "text"},
		{"type": "tool_use", "id": b.ID, "name": b.Tool, "input": object{}},
		{"type": "tool_result", "tool_use_id": b.ID},
		{"type": "server_tool_use", "id": b.ID, "name": b.Tool},
		{"type": b.Tool + "_tool_result", "tool_use_id": b.ID},
	}[b.Kind]
}

// brief writes findings as "rule id", with a "?" before a warning.
func brief(found []pairing.Finding) string {
	var parts []string
	for _, f := range found {
		part := strings.TrimSpace(fmt.Sprint(f.Rule, " ", f.CallID))
		if f.Severity == pairing.Warning {
			part = "?" + part
		}
		parts = append(parts, part)
	}
	return strings.Join(parts, ", ")
}

func check(t *testing.T, data string) []pairing.Finding {
	t.Helper()
	found, err := pairing.Check([]byte(data))
	require.NoError(t, err)
	return found
}
