package sched

// A Table is a hash table that is emptied in constant time. Unlike a map, it
// is hidden from the race detector. The zero value is empty.
type Table struct {
	slots   []tableSlot
	used    int
	cleared uint32 // how often
}

type tableSlot struct {
	key, value uint64
	generation uint32 // the table's cleared plus 1, if the slot is in use
}

// Clear empties t.
func (t *Table) Clear() { t.used, t.cleared = 0, t.cleared+1 }

// Get returns the value under key.
func (t *Table) Get(key uint64) (value uint64, ok bool) {
	if t.used == 0 {
		return 0, false
	}
	if s := t.slotOf(key); s.generation > t.cleared {
		return s.value, true
	}
	return 0, false
}

// Swap stores value under key and returns what was there.
func (t *Table) Swap(key, value uint64) (old uint64, ok bool) {
	if 2*t.used >= len(t.slots) {
		t.grow()
	}
	s := t.slotOf(key)
	if ok = s.generation > t.cleared; ok {
		old = s.value
	} else {
		t.used++
	}
	*s = tableSlot{key, value, t.cleared + 1}
	return old, ok
}

// slotOf returns the slot that holds key, or the free one that would.
func (t *Table) slotOf(key uint64) *tableSlot {
	mask := uint64(len(t.slots) - 1)
	for i := key * 0x9e3779b97f4a7c15 >> 32 & mask; ; i = (i + 1) & mask {
		if s := &t.slots[i]; s.generation <= t.cleared || s.key == key {
			return s
		}
	}
}

func (t *Table) grow() {
	old := t.slots
	t.slots = make([]tableSlot, max(2*len(old), 16))
	for _, s := range old {
		if s.generation > t.cleared {
			*t.slotOf(s.key) = s
		}
	}
}
