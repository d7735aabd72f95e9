package search

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/racehunt/racehunt/internal/judge"
	"github.com/racehunt/racehunt/internal/runner"
	"github.com/racehunt/racehunt/internal/sched"
	"github.com/racehunt/racehunt/internal/text"
	"github.com/racehunt/racehunt/internal/worker/wire"
)

// A course is how a search goes on after a schedule that needed attention.
type course int

const (
	onward  course = iota // the schedule counts, and the next one follows
	changed               // it does not: the search has started over, or must run it otherwise
)

// fatalRepeats is how often a stall may end in the same panic or hang, at a
// process each, before the search keeps to shorter stalls.
const fatalRepeats = 32

// maxKnown keeps requests small, since the list travels with each.
const maxKnown = 64

// attendFailure has the judge rule on a schedule that did not pass, and acts on the ruling.
func (s *Search) attendFailure(ctx context.Context, c judge.Case, at slot) (course, error) {
	next, err := s.rule(ctx, c, at)
	if err != nil || c.Fault == nil {
		return next, err
	}
	behind, err := s.lookBehind(ctx, c.Result, at)
	return max(next, behind), err
}

func (s *Search) rule(ctx context.Context, c judge.Case, at slot) (course, error) {
	if s.repeats(c.Result, at) {
		return onward, nil
	}
	j, done := s.judge()
	defer done()
	c.Subprocesses, c.Native = s.Subprocesses < nativeRuns, s.native()
	v, err := j.Failure(ctx, c)
	if err != nil {
		s.setAside(c.Result, at)
		return onward, err
	}
	if s.passesOver(c, v) {
		return onward, nil
	}
	switch v.Ruling {
	case judge.Passed:
		s.Subprocesses++
	case judge.Unfinished:
		s.note("some schedules were given up, because %s", v.Why)
		s.Strayed = s.Strayed || c.End == sched.Escaped
	case judge.CarriedOver:
		s.isolate(c.Fault)
		return changed, nil
	case judge.Uncontrolled:
		return changed, s.giveUp(Outsider{c.Stopper, v.Why, c.Escape.Way == sched.Remote})
	case judge.TooFewSteps:
		s.Limits.MaxSteps = min(max(2*v.Steps, 4*s.Limits.MaxSteps), runner.MaxSteps)
		return changed, nil
	case judge.TooLittleHurry:
		return changed, s.hurryMore(c.Result)
	case judge.TooMuchHurry:
		s.Close()
		s.Limits.Hurry, s.Limits.MaxSteps, s.Unhurried = 0, runner.MaxSteps, true
		return changed, nil
	case judge.Found:
		if c.Usual {
			next, err := s.usualFails(ctx, j, v.Finding)
			if err != nil {
				s.setAside(c.Result, at)
			}
			return next, err
		}
		return s.found(v.Finding, at), nil
	}
	return onward, nil
}

// usualFails deals with a failure of the usual schedule, which may be only for
// want of the tests that this search leaves out.
func (s *Search) usualFails(ctx context.Context, j judge.Judge, f *judge.Finding) (course, error) {
	victim := f.Fault.Test
	if s.mayNeedOthers(f) {
		passes, err := s.passesAmongOthers(ctx, j, victim)
		if err != nil {
			return onward, err
		}
		if passes {
			if course, err := s.goOnWithOthers(ctx, j, f); err != nil || course == changed {
				return course, err
			}
		}
	}
	failsNatively, err := j.CompareWithGo(ctx, f)
	if err != nil {
		return onward, err
	}
	if !failsNatively || s.Package == nil || !s.Package.missesSome(victim) {
		return s.found(f, slot{}), nil
	}
	if s.owns(0) {
		s.Doubts = append(s.Doubts, f)
		s.Package.wantNativeRun()
	}
	s.goOnWithout(s.member(victim))
	return changed, nil
}

func (s *Search) mayNeedOthers(f *judge.Finding) bool {
	return s.Package != nil && !s.native() && f.Fault.Test != "" && f.Fault.Kind != sched.Race && !f.Flaky && len(f.With)+len(f.Needs) == 0 &&
		(s.Package.Suite.Flags.Shuffle != "on" || s.Role != OwnTest || len(s.Without) > 0) // shuffled, any test can be the first
}

func (s *Search) passesAmongOthers(ctx context.Context, j judge.Judge, test string) (bool, error) {
	if e := s.Package.census.Entry(test); e != nil && e.InFirstPiece && e.State.Over() {
		return e.State != sched.Failed, nil
	}
	return j.PassesAmong(ctx, test, s.Package.upTo(test))
}

// goOnWithOthers changes course, if it can, for a test that fails here but passes in its package.
func (s *Search) goOnWithOthers(ctx context.Context, j judge.Judge, f *judge.Finding) (course, error) {
	if s.Role == OwnTest {
		prelude, err := j.Prelude(ctx, runner.Schedule{Scope: s.scope(), Plan: runner.WarmUp(s.Limits.Hurry)})
		if err != nil {
			return onward, err
		}
		if len(prelude) > 0 {
			s.note("it cannot pass alone, so it was explored after %s; -run '%s' shows the failure", text.List(prelude, 3), runner.Pattern(s.Root))
			s.After = prelude
			s.startOver()
			return changed, nil
		}
		if len(s.Without) == 0 {
			return s.tryAsWhole(ctx, j)
		}
	}
	// It needs its siblings, and a wider search has it among them.
	s.goOnWithout(s.member(f.Fault.Test))
	return changed, nil
}

// tryAsWhole changes course for a test that needs no others, but only to be
// called as go test calls it, as an example that prints its callers does.
func (s *Search) tryAsWhole(ctx context.Context, j judge.Judge) (course, error) {
	scope := s.scope()
	scope.Whole = true
	if passes, err := j.PassesAmong(ctx, s.Root, scope); err != nil || !passes || s.AsWhole {
		return onward, err
	}
	s.AsWhole, s.Isolated = true, true
	s.startOver()
	return changed, nil
}

// ResolveDoubts decides the failures that were waiting for the native run of the
// package. Without such a run they are findings.
func (s *Search) ResolveDoubts() {
	for _, f := range s.Doubts {
		if !judge.Cleared(f, s.Package.nativeRun()) {
			s.consultBaseline(f)
			s.Findings = append(s.Findings, f)
		} else if f.Fault.Test != "" && s.Role == OwnTest {
			o := Outsider{Name: f.Fault.Test, Why: "it cannot pass without tests that cannot be controlled", Remote: true}
			s.Outsiders = append(s.Outsiders, o)
			s.Package.wantNativeRun(o)
		}
	}
	s.Doubts = nil
}

// member returns the part of this search's unit that holds a test, or "" if that is all of it.
func (s *Search) member(test string) string {
	if s.Role == Parallels || s.Role == WholePackage {
		return wire.TopLevel(test)
	}
	rest, below := strings.CutPrefix(test, s.Root+"/")
	if !below || s.Root == "" {
		return ""
	}
	if e := s.subtestHolding(test); e != nil {
		return e.Name
	}
	return s.Root + "/" + wire.TopLevel(rest)
}

func (s *Search) subtestHolding(test string) *Entry {
	if s.Package == nil {
		return nil
	}
	e := s.Package.census.Entry(test)
	for e != nil && e.parent != s.Entry {
		e = e.parent
	}
	return e
}

// maxWithout ends a search whose subtests get new names in each schedule.
const maxWithout = 1000

// goOnWithout starts over without one part of the unit, or ends the search if there is no such part.
func (s *Search) goOnWithout(member string) {
	if member == "" || slices.Contains(s.Without, member) || len(s.Without) >= maxWithout {
		s.Done = true
		return
	}
	s.Without = append(slices.Clip(s.Without), member)
	s.startOver()
}

// giveUp leaves a test to Go's own scheduler, and goes on with any others.
func (s *Search) giveUp(o Outsider) error {
	if s.Workload != nil {
		return errors.New("the scenario could not be controlled: " + o.Why)
	}
	if s.Root == "" { // it has a search of its own, which knows best
		s.WantsNative = true
		s.Package.wantNativeRun()
		s.goOnWithout(o.Name)
	} else {
		s.leaveOut(o)
	}
	return s.advanced(nil)
}

func (s *Search) leaveOut(o Outsider) {
	member := o.Name
	if !strings.HasPrefix(o.Name, s.Root+"/") {
		o.Name, member = s.Root, ""
	}
	s.Outsiders, s.Leaking = append(s.Outsiders, o), nil
	if s.Package != nil {
		s.Package.wantNativeRun(o)
	}
	s.goOnWithout(member)
}

// isolate starts over with a new process for each schedule. It forgets the
// schedules so far, since when the need showed depends on the workers.
func (s *Search) isolate(fault *wire.Fault) {
	// A process reports a race only once, so later runs in it showed what lies behind that.
	if fault != nil && !slices.ContainsFunc(s.Findings, func(f *judge.Finding) bool { return f.Fault.Kind == sched.Race }) {
		s.note("a failure (%s) came only after an earlier run in the same process, which takes -count=2 or more; so each schedule had a new process", gist(fault))
	} else {
		s.note("a second run in one process goes differently, so each schedule had a new process")
	}
	passed := s.PassedOnce // in a new process, so that still holds
	s.startOver()
	s.Isolated, s.Totals, s.PassedOnce = true, wire.Totals{}, passed
}

func gist(f *wire.Fault) string {
	if place := runner.Place(f.Where); place != "" {
		return string(f.Kind) + " at " + place
	}
	return string(f.Kind)
}

// known returns the finding that fault repeats, or nil.
func (s *Search) known(fault *wire.Fault) *judge.Finding {
	repeated := func(f *judge.Finding) bool {
		return f.Fault.Same(fault) || accountsFor(&f.Fault, fault) || s.Test.Invented && sharesAccess(&f.Fault, fault)
	}
	if i := slices.IndexFunc(s.Findings, repeated); i >= 0 {
		return s.Findings[i]
	}
	return nil
}

// isRepeat reports whether r only repeats a finding. One that takes half the stall is news.
func (s *Search) isRepeat(r *runner.Result) bool {
	f := s.known(r.Fault)
	return f != nil && (f.Stall == 0 || r.Stall > int64(f.Stall)/2) && (!ends(f) || s.KeepGoing)
}

// repeats counts r towards the finding that it repeats, if it does, and spares
// later schedules the trip to the supervisor.
func (s *Search) repeats(r *runner.Result, at slot) bool {
	if !s.isRepeat(r) {
		return false
	}
	f := s.known(r.Fault)
	if s.owns(at.index) {
		f.Repeats++
	}
	if r.End != sched.Finished && f.Stall > 0 && f.Repeats >= fatalRepeats && !s.Exhaustive {
		s.Limits.Slack = min(s.Limits.Slack, int64(f.Stall)/2)
	}
	if r.Fault.Kind == sched.Assert && !s.KeepGoing && len(s.Known) < maxKnown {
		known := wire.Known{Mark: r.FailureSet, Stall: min(int64(f.Stall)/2+1, int64(f.Stall))}
		if !slices.Contains(s.Known, known) {
			s.Known = append(slices.Clip(s.Known), known)
		}
	}
	return true
}

// ends reports whether a finding is the last word on its test. Other bugs lie
// behind one that needs a stall, and behind one that is known already.
func ends(f *judge.Finding) bool {
	return f.Stall == 0 && !f.Accepted
}

// found keeps f, unless it is another shard's, and goes on with what is left to search.
func (s *Search) found(f *judge.Finding, at slot) course {
	if !s.owns(at.index) {
		return onward
	}
	return s.keep(f, at)
}

func (s *Search) keep(f *judge.Finding, at slot) course {
	f.Number = at.index + 1
	s.consultBaseline(f)
	switch known := s.known(&f.Fault); {
	case known == nil:
		s.Findings = append(slices.Clip(s.Findings), f)
	case f.Stall < known.Stall:
		f.Repeats += known.Repeats
		s.Findings, s.Known = slices.Clone(s.Findings), nil
		s.Findings[slices.Index(s.Findings, known)] = f
	default:
		known.Repeats++
	}
	member := s.member(f.Fault.Test)
	always := at.index == 0 && member != "" && f.Schedule.Plan.PassOver == 0 // it would hide its siblings' failures in most schedules
	if !always && (s.KeepGoing || !ends(f) && s.Workload == nil) {
		return onward
	}
	s.goOnWithout(member)
	if s.Done {
		return onward
	}
	s.Totals.Schedules++
	return changed
}

func (s *Search) consultBaseline(f *judge.Finding) {
	if f.Fault.Test == "" {
		f.Fault.Test = s.Root
	}
	f.Accepted = s.Accepts != nil && s.Accepts(f)
}
