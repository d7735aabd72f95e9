package agenttest

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/racehunt/racehunt/fakeapi"
	"github.com/racehunt/racehunt/harness"
)

// script lists the model's replies before its answer.
func (p plan) script() []fakeapi.Kind {
	switch {
	case p == plan{}:
		return []fakeapi.Kind{fakeapi.OneCall}
	case p.reply == "":
		return []fakeapi.Kind{fakeapi.Parallel}
	case p.replyFirst:
		return []fakeapi.Kind{p.reply, fakeapi.Parallel}
	}
	return []fakeapi.Kind{fakeapi.Parallel, p.reply}
}

// awkward tells each kind of reply, to follow "reply 2".
var awkward = map[fakeapi.Kind]string{
	fakeapi.UnknownTool:  "called a tool that does not exist",
	fakeapi.Hosted:       "called a tool of the provider's beside `work`",
	fakeapi.PauseTurn:    "paused the turn",
	fakeapi.CutStream:    "was cut off after its first call",
	fakeapi.RateLimit:    "was the error 429",
	fakeapi.Overloaded:   "said that the model is overloaded",
	fakeapi.MaxTokens:    "ran out of tokens in the middle of a call",
	fakeapi.Refusal:      "was a refusal that had begun a call",
	fakeapi.StreamError:  "had an error event after its first call",
	fakeapi.CutArguments: "was cut off in the middle of a call",
	fakeapi.EarlyEnd:     "ended cleanly in the middle of a call",
	fakeapi.Stall:        "stalled in the middle of a call",
	promptTooLong:        "said that the prompt is too long",
}

// respond is the model.
func (p *play) respond(r *fakeapi.Request) fakeapi.Reply {
	text, tools := r.Text(), r.Tools()
	p.mu.Lock()
	defer p.mu.Unlock()
	p.requests++
	harness.Event("sent request %d", r.Number)
	p.offered = p.offered || len(tools) > 0
	c := p.judgeRequest(r, text)

	// A title, a summary and a subagent's own work get a few words.
	reply := r.Closing()
	tool := p.workIn(tools)
	if c == nil || tool == "" || r.Context.Value(besideKey{}) != nil || !strings.Contains(text, c.turn.prompt.text) {
		p.note("request %d, which is no step of the turn, got a few words", r.Number)
	} else {
		reply = p.step(c.turn, r, tool)
	}
	if reply.Status == 0 && !reply.Cut && slices.Contains([]fakeapi.Stop{"", fakeapi.StopMaxTokens, fakeapi.StopRefusal}, reply.Stop) {
		p.read(c, text)
	}
	return reply
}

var prefixedWork = regexp.MustCompile(`(?i)(^|[_./:-])work$`)

// workIn returns the name under which the tool is offered, or "". Some agents add a prefix.
func (p *play) workIn(tools []string) string {
	if p.callAnyway && !p.offered || slices.Contains(tools, "work") {
		return "work"
	}
	for _, name := range tools {
		if prefixedWork.MatchString(name) {
			return name
		}
	}
	return ""
}

// step gives the turn's next reply.
func (p *play) step(t *turn, r *fakeapi.Request, tool string) fakeapi.Reply {
	c := t.conversation
	c.requests++
	c.latest = fmt.Sprintf("request %d had been sent", r.Number)
	t.asked, t.paused = true, false
	for kept := range t.missing {
		if strings.Contains(r.Text(), kept) {
			delete(t.missing, kept)
		}
	}
	w, _ := r.Context.Value(watchKey{}).(*watch)
	w.turn, w.number = t, r.Number

	for len(t.script) > 0 && t.running {
		kind := t.script[0]
		t.script = t.script[1:]
		if kind == fakeapi.Stall && t.interrupted() {
			continue // the user cancels only once
		}
		first := len(p.calls)
		reply, ok := p.compose(t, r, kind, tool)
		if !ok {
			p.unsuited = true
			continue
		}
		calls := p.calls[first:]
		if words := awkward[kind]; words != "" {
			t.paused, w.stalls = reply.Pause, kind == fakeapi.Stall
			p.trouble("reply %d %s", r.Number, words)
		} else {
			t.batch, w.middle, w.end = calls, []byte(calls[len(calls)/2].id()), afterReply
			t.assignBehaviour()
		}
		if len(calls) > 0 {
			p.note("reply %d called %s", r.Number, callNames(calls))
		}
		return reply
	}
	t.closed, w.end = true, atEnd
	p.note("reply %d answered the message", r.Number)
	return r.Closing()
}

func (p *play) compose(t *turn, r *fakeapi.Request, kind fakeapi.Kind, tool string) (fakeapi.Reply, bool) {
	newCall := func() fakeapi.Call {
		c := &call{key: fmt.Sprint("k", len(p.calls)+1), turn: t}
		p.calls = append(p.calls, c)
		return fakeapi.Call{Name: tool, ID: c.id(), Input: map[string]any{"key": c.key}}
	}
	if kind == promptTooLong {
		return fakeapi.Reply{Status: http.StatusBadRequest, Text: "prompt is too long"}, true
	}
	reply, ok := r.Reply(kind, newCall)
	switch {
	case kind != fakeapi.Parallel:
	case ok: // a third, so that one call can be done, one running and one still to come
		reply.Calls = append(reply.Calls, newCall())
	default:
		return r.Reply(fakeapi.OneCall, newCall)
	}
	return reply, ok
}

// transport reaches the model, and follows how far the agent has read each reply.
type transport struct{ play *play }

// watch is a reply on its way to the agent.
type watch struct {
	io.ReadCloser
	play *play
	ctx  context.Context

	turn   *turn // nil if the reply is no step of one
	number int
	middle []byte // marks the piece before which the turn is inReply
	end    moment
	stalls bool
}

type watchKey struct{}

func (t transport) RoundTrip(req *http.Request) (*http.Response, error) {
	w := &watch{play: t.play, ctx: req.Context()}
	resp, err := t.play.api.Client().Transport.RoundTrip(req.WithContext(context.WithValue(w.ctx, watchKey{}, w)))
	if err != nil {
		return nil, err
	}
	if resp.Request = req; w.turn == nil {
		return resp, nil
	}
	w.ReadCloser, resp.Body = resp.Body, w
	if w.stalls {
		t.play.locked(func() { w.turn.stalled = append(w.turn.stalled, w) })
		t.play.reach(w.turn, stuck)
	}
	return resp, nil
}

func (w *watch) Read(buf []byte) (int, error) {
	n, err := w.ReadCloser.Read(buf)
	if w.turn.at == inReply && w.middle != nil && bytes.Contains(buf[:n], w.middle) {
		w.progress("part of reply %d had come", inReply)
		if w.ctx.Err() != nil {
			return 0, w.ctx.Err()
		}
	}
	if n > 0 && errors.Is(err, io.EOF) {
		w.progress("reply %d had come", w.end)
	}
	return n, err
}

func (w *watch) progress(format string, at moment) {
	w.play.locked(func() { w.turn.conversation.latest = fmt.Sprintf(format, w.number) })
	if at != "" {
		w.play.reach(w.turn, at)
	}
}
