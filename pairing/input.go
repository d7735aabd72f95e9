package pairing

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/racehunt/racehunt/pairing/internal/outline"
)

// input sorts the records of one file. Requests are passed on as they come;
// the lines of a log are gathered until it ends.
type input struct {
	format  Format
	each    func(*Conversation)
	summary Summary

	claude claudeLog
	codex  codexLog
	array  []node // of the top-level array being read, from its first message on
	lines  []node // messages that are top-level values

	memory  Memory
	latest  *Conversation   // the latest request
	waiting int             // requests since the latest reply
	known   map[string]bool // ids of the calls that were judged

	requests int
	emitted  int
	sawTools bool

	unchecked tally
	strays    []stray   // outside any conversation
	others    Unchecked // records that hold neither messages nor a reply
	talkLine  int       // of the first of those with a message in an unknown spelling
	replies   int
	refusal   error // why the first conversation that could not be read was not
}

func newInput(format Format, each func(*Conversation)) (*input, error) {
	if format.rules() == nil {
		return nil, fmt.Errorf("unknown format %q", format)
	}
	return &input{format: format, each: each, known: map[string]bool{}}, nil
}

func (in *input) add(record *node, place outline.Place) {
	if isClaudeLine(record) {
		in.claude.add(record)
		return
	}
	if h, ok := findRequest(record); ok {
		in.addExchange(record, h)
		return
	}
	switch {
	case isCodexLine(record):
		in.refuse(record, in.codex.add(record))
	case record.Str("type") == "session" && record.Has("state"):
		in.addSession(record)
	case place == outline.Element && (isMessage(record) || len(in.array) > 0 && record.Kind == outline.Object):
		in.array = append(in.array, *record)
	case isMessage(record):
		in.lines = append(in.lines, *record)
		if in.requests > 0 {
			in.addReply(record)
		}
	case len(in.claude.lines) > 0 && record.Has("session_id"):
		// An event of Claude Code's stream-json, which repeats its messages.
	case lostRequest(record):
		in.unchecked.add(Unchecked{What: "a request whose body is missing or cannot be read", Line: int(record.Line), Unknown: true})
	case slices.ContainsFunc(collections, func(name string) bool { return len(record.Get(name).Kids) > 0 }):
		in.addCollection(record)
	case in.requests > 0 && in.addReply(record):
		in.replies++
	default:
		in.addOther(record)
	}
}

func (in *input) addCollection(record *node) {
	for _, name := range collections {
		for entry := range record.Get(name).Each() {
			in.add(entry, outline.TopLevel)
			entry.Taken = true
		}
	}
	in.strays = appendStraysBelow(in.strays, record)
}

// addExchange takes a request, and the reply that may be recorded with it.
func (in *input) addExchange(record *node, h history) {
	in.addRequest(h)
	for i := range record.Kids {
		if member := &record.Kids[i]; slices.Contains(replyEnvelopes, member.Key) && !slices.Contains(envelopes, member.Key) {
			member.Taken = true // a reply's calls are not yet due
			if reply := findReply(member); reply != nil {
				in.memory.remember(in.latest, reply)
				in.waiting = 0
			}
		}
	}
	if h.request != nil {
		// Beside the messages, these hold a reply, a choice of tool and the user's own data.
		for _, holder := range []*node{record, h.request} {
			take(holder, "choices", "output", "function_call", "metadata")
		}
		take(h.request, h.member)
		in.strays = appendStraysBelow(in.strays, record)
	}
}

func take(object *node, members ...string) {
	for i := range object.Kids {
		if kid := &object.Kids[i]; slices.Contains(members, kid.Key) {
			kid.Taken = true
		}
	}
}

func (in *input) addRequest(h history) {
	in.requests++
	in.waiting++
	c, err := h.read(in.format, &in.memory)
	if in.latest = c; err != nil {
		if h.request == nil {
			h.request = &h.messages[0]
		}
		in.refuse(h.request, err)
		return
	}
	if in.requests > 1 {
		c.Name = fmt.Sprintf("request %d", in.requests)
	}
	in.emit(c)
	c.addIDs(in.known)
}

// addReply remembers a reply that is a record of its own, if record is one.
func (in *input) addReply(record *node) bool {
	reply := findReply(record)
	if reply == nil {
		return false
	}
	if in.waiting != 1 {
		in.latest = nil // it may answer any of several
	}
	in.memory.remember(in.latest, reply)
	in.latest, in.waiting = nil, max(in.waiting-1, 0)
	return true
}

// addSession takes agent-framework's session: a history for each provider.
func (in *input) addSession(session *node) {
	for _, provider := range session.Get("state").Kids {
		if messages := provider.Get("messages"); len(messages.List()) > 0 {
			messages.Taken = true
			in.addHistory(history{messages: messages.List(), formats: []Format{AgentFramework}}, provider.Key)
		}
	}
	in.strays = appendStrays(in.strays, session)
}

func (in *input) addHistory(h history, name string) {
	c, err := h.read(in.format, &in.memory)
	if err != nil {
		in.refuse(&h.messages[0], err)
		return
	}
	c.Name = name
	in.emit(c)
	c.addIDs(in.known)
}

func (in *input) addOther(record *node) {
	in.others.Count++
	in.others.Line = cmp.Or(in.others.Line, int(record.Line))
	in.strays = appendStrays(in.strays, record)
	if in.talkLine == 0 && (holdsTalk(record) || isMessage(record.Get("message"))) {
		in.talkLine = int(record.Line)
	}
}

// addTorn takes what could be read of a broken line.
func (in *input) addTorn(records []node, line int) {
	torn := Unchecked{What: "a torn line", Line: line}
	for i := range records {
		_, request := findRequest(&records[i])
		if request || records[i].Has("model") || len(straysIn(&records[i])) > 0 {
			torn.What, torn.Unknown = tornCall, true
		}
	}
	in.unchecked.add(torn)
}

// refuse notes a conversation that could not be read, unless err is nil. The
// rest of the file is still judged.
func (in *input) refuse(at *node, err error) {
	if err != nil {
		in.refusal = cmp.Or(in.refusal, err)
		in.unchecked.add(Unchecked{What: "a conversation or message that could not be read", Line: int(at.Line), Unknown: true})
	}
}

func (in *input) endArray() {
	messages := in.array
	if in.array = nil; len(messages) > 0 {
		in.addRequest(history{messages: messages, formats: Formats()})
	}
}

func (in *input) finish() (Summary, error) {
	in.finishLogs()
	in.finishLines()
	hasMessages := in.emitted > 0 || in.talkLine > 0
	for _, s := range in.strays {
		repeatsAJudgedCall := in.known[s.id]
		if !repeatsAJudgedCall && (hasMessages || !s.mention) {
			in.unchecked.add(s.unchecked("outside any conversation in a supported format"))
		}
	}
	if in.requests > 0 && in.others.Count > 0 {
		in.others.What = "a record with no request in it"
		in.unchecked.add(in.others)
	}
	if in.emitted == 0 && in.talkLine > 0 && in.unchecked.err() == nil {
		in.unchecked.add(Unchecked{What: "messages in no supported format", Line: in.talkLine, Unknown: true})
	}
	if in.requests > 0 {
		in.summary.Skipped = in.others.Count + in.replies
	}
	slices.SortStableFunc(in.unchecked, func(a, b Unchecked) int { return cmp.Compare(a.Line, b.Line) })
	in.summary.Unchecked = in.unchecked
	err := cmp.Or(in.refusal, in.unchecked.err())
	if in.emitted == 0 && err == nil {
		err = ErrNoConversation
	}
	return in.summary, err
}

func (in *input) finishLogs() {
	logs := append(in.claude.conversations(), in.codex.conversations()...)
	in.strays = append(in.strays, in.claude.outside...)
	for _, c := range logs {
		if in.format != "" && in.format != c.Format {
			in.refusal = wrongFormat(in.format, c.Format)
			return
		}
		in.emit(c)
	}
	if len(in.strays) > 0 {
		addIDs(in.known, in.claude.lines)
		for _, c := range logs {
			c.addIDs(in.known)
		}
	}
}

func (in *input) finishLines() {
	h := history{messages: in.lines, formats: Formats(), log: true}
	switch {
	case len(in.lines) == 0:
	case in.requests == 0:
		// What stands between these messages may be the other half of their calls.
		h.strays, in.strays = in.strays, nil
		in.addHistory(h, "")
	case slices.ContainsFunc(in.lines, func(n node) bool { return n.Str("role") != "assistant" }):
		in.addHistory(h, "")
	default:
		in.replies += len(in.lines) // a proxy logs each reply after its request
	}
}

func (in *input) emit(c *Conversation) {
	in.emitted++
	in.summary.Format = cmp.Or(in.summary.Format, c.Format)
	if !in.sawTools && c.Count(Call)+c.Count(Result)+c.Count(HostedCall) > 0 {
		in.summary.Format, in.sawTools = c.Format, true
	}
	for _, u := range c.Unchecked {
		in.unchecked.add(u)
	}
	in.each(c)
}

func (c *Conversation) addIDs(ids map[string]bool) {
	for i := range c.Messages {
		c.Messages[i].addIDs(ids)
	}
}
