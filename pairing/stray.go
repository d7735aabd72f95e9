package pairing

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/racehunt/racehunt/pairing/internal/outline"
)

// Nothing that looks like a call may pass unseen, whatever its format. So the
// decoder sifts every member that no reader names, the readers tick off what
// they understand, and what then still looks like a call or result is a stray.

// stray is a call or result that no reader took.
type stray struct {
	spelling string // what gave it away
	id       string // "" if none was found
	line     int
	mention  bool // it only names a call, as a file of metadata may
}

// meaning is what a member's name says, whatever its case and punctuation.
type meaning uint8

const (
	nothing   meaning = iota
	opaque            // the user's own data, or a definition: what it holds is no call
	tellsType         // its value says what its object is
	tellsID           // its value is its object's own id
	namesCall         // its value is the id of a call, so its object is a call or result
	holdsCall         // its value is a call or result, or a list of them
)

// maxWord is longer than any name or type that has a meaning.
const maxWord = 48

// letters appends the letters of a word in lower case, so that toolCallId and
// tool_call_id are one.
func letters[W string | []byte](dst []byte, word W) []byte {
	for i := range min(len(word), maxWord) {
		if lower := word[i] | ('a' - 'A'); 'a' <= lower && lower <= 'z' {
			dst = append(dst, lower)
		}
	}
	return dst
}

func meaningOf[W string | []byte](name W) meaning {
	var buf [maxWord]byte
	switch string(letters(buf[:0], name)) {
	case "type", "kind", "role", "sender", "partkind", "messagetype", "eventtype", "itemtype", "blocktype", "event":
		return tellsType
	case "id":
		return tellsID
	case "callid", "toolcallid", "tooluseid", "functioncallid", "toolinvocationid":
		return namesCall
	case "toolcall", "toolcalls", "tooluse", "tooluses", "toolresult", "toolresults", "toolcallresult", "toolcallresults",
		"functioncall", "functioncalls", "functionresponse", "functionresponses", "functionresult", "functionresults",
		"toolinvocation", "toolinvocations", "toolrequest", "toolrequests", "toolresponse", "toolresponses",
		"tooloutput", "tooloutputs", "toolreturn", "toolexecutionrequests":
		return holdsCall
	case "tools", "toolchoice", "toolconfig", "functions", "properties", "parameters", "arguments", "args",
		"schema", "inputschema", "responseformat", "generationconfig", "contextmanagement", "usage", "headers", "tooluseresult":
		return opaque
	}
	return nothing
}

var (
	dropped  = outline.Field{Drop: true}
	telling  = outline.Field{Digest: digestWord}
	searched = outline.Field{Digest: digestQuotedTalk, Sparse: true}
)

func sieve(name []byte) *outline.Field {
	switch meaningOf(name) {
	case nothing:
		return &searched
	case opaque:
		return &dropped
	}
	return &telling
}

// digestWord keeps a type or an id. Anything longer is neither.
func digestWord(quoted []byte) node {
	const longest = 256
	return node{Text: string(outline.Unquote(nil, quoted[:min(len(quoted), longest)]))}
}

// quotedTalk stands for a string that holds messages as JSON.
const quotedTalk = "quoted messages"

func digestQuotedTalk(quoted []byte) node {
	const lookAhead = 512 // a longer search would read every tool's output twice
	if (quoted[1] == '{' || quoted[1] == '[') && bytes.Contains(quoted[:min(len(quoted), lookAhead)], []byte(`\"role\"`)) {
		return node{Text: quotedTalk}
	}
	return node{}
}

var callWords = []string{
	"toolcall", "tooluse", "toolresult", "toolreturn", "toolinvocation", "toolrequest", "toolresponse", "tooloutput",
	"toolmessage", "toolexecution", "functioncall", "functionresult", "functionresponse", "functionexecution", "calloutput",
}

func isCallType(value string) bool {
	var buf [maxWord]byte
	word := string(letters(buf[:0], value))
	return word == "tool" || slices.ContainsFunc(callWords, func(w string) bool {
		return strings.HasPrefix(word, w) || strings.HasSuffix(word, w)
	})
}

// asStray reports whether an object's own members show it to be a call or result.
func asStray(object *node) (s stray, ok bool) {
	for i := range object.Kids {
		switch member := &object.Kids[i]; meaningOf(member.Key) {
		case namesCall:
			if member.Text != "" && !ok {
				s, ok = stray{spelling: fmt.Sprintf("%.40q", member.Key), mention: true}, true
			}
		case tellsType:
			// A tool's message may be no more than a wrapper around its results.
			if isCallType(member.Text) && (member.Key != "role" || member.Sifted) {
				s, ok = stray{spelling: fmt.Sprintf("%.40q: %.40q", member.Key, member.Text)}, true
			}
		}
	}
	if ok {
		s.id, s.line = callID(object, true), int(object.Line)
	}
	return s, ok
}

// callID returns the id of the call that an object names, or else, if asked,
// its own.
func callID(object *node, orOwn bool) string {
	own := ""
	for i := range object.Kids {
		switch member := &object.Kids[i]; meaningOf(member.Key) {
		case namesCall:
			if member.Text != "" {
				return member.Text
			}
		case tellsID:
			if orOwn {
				own = member.Text
			}
		}
	}
	return own
}

// straysIn returns the outermost calls and results in n that were not taken.
func straysIn(n *node) []stray { return appendStrays(nil, n) }

func appendStrays(found []stray, n *node) []stray {
	if n.Taken || n.Kind < outline.Object {
		return found
	}
	if s, ok := asStray(n); ok {
		return append(found, s)
	}
	return appendStraysBelow(found, n)
}

func appendStraysBelow(found []stray, n *node) []stray {
	for i := range n.Kids {
		kid := &n.Kids[i]
		if kid.Taken || kid.Kind < outline.Object && !holdsQuotedObject(kid) {
			continue
		}
		switch meaningOf(kid.Key) {
		case opaque:
		case holdsCall:
			for call := range kid.Each() {
				if !call.Taken && (call.Kind >= outline.Object || holdsQuotedObject(call)) {
					found = append(found, stray{spelling: fmt.Sprintf("%.40q", kid.Key), id: callID(call, true), line: int(call.Line)})
				}
			}
		default:
			found = appendStrays(found, kid)
		}
	}
	return found
}

func holdsQuotedObject(n *node) bool {
	return strings.HasPrefix(n.Text, "[{") || strings.HasPrefix(n.Text, `{"`)
}

// holdsTalk reports whether n has a message in it, in any spelling.
func holdsTalk(n *node) bool {
	if meaningOf(n.Key) == tellsType && n.Kind == outline.String {
		word := strings.ToLower(n.Text)
		return word == "assistant" || word == "human" || word == "ai" || word == "model" && n.Key == "role"
	}
	return n.Text == quotedTalk || slices.ContainsFunc(n.Kids, func(kid node) bool { return holdsTalk(&kid) })
}

func (s stray) unchecked(why string) Unchecked {
	return Unchecked{
		What: "a call or result with " + s.spelling + ", " + why,
		Line: s.line, IDs: []string{s.id}, Unknown: true,
	}
}

// account lists what the reader of c left in h.
func (c *Conversation) account(h history) {
	c.noteUnread(h.strays)
	next := 0 // the message that the node became: a log's reader skips other lines
	for i := range h.messages {
		n := &h.messages[i]
		strays := straysIn(n)
		if !c.Format.rules().log || isMessage(n) {
			m := &c.Messages[next]
			next++
			if len(strays) > 0 {
				// Frameworks keep the provider's form of a call beside their own.
				own := map[string]bool{}
				m.addIDs(own)
				strays = slices.DeleteFunc(strays, func(s stray) bool { return own[s.id] })
			}
			if slices.ContainsFunc(m.Blocks, func(b Block) bool { return b.Kind == Marker && b.Tool == legacyCall }) {
				c.list(Unchecked{What: "a legacy function_call, which has no id to pair by", Line: m.Line})
			}
		}
		c.noteUnread(strays)
	}
	if h.request != nil {
		c.line = int(h.request.Line)
	}
}

func (c *Conversation) noteUnread(strays []stray) {
	for _, s := range strays {
		if c.unread == nil {
			c.unread = map[string]bool{}
		}
		c.unread[s.id] = true
		c.list(s.unchecked("which belongs to no supported format"))
	}
}

// mayBeUnread picks a call or result whose other half may be a stray.
func (c *Conversation) mayBeUnread(f Finding) bool {
	halved := f.Rule == MissingResult || f.Rule == OrphanResult || f.Rule == ServerToolMismatch
	return halved && len(c.unread) > 0 && cmp.Or(c.unread[f.CallID], c.unread[""], f.CallID == "")
}
