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
	var origins []wire.Leak
	for _, leak := range s.Leaking {
		origins = append(origins, leak.Origin())
	}
	return s.suspect(ctx, s.Usual, origins, slot{})
}

// attendLeaks compares what a passing schedule left behind with what the usual one does.
func (s *Search) attendLeaks(ctx context.Context, result *runner.Result, at slot) (course, error) {
	expect := s.expect(result.Schedule.Plan.Cold)
	more, fewer := expect.OddLeaks(&result.Run)
	if next, err := s.suspect(ctx, result.Schedule, more, at); err != nil || next == changed || s.Done || len(fewer) == 0 {
		return next, err
	}
	// The usual schedule is the one that leaks, unless earlier ones caused the difference.
	j, done := s.judge()
	alone, err := j.Lab.Fresh(ctx, result.Schedule, runner.Verdict)
	done()
	if err != nil {
		return onward, err
	}
	_, confirmed := expect.OddLeaks(&alone.Run)
	confirmed = slices.DeleteFunc(confirmed, func(leak wire.Leak) bool { return !alone.Passed() || !slices.Contains(fewer, leak) })
	if next, err := s.suspect(ctx, s.Usual, confirmed, at); err != nil || next == changed || s.Done {
		return next, err
	}
	for _, leak := range fewer {
		s.ignore(leak)
	}
	return onward, nil
}

// suspect has the judge rule on goroutines that a schedule leaves behind.
func (s *Search) suspect(ctx context.Context, schedule runner.Schedule, leaks []wire.Leak, at slot) (course, error) {
	leaks = slices.DeleteFunc(slices.Clone(leaks), func(leak wire.Leak) bool { return s.leaksAgain(leak, at) })
	if len(leaks) == 0 {
		return onward, nil
	}
	j, done := s.judge()
	defer done()
	j = j.ForLeaks()
	for _, leak := range leaks {
		ruling, f, err := j.Leak(ctx, schedule, leak)
		if err != nil {
			return onward, err
		}
		if next := s.followLeak(ruling, f, leak, at); next == changed || s.Done {
			return next, nil
		}
	}
	return onward, nil
}

// leaksAgain counts a leak towards the finding that it repeats, if it does.
func (s *Search) leaksAgain(leak wire.Leak, at slot) bool {
	f := s.known(runner.LeakOf(leak))
	again := f != nil && f.Stall == 0 && s.KeepGoing
	if again && s.owns(at.index) {
		f.Repeats++
	}
	return again
}

func (s *Search) followLeak(ruling judge.LeakRuling, f *judge.Finding, leak wire.Leak, at slot) course {
	switch {
	case ruling == judge.Leaked:
		if !s.KeepGoing {
			s.ignore(leak)
		}
		return s.found(f, at)
	case ruling == judge.EndsSoon && s.Limits.Drain < judge.LongDrain:
		s.Limits.Drain = judge.LongDrain
	case ruling == judge.EndsLate:
		s.Slow = append(slices.Clip(s.Slow), leak.Origin())
	default:
		s.ignore(leak)
	}
	return onward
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
