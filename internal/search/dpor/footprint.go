package dpor

import "slices"

// files stands for the whole file system, whose names can alias.
const files = 1<<64 - 1

// A footprint is the shared state that a move depends on or changes.
type footprint struct {
	accesses []access
	global   bool // it conflicts with every other
}

type access struct {
	object uint64
	shared bool // it commutes with other shared accesses
	done   bool // it is WaitGroup.Done
}

func (f *footprint) touch(a access) {
	if a.object != 0 && !slices.Contains(f.accesses, a) {
		f.accesses = append(f.accesses, a)
	}
}

func (f *footprint) touches(object uint64) bool {
	return slices.ContainsFunc(f.accesses, func(a access) bool { return a.object == object })
}

func (f *footprint) conflicts(other *footprint) bool {
	if f.global || other.global {
		return true
	}
	for _, a := range f.accesses {
		for _, b := range other.accesses {
			if a.object == b.object && (!a.shared || !b.shared) {
				return true
			}
		}
	}
	return false
}

// A sleeper is a goroutine whose next move has been explored from an earlier
// state. Until something conflicts with that move, it can show nothing new.
type sleeper struct {
	footprint // of the move, with any of its values
	key       uint64
	// unnamed is set if the move brought in an object, whose number means
	// something else in another schedule.
	unnamed bool
}

func (s *sleeper) include(m *move) {
	s.global = s.global || m.global
	for _, a := range m.accesses {
		if a.object > m.objects && a.object != files {
			s.unnamed = true
		} else {
			s.touch(a)
		}
	}
}

// wokenBy reports whether the first of moves conflicts with the sleeper's.
func (s *sleeper) wokenBy(moves []move) bool {
	by := &moves[0].footprint
	if s.conflicts(by) {
		return true
	}
	if !s.unnamed {
		return false
	}
	// The objects have their present numbers where this schedule gets round to the move.
	own := nextOf(s.key, moves)
	return own == nil || own.conflicts(by)
}

func nextOf(key uint64, moves []move) *move {
	for i := range moves {
		if moves[i].key == key {
			return &moves[i]
		}
	}
	return nil
}
