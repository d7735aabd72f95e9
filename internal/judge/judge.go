// Package judge says what a run means. Nothing else gives a verdict.
//
// It goes by one rule: a finding is a failure that the same go test -race
// command could have on some machine. So a failure is confirmed in a new
// process, and then labelled with what it needs, but never explained away.
package judge

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/racehunt/racehunt/internal/runner"
	"github.com/racehunt/racehunt/internal/sched"
	"github.com/racehunt/racehunt/internal/worker/wire"
)

// A Lab runs the judge's experiments. A *runner.Runner is one.
type Lab interface {
	// Fresh runs a schedule in a new process, and Run in the one before.
	Fresh(context.Context, runner.Schedule, runner.Detail) (*runner.Result, error)
	Run(context.Context, runner.Schedule, runner.Detail) (*runner.Result, error)
	Relive(context.Context, runner.History) (failed bool, err error)
	Natively(context.Context, runner.Native) (*runner.NativeRun, error)
}

// A Judge rules on the runs of one search.
type Judge struct {
	Lab Lab
	// Reused says that the test is made to run again and again in one process, as
	// a scenario is. There is then no go test command to hold it against.
	Reused bool
	// Invented says that racehunt made up the test's calls.
	Invented bool
	// Earlier are the top-level tests that go test runs before this one.
	Earlier []string
	// Brief are those of them that are cheap enough to run before many an experiment.
	Brief []string
}

// A Case is a run that did not plainly pass.
type Case struct {
	*runner.Result
	Usual        bool           // it is the usual schedule, in a new process
	History      runner.History // of the process that ran it
	Native       bool           // it ran on Go's own scheduler, in a process that is used again
	Subprocesses bool           // one may be started, to see how the schedule goes on
}

// A Ruling says what is to become of a case.
type Ruling int

// The rulings.
const (
	Found          Ruling = iota // it is a finding
	Passed                       // given more leeway, it passes
	CarriedOver                  // only an earlier run in the same process causes it
	Uncontrolled                 // the test cannot be controlled
	Unfinished                   // this one schedule cannot be run to its end
	TooFewSteps                  // the limit on steps must rise
	TooLittleHurry               // its busy loops must be hurried more
	TooMuchHurry                 // it fails only because they were
)

// A Verdict is a ruling with its particulars.
type Verdict struct {
	Ruling
	Finding *Finding // if Found
	Why     string   // if Uncontrolled or Unfinished; it starts with "it"
	Steps   int64    // if TooFewSteps, how many the schedule took
}

// A Need is a condition of a failure, beyond an order of goroutines.
type Need string

// The needs, as summary.json has them.
const (
	Stall      Need = "stall"      // something must be held up for a time
	Others     Need = "others"     // other tests must run
	Count      Need = "count"      // the tests must run more than once
	Shuffle    Need = "shuffle"    // or in another order
	Processors Need = "processors" // it passes with fewer of them
)

// A Finding is a fault, with the first schedule that showed it.
type Finding struct {
	Fault    wire.Fault
	Schedule runner.Schedule
	Number   int    // of that schedule, counted from 1
	Repeats  int    // how many schedules showed it
	Output   string // what the test printed

	Stall   time.Duration // how long goroutines were held up in all
	With    []string      // the other tests that it needs
	Needs   []Need        // apart from Stall and Others, which the fields above tell
	Remarks []string      // sentences that qualify it

	// Accepted is set if a baseline has it.
	Accepted bool
	// Unreplayable says why there is no schedule to replay: it ran natively.
	Unreplayable string
	// Flaky is set if the schedule did not fail again in a new process.
	Flaky bool
	// First is the failing run itself, with its steps. A checkpoint drops it.
	First *runner.Result `json:"-"`
}

// NewFinding returns the finding that a failed run is.
func NewFinding(r *runner.Result) *Finding {
	return &Finding{First: r, Fault: *r.Fault, Schedule: r.Schedule, Output: r.Output, Stall: time.Duration(r.Stall),
		With: r.Schedule.Scope.After, Number: 1, Repeats: 1}
}

// confirmations is how often a failure gets to repeat before it counts as flaky.
const confirmations = 3

// Failure rules on a case.
func (j Judge) Failure(ctx context.Context, c Case) (Verdict, error) {
	switch {
	case c.Native:
		return j.native(ctx, c)
	case c.Fault == nil && c.End == sched.Overdue:
		return Verdict{Ruling: TooLittleHurry}, nil
	case c.Fault == nil:
		return j.escape(ctx, c)
	case c.Fault.Kind == sched.Livelock && (c.End == sched.OutOfSteps || c.End == sched.Spun):
		if v, err := j.length(ctx, c); err != nil || v.Ruling != Found {
			return v, err
		}
	}
	// Most failures come back at once with no warm-up, which settles both questions.
	if !c.Schedule.Plan.Cold && !c.Crashed && !j.Reused && len(c.Choices) <= manyChoices {
		switch cold, err := j.fresh(ctx, c.Schedule.WithoutWarmUp(), runner.Verdict); {
		case err != nil:
			return Verdict{}, err
		case cold.Fault.Same(c.Fault):
			return j.possible(ctx, c.Result, nil)
		}
	}
	failed, err := j.repeat(ctx, c.Result)
	if err != nil {
		return Verdict{}, err
	}
	if failed == nil {
		return j.unrepeated(ctx, c)
	}
	return j.confirmed(ctx, failed)
}

// confirmed rules on a failure that a new process has shown.
func (j Judge) confirmed(ctx context.Context, failed *runner.Result) (Verdict, error) {
	with, possible, err := j.inOneRun(ctx, failed)
	if err != nil || !possible {
		return Verdict{Ruling: CarriedOver}, err
	}
	return j.possible(ctx, failed, with)
}

// possible rules on a failure that one run can have, after those other tests.
func (j Judge) possible(ctx context.Context, failed *runner.Result, with []string) (Verdict, error) {
	if hasty, err := j.hasty(ctx, failed); err != nil || hasty {
		return Verdict{Ruling: TooMuchHurry}, err
	}
	f, err := j.label(ctx, failed)
	if err == nil && with != nil {
		f.With = with
	}
	return Verdict{Finding: f}, err
}

// repeat returns a failure of r's kind from r's schedule in a new process, or nil.
// A race will do too, since r may be from a blind worker.
func (j Judge) repeat(ctx context.Context, r *runner.Result) (*runner.Result, error) {
	schedule := r.Schedule
	if r.Fault.Kind == sched.Assert && len(r.Choices) > manyChoices {
		schedule = schedule.With(r.Choices[:choicesUntilFailure(r)])
	}
	schedule.Plan.Journal = r.Crashed
	for range confirmations {
		again, err := j.fresh(ctx, schedule, runner.Steps)
		if err != nil || again.Fault != nil && (again.Fault.Kind == r.Fault.Kind || again.Fault.Kind == sched.Race) {
			return again, err
		}
	}
	return j.jittered(ctx, schedule, r.Fault)
}

// manyChoices make each experiment slow, and the replay file large.
const manyChoices = 1000

// choicesUntilFailure counts the choices that r had made when it failed. The rest cannot matter.
func choicesUntilFailure(r *runner.Result) (made int) {
	for _, step := range r.Records {
		if step.Op == sched.MarkFail {
			return made
		}
		if step.Flags&sched.Departed != 0 {
			made++
		}
	}
	return len(r.Choices)
}

// fresh is Lab.Fresh, except that a ruined warm-up gives a result that neither passed nor failed.
func (j Judge) fresh(ctx context.Context, s runner.Schedule, detail runner.Detail) (*runner.Result, error) {
	result, err := j.Lab.Fresh(ctx, s, detail)
	if errors.Is(err, runner.ErrWarmUp) {
		return &runner.Result{Schedule: s}, nil
	}
	return result, err
}

// unrepeated rules on a failure that a new process does not show.
func (j Judge) unrepeated(ctx context.Context, c Case) (Verdict, error) {
	if !c.Schedule.Plan.Cold && !j.Reused {
		// A finalizer may since have ended what the warm-up left, and a new warm-up brings that back.
		switch again, err := j.refit(ctx, c.Result, c.Schedule.WithoutWarmUp()); {
		case err != nil:
			return Verdict{}, err
		case again != nil:
			return j.confirmed(ctx, again)
		}
		if carried, err := j.Lab.Relive(ctx, c.History); err != nil || carried {
			return Verdict{Ruling: CarriedOver}, err
		}
	}
	if c.Crashed && c.Output == "" {
		return Verdict{}, fmt.Errorf("%s, and did not when the schedule ran again: was it killed from outside?", c.Fault.Message)
	}
	f := NewFinding(c.Result)
	f.Flaky = true
	return Verdict{Finding: f}, nil
}

// inOneRun reports whether a failure is possible in a process where the test has
// not run before, and after which other tests if it needs any.
func (j Judge) inOneRun(ctx context.Context, failed *runner.Result) (with []string, possible bool, err error) {
	if failed.Schedule.Plan.Cold || j.Reused {
		return nil, true, nil
	}
	cold := failed.Schedule.WithoutWarmUp()
	if again, err := j.refit(ctx, failed, cold); err != nil || again != nil {
		return nil, again != nil, err
	}
	// First use can put more steps among many choices than a refit gets past.
	if len(failed.Choices) > 0 && failed.Fault.Kind != sched.Race {
		plainer, err := j.shortestScript(ctx, failed)
		if err != nil || plainer == failed {
			return nil, false, err
		}
		again, err := j.refit(ctx, plainer, cold)
		return nil, again != nil, err
	}
	// First use often orders goroutines by accident, and so hides a race that
	// go test shows once earlier tests have been there.
	if failed.Fault.Kind != sched.Race || len(j.Earlier) == 0 {
		return nil, false, nil
	}
	with, possible, err = least(j.Brief, func(tests []string) (bool, error) {
		cold.Scope.After = tests
		again, err := j.refit(ctx, failed, cold)
		return again != nil, err
	})
	if err != nil || possible || len(j.Brief) == len(j.Earlier) {
		return with, possible, err
	}
	cold.Scope.After = j.Earlier // they take too long for more than one try
	again, err := j.fresh(ctx, cold, runner.Verdict)
	return j.Earlier, err == nil && again.Fault.Same(failed.Fault), err
}

// hasty reports whether a test failed only because its busy loops were cut short.
func (j Judge) hasty(ctx context.Context, failed *runner.Result) (bool, error) {
	if failed.BusyTime == 0 || failed.Schedule.Plan.Hurry == 0 || failed.Fault.Kind == sched.Race {
		return false, nil
	}
	// If it hangs on what was chosen after the loops, their length is not to blame.
	if early := choicesUntilIdle(failed); early < len(failed.Choices) {
		if result, err := j.fresh(ctx, failed.Schedule.With(failed.Choices[:early]), runner.Verdict); err != nil || result.Passed() {
			return false, err
		}
	}
	unhurried := failed.Schedule
	unhurried.Plan.Hurry, unhurried.Plan.MaxSteps = 0, runner.MaxSteps
	unhurried.Plan.Cold, unhurried.Plan.Impatient = true, true // a warm-up would have no limit
	result, err := j.fresh(ctx, unhurried, runner.Verdict)
	return err == nil && result.Passed(), err
}

// choicesUntilIdle counts the choices that r had made when its last busy loop ended.
func choicesUntilIdle(r *runner.Result) (early int) {
	made := 0
	for _, step := range r.Records {
		if step.Flags&sched.Departed != 0 {
			made++
		}
		if step.Flags&sched.Fair != 0 {
			early = made
		}
	}
	return early
}

// escape rules on a schedule that met something which cannot be controlled.
func (j Judge) escape(ctx context.Context, c Case) (Verdict, error) {
	why := Escape(c.Result)
	if c.Usual {
		return Verdict{Ruling: Uncontrolled, Why: why}, nil
	}
	if c.Escape.Way != sched.Subprocess || !c.Subprocesses || c.Schedule.Plan.Subprocesses {
		return Verdict{Ruling: Unfinished, Why: why}, nil
	}
	// Only some orders take this path, and it may be the one that reports a failure.
	allowed := c.Schedule
	allowed.Plan.Subprocesses = true
	result, err := j.fresh(ctx, allowed, runner.Steps)
	switch {
	case err != nil || result.Passed():
		return Verdict{Ruling: Passed}, err
	case result.Fault == nil:
		return Verdict{Ruling: Unfinished, Why: why}, nil
	}
	c.Result = result
	return j.Failure(ctx, c)
}

// Escape says why a schedule left control, in words that start with "it".
func Escape(r *runner.Result) string { return "it " + r.Escape.Text + escapePlace(r) }

// escapePlace names the user's line behind an escape. A library may have made it
// on a goroutine of its own; then the test's is the one that waits.
func escapePlace(r *runner.Result) string {
	stacks := []uint32{r.Escape.Stack}
	for _, g := range slices.Backward(r.Goroutines) {
		if !g.Resident {
			stacks = append(stacks, g.Stack)
		}
	}
	for _, stack := range stacks {
		if place := runner.Place(r.Stacks[stack]); place != "" {
			return " (" + place + ")"
		}
	}
	return ""
}
