package pairing

// Conversation is one history, as read from a request body or a saved log.
type Conversation struct {
	Format   Format
	Messages []Message
	// Stored is as in [Checker].
	Stored bool
	// Name tells the conversations of one file apart, such as "request 3" or
	// "subagent a1b2". It is empty for a file's only or main conversation.
	Name string

	notes []Finding // warnings that only the reader can see
}

// Check returns every error and warning, in order of position.
func (c *Conversation) Check() []Finding {
	checker := Checker{Format: c.Format, Stored: c.Stored}
	checker.Add(c.Messages...)
	found := append(checker.Findings(), c.notes...)
	found = append(found, c.reusedIDs(found)...)
	sortFindings(found)
	return found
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
	seen := map[string]bool{}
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
