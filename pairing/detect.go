package pairing

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/racehunt/racehunt/pairing/internal/outline"
)

// history is a list of messages whose format is still to be settled.
type history struct {
	messages []node
	request  *node      // the body around them; nil if they are bare
	formats  []Format   // those that their container allows
	member   string     // of the request, that holds them
	earlier  *heldReply // the reply that the request continues, if it is known
	strays   []stray    // calls and results that stood between them, in no known spelling
	log      bool       // they were lines of a file, which may still be growing
}

// requestHistory finds the messages of a request body.
func requestHistory(record *node) (history, bool) {
	h := history{request: record}
	messages, input, contents := record.Get("messages").List(), record.Get("input").List(), record.Get("contents").List()
	switch {
	case record.Get("thread").Has("previous_message_id"):
		// It may have no messages: that resumes a paused turn.
		h.member, h.formats = "messages", []Format{Anthropic}
	case containsMessage(messages), len(messages) > 0 && record.Has("model"):
		// Without a model, it may be any list that someone saved under this name.
		h.member, h.formats = "messages", []Format{Anthropic, OpenAIChat, Bedrock, AgentFramework}
		if !record.Has("model") {
			h.formats = Formats()
		}
	case containsMessage(input), len(input) > 0 && !isTokens(&input[0]) && record.Has("model"), reliesOnStored(record):
		h.member, h.formats = "input", []Format{OpenAIResponses}
	case containsMessage(contents) && !record.Has("role"):
		h.member, h.formats = "contents", []Format{Gemini}
	default:
		return h, false
	}
	h.messages = record.Get(h.member).List()
	return h, true
}

// reliesOnStored recognises a request to the Responses API that needs neither a
// model nor input. A response has the same members, and its output.
func reliesOnStored(record *node) bool {
	inConversation := namesConversation(record) && (record.Has("model") || record.Has("input"))
	return !record.Has("output") && (record.Has("previous_response_id") || record.Get("prompt").Has("id") || inConversation)
}

// isTokens recognises the input of a request for embeddings.
func isTokens(n *node) bool { return n.Kind == outline.Number || n.Kind == outline.Array }

func namesConversation(request *node) bool {
	return request.Get("conversation").Kind == outline.String || request.Get("conversation").Has("id")
}

func containsMessage(nodes []node) bool {
	return slices.ContainsFunc(nodes, func(n node) bool { return isMessage(&n) })
}

func isMessage(n *node) bool {
	if n.Has("role") {
		return n.Get("content").Kind != outline.Absent || n.Has("parts") || n.Has("contents") ||
			n.Has("tool_calls") || n.Has("tool_call_id") || n.Has("call_id")
	}
	return isResponsesItem(n) || slices.ContainsFunc(n.Get("parts").List(), func(part node) bool {
		return part.Has("text") || geminiCall(&part).Kind != outline.Absent || geminiResponse(&part).Kind != outline.Absent
	})
}

// marks counts what only one format would write.
func (h history) marks() map[Format]int {
	marks := map[Format]int{}
	mark := func(f Format, seen bool) {
		if seen {
			marks[f]++
		}
	}
	for i := range h.messages {
		m := &h.messages[i]
		mark(Gemini, m.Has("parts"))
		mark(AgentFramework, m.Has("contents"))
		mark(OpenAIResponses, isResponsesItem(m))
		mark(Gptme, m.Has("role") && m.Has("call_id"))
		toolRole := m.Str("role") == "tool" && !m.Has("contents") && !m.Has("parts") && h.member != "input"
		mark(OpenAIChat, len(m.Get("tool_calls").List()) > 0 || m.Has("tool_call_id") || toolRole)
		for _, b := range m.Get("content").List() {
			mark(Anthropic, anthropicKind(b.Str("type")) != Text)
			mark(Bedrock, b.Has("toolUse") || b.Has("toolResult"))
		}
	}
	return marks
}

// read converts the history. An empty format means "recognise it".
func (h history) read(format Format, memory *Memory) (*Conversation, error) {
	h.earlier = memory.continuedBy(h.request)
	marks := h.marks()
	marked := slices.DeleteFunc(Formats(), func(f Format) bool { return marks[f] == 0 })
	slices.SortStableFunc(marked, func(a, b Format) int { return cmp.Compare(marks[b], marks[a]) })

	// A reader skips the calls of other formats, and would pass them unchecked.
	for _, f := range marked {
		if !slices.Contains(h.formats, f) {
			return nil, wrongFormat(cmp.Or(format, h.guesses()[0]), f)
		}
	}
	candidates := marked
	if len(marked) == 0 {
		candidates = h.guesses()
	}
	if format != "" {
		fits := slices.Contains(h.formats, format) && format != ClaudeCode && format != Codex
		if !fits || len(marked) > 0 && marks[format] == 0 {
			return nil, wrongFormat(format, candidates[0])
		}
		candidates = []Format{format}
	}

	best, err := h.as(candidates[0])
	if err != nil {
		return nil, err
	}
	// Before another reader takes what this one left.
	best.account(h)
	memory.follow(best, h)
	for _, other := range candidates[1:] {
		c, err := h.as(other)
		if err == nil && (FirstError(c.Check()) == nil) != (FirstError(best.Check()) == nil) {
			return nil, fmt.Errorf("%w, which could be %s or %s", ErrAmbiguousFormat, best.Format, other)
		}
	}
	return best, nil
}

// guesses names the likely formats of a history without marks. Only gptme's
// calls, which are plain text, can make the choice matter.
func (h history) guesses() []Format {
	if len(h.formats) == 1 {
		return h.formats
	}
	guess := OpenAIChat
	if r := h.request; r != nil && (r.Has("system") || r.Has("anthropic_version") || r.Has("thread") || strings.HasPrefix(r.Str("model"), "claude")) {
		guess = Anthropic
	}
	stamped, textCalls := true, false
	for i := range h.messages {
		m := &h.messages[i]
		if !isMessage(m) {
			continue
		}
		content := m.Get("content")
		stamped = stamped && m.Has("timestamp") && content.Kind == outline.String
		textCalls = textCalls || content.Kind == outline.String && len(content.Kids) > 0
		if content.Kind == outline.Array && len(content.Kids) > 0 && content.Kids[0].Has("text") && !content.Kids[0].Has("type") {
			guess = Bedrock
		}
	}
	switch {
	case !slices.Contains(h.formats, Gptme):
	case stamped:
		return []Format{Gptme}
	case textCalls:
		return []Format{guess, Gptme}
	}
	return []Format{guess}
}

func (h history) as(format Format) (*Conversation, error) {
	c := &Conversation{Format: format, Stored: h.request != nil && stored(h.request)}
	var convert func(*node) (Message, error)
	switch format {
	case Anthropic:
		c.tools = offeredTools(h)
		convert = c.tools.message
	case OpenAIChat:
		convert = chatMessage
	case OpenAIResponses:
		convert = responsesMessage
	case Gemini:
		convert = geminiMessage
	case Bedrock:
		convert = bedrockMessage
	case Gptme:
		convert = gptmeMessage
	default:
		convert = frameworkMessage
	}
	c.Messages = make([]Message, 0, len(h.messages))
	for i := range h.messages {
		n := &h.messages[i]
		if format.rules().log && !isMessage(n) {
			continue
		}
		m, err := convert(n)
		if err != nil {
			return nil, err
		}
		c.Messages = append(c.Messages, m)
	}
	if format == Gptme {
		c.noteGptmeDoubts()
	}
	if !format.rules().log {
		c.noteMalformed(h.messages)
	}
	if h.log && !format.rules().log {
		c.doubt = c.mayBeRunning()
	}
	return c, nil
}

// stored reports whether the request continues turns that the server holds.
func stored(request *node) bool {
	return request.Has("previous_response_id") || namesConversation(request) ||
		request.Has("cachedContent") || request.Has("cached_content") ||
		request.Get("thread").Has("previous_message_id")
}

// newMessage reads the role, which all formats spell much alike.
func newMessage(n *node) (Message, error) {
	m := Message{Line: int(n.Line)}
	// Early versions of agent-framework wrote the role as an object.
	switch role := cmp.Or(n.Str("role"), n.Get("role").Str("value")); role {
	case "user":
	case "assistant":
		m.Role = Assistant
	case "system", "developer":
		m.Role = System
	case "tool", "function":
		m.Role = Tool
	case "":
		return m, badInput(n, "a message has no role")
	default:
		return m, badInput(n, "a message has the unknown role %.40q", role)
	}
	return m, nil
}

// add appends a block that was read from n, and ticks n off as understood.
func (m *Message) add(n *node, b Block) {
	n.Taken = true
	m.place(n, b)
}

// place appends a block for n, which may yet hold calls in an unknown spelling.
func (m *Message) place(n *node, b Block) {
	b.Line = int(n.Line)
	m.Blocks = append(m.Blocks, b)
}

// addText appends content that plays no part in pairing. System prompts are
// never quoted.
func (m *Message) addText(n *node) {
	b := Block{Kind: Text}
	if m.Role != System {
		b.Excerpt = cmp.Or(n.Text, n.Str("text"))
	}
	m.place(n, b)
}

// addContent appends a string, or a list of parts, as one block of text.
func (m *Message) addContent(content *node) {
	if parts := content.List(); len(parts) > 0 {
		m.addText(&parts[0])
	} else if m.Role != Assistant {
		m.addText(content)
	}
}
