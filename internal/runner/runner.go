// Package runner runs one schedule of one test: it builds the worker, starts it,
// notices when it crashes or hangs, and makes sure that it does not outlive racehunt.
package runner

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"reflect"
	"runtime"
	"slices"

	"github.com/racehunt/racehunt/internal/probe"
	"github.com/racehunt/racehunt/internal/sched"
	"github.com/racehunt/racehunt/internal/worker/wire"
)

// Limits for a test of which nothing is known yet.
const (
	FairFrom = 100_000
	MaxSteps = 60_000_000
	Drain    = 64
	// LongDrain is how many timers may fire for the goroutines of a test that is known to leave slow ones.
	LongDrain = 5000

	// MinSteps is the lowest limit on steps that a test is ever given.
	MinSteps = 3 * FairFrom
)

// ProcessSteps is how many steps cost as much as a new process.
const ProcessSteps = 10_000

// A Test is one top-level test in a built worker. One with no Name stands for the package.
type Test struct {
	Program
	Name string
}

// A Schedule is everything that decides one run of a test. Unless its plan is
// Cold, the process has first run a warm-up: the usual policy with data seed 0.
type Schedule struct {
	Plan   sched.Plan
	Scope  sched.Scope    `json:",omitzero"`  // if it selects nothing, the runner's own test
	Params []sched.Number `json:",omitempty"` // a scenario's workload

	// Leaks are those that count as a failure, from that many goroutines on.
	Leaks []wire.Leak `json:",omitempty"`
	// Beside holds the keys of other faults that it is known to have. None of them is its result's Fault.
	Beside []string `json:",omitempty"`
}

// With returns s as a script of the given choices.
func (s Schedule) With(choices []sched.Choice) Schedule {
	s.Plan = sched.Plan{Limits: s.Plan.Limits, Data: s.Plan.Data, Cold: s.Plan.Cold, AsWarm: s.Plan.AsWarm, Index: s.Plan.Index, Choices: choices}
	return s
}

// WithoutWarmUp returns s as its process's first schedule, in which a warm one's choices still fit.
func (s Schedule) WithoutWarmUp() Schedule {
	s.Plan.Cold, s.Plan.AsWarm = true, !s.Plan.Cold
	return s
}

// A Result is what one schedule did.
type Result struct {
	wire.Run
	// Fault is the one of its Faults that the result is about: the first, unless
	// the schedule or About sets that aside. It is nil if there is none.
	Fault *wire.Fault
	// Schedule repeats this run: its choices are those that were really made, in order.
	Schedule Schedule
	Stacks   [][]wire.Frame // by id; 0 is the empty stack
	Output   string         // unless it passed without a trace
	Std      string         // the prefix of the standard library's file names
	// Crashed is set if the process died. Then there is no trace, and choices
	// are known only if the plan asked for a Journal.
	Crashed bool

	printed string // the Output, with the reports of every race
}

// Passed reports whether the schedule ran to its end, and nothing went wrong.
func (r *Result) Passed() bool { return r.Fault == nil && r.End == sched.Finished }

// Varies reports whether another schedule could have gone otherwise.
func (r *Result) Varies() bool {
	return r.Decisions > 0 || r.Schedule.Scope.Shuffle == "on" || slices.ContainsFunc(r.Tests, func(t *sched.Test) bool { return t.Varies })
}

// Detail says how much a Result holds.
type Detail int

// The levels of detail.
const (
	Ending  Detail = iota // how it ends, for very long runs: a new process, and no race detector where that can be
	Verdict               // no records
	Steps                 // records, each with its own site as a stack
	Stacks                // records with whole stacks, and events
)

// CanGoBlind reports whether the test's workers can do without the race detector.
func (t Test) CanGoBlind() bool {
	return runtime.GOARCH == "amd64" && t.Mode == wire.Controlled && !t.Invented
}

// A Runner runs one schedule at a time. It keeps its process for as long as
// that is fit for use, and must be closed.
type Runner struct {
	Test
	// Started, if set, is told of each new process before it runs anything.
	Started func(pid int)

	worker  *Worker
	serves  sched.Scope     // what the process is warm for
	hurry   int64           // and as its warm-up had it
	history []*wire.Request // what the latest process has been asked
}

// Run runs s. Records' objects are numbered from 1 in order of appearance.
func (r *Runner) Run(ctx context.Context, s Schedule, detail Detail) (*Result, error) {
	if detail == Ending && r.CanGoBlind() {
		r.Close()
		blind := &Runner{Test: r.Test, Started: r.Started}
		blind.Mode = wire.Blind
		defer blind.Close()
		return blind.Run(ctx, s, Verdict)
	}
	s.Scope = r.scope(s.Scope)
	request := &wire.Request{Scope: s.Scope, Plan: s.Plan, Trace: detail > Verdict}
	request.Plan.Stacks = detail == Stacks
	request.Plan.Choices = asScript(s.Plan.Choices)
	for _, p := range s.Params {
		request.Params = append(request.Params, wire.Column{Name: p.Name, Values: []int{p.Value}})
	}
	if r.Invented && detail < Stacks {
		request.Params = append(request.Params, wire.Column{Name: probe.Experiment, Values: []int{1}})
	}
	_, result, err := r.do(ctx, request, func(int) Schedule { return s })
	return result, err
}

// asScript sorts choices as a plan has them. Each goroutine's are mostly in order already.
func asScript(choices []sched.Choice) []sched.Choice {
	byGoroutine := map[uint64][]sched.Choice{}
	for _, c := range choices {
		byGoroutine[c.After] = append(byGoroutine[c.After], c)
	}
	script := make([]sched.Choice, 0, len(choices))
	for _, key := range slices.Sorted(maps.Keys(byGoroutine)) {
		slices.SortStableFunc(byGoroutine[key], func(a, b sched.Choice) int { return cmp.Compare(a.Step, b.Step) })
		script = append(script, byGoroutine[key]...)
	}
	return script
}

func (t Test) scope(s sched.Scope) sched.Scope {
	if !s.Whole && len(s.Only) == 0 {
		s.Only = []string{t.Name}
	}
	return s
}

// Fresh is Run in a new process.
func (r *Runner) Fresh(ctx context.Context, s Schedule, detail Detail) (*Result, error) {
	r.Close()
	return r.Run(ctx, s, detail)
}

// Once runs s in a process of its own.
func (t Test) Once(ctx context.Context, s Schedule, detail Detail) (*Result, error) {
	r := &Runner{Test: t}
	defer r.Close()
	return r.Run(ctx, s, detail)
}

// Search runs a batch until a schedule needs attention, and returns that one's
// result, or until the process has to be replaced. If the process dies, the
// error is a *Crash, unless the batch was of one schedule.
func (r *Runner) Search(ctx context.Context, request *wire.Request) (*wire.Reply, *Result, error) {
	request.Scope = r.scope(request.Scope)
	return r.do(ctx, request, func(n int) Schedule { return ScheduleOf(request, n) })
}

// ScheduleOf returns the nth schedule of a batch.
func ScheduleOf(batch *wire.Request, n int) Schedule {
	s := Schedule{Scope: batch.Scope, Plan: batch.Search.Plan(batch.Plan, batch.Indexes[n])}
	for _, column := range batch.Params {
		s.Params = append(s.Params, sched.Number{Name: column.Name, Value: column.Values[n]})
	}
	return s
}

func (r *Runner) do(ctx context.Context, request *wire.Request, nth func(int) Schedule) (*wire.Reply, *Result, error) {
	defer r.lock()()
	if err := ctx.Err(); err != nil {
		return nil, nil, err
	}
	ctx, done := r.sparing(ctx, request)
	defer done()
	if err := r.prepare(ctx, request); err != nil {
		if crash, ok := errors.AsType[*Crash](err); ok && request.Plan.Boot != 0 {
			return &wire.Reply{}, crashedAtBoot(nth(0), crash), nil
		}
		return nil, nil, err
	}
	reply, err := r.send(ctx, request)
	if err != nil {
		r.close()
		if crash, ok := errors.AsType[*Crash](err); ok && len(request.Indexes) <= 1 {
			result := Crashed(nth(0), crash)
			result.blame(r.Blames)
			return &wire.Reply{}, result, nil
		}
		return nil, nil, err
	}
	var result *Result
	if run := reply.Run; run != nil {
		result = &Result{Run: *run, Schedule: nth(reply.Passed.Schedules).With(run.Choices), Stacks: r.worker.Stacks, Std: r.worker.Std}
		if request.Trace || len(run.Faults) > 0 || run.End != sched.Finished || request.Scope.Whole {
			result.printed = withoutRaces(r.worker.Output(run.OutputFrom), func(nth int) bool { return nth < run.RacesAtBoot })
		}
		if request.Plan.Journal {
			result.printed = nativeJournal.ReplaceAllString(journal.ReplaceAllString(result.printed, ""), "")
		}
		result.numberObjects()
		result.readFaults()
		result.blame(r.Blames)
		result.complete(r.Completes)
	}
	// A cold schedule is a warm-up only if it was meant as one.
	if reply.Retire || request.Plan.Cold && !request.Adopt {
		r.close()
	}
	return reply, result, nil
}

// ErrWarmUp is returned for a warm schedule of a test whose warm-up ruins the process.
var ErrWarmUp = errors.New("the test does not get through its warm-up")

// prepare leaves r with a process that is as cold or as warm as request needs.
func (r *Runner) prepare(ctx context.Context, request *wire.Request) error {
	cold := request.Plan.Cold || request.Scope.Whole
	program := r.programFor(request)
	fits := reflect.DeepEqual(r.serves, request.Scope) && r.hurry == request.Plan.Hurry
	if cold || !fits || r.worker != nil && !r.worker.program.startsLike(program) {
		r.close()
	}
	if r.worker != nil {
		return nil
	}
	r.makeRoom()
	worker, err := Start(ctx, program)
	if err != nil {
		return err
	}
	r.worker, r.serves, r.hurry, r.history = worker, request.Scope, request.Plan.Hurry, nil
	if r.Started != nil {
		r.Started(r.worker.PID())
	}
	if after := request.Scope.After; len(after) > 0 {
		prelude := &wire.Request{Scope: request.Scope, Plan: WarmUp(0), Adopt: true}
		prelude.Scope.Only, prelude.Scope.Count, prelude.Scope.DropsLeftovers = after, 0, false
		prelude.Plan.Drain = 0 // the next test would begin at once
		if err := r.rehearse(ctx, prelude); err != nil {
			return err
		}
		r.worker.KeepFiles()
	}
	if cold || r.Mode == wire.Native {
		return nil
	}
	warmUp := &wire.Request{Scope: request.Scope, Plan: WarmUp(request.Plan.Hurry), Adopt: true}
	for _, column := range request.Params {
		warmUp.Params = append(warmUp.Params, wire.Column{Name: column.Name, Values: column.Values[:1]})
	}
	return r.rehearse(ctx, warmUp)
}

// programFor gives the program the date and the model of a schedule that another run saved.
func (r *Runner) programFor(request *wire.Request) Program {
	program := r.Program
	program.Date = cmp.Or(Date(request.Plan.Date), program.Date)
	program.Model, program.bootData = program.Model.with(request.Plan.Limits), request.Plan.Boot
	program.specs = request.Scope.Specs
	return program
}

// rehearse runs a schedule that only puts the process into a state.
func (r *Runner) rehearse(ctx context.Context, request *wire.Request) error {
	reply, err := r.send(ctx, request)
	if _, died := errors.AsType[*Crash](err); died || err == nil && reply.Run.End != sched.Finished {
		err = ErrWarmUp
	}
	if err != nil {
		r.close()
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

// Spent reports whether the process has run as much as History can hold, or has grown too large.
func (r *Runner) Spent() bool {
	defer r.lock()()
	return len(r.history) >= maxHistory || r.worker != nil && r.worker.Memory.Bloated()
}

// History is all that a process was asked, in order.
type History []*wire.Request

// History returns what the latest process has been asked so far.
func (r *Runner) History() History { return slices.Clip(r.history) }

// Relive repeats h in a new process, and reports whether its end has a fault of that kind, in that test.
func (r *Runner) Relive(ctx context.Context, h History, like *wire.Fault) (failed bool, err error) {
	defer r.lock()()
	r.makeRoom()
	r.close()
	ctx, done := r.sparing(ctx, &wire.Request{})
	defer done()
	w, err := Start(ctx, r.Program)
	if err != nil {
		return false, err
	}
	defer w.Close()
	for _, request := range h {
		reply, err := w.Do(ctx, request)
		if _, died := errors.AsType[*Crash](err); died || err != nil {
			return died && like.Kind == sched.Panic, ctx.Err()
		}
		failed = reply.Run != nil && failsLike(reply.Run, like)
	}
	return failed, nil
}

func failsLike(run *wire.Run, like *wire.Fault) bool {
	if like.Kind == sched.Deadlock || like.Kind == sched.Livelock { // these show only in how it ends
		return run.End != sched.Finished && run.End != sched.Escaped
	}
	return slices.ContainsFunc(run.Faults, func(f *wire.Fault) bool { return f.Kind == like.Kind && f.Test == like.Test })
}

// Close ends the process. The Runner starts another if it is used again.
func (r *Runner) Close() {
	defer r.lock()()
	r.close()
}

func (r *Runner) close() {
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
