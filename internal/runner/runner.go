// Package runner runs one schedule of one test: it builds the worker, starts it,
// notices when it crashes or hangs, and makes sure that it does not outlive racehunt.
package runner

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/racehunt/racehunt/internal/sched"
	"github.com/racehunt/racehunt/internal/worker/wire"
)

// Limits for a test of which nothing is known yet.
const (
	FairFrom = 100_000
	MaxSteps = 60_000_000
	Drain    = 64
)

// A Test is one top-level test in a built worker.
type Test struct {
	Program
	Name  string
	Suite *Suite // nil for a scenario
}

// A Schedule is everything that decides one run of a test. Unless its plan is
// Cold, the process has first run a warm-up: the usual policy with data seed 0.
type Schedule struct {
	Plan   sched.Plan
	Params []sched.Number `json:",omitempty"` // a scenario's workload

	// Leaks are the kinds of leaked goroutine that count as a failure.
	Leaks []string `json:",omitempty"`
}

// With returns s as a script of the given choices.
func (s Schedule) With(choices []sched.Choice) Schedule {
	s.Plan = sched.Plan{Limits: s.Plan.Limits, Data: s.Plan.Data, Cold: s.Plan.Cold, Index: s.Plan.Index, Choices: choices}
	return s
}

// A Result is what one schedule did.
type Result struct {
	wire.Run
	// Schedule repeats this run: its choices are those that were really made, in order.
	Schedule Schedule
	// Fault is nil if nothing went wrong. That includes a run that Escaped.
	Fault  *Fault
	Stacks [][]wire.Frame // by id; 0 is the empty stack
	Output string         // unless it passed without a trace
	Std    string         // the prefix of the standard library's file names
	// Crashed is set if the process died. Then there is no trace, and choices
	// are known only if the plan asked for a Journal.
	Crashed bool
}

// Detail says how much a Result holds.
type Detail int

// The levels of detail.
const (
	Verdict Detail = iota // no records
	Steps                 // records, each with its own site as a stack
	Stacks                // records with whole stacks, and events
)

// A Runner runs one schedule at a time. It keeps its process for as long as
// that is fit for use, and must be closed.
type Runner struct {
	Test
	// Started, if set, is told of each new process before it runs anything.
	Started func(pid int)

	worker  *Worker
	warm    bool
	history []*wire.Request // what the latest process has been asked
}

// Run runs s. Records' objects are numbered from 1 in order of appearance.
func (r *Runner) Run(ctx context.Context, s Schedule, detail Detail) (*Result, error) {
	request := &wire.Request{Test: r.Name, Plan: s.Plan, Trace: detail > Verdict}
	request.Plan.Stacks = detail == Stacks
	request.Plan.Choices = slices.SortedStableFunc(slices.Values(s.Plan.Choices), func(a, b sched.Choice) int {
		return cmp.Or(cmp.Compare(a.After, b.After), cmp.Compare(a.Step, b.Step))
	})
	for _, p := range s.Params {
		request.Params = append(request.Params, wire.Column{Name: p.Name, Values: []int{p.Value}})
	}
	_, result, err := r.do(ctx, request, func(int) Schedule { return s })
	return result, err
}

// Fresh is Run in a new process.
func (r *Runner) Fresh(ctx context.Context, s Schedule, detail Detail) (*Result, error) {
	r.Close()
	return r.Run(ctx, s, detail)
}

// Search runs a batch until a schedule needs attention, and returns that one's
// result, or until the process has to be replaced. If the process dies, the
// error is a *Crash, unless the batch was of one schedule.
func (r *Runner) Search(ctx context.Context, request *wire.Request) (*wire.Reply, *Result, error) {
	return r.do(ctx, request, func(n int) Schedule { return ScheduleOf(request, n) })
}

// ScheduleOf returns the nth schedule of a batch.
func ScheduleOf(batch *wire.Request, n int) Schedule {
	s := Schedule{Plan: batch.Search.Plan(batch.Plan, batch.Indexes[n])}
	for _, column := range batch.Params {
		s.Params = append(s.Params, sched.Number{Name: column.Name, Value: column.Values[n]})
	}
	return s
}

func (r *Runner) do(ctx context.Context, request *wire.Request, nth func(int) Schedule) (*wire.Reply, *Result, error) {
	if err := r.prepare(ctx, request); err != nil {
		return nil, nil, err
	}
	reply, err := r.send(ctx, request)
	if err != nil {
		r.Close()
		if crash, ok := errors.AsType[*Crash](err); ok && len(request.Indexes) <= 1 {
			return &wire.Reply{}, Crashed(nth(0), crash), nil
		}
		return nil, nil, err
	}
	var result *Result
	if run := reply.Run; run != nil {
		result = &Result{Run: *run, Schedule: nth(reply.Passed.Schedules).With(run.Choices), Stacks: r.worker.Stacks, Std: r.worker.Std}
		if request.Trace || run.Failure.Fault != sched.NoFault || run.End != sched.Finished {
			result.Output = r.worker.Output()
		}
		result.numberObjects()
		result.Fault = result.diagnose()
	}
	// A cold schedule is a warm-up only if it was meant as one.
	if r.warm = request.Adopt || !request.Plan.Cold; reply.Retire || !r.warm {
		r.Close()
	}
	return reply, result, nil
}

// ErrWarmUp is returned for a warm schedule of a test whose warm-up ruins the process.
var ErrWarmUp = errors.New("the test does not get through its warm-up")

// prepare leaves r with a process that is as cold or as warm as request needs.
func (r *Runner) prepare(ctx context.Context, request *wire.Request) (err error) {
	if request.Plan.Cold {
		r.Close()
	}
	if r.worker == nil {
		if r.worker, err = Start(ctx, r.Program); err != nil {
			return err
		}
		r.warm, r.history = r.Mode == wire.Native, nil
		if r.Started != nil {
			r.Started(r.worker.PID())
		}
	}
	if r.warm || request.Plan.Cold {
		return nil
	}
	warmUp := &wire.Request{Test: r.Name, Plan: WarmUp(request.Plan.Hurry), Adopt: true}
	for _, column := range request.Params {
		warmUp.Params = append(warmUp.Params, wire.Column{Name: column.Name, Values: column.Values[:1]})
	}
	reply, err := r.send(ctx, warmUp)
	if _, died := errors.AsType[*Crash](err); died || err == nil && reply.Run.End != sched.Finished {
		err = ErrWarmUp
	}
	if err != nil {
		r.Close()
	}
	return err
}

// WarmUp returns the plan that a process runs before its warm schedules.
func WarmUp(hurry int64) sched.Plan {
	return sched.Plan{Cold: true, Limits: sched.Limits{FairFrom: FairFrom, MaxSteps: MaxSteps, Drain: Drain, Hurry: hurry}}
}

func (r *Runner) send(ctx context.Context, request *wire.Request) (*wire.Reply, error) {
	if len(r.history) < maxHistory {
		r.history = append(r.history, request)
	}
	return r.worker.Do(ctx, request)
}

// maxHistory bounds the requests that a Runner remembers. A search replaces the
// process then, which also returns what the race detector keeps of each goroutine.
const maxHistory = 64

// Worn reports whether the process has run as much as History can hold, or has grown too large.
func (r *Runner) Worn() bool {
	return len(r.history) >= maxHistory || r.worker != nil && r.worker.Memory.Bloated()
}

// History is all that a process was asked, in order.
type History []*wire.Request

// History returns what the latest process has been asked so far.
func (r *Runner) History() History { return slices.Clip(r.history) }

// Relive repeats h in a new process, and reports whether its end went wrong.
func (r *Runner) Relive(ctx context.Context, h History) (failed bool, err error) {
	w, err := Start(ctx, r.Program)
	if err != nil {
		return false, err
	}
	defer w.Close()
	for _, request := range h {
		reply, err := w.Do(ctx, request)
		if _, died := errors.AsType[*Crash](err); died || err != nil {
			return died, ctx.Err()
		}
		failed = reply.Run != nil && (reply.Run.Failure.Fault != sched.NoFault || reply.Run.End != sched.Finished)
	}
	return failed, nil
}

// Close ends the process. The Runner starts another if it is used again.
func (r *Runner) Close() {
	if r.worker != nil {
		r.worker.Close()
		r.worker = nil
	}
}

// numberObjects replaces addresses, which differ between processes.
func (r *Result) numberObjects() {
	numbers := map[uint64]uint64{0: 0}
	for i, record := range r.Records {
		if !record.Op.HasObject() {
			continue
		}
		number, ok := numbers[record.Object]
		if !ok {
			number = uint64(len(numbers))
			numbers[record.Object] = number
		}
		r.Records[i].Object = number
	}
}
