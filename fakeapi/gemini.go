package fakeapi

import (
	"cmp"
	"encoding/json"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"
)

var geminiStatuses = map[int]string{
	http.StatusUnauthorized:        "UNAUTHENTICATED",
	http.StatusForbidden:           "PERMISSION_DENIED",
	http.StatusNotFound:            "NOT_FOUND",
	http.StatusTooManyRequests:     "RESOURCE_EXHAUSTED",
	http.StatusInternalServerError: "INTERNAL",
}

func geminiError(p problem, _ *ids) object {
	status := "INVALID_ARGUMENT"
	if p.status >= 500 {
		status = "UNAVAILABLE"
	}
	return object{"error": object{"code": p.status, "message": p.message, "status": cmp.Or(geminiStatuses[p.status], status)}}
}

func geminiCount(tokens int) object { return object{"totalTokens": tokens} }

// member finds a member in either of Gemini's spellings, given the one in snake case.
func member(v any, name string) any {
	fields, _ := v.(object)
	if value, ok := fields[name]; ok {
		return value
	}
	words := strings.Split(name, "_")
	for i, word := range words[1:] {
		words[i+1] = strings.ToUpper(word[:1]) + word[1:]
	}
	return fields[strings.Join(words, "")]
}

// unwrapCount returns the request within one to countTokens, if it has that form.
func unwrapCount(body []byte) []byte {
	var outer struct{ GenerateContentRequest json.RawMessage }
	if json.Unmarshal(body, &outer) != nil || outer.GenerateContentRequest == nil {
		return body
	}
	return outer.GenerateContentRequest
}

// readGemini puts what a request to Gemini asks for in the terms of the other APIs.
func (r *request) readGemini(body []byte, at *url.URL) {
	var fields object
	_ = json.Unmarshal(body, &fields) // it has been read before
	var method string
	r.Model, method, _ = strings.Cut(path.Base(at.Path), ":")
	r.Stream = method == "streamGenerateContent"
	r.streamsArray = at.Query().Get("alt") != "sse"
	r.System = member(fields, "system_instruction")

	r.Tools = nil
	for _, group := range list(fields["tools"]) {
		for _, declared := range list(member(group, "function_declarations")) {
			schema := member(declared, "parameters_json_schema")
			r.Tools = append(r.Tools, tool{Name: text(member(declared, "name")), InputSchema: schema, Parameters: member(declared, "parameters")})
		}
	}
	calling := member(member(fields, "tool_config"), "function_calling_config")
	mode := strings.ToLower(text(member(calling, "mode")))
	if mode == "none" || mode == "any" {
		r.ToolChoice = mode
	}
	if names := list(member(calling, "allowed_function_names")); len(names) > 0 {
		var allowed []any
		for _, name := range names {
			allowed = append(allowed, object{"name": name})
		}
		r.ToolChoice = object{"type": "allowed_tools", "mode": mode, "tools": allowed}
	}

	config := member(fields, "generation_config")
	if member(config, "response_mime_type") == "application/json" {
		r.ResponseFormat = &outputFormat{Type: "json", Schema: member(config, "response_json_schema")}
		if r.ResponseFormat.Schema == nil {
			r.ResponseFormat.Schema = member(config, "response_schema")
		}
	}
	thinking := member(config, "thinking_config")
	r.thinks = member(thinking, "include_thoughts") == true
	r.signsCalls = strings.HasPrefix(r.Model, "gemini-3") || thinking != nil && member(thinking, "thinking_budget") != 0.0
}

// geminiParts splits the text into pieces for a stream. A call always comes whole,
// so one that the tokens run out in does not come at all.
func geminiParts(t *turn) []object {
	parts := []object{}
	if t.req.thinks {
		parts = append(parts, object{"text": thought, "thought": true})
	}
	if t.req.Stream {
		for _, piece := range pieces(t.Text) {
			parts = append(parts, object{"text": piece})
		}
	} else if t.Text != "" {
		parts = append(parts, object{"text": t.Text})
	}
	for i, call := range t.Calls {
		part := object{"functionCall": object{"id": call.ID, "name": call.Name, "args": call.Input}}
		if i == 0 && t.req.signsCalls {
			part["thoughtSignature"] = signature(thought)
		}
		if !t.truncated(i) {
			parts = append(parts, part)
		}
	}
	return parts
}

func geminiResponse(t *turn) object { return geminiChunk(t, geminiParts(t), true) }

func geminiChunk(t *turn, parts []object, last bool) object {
	candidate := object{"index": 0, "content": object{"role": "model", "parts": parts}}
	if last {
		candidate["finishReason"] = cmp.Or(map[Stop]string{StopMaxTokens: "MAX_TOKENS", StopRefusal: "SAFETY"}[t.Stop], "STOP")
	}
	in, out := t.tokens()
	return object{
		"candidates": []object{candidate}, "modelVersion": t.req.Model, "responseId": t.id,
		"usageMetadata": object{"promptTokenCount": in, "candidatesTokenCount": out, "totalTokenCount": in + out},
	}
}

// geminiEvents sends the calls of a reply together, with its ending, unless the
// stream is to break off among them.
func geminiEvents(t *turn) []event {
	parts := geminiParts(t)
	ending := slices.IndexFunc(parts, func(part object) bool { return part["functionCall"] != nil })
	if t.breaksOff() {
		ending = len(parts)
	} else if ending < 0 {
		ending = max(len(parts)-1, 0)
	}
	var events []event
	for _, part := range parts[:ending] {
		isCall := part["functionCall"] != nil
		events = append(events, event{data: encode(geminiChunk(t, []object{part}, false)), endsCall: isCall, inCall: isCall})
	}
	return append(events, event{data: encode(geminiChunk(t, parts[ending:], true)), closes: true})
}
