package pairing

import "slices"

// Conversation is one history, as read from a request body or a saved log.
type Conversation struct {
	Format   Format
	Messages []Message
	// Stored is as in [Checker].
	Stored bool
	// Name tells the conversations of one file apart, such as "request 3" or
	// "subagent a1b2". It is empty for a file's only or main conversation.
	Name string
	// Unchecked lists what belongs to the conversation, and Check does not judge.
	Unchecked []Unchecked

	line    int                 // where its request starts
	tools   anthropicTools      // what its request offers
	earlier *heldReply          // the reply that it continues, if that is known
	notes   []Finding           // warnings that only the reader can see
	doubt   func(*Finding) bool // picks errors that the input does not prove
	unread  map[string]bool     // ids of calls and results that were not understood
}

// Check returns every error and warning, in order of position.
func (c *Conversation) Check() []Finding {
	found := slices.DeleteFunc(c.checker().Findings(), c.mayBeUnread)
	found = append(c.excuseReferenced(found), c.notes...)
	found = append(found, c.reusedIDs(found)...)
	for i := range found {
		if c.doubt != nil && c.doubt(&found[i]) {
			found[i].Severity = Warning
		}
		if found[i].Block == HeldByServer {
			found[i].Line = c.line
		}
	}
	sortFindings(found)
	return found
}

// checker returns one that has been given the whole conversation.
func (c *Conversation) checker() *Checker {
	checker := &Checker{Format: c.Format, Stored: c.Stored}
	if c.earlier != nil {
		checker = c.earlier.state.sequel()
	}
	checker.Add(c.Messages...)
	return checker
}

// Count returns the number of blocks of a kind. Calls include the open ones of
// the reply that the conversation continues.
func (c *Conversation) Count(kind Kind) int {
	n := 0
	if kind == Call && c.earlier != nil {
		n = c.earlier.state.turn.open
	}
	for _, m := range c.Messages {
		for i := range m.Blocks {
			if m.Blocks[i].Kind == kind {
				n++
			}
		}
	}
	return n
}

// mayBeRunning picks the calls of the last turn, if only results follow it. In
// a file of one message a line, their results may simply not be written yet.
func (c *Conversation) mayBeRunning() func(*Finding) bool {
	start := len(c.Messages)
	for start > 0 && c.Messages[start-1].Role != Assistant {
		if start--; c.Messages[start].has(Text) {
			return nil
		}
	}
	for start > 0 && c.Messages[start-1].Role == Assistant {
		if start--; !c.Format.rules().mergeAssistant {
			break
		}
	}
	return func(f *Finding) bool { return f.Rule == MissingResult && f.Index >= start }
}

// reusedIDs warns of each call whose id an earlier call has, unless that is
// already reported as a duplicate.
func (c *Conversation) reusedIDs(found []Finding) []Finding {
	doubled := map[string]bool{}
	for i := range found {
		if found[i].Rule == DuplicateCall {
			doubled[found[i].CallID] = true
		}
	}
	var reused []Finding
	seen := make(map[string]bool, c.Count(Call))
	for i, m := range c.Messages {
		for j, b := range m.Blocks {
			if b.Kind != Call && b.Kind != HostedCall || b.ID == "" || b.Doubtful {
				continue
			}
			if seen[b.ID] && !doubled[b.ID] {
				reused = append(reused, c.warning(IDReuse, i, j, explanations[IDReuse]))
			}
			seen[b.ID] = true
		}
	}
	return reused
}

func (c *Conversation) warning(rule Rule, index, block int, text string) Finding {
	m := &c.Messages[index]
	b := &m.Blocks[block]
	return Finding{
		Rule: rule, Severity: Warning, CallID: b.ID, Tool: b.Tool,
		Index: index, Block: block, Line: max(b.Line, m.Line), Message: text,
	}
}
