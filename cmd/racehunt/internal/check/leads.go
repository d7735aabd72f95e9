package check

import (
	"cmp"
	"slices"

	"github.com/racehunt/racehunt/pairing"
)

// evidence says which scenarios leave a history like this one.
type evidence struct {
	*pairing.Conversation
	turns    []turn
	turnOf   []int          // of each message: the latest turn up to and including it
	calledIn map[string]int // the first message with a call of each id
}

// turn is a run of assistant messages, and the results that follow it.
type turn struct {
	calls     int
	answered  int
	adjacent  bool            // two of its messages hold calls
	lastCall  spot            // of those that were answered
	positions map[string]spot // of its calls, by id or else by tool
}

// leads names the scenarios that fit an error, the likeliest first. It names none
// where nothing tells them apart, as with a lone call that lacks its result.
func (e *evidence) leads(f pairing.Finding) []string {
	if f.Block == pairing.HeldByServer {
		return nil
	}
	e.gather()
	t := e.turns[e.turnOf[f.Index]]
	switch f.Rule {
	case pairing.MissingResult:
		return t.missingLeads(spot{f.Index, f.Block})
	case pairing.OrphanResult:
		if called, ok := e.calledIn[f.CallID]; ok && called < f.Index {
			return []string{"two-writers"}
		}
		if e.turnOf[f.Index] == 0 {
			return []string{"compaction", "stream-retry"}
		}
		return []string{"orphan-result", "stream-retry", "compaction"}
	case pairing.ResultNotFirst:
		return []string{"prompt-queue", "two-writers"}
	case pairing.DuplicateResult:
		return []string{"double-check"}
	case pairing.ServerToolMismatch:
		return []string{"hosted-call"}
	}
	return nil
}

func (t turn) missingLeads(at spot) []string {
	switch {
	case t.adjacent:
		return []string{"two-writers"}
	case t.calls == 1:
		return nil
	case t.answered == 0:
		return []string{"cancel-batch"}
	case t.lastCall.before(at):
		return []string{"interrupt", "early-continue", "parallel-results"}
	}
	// A later call has its result, so the batch was not cut short.
	return []string{"parallel-results", "subagent"}
}

func (s spot) before(other spot) bool {
	return s.index < other.index || s.index == other.index && s.block < other.block
}

// gather reads the conversation once, however many findings it has.
func (e *evidence) gather() {
	if e.turns != nil {
		return
	}
	e.turns, e.calledIn = []turn{{}}, map[string]int{}
	// In these, each call is a message of its own.
	itemised := slices.Contains([]pairing.Format{pairing.OpenAIResponses, pairing.Codex}, e.Format)
	for i, m := range e.Messages {
		if m.Role == pairing.Assistant && (i == 0 || e.Messages[i-1].Role != pairing.Assistant) {
			e.turns = append(e.turns, turn{positions: map[string]spot{}})
		}
		e.turnOf = append(e.turnOf, len(e.turns)-1)
		t := &e.turns[len(e.turns)-1]
		earlier := t.calls
		for j, b := range m.Blocks {
			name := cmp.Or(b.ID, b.Tool)
			if b.Kind == pairing.Call && m.Role == pairing.Assistant {
				t.calls++
				t.adjacent = t.adjacent || earlier > 0 && !itemised
				if _, ok := t.positions[name]; !ok {
					t.positions[name] = spot{i, j}
				}
				if _, ok := e.calledIn[name]; !ok {
					e.calledIn[name] = i
				}
			} else if call, ok := t.positions[name]; ok && b.Kind == pairing.Result {
				if t.answered++; t.lastCall.before(call) {
					t.lastCall = call
				}
			}
		}
	}
}
