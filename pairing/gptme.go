package pairing

import (
	"bytes"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/racehunt/racehunt/pairing/internal/outline"
)

func gptmeMessage(n *node) (Message, error) {
	m, err := newMessage(n)
	content := n.Get("content")
	if m.Role != Assistant && n.Str("call_id") != "" {
		m.Role = Tool
		m.add(n, Block{Kind: Result, ID: n.Str("call_id")})
		return m, err
	}
	if m.Role == Assistant && content.Kind == outline.String && len(content.Kids) > 0 {
		for _, call := range content.Kids {
			m.add(content, Block{Kind: Call, ID: call.Text, Tool: call.Key, Doubtful: call.Kind == outline.False})
		}
		return m, err
	}
	m.addContent(content)
	return m, err
}

// noteGptmeDoubts warns of what only some of gptme's adapters repair.
func (c *Conversation) noteGptmeDoubts() {
	answered := "" // by the result just before
	for i, m := range c.Messages {
		for j := range m.Blocks {
			switch b := &m.Blocks[j]; {
			case b.Doubtful:
				c.notes = append(c.notes, c.warning(CallInCodeBlock, i, j, explanations[CallInCodeBlock]))
			case b.Kind == Result && b.ID == answered:
				c.notes = append(c.notes, c.warning(DuplicateResult, i, j,
					"gptme merges adjacent results of one call for Anthropic and Chat Completions, but they have caused a 400 from the Responses API."))
				b.Kind, b.Tool = Marker, "further result"
			case b.Kind == Result:
				answered = b.ID
			}
		}
		if m.Role == User || m.Role == Assistant {
			answered = ""
		}
	}
}

// mayHoldTextCall looks for "@name(id):" in a string that is still in its JSON
// form, which spares decoding nearly every text. An escape might be anything.
func mayHoldTextCall(quoted []byte) bool {
	for rest := quoted; ; {
		at := bytes.IndexByte(rest, '@')
		if at < 0 {
			return bytes.Contains(quoted, []byte(`\u0040`))
		}
		rest = rest[at+1:]
		end := 0
		for end < len(rest) && (rest[end] >= utf8.RuneSelf || isAlphanumeric(rest[end]) || strings.IndexByte("_.-:(", rest[end]) >= 0) {
			end++
		}
		for _, sign := range [...]string{`):`, `\u`, `)\u`} {
			if bytes.HasPrefix(rest[end:], []byte(sign)) {
				return true
			}
		}
	}
}

// scanTextCalls finds each line that starts "@name(id): {". A call is a node
// with the name as Key and the id as Text: True if it runs, False if it is
// quoted in a code block.
func scanTextCalls(text []byte) []node {
	var calls []node
	var fences fenceStack
	for len(text) > 0 {
		name, id, args, ok := cutCallHead(text)
		if ok {
			if text, ok = skipObject(args); !ok {
				break
			}
			call := node{Key: string(name), Text: string(id), Kind: outline.True}
			if len(fences) > 0 {
				call.Kind = outline.False
			}
			calls = append(calls, call)
			_, text, _ = bytes.Cut(text, []byte("\n"))
			continue
		}
		var line []byte
		line, text, _ = bytes.Cut(text, []byte("\n"))
		fences.see(line)
	}
	return calls
}

// cutCallHead returns the rest of the text from the opening brace on.
func cutCallHead(text []byte) (name, id, args []byte, ok bool) {
	inName := func(r rune) bool { return r == '_' || r == '.' || unicode.IsLetter(r) || unicode.IsDigit(r) }
	inID := func(r rune) bool { return r == '-' || r == ':' || inName(r) }
	if text, ok = bytes.CutPrefix(text, []byte("@")); !ok {
		return nil, nil, nil, false
	}
	name, text = span(text, inName)
	text, opens := bytes.CutPrefix(text, []byte("("))
	id, text = span(text, inID)
	text, closes := bytes.CutPrefix(text, []byte("):"))
	_, args = span(text, unicode.IsSpace)
	return name, id, args, opens && closes && len(name) > 0 && len(id) > 0 && bytes.HasPrefix(args, []byte("{"))
}

func span(text []byte, in func(rune) bool) (run, rest []byte) {
	rest = bytes.TrimLeftFunc(text, in)
	return text[:len(text)-len(rest)], rest
}

// skipObject returns what follows the brace that matches text's first. The
// arguments need not be valid JSON: gptme repairs them.
func skipObject(text []byte) (rest []byte, closed bool) {
	depth, quoted := 0, false
	for i := 0; i < len(text); i++ {
		switch b := text[i]; {
		case quoted && b == '\\':
			i++
		case b == '"':
			quoted = !quoted
		case quoted:
		case b == '{':
			depth++
		case b == '}':
			if depth--; depth == 0 {
				return text[i+1:], true
			}
		}
	}
	return nil, false
}

// fenceStack holds the lengths of the open code fences. As in gptme, a fence
// with a language tag opens a block even inside another.
type fenceStack []int

func (s *fenceStack) see(line []byte) {
	ticks, tag := span(bytes.TrimSpace(line), func(r rune) bool { return r == '`' })
	open := len(*s)
	switch {
	case len(ticks) < 3, bytes.IndexByte(tag, '`') >= 0, open > 0 && len(ticks) < (*s)[open-1]:
	case open > 0 && len(tag) == 0:
		*s = (*s)[:open-1]
	default:
		*s = append(*s, len(ticks))
	}
}
