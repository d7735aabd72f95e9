package sched

// What a process's warm-up leaves behind may be what the program starts on first
// use, which later schedules need. Or it may be what each run of the test leaves,
// which would only put steps and timers into them that go test's one run lacks.

// KeepSurvivors adds the goroutines and timers that are still alive to the residents,
// and makes the present the time at which every later schedule starts. With onceOnly,
// it keeps only what a global sync.Once has started.
func (s *Scheduler) KeepSurvivors(onceOnly bool) {
	for t := s.living; t != nil; t = t.after {
		if !t.resident && t.State != Frozen && (!onceOnly || t.InOnce > 0) {
			t.resident = true
			t.Key = Mix(t.Key, uint64(len(s.residents))) // its old key will be handed out again
			s.residents = append(s.residents, t)
		}
	}
	s.clock.start = s.clock.now
	for _, t := range s.clock.timers {
		t.resident = t.resident || !onceOnly || t.inOnce
	}
}

// Leftovers returns the site of each goroutine and timer that onceOnly would not keep.
func (s *Scheduler) Leftovers() (sites []uint32) {
	for t := s.living; t != nil; t = t.after {
		if !t.resident && t.InOnce == 0 {
			sites = append(sites, t.Origin.Site)
		}
	}
	for _, t := range s.clock.timers {
		if !t.resident && !t.inOnce {
			sites = append(sites, t.Origin.Site)
		}
	}
	return sites
}
