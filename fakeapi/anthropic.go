package fakeapi

import (
	"maps"
	"net/http"
	"strings"
)

var anthropicErrorTypes = map[int]string{
	http.StatusUnauthorized:          "authentication_error",
	http.StatusForbidden:             "permission_error",
	http.StatusNotFound:              "not_found_error",
	http.StatusRequestEntityTooLarge: "request_too_large",
	http.StatusTooManyRequests:       "rate_limit_error",
	statusOverloaded:                 "overloaded_error",
}

func anthropicError(p problem, id *ids) object {
	kind := anthropicErrorTypes[p.status]
	switch {
	case kind != "":
	case p.status >= 500:
		kind = "api_error"
	default:
		kind = "invalid_request_error"
	}
	detail := object{"type": kind, "message": p.message}
	if p.code != "" {
		detail["details"] = object{"error_code": p.code}
	}
	return object{"type": "error", "error": detail, "request_id": id.requestID()}
}

func anthropicContent(t *turn) []object {
	content := []object{}
	for _, pending := range t.req.pending {
		content = append(content, hostedResult(pending.ID, pending.Tool))
	}
	if t.req.thinks {
		content = append(content, object{"type": "thinking", "thinking": thought, "signature": signature(thought)})
	}
	if t.Text != "" {
		content = append(content, object{"type": "text", "text": t.Text})
	}
	for i, call := range t.Calls {
		block := object{"type": "tool_use", "id": call.ID, "name": call.Name, "input": call.Input}
		if t.truncated(i) {
			block["input"] = object{}
		}
		content = append(content, block)
		if call.Hosted {
			block["type"] = "server_tool_use"
			if !t.leavesHostedPending() {
				content = append(content, hostedResult(call.ID, call.Name))
			}
		}
	}
	return content
}

func (t *turn) leavesHostedPending() bool { return t.Pause || t.hasLocalCall() }

func anthropicCount(tokens int) object { return object{"input_tokens": tokens} }

// hostedResult finds nothing for a search, and is "unavailable" otherwise.
func hostedResult(id, tool string) object {
	kind := tool + "_tool_result"
	if strings.HasPrefix(tool, "tool_search_tool") {
		kind = "tool_search_tool_result"
	}
	switch {
	case strings.HasPrefix(id, "mcptoolu_"):
		return object{"type": "mcp_tool_result", "tool_use_id": id, "is_error": false, "content": []any{}}
	case tool == "web_search":
		return object{"type": kind, "tool_use_id": id, "content": []any{}}
	}
	return object{"type": kind, "tool_use_id": id, "content": object{"type": kind + "_error", "error_code": "unavailable"}}
}

func anthropicMessage(t *turn) object {
	stop := "end_turn"
	switch {
	case t.Stop == StopMaxTokens, t.Stop == StopRefusal:
		stop = string(t.Stop)
	case t.Pause:
		stop = "pause_turn"
	case t.hasLocalCall():
		stop = "tool_use"
	}
	in, out := t.tokens()
	return object{
		"id": t.id, "type": "message", "role": "assistant", "model": t.req.Model,
		"content": anthropicContent(t), "stop_reason": stop, "stop_sequence": nil,
		"usage": object{"input_tokens": in, "output_tokens": out},
	}
}

func anthropicEvents(t *turn) []event {
	message := anthropicMessage(t)
	events := []event{
		typed("message_start", object{"message": with(message, object{"content": []any{}, "stop_reason": nil})}),
		typed("ping", object{}),
	}
	calls := 0
	for i, block := range message["content"].([]object) {
		start := block
		var deltas []object
		switch block["type"] {
		case "text":
			start = with(block, object{"text": ""})
			for _, piece := range pieces(t.Text) {
				deltas = append(deltas, object{"type": "text_delta", "text": piece})
			}
		case "thinking":
			start = with(block, object{"thinking": "", "signature": ""})
			for _, piece := range pieces(thought) {
				deltas = append(deltas, object{"type": "thinking_delta", "thinking": piece})
			}
			deltas = append(deltas, object{"type": "signature_delta", "signature": block["signature"]})
		case "tool_use", "server_tool_use":
			start = with(block, object{"input": object{}})
			for _, piece := range pieces(t.arguments(calls)) {
				deltas = append(deltas, object{"type": "input_json_delta", "partial_json": piece})
			}
			calls++
		}
		events = append(events, typed("content_block_start", object{"index": i, "content_block": start}))
		for j, delta := range deltas {
			events = append(events, typed("content_block_delta", object{"index": i, "delta": delta}))
			events[len(events)-1].inCall = j == 0 && block["type"] == "tool_use"
		}
		stop := typed("content_block_stop", object{"index": i})
		stop.endsCall = block["type"] == "tool_use"
		events = append(events, stop)
	}
	ending := typed("message_delta", object{
		"delta": object{"stop_reason": message["stop_reason"], "stop_sequence": nil},
		"usage": message["usage"],
	})
	ending.closes = true
	return append(events, ending, typed("message_stop", object{}))
}

// with returns a copy of base with some members changed.
func with(base, changes object) object {
	changed := maps.Clone(base)
	maps.Copy(changed, changes)
	return changed
}
