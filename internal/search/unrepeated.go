package search

import (
	"context"
	"slices"

	"github.com/racehunt/racehunt/internal/judge"
	"github.com/racehunt/racehunt/internal/runner"
	"github.com/racehunt/racehunt/internal/sched"
)

// pursueCensus looks into a failure of the census that the search's own usual schedule lacks.
func (s *Search) pursueCensus(ctx context.Context) (course, error) {
	switch e := s.Entry; {
	case s.Role == WholePackage && len(s.scope().Without) == 0:
		return s.keepUnrepeated(), nil
	case s.Role == OwnTest && e != nil && e.failed() && len(s.After) == 0:
		return s.tryAmongOthers(ctx)
	}
	return onward, nil
}

// tryAmongOthers runs the test in its package: with the tests before it, and if it passes there with the rest too.
func (s *Search) tryAmongOthers(ctx context.Context) (course, error) {
	scopes := []sched.Scope{s.Package.upTo(s.Root), s.Package.fullest(s.Root)}
	if len(scopes[0].Only) == 0 {
		scopes = scopes[1:]
	}
	for _, scope := range scopes {
		if result, next, err := s.try(ctx, s.usualAmong(scope)); err != nil || result != nil && result.Fault != nil {
			return next, err
		}
	}
	failures := s.censusFailures()
	unsure := slices.ContainsFunc(failures, func(f *judge.Finding) bool { return !s.Package.stands(f) })
	if unsure {
		s.note("it failed once, with a clock that leapt or without some tests before it; no schedule repeats that, so a native run decides")
	}
	if unsure || len(failures) == 0 { // the census does not keep a failure that only met a limit on steps
		s.WantsNative = true
		s.Package.wantNativeRun()
	}
	return s.keepUnrepeated(), nil
}

func (s *Search) usualAmong(scope sched.Scope) runner.Schedule {
	among := runner.Schedule{Scope: scope, Plan: runner.WarmUp(0)}
	among.Scope.Without = append(among.Scope.Without, s.Without...)
	among.Scope.Blame, among.Plan.Drain, among.Plan.Impatient = s.Root, judge.LongDrain, true
	return among
}

// keepUnrepeated makes a finding of a failure that only the census had. Each shard
// takes its own census, so this one keeps it whichever schedules are its share.
func (s *Search) keepUnrepeated() course {
	for _, failure := range s.censusFailures() {
		if s.Package.stands(failure) && s.known(&failure.Fault) == nil {
			f := *failure
			f.Flaky, f.Schedule, f.Output = true, s.usualAmong(s.Package.fullest(s.Root)), s.Package.census.Output
			if next := s.keep(&f, slot{}); next == changed || s.Done {
				return next
			}
		}
	}
	return onward
}

// stands reports whether go test could have had a failure of the census. Any but
// a race may be due to the tests that a later piece lacks, or to the leaps of a paced clock.
func (p *Package) stands(f *judge.Finding) bool {
	e := p.census.Entry(f.Fault.Test)
	asGoTest := p.census.Pieces == 1 || e != nil && e.InFirstPiece
	return f.Fault.Kind == sched.Race || asGoTest && !p.meets(f.Fault.Test, func(e *Entry) bool { return e.Stop == Paced })
}
