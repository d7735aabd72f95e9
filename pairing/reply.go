package pairing

import (
	"cmp"
	"strings"
)

// reply sums up the messages since the latest assistant turn.
type reply struct {
	messages int
	results  int
	late     int  // calls marked late
	text     bool // other content has been seen
	system   bool // a System message has been seen
	breakAt  int  // index of the first message with either

	lastResult site // the call answered last, and so the order of results
}

func (c *Checker) addReply(m *Message) {
	r := &c.reply
	if r.messages > 0 && c.rules.oneReply {
		c.report(SameRoleTwice, c.rules.sameRole, c.messageSite(m), situation{})
	}
	r.messages++
	c.spoken = true
	if m.Role == User {
		c.lastPrompt = c.count
	}
	if m.Role == System {
		c.interrupt(&r.system)
	}
	text, result := -1, -1
	for i := range m.Blocks {
		switch b := &m.Blocks[i]; b.Kind {
		case Result:
			c.addResult(b, c.site(m, i))
			result = i
		case ApprovalRequest, ApprovalReply:
			c.addApproval(b, c.site(m, i))
		case Marker:
		case Call, HostedCall:
			c.report(WrongRole, c.rules.wrongRole(), c.site(m, i), situation{})
		case HostedResult:
			c.report(ServerToolMismatch, Error, c.site(m, i), situation{shape: hostedOrphan})
			if pending := c.hosted.findOpen(byID.key(b.ID)); pending != nil {
				c.hosted.settle(pending)
			}
		default:
			if m.Role != System {
				c.interrupt(&r.text)
				c.strandHosted()
				text = i
			}
		}
	}
	if text >= 0 && result >= 0 && c.rules.textBeside != "" {
		c.report(TextBesideResults, c.rules.textBeside, c.site(m, result), situation{})
	}
}

// interrupt notes content that ends the run of results.
func (c *Checker) interrupt(seen *bool) {
	if !c.reply.text && !c.reply.system {
		c.reply.breakAt = c.count
	}
	*seen = true
}

// strandHosted reports hosted calls that can no longer get their result: the
// provider resumes them only after a turn of nothing but results.
func (c *Checker) strandHosted() {
	if c.hosted.open == 0 || c.rules.looseHosted {
		return
	}
	for i := range c.hosted.calls {
		if pending := &c.hosted.calls[i]; !pending.settled {
			c.report(ServerToolMismatch, Error, pending.site, situation{shape: hostedStranded})
			c.stranded.add(pending)
		}
	}
	c.hosted.reset()
}

// match finds the call that a result answers, and the set that holds it. The
// call is settled already if the result is a repeat.
func (c *Checker) match(b *Block) (*call, *callSet) {
	k := idKey(b.ID, b.kin())
	if c.rules.optionalIDs {
		if b.ID == "" {
			k = byTool.key(b.Tool)
		} else if c.turn.find(k) == nil {
			k = byToolWithoutID.key(b.Tool)
		}
	}
	if c.rules.looseHosted {
		return c.matchOccurrence(b, k)
	}
	own := c.turn.find(k)
	if own == nil && c.rules.flat {
		own = c.matchOtherFamily(b)
	}
	if own == nil || own.settled {
		if earlier := c.carried.find(k); earlier != nil && (!earlier.settled || earlier.answeredIn == c.turns) {
			return earlier, &c.carried
		}
	}
	return own, &c.turn
}

// matchOtherFamily allows for the Responses outputs that do not mirror their
// call: a function's output answers a tool search or a local shell call too,
// and a local shell's may give the id of the call's item.
func (c *Checker) matchOtherFamily(b *Block) *call {
	switch b.kin() {
	case functionFamily:
		return cmp.Or(c.turn.find(idKey(b.ID, searchFamily)), c.turn.find(idKey(b.ID, localShellFamily)))
	case localShellFamily:
		if named := c.turn.find(byItem.key(b.ID)); named != nil && named.family == localShellFamily {
			return named
		}
	}
	return nil
}

// matchOccurrence takes the open call that the result names, else the earliest
// open one with its id. A call left waiting for approval comes last.
func (c *Checker) matchOccurrence(b *Block, k key) (*call, *callSet) {
	sets := [...]*callSet{&c.turn, &c.carried, &c.hosted}
	if b.Item != "" {
		for _, set := range sets {
			if named := set.findOpen(byItem.key(b.Item)); named != nil && named.id == b.ID {
				return named, set
			}
		}
	}
	own, hosted := c.turn.findOpen(k), c.hosted.findOpen(k)
	if hosted != nil && (own == nil || hosted.before(own.site)) {
		return hosted, &c.hosted
	}
	if waiting := c.carried.findOpen(k); waiting != nil && own == nil {
		return waiting, &c.carried
	}
	return c.turn.find(k), &c.turn
}

func (c *Checker) addResult(b *Block, at site) {
	r := &c.reply
	call, set := c.match(b)
	if call == nil {
		c.addUnmatched(at)
		return
	}
	at.tool = call.tool
	if call.settled {
		if !call.doubled {
			c.report(DuplicateResult, c.rules.duplicateResult, at, situation{})
		}
		return
	}
	if set == &c.turn && !c.rules.flat {
		if !call.running {
			c.judgePlace(call, at)
		} else if !c.rules.looseHosted {
			c.report(DuplicateResult, Warning, at, situation{})
		}
		r.results++
		r.lastResult = call.site
	}
	switch {
	case b.Running && (call.async || c.rules.looseHosted):
		call.running = true
	case b.Running:
		c.report(RunningNotAllowed, Error, at, situation{})
		fallthrough
	default:
		set.settle(call)
		call.answeredIn = c.turns
	}
}

func (c *Checker) addUnmatched(at site) {
	switch {
	case c.rules.flat:
		c.early.add(&call{site: at})
	case c.Stored && c.turns == 0:
	default:
		inRun := len(c.turn.calls) > 0 && !c.reply.text && !c.reply.system
		c.report(OrphanResult, Error, at, situation{afterCalls: inRun})
		c.reply.results++
	}
}

// judgePlace looks at where a call's first result stands in the reply.
func (c *Checker) judgePlace(call *call, at site) {
	r, rules := &c.reply, c.rules
	switch {
	case call.excused:
	case rules.splitResults != "" && r.messages > 1 && r.results > r.late:
		c.report(SplitResults, rules.splitResults, at, situation{})
	case (rules.oneReply || rules.splitResults != "") && r.messages > 1,
		r.text && rules.afterText == Error,
		r.system && rules.afterSystem == Error:
		call.late = true
		r.late++
		if c.lateResults == nil {
			c.lateResults = map[position]position{}
		}
		c.lateResults[position{call.index, call.block}] = position{at.index, at.block}
	case r.text && rules.afterText != "",
		r.system && rules.afterSystem != "":
		c.report(ResultNotFirst, Warning, call.site, situation{ids: call.id, next: r.breakAt})
	case r.results == 0:
	case rules.resultOrder != "" && call.block < r.lastResult.block:
		c.report(ResultOrder, rules.resultOrder, at, situation{})
	}
}

// dueSeverity is that of a result still missing now that the reply is over.
func (c *Checker) dueSeverity() Severity {
	if c.reply.results == 0 {
		return c.rules.ignored
	}
	return Error
}

func (c *call) missing() bool { return !c.settled && !c.running && !c.excused }

// appendUnanswered adds the turn's late calls and, unless severity is empty,
// its unanswered ones. Providers name them all in one text.
func (c *Checker) appendUnanswered(found []Finding, severity Severity, atEnd bool) []Finding {
	var ids []string
	var faulty []*call
	for i := range c.turn.calls {
		if call := &c.turn.calls[i]; call.late || call.missing() && severity != "" && !call.doubtful {
			faulty = append(faulty, call)
			if len(ids) < maxNamedIDs {
				ids = append(ids, call.id)
			}
		}
	}
	s := situation{ids: strings.Join(ids, ", "), next: c.count, atEnd: atEnd && !c.reply.text && !c.reply.system}
	s.unanswered = atEnd && c.reply.messages == 0
	if c.reply.text || c.reply.system {
		s.next = c.reply.breakAt
	}
	for _, call := range faulty {
		rule, severity := MissingResult, severity
		switch {
		case call.late && c.rules.oneReply:
			severity = Error
		case call.late:
			rule, severity = ResultNotFirst, Error
		case c.rules.hostedPrefix != "" && strings.HasPrefix(call.id, c.rules.hostedPrefix):
			rule = ServerToolMismatch
		}
		found = append(found, c.finding(rule, severity, call.site, s))
	}
	return found
}

// maxNamedIDs keeps the report of a huge turn from growing with its square.
const maxNamedIDs = 64

// appendOutstanding adds what is wrong only if the history ends here.
func (c *Checker) appendOutstanding(found []Finding) []Finding {
	if c.rules.flat {
		return c.appendOutstandingFlat(found)
	}
	severity := c.dueSeverity()
	switch {
	case c.rules.log && c.reply.text:
		severity = c.rules.abandoned
	case c.rules.log:
		severity = ""
	case c.reply.messages == 0:
		severity = c.rules.unanswered
	}
	found = c.appendUnanswered(found, severity, true)
	for i := range c.hosted.calls {
		if pending := &c.hosted.calls[i]; !pending.settled && pending.undeclared {
			found = append(found, c.finding(ServerToolMismatch, Error, pending.site, situation{shape: hostedUndeclared}))
		}
	}
	return found
}

func (c *Checker) appendOutstandingFlat(found []Finding) []Finding {
	for i := range c.early.calls {
		if result := &c.early.calls[i]; !result.settled && !c.Stored {
			found = append(found, c.finding(OrphanResult, Error, result.site, situation{}))
		}
	}
	for i := range c.turn.calls {
		call := &c.turn.calls[i]
		severity := Error
		if c.rules.log && call.turn == c.turns {
			if c.lastPrompt <= call.index {
				continue
			}
			severity = c.rules.abandoned
		}
		if call.missing() {
			found = append(found, c.finding(MissingResult, severity, call.site, situation{}))
		}
	}
	return found
}
