package search

import (
	"github.com/racehunt/racehunt/internal/runner"
	"github.com/racehunt/racehunt/internal/sched"
	"github.com/racehunt/racehunt/internal/worker/wire"
)

// This file says in which process a schedule runs: a warm one, with the race detector or blind, or a new one.

// A worker is the warm processes that one core keeps from turn to turn.
type worker struct{ detecting, blind runner.Runner }

func (s *Search) worker(i int) *worker {
	for len(s.workers) <= i {
		w := &worker{runner.Runner{Test: s.Test}, runner.Runner{Test: s.Test}}
		w.blind.Mode = wire.Blind
		s.workers = append(s.workers, w)
	}
	return s.workers[i]
}

// Close ends the search's processes. It starts others if it is advanced again.
func (s *Search) Close() {
	for _, w := range s.workers {
		w.detecting.Close()
		w.blind.Close()
	}
}

// The detector takes most of a schedule's time. It sees a test's first schedules, and
// then every other stretch. Those are the slower ones, so it has over half of the time.
const (
	firstBlind   = 1000
	blindStretch = 250
)

// blind reports whether a schedule runs without the race detector.
func (s *Search) blind(index int) bool {
	inStretch := index >= firstBlind && (index-firstBlind)/blindStretch%2 == 1
	return inStretch && s.Test.CanGoBlind() && !s.subject().wantsDetector() && !s.cold(index)
}

// FirstUse is how a process's first run of a test differs from its later ones.
type FirstUse struct {
	Differs bool // at all
	Own     bool // in the program's own code, and not only in the standard library's
	Draws   bool // it draws random numbers, which later runs are stuck with
	// Period is the number of warm schedules that cost as much as one new process.
	Period int
}

func firstUseOf(cold, warm *runner.Result) FirstUse {
	return FirstUse{
		Differs: cold.Digest != warm.Digest,
		Own:     ownSteps(cold) != ownSteps(warm) || cold.Chances != warm.Chances,
		Draws:   cold.Draws > warm.Draws,
		Period:  int((runner.ProcessSteps+cold.Steps)/(scheduleSteps+warm.Steps)+1) | 1, // odd, so that it falls on every shard of two or four
	}
}

func ownSteps(r *runner.Result) (n int) {
	own := make([]bool, len(r.Stacks))
	for i, stack := range r.Stacks {
		own[i] = runner.Place(stack) != ""
	}
	for _, step := range r.Records {
		if own[step.Stack] && !step.Op.IsMark() {
			n++
		}
	}
	return n
}

const (
	// A test with a first use of its own gets a new process every earlyPeriod schedules up to earlyRuns.
	earlyRuns   = 300
	earlyPeriod = 13
	// If it draws numbers there, warm schedules vary little, so only one in drawPeriod of the first drawRuns is.
	drawRuns   = 1000
	drawPeriod = 9
	// Any other test gets a new process seldom, in case only a rare path has a first use.
	rareShare   = 20
	rarePeriod  = 1009
	firstRarely = 31
)

// cold reports whether a schedule gets a new process. A test whose first run differs spends half of its time there.
func (s *Search) cold(index int) bool {
	switch first := s.FirstUse; {
	case s.Isolated:
		return true
	case s.subject().repeatable() || s.native() || s.Exhaustive || index < sched.ProfileRuns:
		return false
	case first.Draws && index < drawRuns:
		return index%drawPeriod != 0
	case first.Own && index < earlyRuns && first.Period > earlyPeriod:
		return index%earlyPeriod == 3
	case first.Own:
		return index%first.Period == 1
	case index == firstRarely: // else each schedule of the whole package serves
		return s.Package == nil || len(s.Package.Suite.Tests) == 1
	}
	return index%max(rareShare*s.FirstUse.Period+1, rarePeriod) == 0
}

// tries counts the schedules up to one that are of its kind, warm or cold.
func (s *Search) tries(index int) (n int) {
	if s.Isolated || !s.cold(index) {
		return index + 1
	}
	for i := range index + 1 {
		if s.cold(i) {
			n++
		}
	}
	return n
}

// boot returns the seed of a schedule's init and TestMain. A new process can have another each time.
func (s *Search) boot(index int) uint64 {
	if index == 0 || !s.Package.BootVaries() || !s.cold(index) {
		return 0
	}
	return sched.Mix(s.Seed, uint64(index)) | 1
}
