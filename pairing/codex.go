package pairing

import "github.com/racehunt/racehunt/pairing/internal/outline"

func isCodexLine(n *node) bool {
	kind := n.Str("type")
	return (kind == "response_item" || kind == "compacted" || kind == "event_msg") && n.Get("payload").Kind == outline.Object
}

// codexLog is the history that a Codex rollout has built so far. Its zero value
// is that of a file with no such lines.
type codexLog struct{ history *Conversation }

func (l *codexLog) add(line *node) error {
	if line.Str("type") == "event_msg" {
		return nil // it repeats an item, for display
	}
	if l.history == nil {
		l.history = &Conversation{Format: Codex}
	}
	c, items := l.history, line.Get("payload")
	if line.Str("type") == "compacted" {
		for i := range c.Messages {
			c.leaveOut(&c.Messages[i], beforeCompaction)
		}
		c.Messages, items = nil, items.Get("replacement_history")
	}
	for item := range items.Each() {
		if item.Has("type") || item.Has("role") {
			m, err := responsesMessage(item)
			if err != nil {
				return err
			}
			c.Messages = append(c.Messages, m)
		}
		c.noteUnread(straysIn(item))
	}
	return nil
}

func (l *codexLog) conversations() []*Conversation {
	if l.history == nil {
		return nil
	}
	return []*Conversation{l.history}
}
