package pairing

// site is where a block stands, and what a finding says about it.
type site struct {
	id, tool           string
	index, block, line int
	family             family
}

func (s site) before(other site) bool {
	return s.index < other.index || s.index == other.index && s.block < other.block
}

// call is one occurrence of a call. Ids can repeat, so occurrences are told
// apart by position.
type call struct {
	site
	item       string
	turn       int // which assistant turn made it
	answeredIn int // the turn after which its final result came

	settled    bool // it takes no further result
	running    bool // it has had a progress result, and awaits the final one
	late       bool // its result came after other content
	doubled    bool // already reported as a duplicate call
	async      bool
	excused    bool // it may stay unanswered
	undeclared bool
	doubtful   bool
}

// key is what a result is matched on.
type key struct {
	by     matchBy
	family family // with byID
	text   string
}

type matchBy uint8

const (
	byID matchBy = iota
	byItem
	byTool
	byToolWithoutID
)

func (by matchBy) key(text string) key { return key{by: by, text: text} }

func idKey(id string, f family) key { return key{byID, f, id} }

func (c *call) has(k key) bool {
	switch k.by {
	case byID:
		return c.id == k.text && c.family == k.family
	case byItem:
		return c.item == k.text
	case byTool:
		return c.tool == k.text
	default:
		return c.id == "" && c.tool == k.text
	}
}

// scanLimit is the most calls that are searched one by one. Usual turns stay
// below it and never touch a map; huge ones stay linear.
const scanLimit = 32

// callSet holds calls in order. A pointer into it lasts until the next add.
type callSet struct {
	calls []call
	open  int
	// index lists the positions of each key, less settled ones at the front.
	// It covers calls[:indexed].
	index   map[key][]int
	indexed int
}

func (s *callSet) add(c *call) {
	s.calls = append(s.calls, *c)
	s.open++
}

func (s *callSet) settle(c *call) {
	c.settled = true
	s.open--
}

func (s *callSet) reset() {
	*s = callSet{calls: s.calls[:0]}
}

// unsettled returns a copy of the open calls, as calls that the server holds.
func (s *callSet) unsettled() callSet {
	var held callSet
	for _, c := range s.calls {
		if !c.settled {
			c.index, c.block, c.line = 0, HeldByServer, 0
			held.add(&c)
		}
	}
	return held
}

// find returns the earliest open call with the key, else the latest settled
// one, else nil.
func (s *callSet) find(k key) *call {
	if len(s.calls) > scanLimit {
		return s.findIndexed(k)
	}
	var last *call
	for i := range s.calls {
		if c := &s.calls[i]; c.has(k) {
			if !c.settled {
				return c
			}
			last = c
		}
	}
	return last
}

func (s *callSet) findOpen(k key) *call {
	if s.open == 0 {
		return nil
	}
	if c := s.find(k); c != nil && !c.settled {
		return c
	}
	return nil
}

func (s *callSet) findIndexed(k key) *call {
	if s.index == nil {
		s.index = map[key][]int{}
	}
	for ; s.indexed < len(s.calls); s.indexed++ {
		c := &s.calls[s.indexed]
		for _, own := range [...]key{idKey(c.id, c.family), byItem.key(c.item), byTool.key(c.tool), byToolWithoutID.key(c.tool)} {
			if c.has(own) {
				s.index[own] = append(s.index[own], s.indexed)
			}
		}
	}
	at := s.index[k]
	if len(at) == 0 {
		return nil
	}
	for len(at) > 1 && s.calls[at[0]].settled {
		at = at[1:]
	}
	s.index[k] = at
	return &s.calls[at[0]]
}
