package check

import (
	"encoding/json"
	"fmt"
	"io"
	"strings"

	"github.com/racehunt/racehunt/internal/text"
	"github.com/racehunt/racehunt/pairing"
)

// How much of one file is printed. The JSON report has no such limits.
const (
	maxErrorsShown   = 20
	maxWarningsShown = 3 // of each rule
	maxBlocksShown   = 6 // of each message
	maxNameRunes     = 200
	maxMessageRunes  = 2000
)

// display picks the findings that are printed, and draws their turns while the
// conversation is at hand.
type display struct {
	entries  []*entry
	byFault  map[fault]*entry
	errors   int
	warnings map[pairing.Rule]int
	omitted  int
}

// fault is what stays the same when later requests replay a broken history.
type fault struct {
	rule     pairing.Rule
	severity pairing.Severity
	id, tool string
	index    int
	block    int
}

type entry struct {
	Finding
	turns   []string
	repeats int
}

func (d *display) add(f Finding, c *pairing.Conversation, block int) {
	if d.byFault == nil {
		d.byFault, d.warnings = map[fault]*entry{}, map[pairing.Rule]int{}
	}
	key := fault{f.Rule, f.Severity, f.CallID, f.Tool, f.Index, block}
	if earlier := d.byFault[key]; earlier != nil && earlier.Conversation != f.Conversation {
		earlier.repeats++
		return
	}
	e := &entry{Finding: f}
	switch {
	case f.Severity == pairing.Error && d.errors < maxErrorsShown:
		d.errors++
	case f.Severity == pairing.Warning && d.warnings[f.Rule] < maxWarningsShown:
		d.warnings[f.Rule]++
	default:
		d.omitted++
		return
	}
	e.turns = drawTurns(c, f, block)
	d.entries = append(d.entries, e)
	d.byFault[key] = e
}

// WriteText prints findings and verdicts to out, and to problems one line for
// each file that could not be checked.
func (r *Report) WriteText(out, problems io.Writer) {
	failed, sound, partly := 0, 0, 0
	for _, f := range r.Files {
		f.writeText(out)
		switch {
		case f.count(pairing.Error) > 0:
			failed++
		case f.Error != "":
		case len(f.Unchecked) > 0:
			partly++
		default:
			sound++
		}
	}
	for _, name := range r.Skipped {
		fmt.Fprintf(out, "%s: skipped: no conversation recognised\n", text.Line(name))
	}
	unchecked := r.WriteProblems(problems)
	if len(r.Files) > 1 {
		fmt.Fprintf(out, "%s: %d sound, %d with errors", text.Counted(len(r.Files), "file"), sound, failed)
		if partly > 0 {
			fmt.Fprintf(out, ", %d checked in part", partly)
		}
		if unchecked > 0 {
			fmt.Fprintf(out, ", %d not checked", unchecked)
		}
		fmt.Fprintln(out)
	}
}

// WriteProblems prints a line for each file that could not be checked, and
// returns their number.
func (r *Report) WriteProblems(w io.Writer) int {
	n := 0
	for _, f := range r.Files {
		if f.Error != "" {
			fmt.Fprintf(w, "racehunt: %s: %s\n", f.label(), text.ClipLine(f.Error, maxMessageRunes))
			n++
		}
	}
	return n
}

// WriteJSON prints the report as one JSON document.
func (r *Report) WriteJSON(w io.Writer) error {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	return encoder.Encode(r)
}

func (f *File) label() string {
	if f.Name == "-" {
		return "(standard input)"
	}
	return text.Line(f.Name)
}

func (f *File) writeText(w io.Writer) {
	led := map[string]bool{}
	for _, e := range f.shown.entries {
		fmt.Fprintf(w, "%s:%d: %s: %s%s, in message %d", f.label(), e.Line, e.Severity, e.Rule, subject(e.CallID, e.Tool), e.Index)
		if e.Conversation != "" {
			fmt.Fprintf(w, " of %s", text.ClipLine(e.Conversation, maxNameRunes))
		}
		if e.repeats > 0 {
			fmt.Fprintf(w, ", and again in %s", text.Counted(e.repeats, "later conversation"))
		}
		fmt.Fprintf(w, "\n  %s\n\n", text.ClipLine(e.Message, maxMessageRunes))
		for _, line := range e.turns {
			fmt.Fprintf(w, "  %s\n", line)
		}
		if leads := strings.Join(e.Scenarios, ", "); leads != "" && !led[leads] {
			led[leads] = true
			fmt.Fprintf(w, "\n  Scenarios that produce this shape: %s\n", leads)
			fmt.Fprintf(w, "  Try: racehunt -scenario %s -variant faulty\n", e.Scenarios[0])
		}
		fmt.Fprintln(w)
	}
	if f.shown.omitted > 0 {
		fmt.Fprintf(w, "%s: %s not shown; -json lists them all\n", f.label(), text.Counted(f.shown.omitted, "more finding"))
	}
	f.writeNotes(w)
	if f.Error == "" {
		fmt.Fprintf(w, "%s: %s\n", f.label(), f.summary())
	}
}

func (f *File) writeNotes(w io.Writer) {
	for _, note := range f.Notes {
		fmt.Fprintf(w, "%s: note: %s\n", f.label(), text.ClipLine(note, maxMessageRunes))
	}
}

func (f *File) summary() string {
	verdict := "ok"
	if len(f.Unchecked) > 0 {
		verdict = "no errors"
	}
	if n := f.count(pairing.Error); n > 0 {
		verdict = text.Counted(n, "error")
	}
	if n := f.count(pairing.Warning); n > 0 {
		verdict += ", " + text.Counted(n, "warning")
	}
	if len(f.Unchecked) > 0 {
		n := 0
		for _, u := range f.Unchecked {
			n += u.Count
		}
		verdict += fmt.Sprintf(", %d not checked", n)
	}
	size := text.Counted(f.Messages, "message") + ", " + text.Counted(f.Calls, "call")
	if f.Conversations > 1 {
		size = text.Counted(f.Conversations, "conversation") + ", " + size
	}
	return fmt.Sprintf("%s (%s: %s)", verdict, f.Format, size)
}
