package pairing

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"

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
	// ErrNotUnderstood says that there are calls, results or messages in no known
	// format. All else has been read.
	ErrNotUnderstood = errors.New("not understood")
	// ErrTornLine is the case of that in which only torn lines are to blame.
	ErrTornLine   = fmt.Errorf("%w", ErrNotUnderstood)
	ErrBrokenJSON = outline.ErrSyntax
	// ErrNotOneValue is an error of [ReadRequest] and [Repair].
	ErrNotOneValue = outline.ErrNotOneValue
)

var byteOrderMark = []byte("\ufeff")

// Check judges a request body or a saved log, in whichever format it has. The
// error says that data could not be judged; faults in pairing are findings.
// [FirstError] tells whether any of them gets a request rejected.
func Check(data []byte) ([]Finding, error) {
	var found []Finding
	_, err := Read(bytes.NewReader(bytes.TrimPrefix(data, byteOrderMark)), "", func(c *Conversation) {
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
	// Unchecked lists all that was not judged, in any conversation or outside.
	Unchecked []Unchecked
}

// Read calls each for every conversation in r, which holds UTF-8 JSON: a
// request body, a bare array of messages, a sequence of either, a capture of
// traffic, or a saved log. An empty format means that it is recognised from the
// content.
//
// Read keeps ids and structure but no more than a few words of any text.
func Read(r io.Reader, format Format, each func(*Conversation)) (Summary, error) {
	in, err := newInput(format, each)
	if err != nil {
		return Summary{}, err
	}
	decoder := outline.NewDecoder(r, plan)
	for {
		record, place, err := decoder.Next()
		switch {
		case errors.Is(err, io.EOF):
			if in.summary.UnfinishedLine = decoder.Unfinished; decoder.Unfinished > 0 {
				in.unchecked.add(Unchecked{What: "a half-written last line", Line: decoder.Unfinished})
			}
			return in.finish()
		case err != nil:
			return in.summary, err
		case place == outline.ArrayEnd:
			in.endArray()
		case len(in.array) == outline.MaxWidth:
			return in.summary, outline.TooWide(int(record.Line))
		default:
			in.add(&record, place)
		}
	}
}

// ReadLines is [Read] for JSON Lines of which some are torn. It lists those as
// unchecked and reads the rest. If most lines are broken, the input is something
// else, and the error is [ErrBrokenJSON].
func ReadLines(r io.Reader, format Format, each func(*Conversation)) (Summary, error) {
	in, err := newInput(format, each)
	if err != nil {
		return Summary{}, err
	}
	lines := bufio.NewScanner(r)
	lines.Buffer(nil, MaxLineBytes)
	whole, torn := 0, 0
	for number := 1; lines.Scan(); number++ {
		line := lines.Bytes()
		records, err := plan.Line(line, number)
		switch {
		case bytes.HasPrefix(line, []byte("]")), bytes.HasPrefix(line, []byte("}")):
			return in.summary, ErrBrokenJSON // it closes a value of several lines
		case err != nil && !errors.Is(err, ErrBrokenJSON):
			return in.summary, err
		case err != nil:
			torn++
			in.addTorn(records, number)
		case bytes.HasPrefix(line, []byte("{")):
			whole++
			fallthrough
		default:
			for i := range records {
				in.add(&records[i], outline.TopLevel)
			}
		}
	}
	if err := lines.Err(); err != nil {
		return in.summary, err
	}
	if torn > whole {
		return in.summary, ErrBrokenJSON
	}
	return in.finish()
}

// ReadRequest reads one request body, as the API of that format would.
func ReadRequest(body []byte, format Format) (*Conversation, error) {
	return new(Memory).ReadRequest(body, format)
}

func wrongFormat(asked, seen Format) error {
	return fmt.Errorf("this is not in the %s format: it looks like %s", asked, seen)
}

// badInput reports a value that no API would take, at its line.
func badInput(n *node, format string, args ...any) error {
	return &outline.Error{Line: int(n.Line), Reason: fmt.Sprintf(format, args...)}
}
