package pairing

import "github.com/racehunt/racehunt/pairing/internal/outline"

func isCodexLine(n *node) bool {
	kind := n.Str("type")
	return (kind == "response_item" || kind == "compacted") && n.Get("payload").Kind == outline.Object
}

// codexLog is the history that a Codex rollout has built so far.
type codexLog struct {
	messages []Message
	seen     bool
}

func (l *codexLog) add(line *node) error {
	l.seen = true
	items := []node{*line.Get("payload")}
	if line.Str("type") == "compacted" {
		l.messages, items = nil, items[0].Get("replacement_history").List()
	}
	for _, item := range items {
		kind := item.Str("type")
		if kind == "" && !item.Has("role") {
			continue
		}
		m, err := responsesMessage(&item)
		if err != nil {
			return err
		}
		if kind == "local_shell_call" {
			// Codex always answers it, by the item's id if it has no call id.
			b := &m.Blocks[0]
			if b.Async = false; b.ID == "" {
				b.ID = b.Item
			}
		}
		l.messages = append(l.messages, m)
	}
	return nil
}

func (l *codexLog) conversations() []*Conversation {
	if !l.seen {
		return nil
	}
	return []*Conversation{{Format: Codex, Messages: l.messages}}
}
