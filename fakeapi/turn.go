package fakeapi

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"net/http"
	"slices"

	"github.com/racehunt/racehunt/pairing"
)

// ids makes the ids of one reply, the same for one seed and request number.
type ids struct {
	seed    uint64
	request int
	made    int
}

func (i *ids) next(prefix string) string {
	i.made++
	return i.hash(prefix, i.made)
}

func (i *ids) requestID() string { return i.hash("req_", 0) }

func (i *ids) hash(prefix string, n any) string {
	sum := sha256.Sum256(fmt.Append(nil, i.seed, i.request, n))
	return prefix + hex.EncodeToString(sum[:12])
}

// created is the time of every reply: a real one would differ between replays.
const created = 1767225600

// turn is a reply to one request, with its ids filled in.
type turn struct {
	Reply
	req *request
	id  string
	ids *ids
}

func newTurn(req *request, reply Reply, id *ids) *turn {
	replyPrefix, callPrefix, hostedPrefix := "msg_", "toolu_", "srvtoolu_"
	reply.Calls = slices.Clone(reply.Calls)
	switch req.history.Format {
	case pairing.OpenAIChat, pairing.Gemini:
		replyPrefix, callPrefix = "chatcmpl-", "call_"
		if req.history.Format == pairing.Gemini {
			replyPrefix = ""
		}
		reply.Calls = slices.DeleteFunc(reply.Calls, func(c Call) bool { return c.Hosted })
	case pairing.OpenAIResponses:
		replyPrefix, callPrefix, hostedPrefix = "resp_", "call_", "ws_"
	}
	for i := range reply.Calls {
		call := &reply.Calls[i]
		switch {
		case call.ID != "":
		case call.Hosted:
			call.ID = id.next(hostedPrefix)
		default:
			call.ID = id.next(callPrefix)
		}
		if call.Input == nil {
			call.Input = object{}
		}
	}
	if reply.Stop == StopRefusal && reply.Text == "" && len(reply.Calls) == 0 {
		reply.Text = "I cannot help with that."
	}
	return &turn{Reply: reply, req: req, id: id.next(replyPrefix), ids: id}
}

func (t *turn) hasLocalCall() bool {
	return slices.ContainsFunc(t.Calls, func(c Call) bool { return !c.Hosted })
}

// truncated reports whether the ith call is the one that max_tokens cuts short.
func (t *turn) truncated(i int) bool { return t.Stop == StopMaxTokens && i == len(t.Calls)-1 }

// arguments returns the ith call's input as text, as far as the model got.
func (t *turn) arguments(i int) string {
	arguments := string(encode(t.Calls[i].Input))
	if t.req.toolOf(t.Calls[i]).takesText() {
		arguments = text(t.Calls[i].Input["input"])
	}
	if t.truncated(i) && arguments != "" {
		return pieces(arguments)[0]
	}
	return arguments
}

// refusesInWords reports whether the text is a refusal, and not content.
func (t *turn) refusesInWords() bool { return t.Stop == StopRefusal && len(t.Calls) == 0 }

// tokens gives rough counts, for clients that keep a budget.
func (t *turn) tokens() (in, out int) {
	return t.req.tokens(), len(t.Text)/4 + 10*len(t.Calls) + 1
}

// pieces splits text for streaming, so that a client has to join deltas.
func pieces(text string) []string {
	runes := []rune(text)
	var parts []string
	for part := range slices.Chunk(runes, max((len(runes)+1)/2, 1)) {
		parts = append(parts, string(part))
	}
	return parts
}

// event is one server-sent event.
type event struct {
	name     string // empty for Chat Completions and Gemini
	data     []byte
	endsCall bool // a local call is complete with it
	inCall   bool // it brings a piece of a call's arguments, and more is to come
	torn     bool // only its first half is sent
	bare     bool // it is sent as it is, with no "data:"
	closes   bool // it is part of the stream's ending
}

// typed makes an event that carries its own name, as Anthropic's and the
// Responses API's do.
func typed(name string, data object) event {
	data["type"] = name
	return event{name: name, data: encode(data)}
}

// breakOff ends a stream early: within its last call or after its first, or else
// just before its ending.
func (t *turn) breakOff(events []event) []event {
	if !t.breaksOff() {
		return events
	}
	for i, e := range slices.Backward(events) {
		if e.inCall && t.Stop.inCall() {
			events[i].torn = e.endsCall
			return events[:i+1]
		}
	}
	end := slices.IndexFunc(events, func(e event) bool { return e.endsCall || e.closes })
	if events[end].endsCall {
		end++
	}
	if t.Stop != StopError {
		return events[:end]
	}
	return append(events[:end], t.errorEvent(end))
}

func (t *turn) errorEvent(sequence int) event {
	status := t.req.overloadedStatus()
	p := problem{status: status, message: faultText(Reply{Status: status})}
	switch t.req.history.Format {
	case pairing.Anthropic:
		return typed("error", anthropicError(p, t.ids))
	case pairing.OpenAIChat:
		return event{data: encode(openAIError(p, t.ids))}
	case pairing.Gemini:
		return event{data: encode(geminiError(p, t.ids)), bare: true}
	}
	// The documented members, and the envelope that the SDKs look for.
	return typed("error", with(openAIError(p, t.ids), object{"code": "server_error", "message": p.message, "param": nil, "sequence_number": sequence}))
}

func (t *turn) writeEvents(w http.ResponseWriter, events []event) {
	w.Header().Set("Content-Type", "text/event-stream")
	if t.req.streamsArray {
		w.Header().Set("Content-Type", "application/json")
	}
	w.Header().Set("Cache-Control", "no-cache")
	for i, e := range events {
		head, tail := "data: ", "\n\n"
		switch {
		case t.req.streamsArray:
			if head, tail = ",", "\n"; i == 0 {
				head = "["
			}
			if e.closes || e.bare {
				tail = "]"
			}
		case e.bare:
			head = ""
		case e.name != "":
			head = "event: " + e.name + "\ndata: "
		}
		data := fmt.Append(nil, head, string(e.data), tail)
		if e.torn {
			data = data[:len(data)/2]
		}
		if _, err := w.Write(data); err != nil {
			return
		}
		_ = http.NewResponseController(w).Flush()
	}
}
