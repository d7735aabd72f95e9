package search

import (
	"context"
	"path"
	"slices"

	"github.com/racehunt/racehunt/internal/judge"
	"github.com/racehunt/racehunt/internal/runner"
	"github.com/racehunt/racehunt/internal/worker/wire"
)

// expect returns what needs no attention in a schedule. What a new process
// leaves behind includes all that starts on first use, so it is judged only if
// every schedule has one.
func (s *Search) expect(cold bool) wire.Expect {
	return wire.Expect{Solo: s.NeedsQuiet(), Known: s.Known,
		AnyLeaks: s.Leaks == NoLeaks || cold != s.Isolated, Leaks: s.Leaking, Ignored: s.Ignored, Slow: s.Slow}
}

// learnLeaks finds out which of the usual schedule's leaks outlast a long wait.
func (s *Search) learnLeaks(ctx context.Context, usual *runner.Result) (course, error) {
	s.Leaking = usual.Leaks
	if usual.TimerSet {
		schedule := s.Usual
		schedule.Plan.Drain = judge.LongDrain
		patient, err := s.runner(0).Run(ctx, schedule, runner.Verdict)
		if err != nil {
			return onward, err
		}
		if patient.Passed() && !slices.Equal(patient.Leaks, usual.Leaks) {
			s.Leaking, s.Limits.Drain = patient.Leaks, judge.LongDrain
		}
	}
	if s.Leaks != AllLeaks {
		return onward, nil
	}
	for _, leak := range s.Leaking {
		if next, err := s.suspect(ctx, s.Usual, leak.Origin(), slot{}); err != nil || next == changed || s.Done {
			return next, err
		}
	}
	return onward, nil
}

// attendLeaks compares what a passing schedule left behind with what the usual one does.
func (s *Search) attendLeaks(ctx context.Context, result *runner.Result, at slot) (course, error) {
	expect := s.expect(result.Schedule.Plan.Cold)
	more, fewer := expect.OddLeaks(&result.Run)
	for _, leak := range more {
		if next, err := s.suspect(ctx, result.Schedule, leak, at); err != nil || next == changed || s.Done {
			return next, err
		}
	}
	if len(fewer) == 0 {
		return onward, nil
	}
	// The usual schedule is the one that leaks, unless earlier ones caused the difference.
	j, done := s.judge()
	alone, err := j.Lab.Fresh(ctx, result.Schedule, runner.Verdict)
	done()
	if err != nil {
		return onward, err
	}
	_, confirmed := expect.OddLeaks(&alone.Run)
	for _, leak := range fewer {
		if slices.Contains(confirmed, leak) && alone.Passed() {
			if next, err := s.suspect(ctx, s.Usual, leak, at); err != nil || next == changed || s.Done {
				return next, err
			}
		}
		s.ignore(leak)
	}
	return onward, nil
}

// suspect has the judge rule on a goroutine that a schedule leaves behind.
func (s *Search) suspect(ctx context.Context, schedule runner.Schedule, leak wire.Leak, at slot) (course, error) {
	if f := s.known(runner.LeakOf(leak)); f != nil && f.Stall == 0 && s.KeepGoing {
		if s.owns(at.index) {
			f.Repeats++
		}
		return onward, nil
	}
	j, done := s.judge()
	defer done()
	ruling, f, err := j.Leak(ctx, schedule, leak)
	switch {
	case err != nil:
		return onward, err
	case ruling == judge.Leaked:
		if !s.KeepGoing {
			s.ignore(leak)
		}
		return s.found(f, at), nil
	case ruling == judge.EndsSoon && s.Limits.Drain < judge.LongDrain:
		s.Limits.Drain = judge.LongDrain
	case ruling == judge.EndsLate:
		s.Slow = append(slices.Clip(s.Slow), leak.Origin())
	default:
		s.ignore(leak)
	}
	return onward, nil
}

func (s *Search) ignore(leak wire.Leak) {
	if !slices.Contains(s.Ignored, leak.Origin()) {
		s.Ignored = append(slices.Clip(s.Ignored), leak.Origin())
	}
}

// AllNotes returns the notes, with one for each leak that every schedule had.
func (s *State) AllNotes() []string {
	notes := slices.Clone(s.Notes)
	for _, leak := range s.Leaking {
		note := "every schedule leaves " + path.Base(leak.Func) + " behind (a finding with -leaks all)"
		if !slices.Contains(s.Ignored, leak.Origin()) && !slices.Contains(s.Slow, leak.Origin()) && !slices.Contains(notes, note) {
			notes = append(notes, note)
		}
	}
	return notes
}
