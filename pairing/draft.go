package pairing

import (
	"bytes"
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/racehunt/racehunt/pairing/internal/outline"
)

// draft is the text of a request, with the changes of one pass of [Repair].
type draft struct {
	*Conversation
	dialect *dialect
	text    []byte
	path    []string             // to the list of messages
	list    outline.List         // of messages; one that was taken out has no text
	parts   map[int]outline.List // the blocks of the messages that were taken apart, likewise
	due     []int                // for each message, the index that follows the latest assistant turn
	nth     map[position]int     // of each call, within its turn
	answers map[int][]answer     // results to be put in, by the index at which they are due
	opening bool                 // a user message is to be added at the start
	changes []Change
}

// answer is a result that goes in as the nth of its turn, or else as the last.
type answer struct {
	nth   int
	texts [][]byte
}

func newDraft(text []byte, path []string, format Format) (*draft, error) {
	if format.rules() == nil {
		return nil, fmt.Errorf("unknown format %q", format)
	}
	record, err := plan.Value(text)
	if err != nil {
		return nil, err
	}
	h, ok := ownHistory(record)
	if !ok {
		return nil, errNoMessages
	}
	c, err := h.read(format, new(Memory))
	if err == nil {
		err = tally(c.Unchecked).err()
	}
	if err != nil {
		return nil, err
	}
	if dialects[c.Format] == nil {
		return nil, fmt.Errorf("a saved log (%s) %w, only a request", c.Format, ErrBeyondRepair)
	}
	d := &draft{
		Conversation: c, dialect: dialects[c.Format], text: text, path: path, list: outline.NewList(outline.Member(text, path...)),
		parts: map[int]outline.List{}, nth: map[position]int{}, answers: map[int][]answer{},
	}
	d.findTurns()
	return d, nil
}

func (d *draft) findTurns() {
	due, calls := 0, 0
	for i, m := range d.Messages {
		if m.Role == Assistant && i >= due {
			due, calls = i+1, 0
			for d.Format.rules().mergeAssistant && due < len(d.Messages) && d.Messages[due].Role == Assistant {
				due++
			}
		}
		d.due = append(d.due, due)
		for j := range m.Blocks {
			if m.Blocks[j].Kind == Call {
				d.nth[position{i, j}] = calls
				calls++
			}
		}
	}
}

func (d *draft) block(at position) *Block { return &d.Messages[at.index].Blocks[at.block] }

// element returns the text from which a call or result was read.
func (d *draft) element(at position) *outline.Item {
	if d.dialect.blocks == "" || d.dialect.resultIsMessage && d.block(at).Kind == Result {
		return &d.list.Items[at.index]
	}
	blocks := d.Messages[at.index].Blocks
	if d.Format == OpenAIChat && blocks[0].Kind == Text {
		at.block-- // the message's content, which is not in tool_calls
	}
	return &d.takeApart(at.index).Items[at.block]
}

func (d *draft) takeApart(index int) outline.List {
	if _, ok := d.parts[index]; !ok {
		d.parts[index] = outline.NewList(outline.Member(d.list.Items[index].Text, d.dialect.blocks))
	}
	return d.parts[index]
}

// take removes a call or result and returns its text, or nil if it is gone.
func (d *draft) take(at position) []byte {
	e := d.element(at)
	text := e.Text
	e.Text = nil
	return text
}

// answer puts a result where those are due that belong to the turn of at.
func (d *draft) answer(at position, texts ...[]byte) {
	nth, isCall := d.nth[at]
	if !isCall {
		nth = math.MaxInt
	}
	due := d.due[at.index]
	d.answers[due] = append(d.answers[due], answer{nth, texts})
}

// write returns the request with the changes made.
func (d *draft) write() []byte {
	var out []outline.Item
	if d.opening {
		out = append(out, d.userNote(noteCut))
	}
	for i := 0; i <= len(d.Messages); i++ {
		answers := d.answers[i]
		switch {
		case len(answers) == 0:
		case d.dialect.resultIsMessage:
			first := i
			for i < len(d.Messages) && d.Messages[i].Role == Tool {
				i++
			}
			out = append(out, merge(d.list.Items[first:i], answers)...)
		case d.takesResults(i):
			d.putFirst(i, answers)
		default:
			out = append(out, outline.Item{Text: d.dialect.userMessage(outline.NewList(nil).With(merge(nil, answers)))})
		}
		if i < len(d.Messages) {
			out = append(out, present(d.message(i))...)
		}
	}
	if len(out) == 0 {
		out = append(out, d.userNote(noteDropped))
	}
	return outline.Replace(d.text, d.list.With(out), d.path...)
}

// takesResults reports whether results can join the message at this index.
func (d *draft) takesResults(i int) bool {
	if i == len(d.Messages) || d.Messages[i].Role != User {
		return false
	}
	// Gemini prefers its responses in a content of their own.
	return d.Messages[i].has(Result) || d.Format != Gemini && bytes.HasPrefix(outline.Member(d.list.Items[i].Text, d.dialect.blocks), []byte("["))
}

// putFirst adds answers to the results with which a message begins.
func (d *draft) putFirst(i int, answers []answer) {
	list, blocks := d.takeApart(i), d.Messages[i].Blocks
	leading := 0
	for leading < len(blocks) && blocks[leading].Kind == Result {
		leading++
	}
	list.Items = slices.Concat(merge(list.Items[:leading], answers), list.Items[leading:])
	d.parts[i] = list
}

// merge keeps results in the order of their calls, which some models need.
func merge(results []outline.Item, answers []answer) []outline.Item {
	slices.SortStableFunc(answers, func(a, b answer) int { return cmp.Compare(a.nth, b.nth) })
	results = present(results...)
	var merged []outline.Item
	for _, a := range answers {
		before := min(max(a.nth-len(merged), 0), len(results))
		merged, results = append(merged, results[:before]...), results[before:]
		for _, text := range a.texts {
			merged = append(merged, outline.Item{Text: text})
		}
	}
	return append(merged, results...)
}

func present(items ...outline.Item) []outline.Item {
	return slices.DeleteFunc(slices.Clone(items), func(item outline.Item) bool { return item.Text == nil })
}

// message returns a message as it now is: with no text, if nothing is left of it.
func (d *draft) message(i int) outline.Item {
	m := d.list.Items[i]
	list, changed := d.parts[i]
	if !changed || m.Text == nil {
		return m
	}
	blocks := present(list.Items...)
	if len(blocks) == 0 && !d.dialect.resultIsMessage {
		if !d.needsUserTurn(i) {
			return outline.Item{}
		}
		blocks = []outline.Item{{Text: d.dialect.textBlock(noteDropped)}}
		d.changes = append(d.changes, Change{Rule: OrphanResult, Action: fmt.Sprintf("put a short note in message %d, which may not be empty or left out", i)})
	}
	m.Text = outline.Replace(m.Text, list.With(blocks), d.dialect.blocks)
	return m
}

// needsUserTurn reports whether the request would, without the message, start or
// end with the assistant, or break an alternation that its API wants.
func (d *draft) needsUserTurn(i int) bool {
	first, last := i == 0, i == len(d.Messages)-1
	alone := (first || d.Messages[i-1].Role == Assistant) && (last || d.Messages[i+1].Role == Assistant)
	return d.Messages[i].Role != Assistant && alone && len(d.answers[i]) == 0 && (first || last || d.Format.rules().sameRole != "")
}

func (d *draft) userNote(note string) outline.Item {
	if d.dialect.resultIsMessage {
		return outline.Item{Text: userText(note)}
	}
	return outline.Item{Text: d.dialect.userMessage(fmt.Appendf(nil, "[%s]", d.dialect.textBlock(note)))}
}
