package pairing

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/racehunt/racehunt/pairing/internal/outline"
)

// Limits on the input of [Read]. Past either, it stops with an error.
const (
	MaxLineBytes = outline.MaxLine
	MaxNesting   = outline.MaxDepth
)

// Errors of [Read], to be tested with errors.Is.
var (
	ErrNoConversation  = errors.New("no conversation recognised")
	ErrAmbiguousFormat = errors.New("the verdict depends on the format")
)

// Check judges a request body or a saved log, in whichever format it has. The
// error says that data could not be judged; faults in pairing are findings.
// [FirstError] tells whether any of them gets a request rejected.
func Check(data []byte) ([]Finding, error) {
	var found []Finding
	_, err := Read(bytes.NewReader(bytes.TrimPrefix(data, []byte("\ufeff"))), "", func(c *Conversation) {
		found = append(found, c.Check()...)
	})
	return found, err
}

// Summary describes the input of [Read] as a whole.
type Summary struct {
	Format Format // of its conversations; if they differ, of the first with a tool call
	// UnfinishedLine is the number of a half-written last line, which was left
	// out, or 0.
	UnfinishedLine int
	// Skipped counts records that stand between requests and are none.
	Skipped int
}

// Read calls each for every conversation in r, which holds UTF-8 JSON: a
// request body, a bare array of messages, a sequence of either, or a saved log.
// An empty format means that it is recognised from the content.
//
// Read keeps ids and structure but no more than a few words of any text.
func Read(r io.Reader, format Format, each func(*Conversation)) (Summary, error) {
	if format.rules() == nil {
		return Summary{}, fmt.Errorf("unknown format %q", format)
	}
	in := &input{format: format, each: each}
	decoder := outline.NewDecoder(r, recordSchema)
	for {
		record, place, err := decoder.Next()
		switch {
		case errors.Is(err, io.EOF):
			in.summary.UnfinishedLine = decoder.Unfinished
			err = in.finish()
			return in.summary, err
		case err != nil:
		case place == outline.ArrayEnd:
			err = in.endArray()
		default:
			err = in.add(&record, place)
		}
		if err != nil {
			return in.summary, err
		}
	}
}

// ReadRequest reads one request body, as the API of that format would.
func ReadRequest(body []byte, format Format) (*Conversation, error) {
	if r := format.rules(); r == nil || r.log {
		return nil, fmt.Errorf("%q is not a request format", format)
	}
	decoder := outline.NewDecoder(bytes.NewReader(body), recordSchema)
	request, _, err := decoder.Next()
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	if _, _, err := decoder.Next(); request.Kind != outline.Object || !errors.Is(err, io.EOF) || decoder.Unfinished > 0 {
		return nil, errors.New("the body is not one JSON object")
	}
	h, ok := requestHistory(&request)
	if !ok && format == OpenAIResponses && stored(&request) {
		return &Conversation{Format: format, Stored: true}, nil
	}
	if !ok {
		return nil, fmt.Errorf("%w: the body has no messages", ErrNoConversation)
	}
	return h.read(format)
}

// input sorts the records of one file. Requests are passed on as they come;
// the lines of a log are gathered until it ends.
type input struct {
	format  Format
	each    func(*Conversation)
	summary Summary

	claude   claudeLog
	codex    codexLog
	array    []node // of the top-level array being read, from its first message on
	lines    []node // messages that are top-level values
	requests int
	others   int
	emitted  int
	sawTools bool
}

func (in *input) add(record *node, place outline.Place) error {
	if h, ok := findRequest(record); ok {
		return in.addRequest(h)
	}
	switch {
	case isClaudeLine(record):
		return in.claude.add(record)
	case isCodexLine(record):
		return in.codex.add(record)
	case record.Str("type") == "session" && record.Has("state"):
		return in.addSession(record)
	case record.Kind == outline.Array && containsMessage(record.Kids):
		return in.addRequest(history{messages: record.Kids, formats: Formats()})
	case place == outline.Element && (isMessage(record) || len(in.array) > 0 && record.Kind == outline.Object):
		in.array = append(in.array, *record)
	case isMessage(record):
		in.lines = append(in.lines, *record)
	default:
		in.others++
	}
	return nil
}

func (in *input) addRequest(h history) error {
	c, err := h.read(in.format)
	if err != nil {
		return err
	}
	if in.requests++; in.requests > 1 {
		c.Name = fmt.Sprintf("request %d", in.requests)
	}
	in.emit(c)
	return nil
}

// addSession takes agent-framework's session: a history for each provider.
func (in *input) addSession(session *node) error {
	for _, provider := range session.Get("state").Kids {
		if messages := provider.Get("messages").List(); len(messages) > 0 {
			c, err := history{messages: messages, formats: []Format{AgentFramework}}.read(in.format)
			if err != nil {
				return err
			}
			c.Name = provider.Key
			in.emit(c)
		}
	}
	return nil
}

func (in *input) endArray() error {
	messages := in.array
	if in.array = nil; len(messages) == 0 {
		return nil
	}
	return in.addRequest(history{messages: messages, formats: Formats()})
}

func (in *input) finish() error {
	logs := append(in.claude.conversations(), in.codex.conversations()...)
	for _, c := range logs {
		if in.format != "" && in.format != c.Format {
			return wrongFormat(in.format, c.Format)
		}
		in.emit(c)
	}
	if in.requests > 0 {
		in.summary.Skipped = in.others
		// A proxy logs each reply after its request. They are no conversation.
		if !slices.ContainsFunc(in.lines, func(n node) bool { return n.Str("role") != "assistant" }) {
			in.summary.Skipped += len(in.lines)
			in.lines = nil
		}
	}
	if len(in.lines) > 0 {
		c, err := history{messages: in.lines, formats: Formats(), log: true}.read(in.format)
		if err != nil {
			return err
		}
		in.emit(c)
	}
	if in.emitted == 0 {
		return ErrNoConversation
	}
	return nil
}

func (in *input) emit(c *Conversation) {
	in.emitted++
	in.summary.Format = cmp.Or(in.summary.Format, c.Format)
	if !in.sawTools && c.Count(Call)+c.Count(Result)+c.Count(HostedCall) > 0 {
		in.summary.Format, in.sawTools = c.Format, true
	}
	in.each(c)
}

func wrongFormat(asked, seen Format) error {
	return fmt.Errorf("this is not in the %s format: it looks like %s", asked, seen)
}

// badInput reports a value that no API would take, at its line.
func badInput(n *node, format string, args ...any) error {
	return &outline.Error{Line: int(n.Line), Reason: fmt.Sprintf(format, args...)}
}
