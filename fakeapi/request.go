package fakeapi

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"hash/fnv"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/racehunt/racehunt/pairing"
)

// request is what a reply depends on, in any dialect.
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
	Thread             *struct {
		PreviousMessageID string `json:"previous_message_id"`
	} `json:"thread"`
	Store *bool `json:"store"`

	// Only one API reads each of these, so they may have any form for the others.
	Messages, Input, Contents, System, Instructions any
	Thinking, Reasoning, Include, Conversation      any

	// Each of these can ask for an answer in JSON.
	ResponseFormat *outputFormat `json:"response_format"`
	OutputFormat   *outputFormat `json:"output_format"`
	OutputConfig   formatHolder  `json:"output_config"`
	Text           formatHolder  `json:"text"`

	history *pairing.Conversation
	size    int
	hash    uint64
	rounds  int             // turns of calls since the last prompt
	pending []pairing.Block // hosted calls whose results the reply must open with

	text, earlierText string // see [Request.Text]
	thinks            bool
	signsCalls        bool // Gemini: a reply's first call carries a signature
	streamsArray      bool // Gemini: a stream is a JSON array, not events
}

type formatHolder struct {
	Format *outputFormat `json:"format"`
}

type outputFormat struct {
	Type       string        `json:"type"`
	Schema     any           `json:"schema"`
	JSONSchema *outputFormat `json:"json_schema"`
}

// parseRequest reads all but the history.
func parseRequest(body []byte, format pairing.Format, at *url.URL) (*request, error) {
	hash := fnv.New64a()
	_, _ = hash.Write(body)
	req := &request{size: len(body), hash: hash.Sum64()}
	if err := json.Unmarshal(body, req); err != nil {
		if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
			err = fmt.Errorf("%s cannot be a JSON %s", wrong.Field, wrong.Value)
		}
		return nil, err
	}
	req.Tools, req.thinks = flatten(req.Tools, ""), req.asksToThink()
	switch format {
	case pairing.Gemini:
		req.readGemini(body, at)
		req.Messages = req.Contents
	case pairing.OpenAIResponses:
		req.Messages = req.Input
	}
	return req, nil
}

// items returns what each message of the history was read from.
func (r *request) items() []any {
	items := list(r.Messages)
	return items[:min(len(items), len(r.history.Messages))]
}

// continues returns the reply from which a thread goes on, or "".
func (r *request) continues() string {
	if r.Thread == nil {
		return ""
	}
	return r.Thread.PreviousMessageID
}

func (r *request) conversationID() string {
	return cmp.Or(text(r.Conversation), text(member(r.Conversation, "id")))
}

// tokens is a rough count, for clients that keep a budget.
func (r *request) tokens() int { return r.size/4 + 1 }

func (r *request) overloadedStatus() int {
	if r.history.Format == pairing.Anthropic {
		return statusOverloaded
	}
	return http.StatusServiceUnavailable
}

// answerFormat returns nil unless the request wants its answer in JSON.
func (r *request) answerFormat() *outputFormat {
	format := cmp.Or(r.ResponseFormat, r.OutputConfig.Format, r.OutputFormat, r.Text.Format)
	if format == nil || !strings.HasPrefix(format.Type, "json") {
		return nil
	}
	return cmp.Or(format.JSONSchema, format)
}

// closing is the reply with which the model ends its turn.
func (r *request) closing() Reply {
	switch format := r.answerFormat(); {
	case format == nil:
		return Reply{Text: "All done."}
	case format.Schema == nil:
		return Reply{Text: "{}"}
	default:
		return Reply{Text: string(encode(sample(format.Schema)))}
	}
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

// pendingHosted returns the hosted calls, earlier ones first, that have no result.
func pendingHosted(earlier []pairing.Block, messages []pairing.Message) []pairing.Block {
	var calls []pairing.Block
	unanswered := map[string]int{}
	for _, m := range slices.Concat([]pairing.Message{{Blocks: earlier}}, messages) {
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

// list returns an array's elements. Any other value is a list of one, and null a list of none.
func list(v any) []any {
	if items, ok := v.([]any); ok || v == nil {
		return items
	}
	return []any{v}
}

func text(v any) string {
	s, _ := v.(string)
	return s
}
