package search

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/racehunt/racehunt/internal/runner"
	"github.com/racehunt/racehunt/internal/sched"
)

const (
	// A test that fails hopelessSchedules in a row, yet passes nativeRuns on
	// Go's own scheduler, depends on something that the engine changes.
	hopelessSchedules = 100
	nativeRuns        = 20

	// For slow tests, each of those series is cut short after this long.
	seriesTime = 20 * time.Second
	// An uncontrolled test is repeated for this long at most.
	uncontrolledTime = 2 * time.Second
	// A test that hangs under control has this long, plus the time it slept, to end natively.
	hangTime = 2 * time.Second
	spinTime = 20 * time.Second
)

// runNatively runs the test up to n times, each in a new process, and returns
// how many passed and the failure that followed, if any.
func (s *Search) runNatively(ctx context.Context, n int, within, timeout time.Duration) (passes int, last *runner.Result, err error) {
	test := s.Test
	test.Timeout = timeout
	for start := time.Now(); passes < n && (passes == 0 || time.Since(start) < within); passes++ {
		last, err = test.RunPlainly(ctx)
		if errors.Is(err, runner.ErrTimeout) {
			return passes, timedOut(timeout), nil
		}
		if err != nil || last.Fault != nil {
			break
		}
	}
	return passes, last, err
}

func timedOut(after time.Duration) *runner.Result {
	return &runner.Result{Fault: &runner.Fault{Kind: runner.Deadlock, Message: fmt.Sprint("the test did not finish within ", after)}}
}

func (s *Search) runUncontrolled(ctx context.Context, budget Budget) error {
	limited, cancel := budget.within(ctx)
	defer cancel()
	if s.owns(s.Next) {
		n := nativeRuns
		if s.Runs > 0 {
			n = min(n, s.Runs)
		}
		passes, last, err := s.runNatively(limited, n, uncontrolledTime, s.Test.Timeout)
		if err != nil {
			return cutOff(ctx, err)
		}
		s.Output, s.Skipped = last.Output, last.Totals.Skipped > 0
		if passes == 0 && s.needsOthers(ctx, last.Fault) {
			s.leaveToOthers()
		} else if last.Fault != nil {
			s.foundNatively(last, slot{index: s.Next}, s.Uncontrolled)
		} else if !s.Skipped {
			s.note("passed %d native runs under -race", passes)
		}
	}
	s.Done = true
	return s.advanced(nil)
}

// needsOthers is asked about a test that has failed natively on its own. It
// reports whether it always does, yet passes after its package's other tests.
func (s *Search) needsOthers(ctx context.Context, fault *runner.Fault) bool {
	test := s.Test
	test.Timeout = seriesTime // another test may hang
	if fault.Kind != runner.Assert && fault.Kind != runner.Panic || !test.PassesAmongOthers(ctx) {
		return false
	}
	for range confirmations {
		if passes, _, err := s.runNatively(ctx, 1, 0, seriesTime); passes > 0 || err != nil {
			return false
		}
	}
	return true
}

func (s *Search) leaveToOthers() {
	s.Uncontrolled, s.Done = "it fails on its own, and passes only among its package's other tests", true
}

func (s *Search) foundNatively(result *runner.Result, at slot, because string) {
	if !s.repeat(result.Fault, at) {
		s.found(&Finding{First: result, Unreplayable: "it ran on Go's own scheduler, because " + because}, at)
	}
}

// failsOnlyUnderControl is asked about a test whose usual schedule fails. If it
// is the engine that breaks the test, the test is given up.
func (s *Search) failsOnlyUnderControl(ctx context.Context, lab *runner.Runner, usual *runner.Result) (bool, error) {
	timeout := s.Test.Timeout
	switch usual.Fault.Kind {
	case runner.Race, runner.Invariant: // a native run may well miss these
		return false, nil
	case runner.Deadlock, runner.Livelock:
		if usual.End == sched.OutOfSteps {
			return false, nil // it has been tried
		}
		timeout = hangTime + min(time.Duration(usual.Elapsed), spinTime)
	}
	// A few other schedules clear most tests, and a native run most of the rest.
	tried := 1
	anyPasses := func(upTo int) (bool, error) {
		for start := time.Now(); tried < upTo && time.Since(start) < seriesTime; tried++ {
			request := s.request([]slot{s.slot(tried, 0)})
			request.Plan.Cold, request.Trace = true, false
			if _, result, err := lab.Search(ctx, request); err != nil || result == nil || passed(result) {
				return true, err
			}
		}
		return false, nil
	}
	if ok, err := anyPasses(sched.ProfileRuns); ok {
		return false, err
	}
	lab.Close()
	passes, last, err := s.runNatively(ctx, nativeRuns, seriesTime, timeout)
	if err == nil && passes == 0 && s.needsOthers(ctx, last.Fault) {
		s.leaveToOthers()
		return true, nil
	}
	if err != nil || last.Fault != nil {
		return false, err
	}
	if ok, err := anyPasses(hopelessSchedules); ok {
		return false, err
	}
	err = s.giveUp(fmt.Sprintf("it fails all %d controlled schedules (%s), yet passes %d native runs", tried, gist(usual), passes))
	return true, err
}

// judgeEndlessUsual is asked about a test whose usual schedule reached the step limit.
func (s *Search) judgeEndlessUsual(ctx context.Context, usual *runner.Result) (endless, again bool, err error) {
	if usual.Polling && !usual.TimerSet && s.Workload == nil {
		_, last, err := s.runNatively(ctx, 1, 0, spinTime)
		if err != nil {
			return false, false, err
		}
		if last.Fault != nil && last.Fault.Kind == runner.Deadlock {
			usual.Schedule.Plan.MaxSteps = minSteps
			return true, false, nil
		}
	}
	return false, true, s.giveUp(fmt.Sprintf("it takes more than %d million steps", runner.MaxSteps/1_000_000))
}

func gist(r *runner.Result) string {
	gist := string(r.Fault.Kind)
	if place := runner.Place(r.Fault.Where); place != "" {
		gist += " at " + place
	}
	return gist
}
