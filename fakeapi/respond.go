package fakeapi

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/racehunt/racehunt/pairing"
)

// Request is an accepted request as [Server.Respond] sees it, in no provider's dialect.
type Request struct {
	Number  int // among all requests, from 1
	Context context.Context

	req *request
}

// Tools names the client's tools that the model may call.
func (r *Request) Tools() []string {
	var names []string
	for _, t := range r.req.localTools(r.req.choice()) {
		names = append(names, t.Name)
	}
	return names
}

// Text returns all that the model gets to read: every string of the system prompt
// and the messages, after those of the earlier requests that the server holds.
func (r *Request) Text() string { return r.req.allText() }

// Result is a call and its result, as a request has them.
type Result struct {
	// Each holds the strings of that part. Call is empty if the server holds the call.
	Call, Output string
	ID           string
}

// Results returns the results in the request.
func (r *Request) Results() []Result {
	var open, results []Result
	for i, item := range r.req.items() {
		for j, b := range r.req.history.Messages[i].Blocks {
			if b.Kind == pairing.Call {
				open = append(open, Result{ID: b.ID, Call: allStrings(r.req.element(item, i, j))})
			}
			if b.Kind != pairing.Result {
				continue
			}
			result := Result{ID: b.ID}
			// With no id, results answer calls in order.
			if at := slices.IndexFunc(open, func(c Result) bool { return c.ID == b.ID || c.ID == "" || b.ID == "" }); at >= 0 {
				result = open[at]
				open = slices.Delete(open, at, at+1)
			}
			result.Output = allStrings(r.req.element(item, i, j))
			results = append(results, result)
		}
	}
	return results
}

// element returns what block j of message i was read from, given the message.
func (r *request) element(item any, i, j int) any {
	blocks := r.history.Messages[i].Blocks
	parts := list(member(item, "content"))
	switch format := r.history.Format; {
	case format == pairing.OpenAIResponses, format == pairing.OpenAIChat && blocks[j].Kind == pairing.Result:
		return item
	case format == pairing.Gemini:
		parts = list(member(item, "parts"))
	case format == pairing.OpenAIChat:
		if parts = list(member(item, "tool_calls")); blocks[0].Kind == pairing.Text {
			j--
		}
	}
	if j >= len(parts) {
		return nil
	}
	return parts[j]
}

// Reply returns a reply of that kind, whose calls to the client's tools come from
// call. It reports false if the request does not allow one.
func (r *Request) Reply(kind Kind, call func() Call) (Reply, bool) {
	g := newGenerator(r.req, func(int) int { return 0 })
	g.call = call
	if !g.allows(kind, true) {
		return Reply{}, false
	}
	return g.reply(kind), true
}

// Closing returns the reply with which the model ends its turn: a few words, or
// JSON if the request asks for that.
func (r *Request) Closing() Reply { return r.req.closing() }

func (r *request) allText() string {
	if r.text == "" {
		r.text = r.earlierText + allStrings([]any{r.System, r.Instructions, r.items()})
	}
	return r.text
}

// allStrings joins the strings in a JSON value, each on a line.
func allStrings(v any) string {
	var all strings.Builder
	var walk func(any)
	walk = func(v any) {
		switch v := v.(type) {
		case string:
			all.WriteString(v)
			all.WriteByte('\n')
		case []any:
			for _, item := range v {
				walk(item)
			}
		case object:
			for _, name := range slices.Sorted(maps.Keys(v)) {
				walk(v[name])
			}
		}
	}
	walk(v)
	return all.String()
}

// scripted returns the next reply of the script for the request's conversation.
func (s *Server) scripted(req *request) Reply {
	conversation := ""
	for _, reply := range s.Script {
		if reply.Conversation != "" && strings.Contains(req.allText(), reply.Conversation) {
			conversation = cmp.Or(conversation, reply.Conversation)
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.played == nil {
		s.played = map[string]int{}
	}
	for i := s.played[conversation]; i < len(s.Script); i++ {
		if s.played[conversation] = i + 1; s.Script[i].Conversation == conversation {
			return s.Script[i]
		}
	}
	return req.closing()
}
