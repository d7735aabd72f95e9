package search

import (
	"context"
	"path"
	"slices"

	"github.com/racehunt/racehunt/internal/judge"
	"github.com/racehunt/racehunt/internal/runner"
	"github.com/racehunt/racehunt/internal/worker/wire"
)

// LeakPolicy says which goroutine leaks are findings.
type LeakPolicy string

// The policies.
const (
	VaryingLeaks LeakPolicy = "varying" // those that some schedules have and others lack
	AllLeaks     LeakPolicy = "all"
	NoLeaks      LeakPolicy = "none"
)

// Survivors is what is known of the goroutines that outlive a test.
type Survivors struct {
	Usual    []wire.Leak     // what every schedule has left behind
	Schedule runner.Schedule // in which those were seen
	Slow     []wire.Leak     // goroutines that end by themselves, but late
	Ignored  []wire.Leak     // go statements on which the judge has ruled
}

// expect returns what needs no attention in a schedule. What a new process
// leaves behind includes all that starts on first use, so it is judged only if
// every schedule has one.
func (s *Search) expect(cold bool) wire.Expect {
	return wire.Expect{Known: s.Known, AnyLeaks: s.Leaks == NoLeaks || cold != s.Isolated,
		Leaks: s.Survivors.Usual, Ignored: s.Survivors.Ignored, Slow: s.Survivors.Slow}
}

// learnLimits takes the limits from the usual schedule, and finds out which of its leaks outlast a long wait.
func (s *Search) learnLimits(ctx context.Context, usual runner.Schedule, result *runner.Result) (course, error) {
	s.Limits.FairFrom = max(runner.FairFrom, 10*result.Steps)
	s.Limits.MaxSteps = min(max(runner.MinSteps, stepsMargin*result.Steps), runner.MaxSteps)
	s.Survivors.Schedule = usual
	if len(result.Leaks) == 0 || s.Leaks == NoLeaks {
		return onward, nil
	}
	s.Survivors.Usual = result.Leaks
	if result.TimerSet {
		longer := usual
		longer.Plan.Drain = runner.LongDrain
		process := &s.worker(0).detecting
		patient, err := process.Run(ctx, longer, runner.Verdict)
		if err != nil {
			return onward, err
		}
		s.Ledger.EnterIfNew(s.Name(), s.caseOf(patient, 0, process.History()), patient.Faults...)
		if patient.Passed() && !slices.Equal(patient.Leaks, result.Leaks) {
			s.Survivors.Usual, s.Limits.Drain = patient.Leaks, runner.LongDrain
		}
	}
	if s.Leaks != AllLeaks {
		return onward, nil
	}
	var origins []wire.Leak
	for _, leak := range s.Survivors.Usual {
		origins = append(origins, leak.Origin())
	}
	return s.suspect(ctx, s.caseOf(result, 0, nil), usual, origins)
}

// attendLeaks compares what a passing schedule left behind with what the usual one does.
func (s *Search) attendLeaks(ctx context.Context, c judge.Case) (course, error) {
	expect := s.expect(c.Schedule.Plan.Cold)
	more, fewer := expect.OddLeaks(&c.Run)
	if next, err := s.suspect(ctx, c, c.Schedule, more); err != nil || next == changed || s.Done || len(fewer) == 0 {
		return next, err
	}
	// The usual schedule is the one that leaks, unless earlier ones caused the difference.
	alone, err := s.Test.Once(ctx, c.Schedule, runner.Verdict)
	if err != nil {
		return onward, err
	}
	if alone.Fault != nil {
		c.Result, c.History = alone, nil
		return s.attendFailures(ctx, c)
	}
	_, confirmed := expect.OddLeaks(&alone.Run)
	confirmed = slices.DeleteFunc(confirmed, func(leak wire.Leak) bool { return !alone.Passed() || !slices.Contains(fewer, leak) })
	if next, err := s.suspect(ctx, c, s.Survivors.Schedule, confirmed); err != nil || next == changed || s.Done {
		return next, err
	}
	for _, leak := range fewer {
		s.Survivors.ignore(leak)
	}
	return onward, nil
}

// suspect has the judge rule on goroutines that a schedule leaves behind.
func (s *Search) suspect(ctx context.Context, c judge.Case, schedule runner.Schedule, leaks []wire.Leak) (course, error) {
	if len(leaks) == 0 {
		return onward, nil
	}
	lab := &runner.Runner{Test: s.Test}
	defer lab.Close()
	j := s.judge(lab).ForLeaks()
	for _, leak := range leaks {
		fate, e, err := j.Leak(ctx, c, schedule, leak)
		if err != nil {
			return onward, err
		}
		found := e != nil && e.Status == judge.Found
		switch {
		case fate == judge.EndsSoon && s.Limits.Drain < runner.LongDrain:
			s.Limits.Drain = runner.LongDrain
		case fate == judge.EndsSoon:
			s.note("%s outlived the test in one schedule, but not when that ran again", path.Base(leak.Func))
			s.Survivors.ignore(leak)
		case fate == judge.EndsLate:
			s.Survivors.Slow = append(slices.Clip(s.Survivors.Slow), leak.Origin())
		case !found || !s.KeepGoing:
			s.Survivors.ignore(leak)
		}
		if e != nil && e.Evidence == judge.EarlierTests && s.goOnAfterEarlier(e) {
			return changed, nil
		}
		if !found {
			continue
		}
		if next := s.followFinding(e, c); next == changed || s.Done {
			return next, nil
		}
	}
	return onward, nil
}

func (v *Survivors) ignore(leak wire.Leak) {
	if !slices.Contains(v.Ignored, leak.Origin()) {
		v.Ignored = append(slices.Clip(v.Ignored), leak.Origin())
	}
}

// AllNotes returns the notes, with one for each leak that every schedule had.
func (s *State) AllNotes() []string {
	notes, v := slices.Clone(s.Notes), s.Survivors
	for _, leak := range v.Usual {
		note := "every schedule leaves " + path.Base(leak.Func) + " behind (a finding with -leaks all)"
		if !slices.Contains(v.Ignored, leak.Origin()) && !slices.Contains(v.Slow, leak.Origin()) && !slices.Contains(notes, note) {
			notes = append(notes, note)
		}
	}
	return notes
}
