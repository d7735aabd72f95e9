package search

import (
	"github.com/racehunt/racehunt/internal/judge"
	"github.com/racehunt/racehunt/internal/runner"
	"github.com/racehunt/racehunt/internal/sched"
	"github.com/racehunt/racehunt/internal/worker/wire"
)

// A subject is the kind of thing that a search runs: a user's test, a built-in
// scenario, or invented calls. All that differs between them is behind this seam.
type subject interface {
	// repeatable reports whether it is made to run again and again in one process.
	repeatable() bool
	// wantsDetector reports whether every schedule is to run under the race detector.
	wantsDetector() bool
	limit(*sched.Limits)
	instruct(*judge.Judge)

	// slot returns a schedule's place, and beyond whether that is past the end of the work.
	slot(index int, firstIter int64) slot
	beyond(slot) bool
	// params returns what the test is told in each of some schedules.
	params([]slot) []wire.Column
	// saw is told of each run that needs attention, before the judge is.
	saw(*runner.Result)
}

// A slot is one schedule's place in a search.
type slot struct {
	index            int
	firstIter, calls int64 // of a scenario, like batch
	batch            int
}

func (s *Search) subject() subject {
	switch {
	case s.Workload != nil && s.Exhaustive:
		return conversation{scenario{search: s}}
	case s.Workload != nil:
		return scenario{search: s}
	case s.Test.Invented:
		return calls{search: s}
	}
	return usersTest{}
}

// usersTest is the plainest subject. The others embed it.
type usersTest struct{}

func (usersTest) repeatable() bool             { return false }
func (usersTest) wantsDetector() bool          { return false }
func (usersTest) limit(*sched.Limits)          {}
func (usersTest) instruct(*judge.Judge)        {}
func (usersTest) slot(index int, _ int64) slot { return slot{index: index} }
func (usersTest) beyond(slot) bool             { return false }
func (usersTest) params([]slot) []wire.Column  { return nil }
func (usersTest) saw(*runner.Result)           {}
