// Package shrink makes a failing schedule as small as it can, and finds by
// experiment the switch on which the failure hangs.
//
// A long schedule is first rewritten as holds: this goroutine waits after its third
// visit to this line. Dropping a hold joins two stretches of one goroutine and leaves
// the rest in order, so the holds can be halved, and the cost follows those that matter.
//
// Unless the fault is a race, experiments on a long run use a blind worker, and the race
// detector sees only the two runs that are shown. If a schedule does not repeat in a warm
// process, as with a seeded global generator, each experiment gets a process of its own.
//
// Effort is counted in estimated work, not by the clock, so the result is the
// same on any machine unless the context ends first.
package shrink

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/racehunt/racehunt/internal/runner"
	"github.com/racehunt/racehunt/internal/sched"
	"github.com/racehunt/racehunt/internal/search/profile"
	"github.com/racehunt/racehunt/internal/worker/wire"
)

// Work is counted in steps, which take about a microsecond each.
const (
	runWork       = 400
	batchedWork   = 100
	choiceWork    = 3  // to send or receive one
	goroutineWork = 40 // to say where one stands
	processWork   = 30_000
	second        = 1_000_000
)

// briefSpin is how long a loop that is known to be endless is waited for.
const briefSpin = 500 * time.Millisecond

// A lab runs experiments on one fault.
type lab struct {
	ctx    context.Context
	runner *runner.Runner
	fault  *wire.Fault
	wanted func(*wire.Fault) bool // tells the fault
	stall  int64                  // no schedule may need more
	crash  bool                   // the fault kills the process
	spins  bool                   // it is a loop that takes no steps

	runs        int
	work, limit int64
	least       int64     // the allowance that lets a long test have enough runs to bisect
	until       time.Time // if set, the allowance also ends then
	broken      bool
	isolated    bool // each run needs a process of its own
	escaped     bool // some schedule met what cannot be controlled
	tried       map[string]bool
}

func newLab(ctx context.Context, test runner.Test, failed *runner.Result) *lab {
	l := &lab{ctx: ctx, fault: failed.Fault, wanted: failed.Fault.Same, stall: failed.Stall, crash: failed.Crashed, spins: failed.End == sched.Spun, tried: map[string]bool{}}
	if failed.End != sched.OutOfSteps && failed.End != sched.Stuck { // their length says nothing
		l.least = min(60*failed.Steps, 6*second)
	}
	// The detector takes most of a long run's time. It sees only the runs that are kept.
	if failed.Steps > longRun && failed.Fault.Kind != sched.Race && test.CanGoBlind() {
		test.Mode = wire.Blind
	}
	l.runner = &runner.Runner{Test: test, Started: func(int) { l.work += processWork }}
	return l
}

// allow sets how much more work the experiments that follow may do.
func (l *lab) allow(work int64) { l.limit = l.work + max(work, l.least) }

func (l *lab) spent() bool {
	return l.broken || l.work >= l.limit || l.ctx.Err() != nil || !l.until.IsZero() && time.Now().After(l.until)
}

// run returns nil if s could not be run. That only ends the experiments: what
// is known already still stands.
func (l *lab) run(s runner.Schedule, detail runner.Detail) *runner.Result {
	if l.broken || l.ctx.Err() != nil {
		return nil
	}
	s.Plan.Journal = l.crash
	if l.isolated {
		l.runner.Close()
	}
	if l.spins {
		s.Plan.Spin = int64(briefSpin)
	}
	result, err := l.runner.Run(l.ctx, s, detail)
	if err != nil {
		l.broken = !errors.Is(err, runner.ErrWarmUp)
		return nil
	}
	l.runs++
	l.work += runWork + result.Steps + choiceWork*int64(len(s.Plan.Choices)+len(result.Choices))
	l.work += goroutineWork * int64(len(result.Goroutines))
	if s.Plan.Order != nil {
		l.work += choiceWork * int64(len(s.Plan.Order.Holds))
	}
	l.escaped = l.escaped || result.End == sched.Escaped
	if s.Plan.Subprocesses || result.End == sched.Spun {
		l.work += second / 2
	}
	return result
}

// once is run for a schedule that is of no use a second time.
func (l *lab) once(s runner.Schedule, detail runner.Detail) *runner.Result {
	key := fmt.Sprint(detail, s.Params, s.Plan.Data, s.Plan.Choices)
	if l.tried[key] {
		return nil
	}
	l.tried[key] = true
	return l.run(s, detail)
}

func (l *lab) fails(r *runner.Result) bool {
	return r != nil && l.wanted(r.Fault) && stallClass(r.Stall) <= stallClass(l.stall)
}

// stallClass rounds a stall, since each reading of the clock changes it a little.
func stallClass(stall int64) int64 {
	const grain = int64(100 * time.Microsecond)
	return (stall+grain/2)/grain + min(stall, 1)
}

func passes(r *runner.Result) bool {
	return r != nil && r.Passed() && r.Totals.Skipped == 0
}

// search tries up to count random schedules of s's workload for the fault.
func (l *lab) search(s runner.Schedule, seed uint64, count int) *runner.Result {
	if l.spins || s.Plan.Subprocesses {
		return nil
	}
	usual := l.among(l.run(s.With(nil), runner.Steps))
	if usual == nil || l.fails(usual) {
		return usual
	}
	var profiler profile.Builder
	profiler.Add(&usual.Run)
	plan := sched.Plan{Limits: s.Plan.Limits, Cold: s.Plan.Cold, Profile: profiler.Profile()}
	for next := 1; next <= count && !l.spent(); {
		request := &wire.Request{Scope: s.Scope, Plan: plan, Search: &sched.Search{Seed: seed},
			Expect: wire.Expect{AnyLeaks: len(s.Leaks) == 0, Leaks: usual.Leaks}}
		size := min(count-next+1, 1+int(second/20/(usual.Steps+batchedWork)))
		if plan.Cold || l.crash {
			size = 1
		}
		for i := range size {
			request.Indexes = append(request.Indexes, next+i)
		}
		for _, p := range s.Params {
			request.Params = append(request.Params, wire.Column{Name: p.Name, Values: slices.Repeat([]int{p.Value}, size)})
		}
		reply, result, err := l.runner.Search(l.ctx, request)
		if err != nil {
			return nil
		}
		next += reply.Passed.Schedules
		l.runs += reply.Passed.Schedules
		l.work += runWork + reply.Passed.Steps + batchedWork*int64(reply.Passed.Schedules)
		if result == nil {
			continue
		}
		next++
		l.runs++
		l.work += result.Steps
		if len(s.Leaks) > 0 { // a batch does not know which leaks count
			result.Schedule.Leaks = s.Leaks
			result = l.run(result.Schedule, runner.Verdict)
		}
		if result = l.among(result); l.fails(result) {
			return result
		}
	}
	return nil
}

// among returns a run, which may be nil, as one about the fault if it has that among others.
func (l *lab) among(r *runner.Result) *runner.Result {
	if r == nil {
		return nil
	}
	return cmp.Or(r.Seek(l.wanted), r)
}

func without(choices []sched.Choice, from, count int) []sched.Choice {
	return slices.Concat(choices[:from], choices[min(from+count, len(choices)):])
}

// Search tries up to count other schedules of s's test until one has a wanted fault, or ctx
// ends. It returns that one, if any, and how many it tried.
func Search(ctx context.Context, test runner.Test, s runner.Schedule, seed uint64, count int, wanted func(*wire.Fault) bool) (*runner.Result, int) {
	l := newLab(ctx, test, &runner.Result{})
	defer l.runner.Close()
	l.wanted, l.stall, l.limit = wanted, s.Plan.Slack, math.MaxInt64
	found := l.search(s, seed, count-1) // the usual schedule comes first
	return found, l.runs
}
