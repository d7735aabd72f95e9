package fakeapi

import (
	"slices"

	"github.com/racehunt/racehunt/pairing"
)

// responseStore remembers replies for previous_response_id. With it the server
// demands outputs for calls that the request's own body does not show.
type responseStore struct {
	byID   map[string]storedResponse
	issued map[string]bool // every call id handed out
}

type storedResponse struct {
	calls  []pairing.Block
	rounds int
}

func (s *responseStore) remember(t *turn) {
	if s.byID == nil {
		s.byID, s.issued = map[string]storedResponse{}, map[string]bool{}
	}
	stored := storedResponse{rounds: t.req.rounds + 1}
	for _, call := range t.Calls {
		if !call.Hosted {
			stored.calls = append(stored.calls, pairing.Block{Kind: pairing.Call, ID: call.ID, Tool: call.Name})
			s.issued[call.ID] = true
		}
	}
	s.byID[t.id] = stored
}

// check judges req as the sequel of its previous response, and carries over the
// count of rounds. A response from elsewhere is taken on trust.
func (s *responseStore) check(req *request) []pairing.Finding {
	previous, ok := s.byID[req.PreviousResponseID]
	if !ok {
		return nil
	}
	if !slices.ContainsFunc(req.history.Messages, isPrompt) {
		req.rounds += previous.rounds
	}
	checker := pairing.Checker{Format: pairing.OpenAIResponses}
	checker.Add(pairing.Message{Role: pairing.Assistant, Blocks: previous.calls})
	checker.Add(req.history.Messages...)
	found := slices.DeleteFunc(errorsOf(checker.Findings()), func(f pairing.Finding) bool {
		return f.Rule == pairing.OrphanResult && s.issued[f.CallID]
	})
	for i := range found {
		found[i].Index = max(found[i].Index-1, 0)
	}
	return found
}

func responseItems(t *turn) []object {
	items := []object{}
	if t.Text != "" {
		items = append(items, object{
			"type": "message", "id": t.ids.next("msg_"), "role": "assistant", "status": "completed",
			"content": []object{outputText(t.Text)},
		})
	}
	for _, call := range t.Calls {
		item := object{
			"type": "function_call", "id": t.ids.next("fc_"), "status": "completed",
			"call_id": call.ID, "name": call.Name, "arguments": string(encode(call.Input)),
		}
		if call.Hosted {
			item = object{
				"type": "web_search_call", "id": call.ID, "status": "completed",
				"action": with(call.Input, object{"type": "search"}),
			}
		}
		items = append(items, item)
	}
	return items
}

func outputText(text string) object {
	return object{"type": "output_text", "text": text, "annotations": []any{}}
}

func response(t *turn) object {
	in, out := t.tokens()
	return object{
		"id": t.id, "object": "response", "created_at": created, "status": "completed", "model": t.req.Model,
		"output": responseItems(t), "error": nil, "incomplete_details": nil,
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
	started := object{"response": with(whole, object{"status": "in_progress", "output": []any{}, "usage": nil})}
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
			add("content_part.added", with(at, object{"part": outputText("")}))
			for _, piece := range pieces(t.Text) {
				add("output_text.delta", with(at, object{"delta": piece, "logprobs": []any{}}))
			}
			add("output_text.done", with(at, object{"text": t.Text, "logprobs": []any{}}))
			add("content_part.done", with(at, object{"part": outputText(t.Text)}))
		case "function_call":
			begin(object{"arguments": ""})
			for _, piece := range pieces(text(item["arguments"])) {
				add("function_call_arguments.delta", with(at, object{"delta": piece}))
			}
			add("function_call_arguments.done", with(at, object{"name": item["name"], "arguments": item["arguments"]}))
		default:
			begin(nil)
		}
		add("output_item.done", object{"output_index": i, "item": item})
		events[len(events)-1].endsCall = item["type"] == "function_call"
	}
	add("completed", object{"response": whole})
	events[len(events)-1].closes = true
	return events
}
