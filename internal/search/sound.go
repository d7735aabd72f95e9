package search

import (
	"slices"

	"github.com/racehunt/racehunt/internal/runner"
	"github.com/racehunt/racehunt/internal/sched"
)

// Sound reports whether a State that was read from a file is one that a search could have reached.
func (s *Search) Sound() bool {
	census, native := s.Census, s.Native
	switch {
	case s.Next < 0 || s.NextIter < 0 || s.Totals.Schedules < 0 || s.Totals.Iters < 0:
	case slices.Contains(s.Findings, nil) || len(s.Doubts) > 0:
	case s.Role == Surveyor && (census == nil || slices.ContainsFunc(census.Entries, unsoundEntry)):
	case native != nil && (native.Whole == nil || native.Served == nil || slices.Contains(native.Whole.Tests, (*runner.NativeTest)(nil))):
	case s.Profile != nil && slices.ContainsFunc(s.Profile.Aims, func(aim sched.Aim) bool { return aim.Count < 1 }):
	case s.Next > 0 && !s.Done && s.Limits.MaxSteps < 1:
	default:
		return true
	}
	return false
}

func unsoundEntry(e *Entry) bool { return e == nil || e.Stop == Escapes && e.Outsider == nil }
