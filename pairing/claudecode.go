package pairing

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/racehunt/racehunt/pairing/internal/outline"
)

func isClaudeLine(n *node) bool {
	return isClaudeMessage(n) || n.Has("uuid") && n.Get("parentUuid").Kind != outline.Absent
}

func isClaudeMessage(n *node) bool {
	kind := n.Str("type")
	return (kind == "user" || kind == "assistant") && n.Get("message").Has("content")
}

// claudeLine is one line of a Claude Code log: a node of its tree.
type claudeLine struct {
	Message
	isMessage  bool // else it is only a link in the chain
	parentUUID string
	messageID  string
	agent      string
	sidechain  bool
	meta       bool // text that the client added, such as a skill's instructions
	unlinked   bool // it has no parentUuid at all, as in stream-json output
	boundary   bool // a compaction
	preserves  bool // which keeps some older lines in context

	afterGap bool // its parent is not in the file
	strays   []stray

	parent   *claudeLine
	children []*claudeLine
	thread   *claudeThread
	position int
	replaced bool // a later line has the same uuid
	onPath   bool
	taken    bool
}

func (l *claudeLine) isResult() bool { return l.isMessage && l.Role == User && l.has(Result) }
func (l *claudeLine) hasCall() bool  { return l.has(Call) }

// claudeLog gathers the lines of a file.
type claudeLog struct {
	lines   []*claudeLine
	byUUID  map[string]*claudeLine
	outside []stray // in lines that are no message
}

func (c *claudeLog) add(n *node) {
	compaction := n.Get("compactMetadata")
	line := &claudeLine{
		parentUUID: n.Str("parentUuid"),
		agent:      cmp.Or(n.Str("agentId"), n.Str("parent_tool_use_id")),
		sidechain:  n.Is("isSidechain") || n.Has("parent_tool_use_id"),
		meta:       n.Is("isMeta"),
		unlinked:   n.Get("parentUuid").Kind == outline.Absent,
		boundary:   n.Str("subtype") == "compact_boundary",
		preserves:  compaction.Has("preservedSegment") || compaction.Has("preservedMessages"),
		position:   len(c.lines),
	}
	if isClaudeMessage(n) && !n.Is("isApiErrorMessage") {
		message := n.Get("message")
		line.Message, _ = anthropicTools{}.message(message) // the line's type is the role
		if line.Role = User; n.Str("type") == "assistant" {
			line.Role, line.messageID = Assistant, message.Str("id")
		}
		line.isMessage = true
	}
	switch kind := n.Str("type"); {
	case line.isMessage:
		line.strays = straysIn(n.Get("message"))
	case kind != "progress" && kind != "attachment" && kind != "system": // these only speak of calls
		c.outside = appendStrays(c.outside, n)
	}
	line.Line = int(n.Line)
	c.lines = append(c.lines, line)
	if uuid := n.Str("uuid"); uuid != "" {
		if c.byUUID == nil {
			c.byUUID = map[string]*claudeLine{}
		}
		if earlier := c.byUUID[uuid]; earlier != nil {
			earlier.replaced = true
		}
		c.byUUID[uuid] = line
	}
}

// claudeThread is the main conversation, or that of one subagent.
type claudeThread struct {
	name      string
	lines     []*claudeLine
	responses map[string][]*claudeLine // the assistant lines of each message.id
}

func (c *claudeLog) conversations() (all []*Conversation) {
	c.lines = slices.DeleteFunc(c.lines, func(l *claudeLine) bool { return l.replaced })
	for _, line := range c.lines {
		if !line.boundary {
			line.parent = c.byUUID[line.parentUUID]
			line.afterGap = line.parent == nil && line.parentUUID != ""
		}
	}
	for _, thread := range c.threads() {
		if conversation := thread.conversation(); conversation != nil {
			all = append(all, conversation)
		}
	}
	return all
}

// threads sorts the lines into conversations, the main one first.
func (c *claudeLog) threads() []*claudeThread {
	threads := []*claudeThread{{}}
	byAgent := map[string]*claudeThread{}
	for _, line := range c.lines {
		switch {
		case !line.sidechain:
			line.thread = threads[0]
		case line.agent != "":
			if byAgent[line.agent] == nil {
				byAgent[line.agent] = &claudeThread{name: "subagent " + line.agent}
				threads = append(threads, byAgent[line.agent])
			}
			line.thread = byAgent[line.agent]
		}
	}
	for _, line := range c.lines {
		if line.thread == nil {
			// Claiming lines on the way up also ends a cycle.
			own := &claudeThread{name: fmt.Sprintf("subagent at line %d", line.Line)}
			var chain []*claudeLine
			up := line
			for ; up != nil && up.thread == nil; up = up.parent {
				up.thread, chain = own, append(chain, up)
			}
			if up == nil || !up.sidechain || up.thread == own {
				threads = append(threads, own)
			} else {
				for _, member := range chain {
					member.thread = up.thread
				}
			}
		}
		line.thread.lines = append(line.thread.lines, line)
	}
	return threads
}

// link completes the tree and returns the line at which the conversation ends.
func (t *claudeThread) link() (leaf *claudeLine) {
	t.responses = make(map[string][]*claudeLine, len(t.lines)/2) // about every other line is the assistant's
	for i, line := range t.lines {
		// The line before a lost one is the best guess at where the chain went.
		if (line.unlinked || line.afterGap) && i > 0 {
			line.parent = t.lines[i-1]
		}
		if line.parent != nil && line.parent.thread != t && line.sidechain {
			line.parent = nil
		}
		if line.parent != nil && line.parent.thread == t {
			line.parent.children = append(line.parent.children, line)
		}
		if line.messageID != "" {
			t.responses[line.messageID] = append(t.responses[line.messageID], line)
		}
		if line.isMessage {
			leaf = line
		}
	}
	return leaf
}

// conversation rebuilds the messages as they would be sent, or returns nil.
func (t *claudeThread) conversation() *Conversation {
	var path []*claudeLine
	for line := t.link(); line != nil && !line.onPath; line = line.parent {
		line.onPath = true
		path = append(path, line)
	}
	if len(path) == 0 {
		return nil
	}
	c := &Conversation{Format: ClaudeCode, Name: t.name}
	compaction := t.lastCompaction(path[0])
	doubted := t.perhapsPreserved(compaction)
	// Such text follows one result while others are awaited. It is no new prompt.
	for len(path) > 1 && (path[0].meta && !path[0].isResult() || !path[0].isMessage) {
		path = path[1:]
	}
	beforeGap := map[string]bool{} // calls whose results may have been in a lost line
	var response []*claudeLine     // the latest
	overdue := 0                   // blocks of the latest turn that came in earlier responses
	gap := false
	c.Messages = make([]Message, 0, len(path))
	for _, line := range slices.Backward(path) {
		if line.afterGap {
			gap = true
			addIDs(beforeGap, response)
		}
		if !line.isMessage || line.taken || line.thread != t {
			continue
		}
		lines := []*claudeLine{line}
		if line.Role == Assistant {
			if line.messageID != "" {
				lines = t.responses[line.messageID]
			}
			if gap && slices.ContainsFunc(response, (*claudeLine).hasCall) {
				c.join(Message{Role: User, Line: line.Line})
			}
			overdue = 0
			if n := len(c.Messages); n > 0 && c.Messages[n-1].Role == Assistant && line.messageID != "" {
				overdue = len(c.Messages[n-1].Blocks)
			}
			response, gap = lines, false
			lines = slices.Concat(lines, resultsUnder(lines))
		}
		for _, line := range lines {
			line.taken = true
			c.join(line.Message)
		}
	}
	c.doubt = func(f *Finding) bool { return doubted[f.CallID] || f.Rule == MissingResult && beforeGap[f.CallID] }
	c.noteOverdue(overdue)
	t.account(c, compaction)
	return c
}

// noteOverdue looks at the first blocks of the last turn. A log may end on calls
// that are still running, but hardly on ones that the model has since talked past.
func (c *Conversation) noteOverdue(blocks int) {
	if blocks == 0 {
		return
	}
	turn, answered := len(c.Messages)-1, map[string]bool{}
	if reply := &c.Messages[turn]; reply.Role != Assistant {
		if reply.has(Text) {
			return // the checker reports these
		}
		reply.addIDs(answered)
		turn--
	}
	for j, b := range c.Messages[turn].Blocks[:blocks] {
		if b.Kind == Call && !answered[b.ID] {
			c.notes = append(c.notes, c.warning(MissingResult, turn, j, "The model has replied again, and this call still has no result."))
		}
	}
}

// account lists the gaps in the chain, and the calls that c does not hold.
func (t *claudeThread) account(c *Conversation, compaction *claudeLine) {
	for _, line := range t.lines {
		if line.afterGap {
			c.list(Unchecked{What: "a lost line: the chain is broken where parentUuid names a line that is not in the file", Line: line.Line, IDs: []string{line.parentUUID}})
		}
		c.noteUnread(line.strays)
		switch {
		case line.taken:
		case compaction != nil && line.position < compaction.position:
			c.leaveOut(&line.Message, beforeCompaction)
		default:
			c.leaveOut(&line.Message, "a call or result on a branch that does not lead to the last message")
		}
	}
}

// resultsUnder finds the results of one response, which parallel calls put on
// forks that the path does not take.
func resultsUnder(response []*claudeLine) []*claudeLine {
	var results []*claudeLine
	for queue := slices.Clone(response); len(queue) > 0; queue = queue[1:] {
		for _, child := range queue[0].children {
			if child.taken || child.isMessage && !child.isResult() {
				continue
			}
			child.taken = true
			queue = append(queue, child)
			if child.isMessage {
				results = append(results, child)
			}
		}
	}
	slices.SortFunc(results, func(a, b *claudeLine) int { return cmp.Compare(a.position, b.position) })
	return results
}

// join appends m, to the last message if that has the same role.
func (c *Conversation) join(m Message) {
	if n := len(c.Messages); n > 0 && c.Messages[n-1].Role == m.Role {
		c.Messages[n-1].Blocks = append(c.Messages[n-1].Blocks, m.Blocks...)
		return
	}
	c.Messages = append(c.Messages, m)
}

// lastCompaction returns the latest boundary before leaf, or nil.
func (t *claudeThread) lastCompaction(leaf *claudeLine) *claudeLine {
	for _, line := range slices.Backward(t.lines) {
		if line.boundary && line.position < leaf.position {
			return line
		}
	}
	return nil
}

// perhapsPreserved returns the ids in lines that a compaction may have kept in
// context. How they are spliced in is unsettled, so their faults are warnings.
func (t *claudeThread) perhapsPreserved(compaction *claudeLine) map[string]bool {
	ids := map[string]bool{}
	if compaction != nil && compaction.preserves {
		addIDs(ids, t.lines[:slices.Index(t.lines, compaction)])
	}
	return ids
}

func addIDs(ids map[string]bool, lines []*claudeLine) {
	for _, line := range lines {
		line.addIDs(ids)
	}
}
