package pairing

import (
	"cmp"
	"slices"
	"strings"
	"unicode/utf8"
)

// Checker judges a history as it grows. Its zero value applies Anthropic's
// rules to an empty history. On a sound history it allocates nothing once its
// buffers have grown to the size of a turn.
//
// It forgets finished turns, so only [Conversation.Check] warns of [IDReuse].
type Checker struct {
	// Format chooses the rules and error texts. Set it before the first Add.
	Format Format
	// Stored says that the server holds earlier turns, as with the Responses
	// API's previous_response_id, so a result may answer a call not seen here.
	Stored bool

	rules *rules
	found []Finding
	count int  // messages so far
	last  Role // of the previous message
	turns int  // assistant turns so far

	turn     callSet // client calls of the latest assistant turn; of all turns, if flat
	carried  callSet // client calls of earlier turns that may still get a result
	hosted   callSet // hosted calls that await their result
	stranded callSet // hosted calls reported as cut off from their result
	early    callSet // if flat: results that came before any call of theirs
	reply    reply   // what has followed the latest assistant turn

	lateResults map[position]position // where each late call has its result

	spoken     bool // a message other than the assistant's has been seen
	lastPrompt int  // index of the latest User message
}

// Reset empties the history, keeping Format, Stored and the buffers.
func (c *Checker) Reset() {
	*c = Checker{
		Format: c.Format, Stored: c.Stored,
		turn: callSet{calls: c.turn.calls[:0]}, hosted: callSet{calls: c.hosted.calls[:0]},
	}
}

// sequel returns a Checker for a request that continues this history on the
// server. It takes over only the open calls, so a chain costs no more than its
// requests.
func (c *Checker) sequel() *Checker {
	return &Checker{
		Format: c.Format, rules: c.rules, last: c.last, turns: c.turns, spoken: true,
		turn: c.turn.unsettled(), carried: c.carried.unsettled(), hosted: c.hosted.unsettled(),
	}
}

// Len returns the number of messages added since the last Reset.
func (c *Checker) Len() int { return c.count }

// Add appends messages to the history. It keeps no reference to their Blocks
// slices. It panics if Format is none of [Formats].
func (c *Checker) Add(messages ...Message) {
	if c.rules == nil {
		if c.rules = c.Format.rules(); c.rules == nil {
			panic("pairing: unknown format " + string(c.Format))
		}
	}
	for i := range messages {
		m := &messages[i]
		if m.Role == Assistant {
			c.addAssistant(m)
		} else {
			c.addReply(m)
		}
		c.last = m.Role
		c.count++
	}
}

// Err answers "would a request with this history be accepted?": nil, or the
// first error as a [Finding]. More messages may be added afterwards.
func (c *Checker) Err() error { return FirstError(c.Findings()) }

// Findings returns every error and warning for the history as it stands, in
// order of position. More messages may be added afterwards.
func (c *Checker) Findings() []Finding {
	if len(c.found) == 0 && c.turn.open == 0 && c.hosted.open == 0 && c.early.open == 0 && c.reply.late == 0 {
		return nil
	}
	found := c.appendOutstanding(slices.Clone(c.found))
	if len(found) == 0 {
		return nil
	}
	sortFindings(found)
	return found
}

// CheckHistory judges a whole history by Anthropic's rules. It is short for
// [Conversation.Check].
func CheckHistory(messages []Message) []Finding {
	return (&Conversation{Format: Anthropic, Messages: messages}).Check()
}

func sortFindings(found []Finding) {
	slices.SortStableFunc(found, func(a, b Finding) int {
		return cmp.Or(cmp.Compare(a.Index, b.Index), cmp.Compare(a.Block, b.Block))
	})
}

func (c *Checker) addAssistant(m *Message) {
	first := 0
	if c.rules.looseHosted {
		// What opens the message may still belong to the turn before it.
		if first = c.addLeadingAnswers(m); first > 0 && first == len(m.Blocks) {
			return
		}
	}
	again := c.last == Assistant
	if again && c.rules.sameRole != "" {
		c.report(SameRoleTwice, c.rules.sameRole, c.messageSite(m), situation{})
	}
	if !again || !c.rules.mergeAssistant {
		c.startTurn()
	}
	nth := 0
	for i := first; i < len(m.Blocks); i++ {
		switch b := &m.Blocks[i]; b.Kind {
		case Call:
			c.addCall(b, c.site(m, i), nth)
			nth++
		case HostedCall:
			c.addHostedCall(b, c.site(m, i))
		case HostedResult:
			c.addHostedResult(b, c.site(m, i))
		case Result:
			if c.rules.looseHosted {
				c.addResult(b, c.site(m, i))
			} else {
				c.report(OrphanResult, Error, c.site(m, i), situation{})
			}
		case ApprovalRequest, ApprovalReply:
			c.addApproval(b, c.site(m, i))
		}
	}
}

// addLeadingAnswers takes the results and approvals that m starts with, and
// returns their number.
func (c *Checker) addLeadingAnswers(m *Message) int {
	for i := range m.Blocks {
		switch b := &m.Blocks[i]; {
		case b.Kind == Result:
			c.addResult(b, c.site(m, i))
		case b.Kind == ApprovalRequest && c.turn.findOpen(byID.key(b.ID)) != nil:
			c.addApproval(b, c.site(m, i))
		default:
			return i
		}
	}
	return len(m.Blocks)
}

// startTurn closes the books on the previous assistant turn and its reply.
func (c *Checker) startTurn() {
	c.turns++
	if c.rules.flat {
		return
	}
	if c.turn.open > 0 || c.reply.late > 0 {
		c.found = c.appendUnanswered(c.found, c.dueSeverity(), false)
		if c.carried.open == 0 {
			c.carried.reset()
		}
		for i := range c.turn.calls {
			if call := &c.turn.calls[i]; !call.settled && (call.running || call.excused) {
				c.carried.add(call)
			}
		}
	}
	c.turn.reset()
	c.reply = reply{}
}

// addCall takes the nth call of its message.
func (c *Checker) addCall(b *Block, at site, nth int) {
	if severity := c.rules.judgeID(b.ID); severity != "" && b.family != approvalFamily {
		c.report(BadID, severity, at, situation{nth: nth})
	}
	if !c.spoken && !c.Stored && c.rules.callAfterUser != "" && len(c.turn.calls) == 0 {
		c.report(CallNotAfterUser, c.rules.callAfterUser, at, situation{})
	}
	repeatsItem := c.rules.flat && b.Item != "" && c.turn.find(byItem.key(b.Item)) != nil
	if repeatsItem {
		c.report(DuplicateCall, Error, at, situation{item: b.Item})
	}
	next := call{site: at, item: b.Item, turn: c.turns, async: b.Async, doubtful: b.Doubtful, doubled: repeatsItem}
	next.excused = c.rules.flat && (b.Async || repeatsItem)
	if twin := c.turn.find(idKey(b.ID, b.kin())); twin != nil && twin.turn == c.turns && b.ID != "" {
		if !twin.doubled && !repeatsItem {
			severity := c.rules.duplicateCall
			if twin.doubtful || b.Doubtful {
				severity = Warning
			}
			c.report(DuplicateCall, severity, at, situation{})
		}
		if !c.rules.looseHosted {
			twin.doubled = true
			twin.doubtful = twin.doubtful && b.Doubtful
			return
		}
	}
	if result := c.early.findOpen(idKey(b.ID, b.kin())); result != nil {
		c.early.settle(result)
		result.tool = b.Tool
		c.report(OrphanResult, Warning, result.site, situation{})
		next.excused = true
	}
	c.turn.add(&next)
}

func (c *Checker) addHostedCall(b *Block, at site) {
	if c.hosted.open == 0 {
		c.hosted.reset()
	}
	if !c.rules.looseHosted {
		if twin := c.hosted.findOpen(byID.key(b.ID)); twin != nil && twin.turn == c.turns {
			c.report(DuplicateCall, c.rules.duplicateCall, at, situation{})
			twin.doubled = true
			return
		}
	}
	c.hosted.add(&call{site: at, item: b.Item, turn: c.turns, undeclared: b.Undeclared})
}

func (c *Checker) addHostedResult(b *Block, at site) {
	switch pending := c.hosted.find(byID.key(b.ID)); {
	case pending != nil && !pending.settled:
		c.hosted.settle(pending)
	case pending != nil && pending.doubled, c.stranded.find(byID.key(b.ID)) != nil:
		// One fault, one finding: the call has been reported.
	case c.Stored && c.turns == 1:
	default:
		c.report(ServerToolMismatch, Error, at, situation{shape: hostedOrphan})
	}
}

// addApproval excuses a call for as long as it waits for consent.
func (c *Checker) addApproval(b *Block, at site) {
	k := byID.key(b.ID)
	if waiting := c.turn.findOpen(k); waiting != nil {
		waiting.excused = b.Kind == ApprovalRequest
		return
	}
	// Some histories hold the call only inside its approval.
	if c.turn.find(k) == nil && c.carried.findOpen(k) == nil {
		c.carried.add(&call{site: at, item: b.Item, turn: c.turns, async: true, excused: true})
	}
}

func (r *rules) judgeID(id string) Severity {
	if id == "" && r.idNeeded || r.idChars != "" && !madeOf(id, r.idChars) {
		return Error
	}
	switch {
	case r.idMax > 0 && utf8.RuneCountInString(id) > r.idMax:
		return Error
	case r.idDoubt > 0 && utf8.RuneCountInString(id) > r.idDoubt:
		return Warning
	}
	return ""
}

// madeOf reports whether id holds only ASCII letters, digits and extra.
func madeOf(id, extra string) bool {
	for i := range len(id) {
		if !isAlphanumeric(id[i]) && strings.IndexByte(extra, id[i]) < 0 {
			return false
		}
	}
	return true
}

func isAlphanumeric(b byte) bool {
	return 'a' <= b && b <= 'z' || '0' <= b && b <= '9' || 'A' <= b && b <= 'Z'
}

func (c *Checker) site(m *Message, i int) site {
	b := &m.Blocks[i]
	return site{id: b.ID, tool: b.Tool, index: c.count, block: i, line: cmp.Or(b.Line, m.Line), family: b.kin()}
}

func (c *Checker) messageSite(m *Message) site { return site{index: c.count, line: m.Line} }

func (c *Checker) report(rule Rule, severity Severity, at site, s situation) {
	c.found = append(c.found, c.finding(rule, severity, at, s))
}

func (c *Checker) finding(rule Rule, severity Severity, at site, s situation) Finding {
	f := Finding{Rule: rule, Severity: severity, CallID: at.id, Tool: at.tool, Index: at.index, Block: at.block, Line: at.line}
	s.family = at.family
	if f.Message = explanations[rule]; f.Message == "" {
		c.rules.words(&f, s)
	}
	return f
}
