package hosted

import "slices"

// Position is where a content stands in a history. Two calls can be equal in
// every field, so only this tells them apart.
type Position struct{ Message, Content int }

// PendingRule returns the hosted calls that must go out as server_tool_use.
type PendingRule func(history []Message) []Position

// Pending is the correct rule: the hosted calls that no later result settles. A
// result settles the open call whose content id it carries, else the earliest
// open one with its call id.
func Pending(history []Message) []Position {
	at := func(p Position) *Content { return &history[p.Message].Contents[p.Content] }
	var open []Position
	for i, m := range history {
		for j := range m.Contents {
			switch c := &m.Contents[j]; c.Kind {
			case Call:
				open = append(open, Position{i, j})
			case Result:
				settled := slices.IndexFunc(open, func(p Position) bool { return c.ID != "" && at(p).ID == c.ID && at(p).CallID == c.CallID })
				if settled < 0 {
					settled = slices.IndexFunc(open, func(p Position) bool { return at(p).CallID == c.CallID })
				}
				if settled >= 0 {
					open = slices.Delete(open, settled, settled+1)
				}
			}
		}
	}
	return slices.DeleteFunc(open, func(p Position) bool { return !at(p).Hosted })
}

// NonePending is the original fault: every call goes out as tool_use.
func NonePending([]Message) []Position { return nil }

// PendingByIDSet is the first attempt at a fix: the hosted calls whose id no
// result has. An old result hides a new call that reuses its id.
func PendingByIDSet(history []Message) []Position {
	answered := map[string]bool{}
	for _, m := range history {
		for _, c := range m.Contents {
			if c.Kind == Result {
				answered[c.CallID] = true
			}
		}
	}
	var pending []Position
	for i, m := range history {
		for j, c := range m.Contents {
			if c.Kind == Call && c.Hosted && !answered[c.CallID] {
				pending = append(pending, Position{i, j})
			}
		}
	}
	return pending
}
