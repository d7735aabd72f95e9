package fakeapi

import "net/http"

func openAIError(p problem, _ *ids) object {
	kind := "invalid_request_error"
	switch {
	case p.status == http.StatusTooManyRequests:
		kind, p.code = "requests", "rate_limit_exceeded"
	case p.status >= 500:
		kind = "server_error"
	}
	return object{"error": object{"message": p.message, "type": kind, "param": orNull(p.param), "code": orNull(p.code)}}
}

func orNull(s string) any {
	if s == "" {
		return nil
	}
	return s
}

func chatFinish(t *turn) string {
	switch {
	case t.Stop == StopMaxTokens:
		return "length"
	case t.Stop == StopRefusal && !t.refusesInWords():
		return "content_filter"
	case len(t.Calls) > 0:
		return "tool_calls"
	}
	return "stop"
}

func chatUsage(t *turn) object {
	in, out := t.tokens()
	return object{"prompt_tokens": in, "completion_tokens": out, "total_tokens": in + out}
}

func chatTextMember(t *turn) string {
	if t.refusesInWords() {
		return "refusal"
	}
	return "content"
}

// chatCallMembers names a call's type, and the member with its input.
func chatCallMembers(t *turn, call Call) (kind, input string) {
	if t.req.toolOf(call).takesText() {
		return "custom", "input"
	}
	return "function", "arguments"
}

func chatCall(t *turn, call Call, arguments string) object {
	kind, member := chatCallMembers(t, call)
	return object{"id": call.ID, "type": kind, kind: object{"name": call.Name, member: arguments}}
}

func chatCompletion(t *turn) object {
	message := object{"role": "assistant", "content": nil, "refusal": nil}
	message[chatTextMember(t)] = orNull(t.Text)
	var calls []object
	for i, call := range t.Calls {
		calls = append(calls, chatCall(t, call, t.arguments(i)))
	}
	if len(calls) > 0 {
		message["tool_calls"] = calls
	}
	return object{
		"id": t.id, "object": "chat.completion", "created": created, "model": t.req.Model, "usage": chatUsage(t),
		"choices": []object{{"index": 0, "message": message, "logprobs": nil, "finish_reason": chatFinish(t)}},
	}
}

func chatEvents(t *turn) []event {
	head := object{"id": t.id, "object": "chat.completion.chunk", "created": created, "model": t.req.Model}
	var events []event
	add := func(delta object, finish any) {
		choice := object{"index": 0, "delta": delta, "logprobs": nil, "finish_reason": finish}
		events = append(events, event{data: encode(with(head, object{"choices": []object{choice}})), closes: finish != nil})
	}
	add(object{"role": "assistant", "content": ""}, nil)
	for _, piece := range pieces(t.Text) {
		add(object{chatTextMember(t): piece}, nil)
	}
	for i, call := range t.Calls {
		add(object{"tool_calls": []object{with(chatCall(t, call, ""), object{"index": i})}}, nil)
		kind, member := chatCallMembers(t, call)
		for j, piece := range pieces(t.arguments(i)) {
			add(object{"tool_calls": []object{{"index": i, kind: object{member: piece}}}}, nil)
			events[len(events)-1].inCall = j == 0
		}
		events[len(events)-1].endsCall = true
	}
	add(object{}, chatFinish(t))
	if t.req.StreamOptions.IncludeUsage {
		events = append(events, event{data: encode(with(head, object{"choices": []any{}, "usage": chatUsage(t)}))})
	}
	return append(events, event{data: []byte("[DONE]")})
}
