package fakeapi

import "fmt"

func responsesCount(tokens int) object {
	return object{"object": "response.input_tokens", "input_tokens": tokens}
}

func responseItems(t *turn) []object {
	items := []object{}
	// The same each time, since the reply is written for the memory and the stream.
	itemID := func(prefix string) string { return t.ids.hash(prefix, fmt.Sprint("item ", len(items))) }
	if t.req.thinks {
		items = append(items, object{
			"type": "reasoning", "id": itemID("rs_"), "encrypted_content": signature(thought),
			"summary": []object{{"type": "summary_text", "text": thought}},
		})
	}
	if t.Text != "" {
		items = append(items, object{
			"type": "message", "id": itemID("msg_"), "role": "assistant", "status": "completed",
			"content": []object{textPart(t, t.Text)},
		})
	}
	for i := range t.Calls {
		items = append(items, callItem(t, i, itemID))
	}
	return items
}

func callItem(t *turn, i int, itemID func(prefix string) string) object {
	call := t.Calls[i]
	if call.Hosted {
		return object{"type": "web_search_call", "id": call.ID, "status": "completed", "action": with(call.Input, object{"type": "search"})}
	}
	item := object{"call_id": call.ID, "status": "completed"}
	if t.truncated(i) {
		item["status"] = "incomplete"
	}
	offered := t.req.toolOf(call)
	if form, ok := itemForms[offered.Type]; ok {
		return with(with(item, form.fixed), object{"id": itemID(form.prefix), form.member: call.Input})
	}
	if item["name"] = call.Name; offered.namespace != "" {
		item["namespace"] = offered.namespace
	}
	if offered.takesText() {
		return with(item, object{"type": "custom_tool_call", "id": itemID("ctc_"), "input": t.arguments(i)})
	}
	return with(item, object{"type": "function_call", "id": itemID("fc_"), "arguments": t.arguments(i)})
}

func textPart(t *turn, text string) object {
	if t.refusesInWords() {
		return object{"type": "refusal", "refusal": text}
	}
	return object{"type": "output_text", "text": text, "annotations": []any{}}
}

// responseStatus also returns the details of an incomplete response.
func responseStatus(t *turn) (status string, details any) {
	switch {
	case t.Stop == StopMaxTokens:
		return "incomplete", object{"reason": "max_output_tokens"}
	case t.Stop == StopRefusal && !t.refusesInWords():
		return "incomplete", object{"reason": "content_filter"}
	}
	return "completed", nil
}

func response(t *turn) object {
	in, out := t.tokens()
	status, details := responseStatus(t)
	return object{
		"id": t.id, "object": "response", "created_at": created, "status": status, "model": t.req.Model,
		"output": responseItems(t), "error": nil, "incomplete_details": details,
		"previous_response_id": orNull(t.req.PreviousResponseID),
		"parallel_tool_calls":  !t.req.choice().single, "tool_choice": "auto", "tools": []any{},
		"usage": object{
			"input_tokens": in, "output_tokens": out, "total_tokens": in + out,
			"input_tokens_details": object{"cached_tokens": 0}, "output_tokens_details": object{"reasoning_tokens": 0},
		},
	}
}

func responseEvents(t *turn) []event {
	var events []event
	add := func(name string, data object) {
		events = append(events, typed("response."+name, with(data, object{"sequence_number": len(events)})))
	}
	whole := response(t)
	started := object{"response": with(whole, object{"status": "in_progress", "output": []any{}, "usage": nil, "incomplete_details": nil})}
	add("created", started)
	add("in_progress", started)
	for i, item := range whole["output"].([]object) {
		begin := func(blank object) {
			add("output_item.added", object{"output_index": i, "item": with(with(item, blank), object{"status": "in_progress"})})
		}
		at := object{"output_index": i, "item_id": item["id"]}
		switch item["type"] {
		case "message":
			begin(object{"content": []any{}})
			at["content_index"] = 0
			add("content_part.added", with(at, object{"part": textPart(t, "")}))
			name, member := "output_text", "text"
			if t.refusesInWords() {
				name, member = "refusal", "refusal"
			}
			for _, piece := range pieces(t.Text) {
				add(name+".delta", with(at, object{"delta": piece, "logprobs": []any{}}))
			}
			add(name+".done", with(at, object{member: t.Text, "logprobs": []any{}}))
			add("content_part.done", with(at, object{"part": textPart(t, t.Text)}))
		case "reasoning":
			begin(object{"summary": []any{}, "encrypted_content": nil})
			at["summary_index"] = 0
			add("reasoning_summary_part.added", with(at, object{"part": object{"type": "summary_text", "text": ""}}))
			for _, piece := range pieces(thought) {
				add("reasoning_summary_text.delta", with(at, object{"delta": piece}))
			}
			add("reasoning_summary_text.done", with(at, object{"text": thought}))
			add("reasoning_summary_part.done", with(at, object{"part": object{"type": "summary_text", "text": thought}}))
		case "function_call":
			begin(object{"arguments": ""})
			for j, piece := range pieces(text(item["arguments"])) {
				add("function_call_arguments.delta", with(at, object{"delta": piece}))
				events[len(events)-1].inCall = j == 0
			}
			add("function_call_arguments.done", with(at, object{"name": item["name"], "arguments": item["arguments"]}))
		case "custom_tool_call":
			begin(object{"input": ""})
			for j, piece := range pieces(text(item["input"])) {
				add("custom_tool_call_input.delta", with(at, object{"delta": piece}))
				events[len(events)-1].inCall = j == 0
			}
			add("custom_tool_call_input.done", with(at, object{"input": item["input"]}))
		default:
			begin(nil)
		}
		add("output_item.done", object{"output_index": i, "item": item})
		events[len(events)-1].endsCall = item["call_id"] != nil
	}
	add(text(whole["status"]), object{"response": whole})
	events[len(events)-1].closes = true
	return events
}
