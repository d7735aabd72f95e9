package agenttest_test

import (
	"cmp"
	"encoding/json"
)

// This file is how the loop in loop_test.go speaks each API, streamed.

type object = map[string]any

// entry is a prompt, a reply or the results of one.
type entry struct {
	Role  string // user, assistant or tool
	Text  string
	Calls []toolCall
}

type toolCall struct{ ID, Name, Arguments, Result string }

// reply is one as far as it has come.
type reply struct {
	entry
	whole bool // it has ended as the model meant it to
}

type api struct {
	name, url string
	tools     object
	member    string
	write     func(entry) []object
	read      func(r *reply, event any)
}

var (
	schema = object{"type": "object", "required": []string{"key"}, "properties": object{"key": object{"type": "string"}}}
	work   = object{"name": "work", "parameters": schema}
	apis   = []api{
		{"anthropic", "/v1/messages", object{"name": "work", "input_schema": schema}, "messages", writeAnthropic, readAnthropic},
		{"chat", "/v1/chat/completions", object{"type": "function", "function": work}, "messages", writeChat, readChat},
		{"responses", "/v1/responses", object{"type": "function", "name": "work", "parameters": schema}, "input", writeResponses, readResponses},
		{"gemini", "/v1beta/models/m:streamGenerateContent?alt=sse", object{"functionDeclarations": []object{work}}, "contents", writeGemini, readGemini},
	}
)

// at follows member names and indexes.
func at(v any, path ...any) any {
	for _, step := range path {
		fields, _ := v.(object)
		items, _ := v.([]any)
		if i, ok := step.(int); ok && i < len(items) {
			v = items[i]
		} else {
			name, _ := step.(string)
			v = fields[name]
		}
	}
	return v
}

func str(v any, path ...any) string {
	s, _ := at(v, path...).(string)
	return s
}

func (c toolCall) input() object {
	input := object{}
	_ = json.Unmarshal([]byte(c.Arguments), &input) // half a call has none
	return input
}

func (r *reply) extend(arguments string) {
	if arguments != "" {
		r.Calls[len(r.Calls)-1].Arguments += arguments
	}
}

func writeAnthropic(e entry) []object {
	role, blocks := e.Role, []object{}
	if e.Text != "" {
		blocks = append(blocks, object{"type": "text", "text": e.Text})
	}
	for _, c := range e.Calls {
		if e.Role == "tool" {
			role, blocks = "user", append(blocks, object{"type": "tool_result", "tool_use_id": c.ID, "content": c.Result})
		} else {
			blocks = append(blocks, object{"type": "tool_use", "id": c.ID, "name": c.Name, "input": c.input()})
		}
	}
	return []object{{"role": role, "content": blocks}}
}

func readAnthropic(r *reply, event any) {
	if block := at(event, "content_block"); str(block, "type") == "tool_use" {
		r.Calls = append(r.Calls, toolCall{ID: str(block, "id"), Name: str(block, "name")})
	}
	r.Text += str(event, "delta", "text")
	r.extend(str(event, "delta", "partial_json"))
	stop := str(event, "delta", "stop_reason")
	r.whole = r.whole || stop == "end_turn" || stop == "tool_use"
}

func writeChat(e entry) []object {
	var results, calls []object
	for _, c := range e.Calls {
		results = append(results, object{"role": "tool", "tool_call_id": c.ID, "content": c.Result})
		calls = append(calls, object{"id": c.ID, "type": "function", "function": object{"name": c.Name, "arguments": c.Arguments}})
	}
	if e.Role == "tool" {
		return results
	}
	return []object{{"role": e.Role, "content": e.Text, "tool_calls": calls}}
}

func readChat(r *reply, event any) {
	choice := at(event, "choices", 0)
	call := at(choice, "delta", "tool_calls", 0)
	if id := str(call, "id"); id != "" {
		r.Calls = append(r.Calls, toolCall{ID: id, Name: str(call, "function", "name")})
	}
	r.Text += str(choice, "delta", "content")
	r.extend(str(call, "function", "arguments"))
	stop := str(choice, "finish_reason")
	r.whole = r.whole || stop == "stop" || stop == "tool_calls"
}

func writeResponses(e entry) []object {
	var items []object
	if e.Text != "" {
		items = append(items, object{"role": e.Role, "content": e.Text})
	}
	for _, c := range e.Calls {
		if e.Role == "tool" {
			items = append(items, object{"type": "function_call_output", "call_id": c.ID, "output": c.Result})
		} else {
			items = append(items, object{"type": "function_call", "call_id": c.ID, "name": c.Name, "arguments": c.Arguments})
		}
	}
	return items
}

func readResponses(r *reply, event any) {
	switch item := at(event, "item"); str(event, "type") {
	case "response.output_item.added":
		if str(item, "type") == "function_call" {
			r.Calls = append(r.Calls, toolCall{ID: str(item, "call_id"), Name: str(item, "name")})
		}
	case "response.function_call_arguments.delta":
		r.extend(str(event, "delta"))
	case "response.output_text.delta":
		r.Text += str(event, "delta")
	case "response.completed":
		r.whole = true
	}
}

func writeGemini(e entry) []object {
	var parts []object
	if e.Text != "" {
		parts = append(parts, object{"text": e.Text})
	}
	for _, c := range e.Calls {
		if e.Role == "tool" {
			parts = append(parts, object{"functionResponse": object{"id": c.ID, "name": c.Name, "response": object{"output": c.Result}}})
		} else {
			parts = append(parts, object{"functionCall": object{"id": c.ID, "name": c.Name, "args": c.input()}})
		}
	}
	return []object{{"role": cmp.Or(map[string]string{"assistant": "model"}[e.Role], "user"), "parts": parts}}
}

func readGemini(r *reply, event any) {
	parts, _ := at(event, "candidates", 0, "content", "parts").([]any)
	for _, part := range parts {
		r.Text += str(part, "text")
		if call := at(part, "functionCall"); call != nil {
			arguments, _ := json.Marshal(at(call, "args"))
			r.Calls = append(r.Calls, toolCall{ID: str(call, "id"), Name: str(call, "name"), Arguments: string(arguments)})
		}
	}
	r.whole = r.whole || str(event, "candidates", 0, "finishReason") == "STOP"
}
