// Package model is the other end of the agent's API: it checks each request, and
// replies from a script.
package model

import (
	"strconv"
	"strings"
	"unsafe"

	"github.com/racehunt/racehunt/harness"
	"github.com/racehunt/racehunt/pairing"
	"github.com/racehunt/racehunt/scenarios/agent"
	"github.com/racehunt/racehunt/scenarios/internal/unraced"
)

// Script says what a [Model] will ask for.
type Script struct {
	Calls     int      // structured calls in the whole conversation
	Batch     int      // the most in one reply
	FirstIter int      // the number in the first call's id
	Tools     []string // the names to call; the only part that may change between replies
	// StepsPerTurn ends the turn after that many replies with calls. With 0, the
	// conversation is one turn.
	StepsPerTurn int
	// Plain replies are full batches with no markdown, and draw no choices.
	Plain bool
}

// Model is an [agent.API] that checks every request as Anthropic does, and replies
// from a script. It is not safe for concurrent use.
type Model struct {
	Script

	judge    judge
	issued   int // to the race detector, it stands for all of the model's state
	steps    int // in this turn
	finished bool
	text     []byte // every reply: under -race, an allocation costs more than composing one
}

const (
	idPrefix    = "toolu_"
	input       = `{"path":"README.md"}`
	textPerCall = 56 // room for a call's line and its share of the asides
)

// asides are what may follow a reply's structured calls: mostly nothing, else a
// markdown call of a usual tool or of one that is never loaded.
var asides = [...]string{
	6: "```shell\nls\n```\n",
	7: "```python\nprint(1)\n```\n",
}

// Send implements [agent.API]. Once it has rejected a request it rejects all later
// ones, as happens when a broken history is sent again.
func (m *Model) Send(request []agent.Message) (agent.Message, error) {
	unraced.Writes(&m.issued)
	if err := m.judge.check(request); err != nil {
		return agent.Message{}, err
	}
	return m.Reply(), nil
}

// Reply returns the script's next reply, for an API that does its own checking.
func (m *Model) Reply() agent.Message {
	unraced.Writes(&m.issued)
	left := m.Calls - m.issued
	if left == 0 || m.StepsPerTurn > 0 && m.steps == m.StepsPerTurn {
		m.steps, m.finished = 0, left == 0
		return agent.Message{Role: pairing.Assistant, Text: "Done."}
	}
	m.steps++
	return agent.Message{Role: pairing.Assistant, Text: m.compose(min(left, m.Batch))}
}

// compose writes a reply of up to limit structured calls.
func (m *Model) compose(limit int) string {
	unraced.Reads(&m.Tools)
	size, first, aside := limit, m.issued, ""
	if !m.Plain {
		// One choice holds the whole shape, which keeps replay files short.
		shape := harness.Choose(limit * len(m.Tools) * len(asides))
		size, shape = 1+shape%limit, shape/limit
		first, aside = shape%len(m.Tools), asides[shape/len(m.Tools)]
	}
	if m.text == nil {
		m.text = make([]byte, 0, m.Calls*textPerCall)
	}
	start, calls := len(m.text), m.judge.own.calls[:0]
	for i := range size {
		tool := m.Tools[(first+i)%len(m.Tools)]
		calls = append(calls, agent.Call{ID: m.writeCall(tool), Name: tool, Input: input})
	}
	m.text = append(m.text, aside...)
	m.judge.own = parsed{text: m.textFrom(start), calls: calls}
	return m.judge.own.text
}

// writeCall adds the next structured call to the text.
func (m *Model) writeCall(tool string) (id string) {
	m.text = append(append(append(m.text, '@'), tool...), '(')
	start := len(m.text)
	m.text = unraced.AppendInt(append(m.text, idPrefix...), m.FirstIter+m.issued)
	id = m.textFrom(start)
	m.text = append(m.text, "): "+input+"\n"...)
	m.issued++
	return id
}

// textFrom needs no copy, because the text is only ever added to.
func (m *Model) textFrom(start int) string { return unsafe.String(&m.text[start], len(m.text)-start) }

// Issued returns how many structured calls the model has made.
func (m *Model) Issued() int {
	unraced.Reads(&m.issued)
	return m.issued
}

// Finished reports whether the model has made all its calls and ended its turn.
func (m *Model) Finished() bool {
	unraced.Reads(&m.issued)
	return m.finished
}

// Retract takes back calls at the end of the last reply that never reached the
// agent. The model will make them again.
func (m *Model) Retract(calls []agent.Call) {
	unraced.Writes(&m.issued)
	unraced.ReadsAll(calls)
	for _, c := range calls {
		if c.ID != "" {
			m.issued--
		}
	}
}

// Iter returns the iteration that a call belongs to. A markdown call belongs to
// the structured call before it, which is the last of its reply.
func (m *Model) Iter(c *agent.Call) int {
	unraced.Reads(&c.ID)
	if iter, err := strconv.Atoi(strings.TrimPrefix(c.ID, idPrefix)); err == nil {
		return iter
	}
	return m.FirstIter + m.Issued() - 1
}
