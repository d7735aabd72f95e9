package search

import (
	"context"
	"path"
	"slices"

	"github.com/racehunt/racehunt/internal/runner"
)

// watchesLeaks reports whether what a schedule leaves behind is judged. In a
// new process that would include everything that starts on first use.
func (s *Search) watchesLeaks(index int) bool {
	return s.Leaks != NoLeaks && s.cold(index) == s.Isolated
}

// judgeLeaks compares what a passing schedule left behind with what the usual one does.
func (s *Search) judgeLeaks(ctx context.Context, result *runner.Result, at slot) error {
	if !s.watchesLeaks(at.index) || result.Totals.Skipped > 0 {
		return nil
	}
	for _, kind := range without(without(result.Leaks, s.Leaking), s.Ignored) {
		if err := s.reportLeak(ctx, result.Schedule, kind, at); err != nil || s.Done {
			return err
		}
	}
	spared := without(s.Leaking, result.Leaks)
	if len(spared) == 0 {
		return nil
	}
	// The usual schedule is the one that leaks, unless earlier ones caused the difference.
	lab := s.lab()
	defer lab.Close()
	alone, err := lab.Fresh(ctx, result.Schedule, runner.Verdict)
	if lab.Close(); err != nil {
		return err
	}
	err = s.reportUsualLeaks(ctx, without(spared, alone.Leaks), at)
	s.ignore(spared...)
	return err
}

func (s *Search) reportUsualLeaks(ctx context.Context, kinds []string, at slot) error {
	for _, kind := range kinds {
		if err := s.reportLeak(ctx, s.Usual, kind, at); err != nil {
			return err
		}
		if s.ignore(kind); s.Done && len(s.Findings) > 0 {
			break
		}
	}
	return nil
}

// reportLeak makes a finding of a leak, unless the goroutine ends given time or
// is a worker that starts on first use.
func (s *Search) reportLeak(ctx context.Context, schedule runner.Schedule, kind string, at slot) error {
	if s.repeat(runner.LeakOf(kind), at) {
		return nil
	}
	if s.Isolated && s.Leaks == VaryingLeaks {
		// Only a second run in one process could tell it from a worker that starts on first use.
		s.note("some schedules leave %s behind (a finding with -leaks all)", path.Base(kind))
		s.ignore(kind)
		return nil
	}
	lab := s.lab()
	defer lab.Close()
	schedule.Leaks, schedule.Plan.Drain = []string{kind}, longDrain
	once, err := lab.Fresh(ctx, schedule, runner.Steps)
	if err != nil {
		return err
	}
	twice, err := lab.Run(ctx, schedule, runner.Verdict)
	switch leak := runner.LeakOf(kind); {
	case err != nil:
		return err
	case once.Fault.Same(leak) && twice.Fault.Same(leak):
		s.found(&Finding{First: once}, at)
	case !once.Fault.Same(leak) && s.Limits.Drain < longDrain:
		s.Limits.Drain = longDrain
	default:
		s.ignore(kind)
	}
	return nil
}

func (s *Search) ignore(kinds ...string) {
	s.Ignored = slices.Concat(s.Ignored, without(kinds, s.Ignored))
	s.Leaking = without(s.Leaking, kinds)
}

func without(kinds, others []string) []string {
	return slices.DeleteFunc(slices.Clone(kinds), func(kind string) bool { return slices.Contains(others, kind) })
}
