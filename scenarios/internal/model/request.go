package model

import (
	"cmp"
	"encoding/json"
	"errors"
	"slices"

	"github.com/racehunt/racehunt/harness"
	"github.com/racehunt/racehunt/pairing"
	"github.com/racehunt/racehunt/scenarios/agent"
	"github.com/racehunt/racehunt/scenarios/internal/unraced"
)

// Rejection is the API's HTTP 400.
type Rejection struct {
	Finding  pairing.Finding
	messages any
}

// Reject returns the rejection of a request with these messages, which are
// marshalled as they are. The error is one that a [pairing.Checker] gave.
func Reject(err error, messages any) error {
	finding, ok := errors.AsType[pairing.Finding](err)
	if !ok {
		return err
	}
	harness.Event("got HTTP 400 for %s", finding.CallID)
	return &Rejection{Finding: finding, messages: messages}
}

// Body returns the request as Anthropic's Messages API takes it. agent.Call it once
// the race is over: encoding/json fills caches on first use, so the steps it
// takes depend on what the process did before.
func (r *Rejection) Body() ([]byte, error) {
	body, err := json.MarshalIndent(struct {
		Model     string `json:"model"`
		MaxTokens int    `json:"max_tokens"`
		Messages  any    `json:"messages"`
	}{"scripted", 1024, r.messages}, "", "  ")
	return append(body, '\n'), err
}

func (r *Rejection) Error() string {
	call := r.Finding.CallID
	if r.Finding.Tool != "" {
		call += " (" + r.Finding.Tool + ")"
	}
	return "call " + call + " got the request rejected with HTTP 400: " + r.Finding.Message
}

// judge turns requests into blocks and checks them. It never consults a
// registry, and always parses under agent.ToolFormat.
type judge struct {
	checker  pairing.Checker
	checked  []agent.Message // the previous request
	rejected error

	own    parsed // the model's latest reply, which mostly comes back as it was
	blocks []pairing.Block
}

// parsed is a reply with its structured calls.
type parsed struct {
	text  string
	calls []agent.Call
}

// check costs only what is new since the previous request. Sent messages are
// never overwritten, so a request that starts at the same address extends it.
func (j *judge) check(request []agent.Message) error {
	if j.rejected != nil {
		return j.rejected
	}
	from := len(j.checked)
	if from > 0 && (len(request) < from || &request[0] != &j.checked[0]) {
		j.checker.Reset()
		from = 0
	}
	unraced.ReadsAll(request[from:])
	for i := from; i < len(request); i++ {
		j.add(&request[i])
	}
	j.checked = request
	if err := j.checker.Err(); err != nil {
		j.rejected = Reject(err, Encode(request))
		return j.rejected
	}
	return nil
}

// add gives the checker the blocks that Encode gives the body, less the
// assistant's closing text. A result for a markdown call is thus an orphan.
func (j *judge) add(m *agent.Message) {
	role, blocks := pairing.User, j.blocks[:0]
	switch m.Role {
	case pairing.Assistant:
		role = pairing.Assistant
		for _, c := range j.callsIn(m.Text) {
			if c.ID != "" {
				blocks = append(blocks, pairing.Block{Kind: pairing.Call, ID: c.ID, Tool: c.Name})
			}
		}
	case pairing.Tool:
		unraced.ReadsAll(m.Results)
		for _, r := range m.Results {
			blocks = append(blocks, pairing.Block{Kind: pairing.Result, ID: r.CallID})
		}
	default:
		blocks = append(blocks, pairing.Block{Kind: pairing.Text})
	}
	j.checker.Add(pairing.Message{Role: role, Blocks: blocks})
	j.blocks = blocks
}

// callsIn returns at least the structured calls of a reply.
func (j *judge) callsIn(reply string) []agent.Call {
	if reply == j.own.text {
		return j.own.calls
	}
	return agent.Parse(nil, reply, agent.ToolFormat)
}

type wireMessage struct {
	Role    string      `json:"role"`
	Content []wireBlock `json:"content"`
}

type wireBlock struct {
	Type      string          `json:"type"`
	Text      string          `json:"text,omitempty"`
	ID        string          `json:"id,omitempty"`
	Name      string          `json:"name,omitempty"`
	Input     json.RawMessage `json:"input,omitempty"`
	ToolUseID *string         `json:"tool_use_id,omitempty"`
	Content   string          `json:"content,omitempty"`
	IsError   bool            `json:"is_error,omitempty"`
}

// Encode returns the messages of a request to Anthropic's API, ready to be marshalled.
func Encode(request []agent.Message) any {
	unraced.ReadsAll(request)
	wire := make([]wireMessage, len(request))
	for i, m := range request {
		role, text := "user", m.Text
		var blocks []wireBlock
		unraced.ReadsAll(m.Results)
		for _, r := range m.Results {
			blocks = append(blocks, wireBlock{Type: "tool_result", ToolUseID: &r.CallID, Content: r.Output, IsError: r.IsError})
		}
		if m.Role == pairing.Assistant {
			role = "assistant"
			calls := agent.Parse(nil, m.Text, agent.ToolFormat)
			for _, c := range calls {
				if c.ID != "" {
					blocks = append(blocks, wireBlock{Type: "tool_use", ID: c.ID, Name: c.Name, Input: json.RawMessage(c.Input)})
				}
			}
			if len(blocks) > 0 {
				text = agent.Reply(slices.DeleteFunc(calls, func(c agent.Call) bool { return c.ID != "" })).Text
			}
		}
		if text != "" || len(blocks) == 0 {
			blocks = append(blocks, wireBlock{Type: "text", Text: cmp.Or(text, "(empty)")})
		}
		wire[i] = wireMessage{Role: role, Content: blocks}
	}
	return wire
}
