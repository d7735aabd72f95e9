// Package model is the other end of the agent's API: it checks each request, and
// replies from a script.
package model

import (
	"strconv"
	"strings"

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
	Tools     []string // the names to call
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
	text     strings.Builder // every reply: under -race, an allocation costs more than composing one
}

const idPrefix = "toolu_"

// textPerCall is room for a call's line and its share of the asides.
const textPerCall = 56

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
	unraced.ReadsWhole(&m.Script)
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
	tools, issued := m.Tools, m.issued
	unraced.ReadsAll(tools)
	size, first, aside := limit, issued, ""
	if !m.Plain {
		// One choice holds the whole shape, which keeps replay files short.
		shape := harness.Choose(limit * len(tools) * len(asides))
		size, shape = 1+shape%limit, shape/limit
		first, aside = shape%len(tools), asides[shape/len(tools)]
	}
	text := &m.text
	if text.Cap() == 0 {
		text.Grow(m.Calls * textPerCall)
	}
	start := text.Len()
	var digits [20]byte
	for i := range size {
		text.WriteString("@")
		text.WriteString(tools[(first+i)%len(tools)])
		text.WriteString("(" + idPrefix)
		text.Write(unraced.AppendInt(digits[:0], m.FirstIter+issued+i))
		text.WriteString(`): {"path":"README.md"}` + "\n")
	}
	text.WriteString(aside)
	m.issued += size
	return text.String()[start:]
}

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
