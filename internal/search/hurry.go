package search

import (
	"context"
	"math/bits"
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

func (s *Search) hurryMore(owed int64) error {
	if s.Limits.Hurry = max(hurryFor(owed), 2*s.Limits.Hurry); s.Limits.Hurry > maxHurry {
		return s.giveUp("it keeps busy for longer than its timers explain")
	}
	return nil
}

// runUsual runs schedule 0 in a new process, as often as it takes to learn its Hurry.
func (s *Search) runUsual(ctx context.Context, first slot) (*wire.Reply, *runner.Result, error) {
	for settled, passedUnhurried := false, false; ; {
		request := s.request([]slot{first})
		request.Plan.Cold, request.Trace, request.Adopt = true, true, true
		reply, result, err := s.runner(0).Search(ctx, request)
		switch {
		case err != nil:
			return nil, nil, err
		case result.End == sched.Overdue && result.Fault == nil && s.Limits.Hurry <= maxHurry/2:
			err = s.hurryMore(result.Owed)
		case !passed(result) && passedUnhurried && !s.Unhurried:
			s.Limits.Hurry, s.Unhurried, settled = 0, true, true
		case passed(result) && !settled && !s.Unhurried && result.BusyTime > minHurry && hurryFor(result.BusyTime) != s.Limits.Hurry:
			passedUnhurried, settled = s.Limits.Hurry == 0, true
			s.Limits.Hurry = hurryFor(result.BusyTime)
		default:
			return reply, result, nil
		}
		if err != nil || s.Uncontrolled != "" {
			return reply, result, err
		}
	}
}

// blameHurry reports whether a test failed only because its busy loops were cut
// short. From then on they take their time.
func (s *Search) blameHurry(ctx context.Context, lab *runner.Runner, failed *runner.Result) (bool, error) {
	if failed.BusyTime == 0 || s.Limits.Hurry == 0 || failed.Fault.Kind == runner.Race {
		return false, nil
	}
	unhurried := failed.Schedule
	unhurried.Plan.Hurry, unhurried.Plan.MaxSteps = 0, runner.MaxSteps
	unhurried.Plan.Cold, unhurried.Plan.Impatient = true, true // a warm-up would have no limit
	result, err := lab.Fresh(ctx, unhurried, runner.Verdict)
	if err != nil || !passed(result) {
		return false, err
	}
	s.Close()
	s.Limits.Hurry, s.Limits.MaxSteps, s.Unhurried = 0, runner.MaxSteps, true
	return true, nil
}
