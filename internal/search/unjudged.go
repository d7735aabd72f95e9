package search

import (
	"slices"

	"github.com/racehunt/racehunt/internal/judge"
	"github.com/racehunt/racehunt/internal/runner"
	"github.com/racehunt/racehunt/internal/sched"
	"github.com/racehunt/racehunt/internal/worker/wire"
)

// A run can end between a failure and the ruling on it. This file keeps such failures in sight.

// Unjudged returns the failures that were seen, and that the search has yet to rule on.
func (s *Search) Unjudged() (findings []*judge.Finding) {
	for _, f := range slices.Concat(s.unjudged, s.censusFailures()) {
		if !s.Judged(f.Number) && s.owns(f.Number-1) {
			findings = append(findings, f)
		}
	}
	return findings
}

// Judged reports whether the search has ruled on a schedule, counted from 1.
// A native run is never repeated for that, so what it showed always stands.
func (s *Search) Judged(number int) bool {
	return s.Role != NativeRunner && (s.Done || s.Next >= number)
}

// censusFailures returns those of the census that are this search's to look into.
func (s *Search) censusFailures() (findings []*judge.Finding) {
	census := s.Census
	if s.Role != Surveyor && s.Package != nil {
		census = s.Package.census
	}
	if census == nil {
		return nil
	}
	for _, f := range census.Failures {
		test := f.Fault.Test
		own := s.Role == Surveyor || s.Role == WholePackage && test == "" || s.Role == OwnTest && runner.Within(test, s.Root)
		if own && !slices.ContainsFunc(s.Without, func(left string) bool { return runner.Within(test, left) }) {
			findings = append(findings, f)
		}
	}
	return findings
}

// setAside keeps the failure of a schedule that could not be judged, unless it
// is of a sort that the judge often finds to be none.
func (s *Search) setAside(r *runner.Result, at slot) {
	if r.Fault == nil || unending(r) || s.known(r.Fault) != nil {
		return
	}
	// A new process passed this very schedule, so the test may only miss the others, or mind a second run.
	usual := at.index == 0 && len(r.Choices) == 0
	passed := s.Package != nil && (s.PassedOnce || s.Package.census.Entry(r.Fault.Test).Passed())
	if usual && passed && r.Fault.Kind != sched.Race {
		return
	}
	f := seen(r.Fault)
	f.Number, f.Stall = at.index+1, judge.NewFinding(r).Stall
	if f.Fault.Test == "" {
		f.Fault.Test = s.Root
	}
	s.unjudged = append(s.unjudged, f)
}

// setAsideAll is setAside for batches whose turn to be taken never came.
func (s *Search) setAsideAll(batches []*batch) {
	for _, b := range batches {
		for _, l := range b.legs {
			if l.result != nil {
				s.setAside(l.result, l.slots[len(l.slots)-1])
			}
		}
	}
}

// unending reports whether r met a limit on steps, which may only be too low.
func unending(r *runner.Result) bool { return r.End == sched.Spun || r.End == sched.OutOfSteps }

func seen(fault *wire.Fault) *judge.Finding {
	return &judge.Finding{Fault: *fault, Number: 1, Repeats: 1}
}

// noteFailures keeps a piece's fault, and what it printed for the other tests that failed.
func (c *Census) noteFailures(r *runner.Result) {
	if r.Fault != nil && !unending(r) && !c.pacedOnly(r.Fault) {
		c.Failures = append(c.Failures, seen(r.Fault))
	}
	for _, fault := range runner.PrintedFailures(r.Output) {
		if e := c.Entry(fault.Test); e != nil && e.State == sched.Failed && (r.Fault == nil || r.Fault.Test != fault.Test) {
			c.Failures = append(c.Failures, seen(fault))
		}
	}
}

// setAsidePrinted keeps the failures in the output of a census that was cut off.
func (s *Search) setAsidePrinted(output string) {
	for _, fault := range runner.PrintedFailures(output) {
		if slices.Contains(s.Package.Suite.Tests, wire.TopLevel(fault.Test)) {
			s.unjudged = append(s.unjudged, seen(fault))
		}
	}
}
