package pairing

import (
	"fmt"
	"slices"
	"strings"
)

// Unchecked is one kind of thing that was in the input and was not judged.
type Unchecked struct {
	What  string // one of them, in words
	Count int
	Line  int      // of the first
	IDs   []string // of the first few that have one
	// Unknown says that they hold calls or results which were not understood, so
	// that the input cannot be called sound.
	Unknown bool
}

func (u Unchecked) String() string {
	s := fmt.Sprintf("line %d: %s", u.Line, u.What)
	if len(u.IDs) > 0 {
		s += " (" + strings.Join(u.IDs, ", ") + ")"
	}
	if u.Count > 1 {
		s += fmt.Sprintf("; %d in all", u.Count)
	}
	return s
}

const (
	// These keep the list readable, and its cost in step with the input.
	maxUncheckedIDs   = 5
	maxUncheckedKinds = 50

	tornCall         = "a torn line that holds a request, a call or a result"
	beforeCompaction = "a call or result from before the last compaction, which is no longer sent"
)

// tally is a list with one entry for each kind.
type tally []Unchecked

func (t *tally) add(u Unchecked) {
	if len(*t) >= maxUncheckedKinds && t.index(u) < 0 {
		u.What = "something of yet another kind"
	}
	at := t.index(u)
	if at < 0 {
		at, *t = len(*t), append(*t, Unchecked{What: u.What, Line: u.Line, Unknown: u.Unknown})
	}
	entry := &(*t)[at]
	entry.Count += max(u.Count, 1)
	for _, id := range u.IDs {
		if id != "" && len(entry.IDs) < maxUncheckedIDs && !slices.Contains(entry.IDs, id) {
			entry.IDs = append(entry.IDs, id)
		}
	}
}

func (t tally) index(u Unchecked) int {
	return slices.IndexFunc(t, func(entry Unchecked) bool { return entry.What == u.What && entry.Unknown == u.Unknown })
}

// err names the first thing that was not understood, if there is one.
func (t tally) err() error {
	var torn error
	for _, u := range t {
		if u.What == tornCall {
			torn = fmt.Errorf("%w: %s", ErrTornLine, u)
		} else if u.Unknown {
			return fmt.Errorf("%w: %s", ErrNotUnderstood, u)
		}
	}
	return torn
}

func (c *Conversation) list(u Unchecked) { (*tally)(&c.Unchecked).add(u) }

// leaveOut lists the calls and results of a message that is not judged.
func (c *Conversation) leaveOut(m *Message, why string) {
	for i := range m.Blocks {
		if b := &m.Blocks[i]; b.Kind != Text && b.Kind != Marker {
			c.list(Unchecked{What: why, Line: b.Line, IDs: []string{b.ID}})
		}
	}
}
