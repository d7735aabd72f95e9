package sched

// randomWalk picks evenly among the goroutines that can run.
type randomWalk struct{ s *Scheduler }

func (*randomWalk) admit(_, _ *Task) {}

func (w *randomWalk) pick(running *Task, _ bool) *Task {
	return w.s.ready.any(running, &w.s.rand)
}
