package judge

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/racehunt/racehunt/internal/runner"
	"github.com/racehunt/racehunt/internal/sched"
	"github.com/racehunt/racehunt/internal/text"
)

// These are further questions about a test that fails in the usual schedule.

// PassesAmong reports whether a test passes when the package runs as scope has
// it. If so, its failure among fewer tests is none that go test has.
func (j Judge) PassesAmong(ctx context.Context, test string, scope sched.Scope) (bool, error) {
	scope.Blame = test
	result, err := j.fresh(ctx, runner.Schedule{Plan: runner.WarmUp(0), Scope: scope}, runner.Verdict)
	if err != nil || result.Fault != nil && runner.Within(result.Fault.Test, test) {
		return false, err
	}
	passed := false
	for _, t := range result.Tests {
		if t.Name == test && t.State != sched.Passed && t.State != sched.Skipped {
			return false, nil
		}
		passed = passed || t.Name == test
	}
	return passed, nil
}

// Prelude returns a few of the earlier tests after which the usual schedule
// passes, or none if there are no such tests.
func (j Judge) Prelude(ctx context.Context, usual runner.Schedule) ([]string, error) {
	prelude, _, err := least(j.Earlier, func(tests []string) (bool, error) {
		usual.Scope.After = tests
		result, err := j.fresh(ctx, usual, runner.Verdict)
		return err == nil && result.Passed(), err
	})
	return prelude, err
}

const (
	// otherSchedules is how many get the chance to pass before a failure is taken to be in all.
	otherSchedules = 8
	// nativeTime is how long the native run of such a test has, on top of the time that it slept.
	nativeTime = 2 * time.Second
	// A test that sleeps for longer than this is not run natively to compare.
	longestNative = 5 * time.Second
)

// CompareWithGo adds to a finding of the usual schedule whether every schedule
// fails, and if so how Go's own scheduler fares. It reports whether that failed too.
func (j Judge) CompareWithGo(ctx context.Context, f *Finding) (failsNatively bool, err error) {
	usual := f.First
	if j.Reused || f.Flaky || f.Unreplayable != "" || usual.End == sched.OutOfSteps || usual.End == sched.Escaped || f.Fault.Kind == sched.Race || f.Fault.Kind == sched.Invariant {
		return false, nil // a native run may well miss the last two
	}
	tried := 1
	for ; tried < otherSchedules && usual.Varies(); tried++ {
		other := usual.Schedule
		other.Plan = sched.Search{}.Plan(other.Plan, tried)
		if result, err := j.fresh(ctx, other, runner.Verdict); err != nil || result.Passed() {
			return false, err
		}
	}
	if time.Duration(usual.Elapsed) > longestNative {
		return false, nil
	}
	native, err := j.Lab.Natively(ctx, runner.Native{Scope: usual.Schedule.Scope, Linger: true, Timeout: nativeTime + time.Duration(usual.Elapsed)})
	if err != nil || len(native.Faults) > 0 || native.Cut {
		return err == nil && !native.Cut, err
	}
	remark := fmt.Sprintf("It failed in every schedule tried (%s), yet passed natively on this machine.", text.Count(tried))
	var passing []string
	for _, processors := range []string{"1", "2"} {
		fewer := usual.Schedule
		fewer.Scope.CPU = processors
		switch result, err := j.fresh(ctx, fewer, runner.Verdict); {
		case err != nil:
			return false, err
		case result.Passed() && usual.Schedule.Scope.CPU == "":
			passing = append(passing, processors)
		}
	}
	if len(passing) > 0 {
		f.Needs = append(f.Needs, Processors)
		remark += fmt.Sprintf(" It fails with four processors, and passes with %s: try go test -cpu 4.", strings.Join(passing, " or "))
	} else {
		remark += " Either it depends on the machine, or racehunt's model of Go has a gap; if so, please report it."
	}
	f.Remarks = append(f.Remarks, remark)
	return false, nil
}
