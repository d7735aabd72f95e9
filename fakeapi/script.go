package fakeapi

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
)

// Reply is one answer of the model, in no provider's dialect.
type Reply struct {
	Text  string `json:"text,omitempty"`
	Calls []Call `json:"calls,omitempty"`
	// Pause ends an Anthropic reply with pause_turn, its hosted calls pending.
	Pause bool `json:"pause,omitempty"`
	// Cut drops the connection: a stream right after its first call is complete
	// (with no call, just before its end), a plain reply half way.
	Cut bool `json:"cut,omitempty"`
	// Status, if set, makes the reply an error with this HTTP status, such as
	// 429 or 529, and Text its message.
	Status int `json:"status,omitempty"`
	// Stop, if set, ends the reply before the model is done.
	Stop Stop `json:"stop,omitempty"`
	// Conversation, if set, keeps the reply for requests that have this text in
	// a message. The replies with one such text are a script of their own.
	Conversation string `json:"conversation,omitempty"`
}

// Stop is a way for a reply to end early.
type Stop string

// The ways.
const (
	StopMaxTokens Stop = "max_tokens" // the last call has only part of its arguments
	StopRefusal   Stop = "refusal"
	// StopError is an error event where Cut would drop the connection. A plain
	// reply becomes the error "overloaded".
	StopError Stop = "error"
	// These three come in the middle of the last call's arguments, or half way
	// through a plain reply.
	StopDrop  Stop = "drop"  // the connection drops
	StopEOF   Stop = "eof"   // the body ends cleanly
	StopStall Stop = "stall" // nothing more comes, until the client gives up
)

var stops = []Stop{StopMaxTokens, StopRefusal, StopError, StopDrop, StopEOF, StopStall}

func (s Stop) inCall() bool { return s == StopDrop || s == StopEOF || s == StopStall }

// breaksOff reports whether the reply's body is not sent to its end.
func (r Reply) breaksOff() bool { return r.Cut || r.Stop == StopError || r.Stop.inCall() }

// Call is a tool call in a [Reply].
type Call struct {
	// Name picks a tool of the request, and with it the form of the call. A tool
	// with no name, such as shell or apply_patch, goes by its type.
	Name string `json:"name"`
	// Namespace is needed only where several have a tool of that name.
	Namespace string `json:"namespace,omitempty"`
	// Input holds the arguments. A custom tool gets the member "input" as its text.
	Input map[string]any `json:"input,omitempty"`
	ID    string         `json:"id,omitempty"` // made up if empty
	// Hosted makes it a call that the provider runs. With Anthropic it stays
	// pending if the reply pauses or has a local call, and the next reply opens
	// with its result. Chat Completions has no such calls and leaves it out.
	Hosted bool `json:"hosted,omitempty"`
}

// ParseScript reads replies from a JSON array, or from JSON objects one after
// another. It refuses unknown members, which are most likely misspelt.
func ParseScript(data []byte) ([]Reply, error) {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields()
	decoder.UseNumber()
	var script []Reply
	var err error
	if bytes.HasPrefix(bytes.TrimSpace(data), []byte("[")) {
		if err = decoder.Decode(&script); err == nil && len(bytes.TrimSpace(data[decoder.InputOffset():])) > 0 {
			err = errors.New("there is more after the array of replies")
		}
	} else {
		for err == nil {
			var reply Reply
			if err = decoder.Decode(&reply); err == nil {
				script = append(script, reply)
			}
		}
	}
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, explainScriptError(data, err)
	}
	if len(script) == 0 {
		return nil, errors.New("the script has no replies")
	}
	for i, reply := range script {
		if err := reply.validate(); err != nil {
			return nil, fmt.Errorf("reply %d: %w", i+1, err)
		}
	}
	return script, nil
}

func explainScriptError(data []byte, err error) error {
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		before := data[:max(min(int(syntax.Offset)-1, len(data)), 0)]
		line, column := bytes.Count(before, []byte("\n"))+1, len(before)-bytes.LastIndexByte(before, '\n')
		return fmt.Errorf("line %d, column %d: broken JSON: %w", line, column, err)
	}
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok && wrong.Field != "" {
		return fmt.Errorf("%s cannot be a JSON %s", wrong.Field, wrong.Value)
	}
	return fmt.Errorf("%w; a reply is an object with text, calls (name, namespace, input, id, hosted), pause, cut, stop, status or conversation", err)
}

func (r Reply) validate() error {
	switch {
	case r.Status != 0 && (r.Status < 400 || r.Status > 599):
		return fmt.Errorf("status %d is not an error status; leave it out for a normal reply", r.Status)
	case r.Status != 0 && (len(r.Calls) > 0 || r.Cut || r.Pause || r.Stop != ""):
		return errors.New("a reply with a status can have only text beside it")
	case r.Stop != "" && !slices.Contains(stops, r.Stop):
		return fmt.Errorf("stop is %q, not one of %v", r.Stop, stops)
	case r.Stop != "" && (r.Cut || r.Pause):
		return errors.New("a reply can end in only one way: stop, cut or pause")
	}
	for _, call := range r.Calls {
		if call.Name == "" {
			return errors.New("a call has no name")
		}
	}
	return nil
}
