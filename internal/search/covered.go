package search

import (
	"cmp"
	"fmt"

	"github.com/racehunt/racehunt/internal/search/dpor"
	"github.com/racehunt/racehunt/internal/text"
)

// sayCovered says what an exhaustive search has shown, given the bound that it has finished.
func (s *Search) sayCovered(covered int, gap dpor.Gap) {
	s.Exhausted, s.Covered = false, ""
	if len(s.Findings()) > 0 {
		return
	}
	if len(s.Uncontrolled) > 0 {
		covered, gap = -1, "some of its subtests cannot be controlled"
	}
	shown := "no schedule fails"
	if covered != dpor.Unbounded {
		shown = fmt.Sprintf("no schedule with at most %s fails", text.Counted(covered, "preemption"))
	}
	why := cmp.Or(string(gap), "the search was stopped before its end")
	s.Exhausted = covered >= s.bound()
	switch {
	case s.Exhausted:
		s.Covered = fmt.Sprintf("exhausted: %s, %s", shown, s.assumptions())
	case covered < 0:
		s.Covered = fmt.Sprintf("incomplete: %s; it finished no bound on preemptions", why)
	default:
		s.Covered = fmt.Sprintf("incomplete: %s; %s, %s", why, shown, s.assumptions())
	}
}

func (s *Search) assumptions() string {
	inputs := "with one fixed set of random numbers, map orders and clock phase"
	if w := s.Workload; w != nil {
		inputs = fmt.Sprintf("in one conversation of %s (up to %d in a reply) with %s",
			text.Counted(int(w.Iters), "call"), s.batches(), text.Counted(w.Subagents, "subagent"))
	}
	timers := "no timer early"
	if s.Slack > 0 {
		timers = fmt.Sprintf("timers up to %v early in all", s.Slack)
	}
	return fmt.Sprintf("%s, %s, and only the program's own synchronisation reordered "+
		"(not the standard library's private locks); -race was silent", inputs, timers)
}
