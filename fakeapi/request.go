package fakeapi

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"hash/fnv"
	"slices"
	"strings"

	"github.com/racehunt/racehunt/pairing"
)

// request is what a reply depends on, in any of the three dialects.
type request struct {
	Model         string `json:"model"`
	Stream        bool   `json:"stream"`
	StreamOptions struct {
		IncludeUsage bool `json:"include_usage"`
	} `json:"stream_options"`
	Tools              []tool `json:"tools"`
	ToolChoice         any    `json:"tool_choice"`
	ParallelToolCalls  *bool  `json:"parallel_tool_calls"`
	PreviousResponseID string `json:"previous_response_id"`

	history *pairing.Conversation
	size    int
	hash    uint64
	rounds  int // turns of calls since the last prompt
}

type tool struct {
	Type        string `json:"type"`
	Name        string `json:"name"`
	InputSchema any    `json:"input_schema"`
	Parameters  any    `json:"parameters"`
	Function    *tool  `json:"function"`
}

func parseRequest(body []byte, format pairing.Format) (*request, error) {
	history, err := pairing.ReadRequest(body, format)
	if err != nil {
		return nil, err
	}
	hash := fnv.New64a()
	_, _ = hash.Write(body)
	req := &request{history: history, size: len(body), hash: hash.Sum64(), rounds: rounds(history.Messages)}
	if err := json.Unmarshal(body, req); err != nil {
		if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
			err = fmt.Errorf("%s cannot be a JSON %s", wrong.Field, wrong.Value)
		}
		return nil, err
	}
	for i, t := range req.Tools {
		if t.Function != nil {
			req.Tools[i].Name, req.Tools[i].Parameters = t.Function.Name, t.Function.Parameters
		}
	}
	return req, nil
}

func has(m pairing.Message, kinds ...pairing.Kind) bool {
	return slices.ContainsFunc(m.Blocks, func(b pairing.Block) bool { return slices.Contains(kinds, b.Kind) })
}

func isPrompt(m pairing.Message) bool { return m.Role == pairing.User && !has(m, pairing.Result) }

// rounds counts the replies with calls since the last prompt.
func rounds(messages []pairing.Message) int {
	n, counted := 0, false
	for _, m := range messages {
		switch {
		case isPrompt(m):
			n, counted = 0, false
		case m.Role != pairing.Assistant:
			counted = false
		case has(m, pairing.HostedCall), !counted && has(m, pairing.Call):
			n, counted = n+1, true
		}
	}
	return n
}

// pendingHosted returns the hosted calls whose results the reply must open with.
func (r *request) pendingHosted() []pairing.Block {
	var calls []pairing.Block
	unanswered := map[string]int{}
	for _, m := range r.history.Messages {
		for _, b := range m.Blocks {
			switch b.Kind {
			case pairing.HostedCall:
				calls = append(calls, b)
				unanswered[b.ID]++
			case pairing.HostedResult:
				unanswered[b.ID]--
			}
		}
	}
	return slices.DeleteFunc(calls, func(b pairing.Block) bool {
		unanswered[b.ID]--
		return unanswered[b.ID] < 0
	})
}

// choice is the request's tool_choice.
type choice struct {
	none, required, single bool
	name                   string // the one tool to call
}

func (r *request) choice() choice {
	mode, _ := r.ToolChoice.(string)
	fields, _ := r.ToolChoice.(object)
	function, _ := fields["function"].(object)
	mode = cmp.Or(mode, text(fields["type"]))
	name := cmp.Or(text(fields["name"]), text(function["name"]))
	return choice{
		none:     mode == "none",
		required: mode == "required" || mode == "any" || name != "",
		single:   fields["disable_parallel_tool_use"] == true || r.ParallelToolCalls != nil && !*r.ParallelToolCalls,
		name:     name,
	}
}

func text(v any) string {
	s, _ := v.(string)
	return s
}

// localTools returns those that the client runs, and that take JSON.
func (r *request) localTools(c choice) []tool {
	return slices.DeleteFunc(slices.Clone(r.Tools), func(t tool) bool {
		takesJSON := t.Type == "" || t.Type == "function" || t.Type == "custom" && t.InputSchema != nil
		return !takesJSON || t.Name == "" || c.none || c.name != "" && c.name != t.Name
	})
}

// hostedCall returns a call to the first hosted tool that the request offers.
func (r *request) hostedCall(c choice) (Call, bool) {
	if c.none || c.name != "" || r.history.Format == pairing.OpenAIChat {
		return Call{}, false
	}
	for _, t := range r.Tools {
		switch {
		case strings.HasPrefix(t.Type, "web_search"):
			return Call{Name: cmp.Or(t.Name, "web_search"), Hosted: true, Input: object{"query": "example"}}, true
		case strings.HasPrefix(t.Type, "web_fetch"):
			return Call{Name: cmp.Or(t.Name, "web_fetch"), Hosted: true, Input: object{"url": "https://example.com/"}}, true
		case strings.HasPrefix(t.Type, "code_execution"):
			return Call{Name: cmp.Or(t.Name, "code_execution"), Hosted: true, Input: object{"code": "print(1)"}}, true
		}
	}
	return Call{}, false
}
