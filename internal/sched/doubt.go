package sched

// A doubt is an escape that may yet turn out to be none: a dial to a port where
// nothing listens, by a test that may be about to start its own server there.
type doubt struct {
	Escape
	object  uintptr // 0 once it is dispelled
	test    *Test
	earlier Failure
}

// Doubt has the schedule end as Escaped, unless Dispel is called for the same object.
func (s *Scheduler) Doubt(object uintptr, why Escape) {
	if s.drainFrom == 0 {
		s.doubts = append(s.doubts, doubt{why, object, s.Culprit(), s.Failure})
	}
}

// Doubts reports whether Doubt has been called for object.
func (s *Scheduler) Doubts(object uintptr) bool {
	for i := range s.doubts {
		if s.doubts[i].object == object {
			return true
		}
	}
	return false
}

// Dispel is described with Doubt.
func (s *Scheduler) Dispel(object uintptr) {
	for i := range s.doubts {
		if s.doubts[i].object == object {
			s.doubts[i].object = 0
		}
	}
}

// confirmDoubt makes an escape of the first doubt that is left. As with Leave, no failure after it counts.
func (s *Scheduler) confirmDoubt() {
	for _, d := range s.doubts {
		if d.object != 0 {
			s.Escape, s.Stopper, s.Failure = d.Escape, d.test, d.earlier
			return
		}
	}
}
