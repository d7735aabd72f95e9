package search

import (
	"context"
	"math/bits"
	"slices"
	"time"

	"github.com/racehunt/racehunt/internal/runner"
	"github.com/racehunt/racehunt/internal/sched"
	"github.com/racehunt/racehunt/internal/worker/wire"
)

// Many tests keep goroutines busy until a timer stops them. At the usual cost
// of a step that takes millions of steps, so such a test's busy time is hurried.

const (
	minHurry = int64(time.Millisecond)
	maxHurry = int64(time.Hour)
)

// hurryFor rounds generously, so that the result does not depend on how soon
// real time showed the need for it.
func hurryFor(busy int64) int64 { return 1 << bits.Len64(uint64(2*busy)) }

// hurryMore is for a schedule that was overdue. Among other tests, one that needs
// more than the census showed is left out, since what suits one may break another.
func (s *Search) hurryMore(overdue *runner.Result) error {
	s.Limits.Hurry = max(hurryFor(overdue.Owed), 4*s.Limits.Hurry)
	if s.Limits.Hurry > maxHurry || s.Root == "" && s.Package != nil {
		return s.giveUp(runner.Uncontrolled{Name: overdue.Stopper, Why: "it keeps busy for longer than its timers explain"})
	}
	return nil
}

// runUsual runs schedule 0 in a new process. If that passes after much time in
// busy loops, it tries whether the test also passes with them hurried.
func (s *Search) runUsual(ctx context.Context, first slot) (*wire.Reply, *runner.Result, error) {
	run := func() (*wire.Reply, *runner.Result, error) {
		request := s.request([]slot{first})
		request.Plan.Cold, request.Trace, request.Adopt = true, true, true
		return s.worker(0).detecting.Search(ctx, request)
	}
	reply, result, err := run()
	if err != nil || !result.Passed() || s.Unhurried || s.Scope.Whole || s.once() {
		return reply, result, err
	}
	if result.BusyTime <= minHurry || hurryFor(result.BusyTime) == s.Limits.Hurry {
		return reply, result, nil
	}
	passedWith := s.Limits.Hurry
	s.Limits.Hurry = hurryFor(result.BusyTime)
	reply, result, err = run()
	if err != nil || result.Passed() || passedWith > 0 && result.End != sched.Overdue {
		return reply, result, err
	}
	if slices.ContainsFunc(result.Faults, func(f *wire.Fault) bool { return f.Kind == sched.Race }) { // no hurry makes one up
		return reply, result, nil
	}
	s.Limits.Hurry, s.Unhurried = passedWith, passedWith == 0
	return run()
}
