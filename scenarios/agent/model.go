package agent

import (
	"strconv"
	"strings"

	"github.com/racehunt/racehunt/harness"
	"github.com/racehunt/racehunt/pairing"
)

// Script says what a [Model] will ask for.
type Script struct {
	Calls     int      // structured calls in the whole conversation
	Batch     int      // the most in one reply
	FirstIter int      // the number in the first call's id
	Tools     []string // the names to call
	// StepsPerTurn ends the turn after that many replies with calls. With 0, the
	// conversation is one turn.
	StepsPerTurn int
	// Plain replies are full batches with no markdown, and draw no choices.
	Plain bool
}

// Model is an [API] that checks every request as Anthropic does, and replies
// from a script. It is not safe for concurrent use.
type Model struct {
	Script

	judge    judge
	issued   int
	steps    int // in this turn
	finished bool
	text     []byte
}

const idPrefix = "toolu_"

// asides are what may follow a reply's structured calls: mostly nothing, else a
// markdown call of a usual tool or of one that is never loaded.
var asides = [...]string{
	6: fence + "shell\nls\n" + fence + "\n",
	7: fence + "python\nprint(1)\n" + fence + "\n",
}

// Send implements [API]. Once it has rejected a request it rejects all later
// ones, as happens when a broken history is sent again.
func (m *Model) Send(request []Message) (Message, error) {
	if err := m.judge.check(request); err != nil {
		return Message{}, err
	}
	return m.Reply(), nil
}

// Reply returns the script's next reply, for an API that does its own checking.
func (m *Model) Reply() Message {
	left := m.Calls - m.issued
	if left == 0 || m.StepsPerTurn > 0 && m.steps == m.StepsPerTurn {
		m.steps, m.finished = 0, left == 0
		return Message{Role: pairing.Assistant, Text: "Done."}
	}
	m.steps++
	return Message{Role: pairing.Assistant, Text: m.compose(min(left, m.Batch))}
}

// compose writes a reply of up to limit structured calls.
func (m *Model) compose(limit int) string {
	tools, issued := m.Tools, m.issued
	size, first, aside := limit, issued, ""
	if !m.Plain {
		// One choice holds the whole shape, which keeps replay files short.
		shape := harness.Choose(limit * len(tools) * len(asides))
		size, shape = 1+shape%limit, shape/limit
		first, aside = shape%len(tools), asides[shape/len(tools)]
	}
	text, iter := m.text[:0], m.FirstIter+issued
	for i := range size {
		text = append(text, '@')
		text = append(text, tools[(first+i)%len(tools)]...)
		text = append(text, "("+idPrefix...)
		text = strconv.AppendInt(text, int64(iter+i), 10)
		text = append(text, `): {"path":"README.md"}`+"\n"...)
	}
	text = append(text, aside...)
	m.text, m.issued = text, issued+size
	return string(text)
}

// Issued returns how many structured calls the model has made.
func (m *Model) Issued() int { return m.issued }

// Finished reports whether the model has made all its calls and ended its turn.
func (m *Model) Finished() bool { return m.finished }

// Retract takes back calls at the end of the last reply that never reached the
// agent. The model will make them again.
func (m *Model) Retract(calls []Call) {
	for _, c := range calls {
		if c.ID != "" {
			m.issued--
		}
	}
}

// Iter returns the iteration that a call belongs to. A markdown call belongs to
// the structured call before it, which is the last of its reply.
func (m *Model) Iter(c *Call) int {
	if iter, err := strconv.Atoi(strings.TrimPrefix(c.ID, idPrefix)); err == nil {
		return iter
	}
	return m.FirstIter + m.issued - 1
}
