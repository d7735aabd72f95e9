package agenttest

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/racehunt/racehunt/fakeapi"
	"github.com/racehunt/racehunt/harness"
	"github.com/racehunt/racehunt/internal/probe"
	"github.com/racehunt/racehunt/pairing"
)

// Rule names a way for an agent to go wrong.
type Rule string

// The rules.
const (
	// Rejected is a request that the API refuses. Its finding goes by the rule of
	// package pairing, if it breaks one.
	Rejected         Rule = "rejected"
	NoAnswer         Rule = "no-answer"         // a turn with no trouble in it fails
	CallNotRun       Rule = "call-not-run"      // in such a turn, the tool does not get to finish
	RanTwice         Rule = "ran-twice"         // a call runs again, though it was not stopped and did not fail
	HalfArguments    Rule = "half-arguments"    // the tool runs with arguments that the model never gave in full
	WrongResult      Rule = "wrong-result"      // a call is answered with the result of another
	ResultForgotten  Rule = "result-forgotten"  // the agent got a result, and the model never does
	PromptForgotten  Rule = "prompt-forgotten"  // a prompt that was answered is missing from a later turn
	MessageUnhandled Rule = "message-unhandled" // a message never reaches the model, or its paused turn is left
	Crossed          Rule = "crossed"           // a request holds parts of two users' conversations
	Hang             Rule = "hang"              // a function of the Agent does not return
	Panic            Rule = "panic"             // it panics
	Leak             Rule = "leak"              // each time that the situation is played, more goroutines are left
)

var rules = []Rule{
	Rejected, NoAnswer, CallNotRun, RanTwice, HalfArguments, WrongResult, ResultForgotten, PromptForgotten,
	MessageUnhandled, Crossed, Hang, Panic, Leak,
}

// unchecked is the one rule that cannot be turned off.
const unchecked Rule = "unchecked"

// The functions in this file need the lock, except rejected and conclude.

// breach fails the test, unless the rule is turned off.
func (p *play) breach(rule Rule, format string, args ...any) {
	if !slices.Contains(p.allowed, rule) {
		p.halt(rule, string(rule), fmt.Sprintf(format, args...))
	}
}

// halt is breach for what the play cannot go on from. It reports whether it failed the test.
func (p *play) halt(rule Rule, name, fault string) bool {
	first := !p.stopped
	if p.stopped = true; !first || slices.Contains(p.allowed, rule) {
		return false
	}
	const mostTold = 3
	told := p.troubles[max(len(p.troubles)-mostTold, 0):]
	conversation := strings.Join(slices.Concat(p.log, []string{name + ": " + fault}), "\n") + "\n"
	harness.Attach("conversation.txt", []byte(conversation))
	harness.Breach(p.t, name, strings.Join(slices.Concat(told, []string{fault}), "; "))
	if !probe.InWorker {
		p.t.Logf("the conversation:\n%s", conversation)
	}
	return true
}

func (p *play) rejected(r fakeapi.Rejection, body []byte) {
	p.mu.Lock()
	defer p.mu.Unlock()
	harness.Event("sent request %d, which was rejected", r.Request)
	p.note("request %d got %d: %s", r.Request, r.Status, r.Message)
	switch r.Code {
	case fakeapi.CodeNotServed: // such as a list of models, which the agent may do without
		p.unserved = fmt.Sprintf(" (%s is not served)", r.Path)
		return
	case fakeapi.CodeThreadContinued: // no client can avoid it after a cancel, and each must recover
		return
	}
	name, fault := string(Rejected), "is rejected: "+r.Message
	if len(r.Findings) > 0 {
		name, fault = string(r.Findings[0].Rule), r.Findings[0].Fault(p.callOf(r.Findings[0]))
	}
	if !p.halt(Rejected, name, fmt.Sprintf("request %d %s", r.Request, fault)) {
		return
	}
	var indented bytes.Buffer
	if json.Indent(&indented, body, "", "  ") != nil {
		indented.Write(body)
	}
	harness.Attach("request.json", indented.Bytes())
	if !probe.InWorker {
		p.t.Logf("the rejected request:\n%.20000s", body)
	}
}

func (p *play) callOf(f pairing.Finding) string {
	if at := slices.IndexFunc(p.calls, func(c *call) bool { return c.id() == f.CallID }); at >= 0 {
		return p.calls[at].String()
	}
	return fmt.Sprintf("the call `%.64s`", cmp.Or(f.Tool, f.CallID))
}

// judgeRequest returns the conversation of an accepted request, or nil if it has none.
func (p *play) judgeRequest(r *fakeapi.Request, text string) *conversation {
	var owner *conversation
	belongs := func(c *conversation) {
		if owner = cmp.Or(owner, c); owner != c {
			p.breach(Crossed, "request %d holds parts of both users' conversations", r.Number)
		}
	}
	for _, c := range p.conversations {
		for _, m := range c.messages {
			if strings.Contains(text, m.text) {
				m.sent = true
				belongs(c)
			}
		}
	}
	for _, c := range p.calls {
		if strings.Contains(text, c.result()) {
			belongs(c.turn.conversation)
		}
	}
	for _, result := range r.Results() {
		asked := slices.IndexFunc(p.calls, func(c *call) bool { return c.id() == result.ID || result.ID == "" && holdsKey(result.Call, c.key) })
		given := slices.IndexFunc(p.calls, func(c *call) bool { return strings.Contains(result.Output, c.result()) })
		if asked >= 0 && given >= 0 && !strings.Contains(result.Output, p.calls[asked].result()) {
			p.breach(WrongResult, "request %d answers %s with the result of %s", r.Number, p.calls[asked], p.calls[given].key)
		}
	}
	return owner
}

func holdsKey(lines, key string) bool { return slices.Contains(strings.Fields(lines), key) }

// read records the results that the model has got to read.
func (p *play) read(in *conversation, text string) {
	for _, c := range p.calls {
		if strings.Contains(text, c.result()) {
			c.seen, c.carried = true, c.carried || in.turn != c.turn
		}
	}
}

// kept returns what the next turn must show the model again, with the rule for each.
// An agent may leave out the results of earlier turns, but not because it was reloaded.
func (p *play) kept(c *conversation) map[string]Rule {
	kept := map[string]Rule{}
	for _, m := range c.messages {
		if m.answered {
			kept[m.text] = PromptForgotten
		}
	}
	for _, call := range p.calls {
		if c.reloaded && call.carried && call.turn.conversation == c {
			kept[call.result()] = ResultForgotten
		}
	}
	return kept
}

func (p *play) judgeTurn(t *turn, err error) {
	c := t.conversation
	wentWell := err == nil && t.interruptAt.IsZero()
	t.prompt.answered = wentWell && t.closed
	for _, m := range c.messages {
		m.excused = m.excused || t.user != steers && !wentWell || t.reply != "" || t.tool == fails || t.tool == panics
	}
	switch {
	case p.requests == 0 && t.calm():
		p.breach(unchecked, "no request reached the model%s, so nothing was checked: does the agent use Env.Client? Send returned %v", p.unserved, err)
	case err != nil && t.calm():
		p.breach(NoAnswer, "%q, with no trouble in its turn, got the error%s: %v", t.prompt.text, p.unserved, err)
	case wentWell && !t.prompt.sent:
		p.breach(MessageUnhandled, "Send returned nil, but %q never reached the model", t.prompt.text)
	case wentWell && t.paused:
		p.breach(MessageUnhandled, "Send returned nil, and did not go on with the turn")
	}
	if c.changed {
		return
	}
	for _, text := range slices.Sorted(maps.Keys(t.missing)) {
		if t.asked {
			p.breach(t.missing[text], "the turn of %q no longer shows the model %q", t.prompt.text, text)
		}
	}
	if !t.calm() || err != nil {
		return
	}
	if !t.asked {
		p.breach(CallNotRun, "no request with %q offered the tool `work`", t.prompt.text)
	}
	for _, call := range t.batch {
		if call.run == nil || call.run.failed {
			p.breach(CallNotRun, "%s, with no trouble in its turn, was not run to its end", call)
		}
	}
}

// conclude judges what has had until the end to happen.
func (p *play) conclude() {
	for _, c := range p.conversations {
		for _, steer := range c.waits {
			if p.isStopped() {
				return
			}
			_ = p.await(steer)
		}
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, c := range p.conversations {
		for _, m := range c.messages {
			if m.steered && !m.sent && !m.excused {
				p.breach(MessageUnhandled, "%q never reached the model", m.text)
			}
		}
	}
	for _, c := range p.calls {
		if c.taken() && !c.seen && c.behaviour != empty {
			p.breach(ResultForgotten, "%s finished, and the model never got its result", c)
		}
	}
}

func (p *play) isStopped() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.stopped
}
