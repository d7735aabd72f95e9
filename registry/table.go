package registry

// table is the unsynchronised state behind every form of registry. It is a
// slice because agents load few tools, and scanning those beats hashing.
type table struct {
	slots   []slot
	ops     int // operations so far: the clock that measures windows
	windows int
}

// slot outlives its tool, to remember who removed it.
type slot struct {
	name string
	tool *Tool // nil while removed

	window, removedOp int
	removedBy         string
	removedAt         Site
}

func (s *slot) openWindow() Window {
	return Window{ID: s.window, Tool: s.name, RemovedBy: s.removedBy, RemovedAt: s.removedAt}
}

func newTable(tools []*Tool) table {
	t := table{slots: make([]slot, 0, len(tools))}
	for _, tool := range tools {
		t.add(tool, unobserved{})
	}
	return t
}

func (t *table) find(name string) *slot {
	slots := t.slots
	for i := range slots {
		if slots[i].name == name {
			return &slots[i]
		}
	}
	return nil
}

func (t *table) lookup(name string) (*Tool, error) {
	s := t.find(name)
	if s == nil {
		return nil, &Miss{Tool: name}
	}
	if tool := s.tool; tool != nil {
		return tool, nil
	}
	return nil, &Miss{Tool: name, Window: s.openWindow()}
}

func (t *table) tools() []*Tool {
	tools := make([]*Tool, 0, len(t.slots))
	for i := range t.slots {
		if tool := t.slots[i].tool; tool != nil {
			tools = append(tools, tool)
		}
	}
	return tools
}

func (t *table) add(tool *Tool, o Observer) {
	switch s := t.find(tool.Name); {
	case s == nil:
		t.slots = append(t.slots, slot{name: tool.Name, tool: tool})
	case s.tool == nil:
		s.tool = tool
		o.Returned(s.openWindow(), t.ops-s.removedOp)
	}
}

// load is add as an operation of its own.
func (t *table) load(tool *Tool, o Observer) {
	t.ops++
	t.add(tool, o)
}

func (t *table) removeAll(by string, at Site) {
	t.ops++
	for i := range t.slots {
		t.remove(&t.slots[i], by, at)
	}
}

func (t *table) remove(s *slot, by string, at Site) {
	if s.tool == nil {
		return
	}
	t.windows++
	s.tool, s.window, s.removedOp, s.removedBy, s.removedAt = nil, t.windows, t.ops, by, at
}
