package dpor

import "slices"

// Objects that no trace names.
const (
	files    = 1<<64 - 1 - iota // the whole file system, whose names can alias
	clock                       // the time, and the timers that are set
	network                     // sockets and pipes, which affect each other
	readings                    // of the clock, each of which gives a later time
)

// A footprint is the shared state that a move depends on or changes.
type footprint struct {
	accesses []access
	sway     sway
	// involved is unset for a goroutine from before the test, and for its timers, until it has met the test's.
	involved bool
}

// A sway is what a move conflicts with besides the accesses to its objects.
type sway uint8

const (
	nothing sway = iota
	theTest      // every involved move
	everything
)

func (f *footprint) widen(to sway) {
	f.sway, f.involved = max(f.sway, to), f.involved || to > nothing
}

func (f *footprint) sways(other *footprint) bool {
	return f.sway == everything || f.sway == theTest && other.involved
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
	if f.sways(other) || other.sways(f) {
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
	s.sway, s.involved = max(s.sway, m.sway), s.involved || m.involved
	for _, a := range m.accesses {
		if a.object > m.objects && a.object < readings {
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
