package sched

// maxDrawSites is how many places that draw random numbers a trace names.
const maxDrawSites = 32

// Draw returns random bits for a goroutine. They depend only on the plan's data
// seed, and on the occasion, which tells this draw from the goroutine's others.
func (s *Scheduler) Draw(t *Task, occasion uint64) uint64 {
	data := s.plan.Data
	if order := s.plan.Order; order != nil && t.redraws == t.steps+1 {
		data = Mix(data, order.Redraw)
	}
	return Mix(data^t.Key, occasion)
}

// FollowsDraws reports whether Drawing has any use. Only explanations have.
func (s *Scheduler) FollowsDraws() bool {
	return s.WantsStacks() || s.plan.Order != nil && s.plan.Order.Redraw != 0
}

// Drawing notes the site for which t is about to draw. It reports whether that is one for MarkDraw.
func (s *Scheduler) Drawing(t *Task, site uint32) bool {
	t.redraws = 0
	if order := s.plan.Order; order != nil && order.Redraw != 0 && order.RedrawAt == site {
		t.redraws = t.steps + 1
	}
	for _, known := range s.drawSites {
		if known == site {
			return false
		}
	}
	return s.WantsStacks() && len(s.drawSites) < maxDrawSites
}

// MarkDraw adds to the trace the first draw at a site.
func (s *Scheduler) MarkDraw(at Point) {
	s.drawSites = append(s.drawSites, at.Site)
	s.mark(MarkDraw, 0, at)
}
