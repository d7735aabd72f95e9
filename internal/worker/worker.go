// Package worker is the main loop of a worker process: it runs the schedules
// that the supervisor asks for and reports on them.
//
// The overlay compiles it into the worker's standard library, where a Host
// connects it to the hooked runtime. It runs between schedules, never during one.
package worker

import (
	"flag"
	"io"
	"os"
	"slices"

	"github.com/racehunt/racehunt/internal/sched"
	"github.com/racehunt/racehunt/internal/worker/wire"
)

// A Host is the test binary that a worker runs in.
type Host struct {
	Tests    []string
	Strays   int
	Solo     bool
	Requests io.Reader
	Replies  io.Writer
	Exchange *sched.Exchange
	Text     uintptr // the address that sites count from
	Std      string  // the prefix of the standard library's file names
	Races    func() int
	RunTest  func(name string) (ran, ok, skipped bool)
	Inspect  func(*sched.Task) (stack []uintptr, waitsFor string)

	// Control runs test under plan. It is nil in a native worker.
	Control func(plan *sched.Plan, test func()) *sched.Scheduler
}

// maxStale is how many abandoned goroutines a worker puts up with.
const maxStale = 2000

// output is where tests print, taken before TestMain can replace it.
var output = os.Stderr

type worker struct {
	Host
	symbols  symbols
	coverage coverage
	begun    bool
}

// Serve answers requests until the supervisor hangs up.
func Serve(host Host) {
	_ = os.Unsetenv(wire.EnvName) // the runtime has done so where it keeps the environment itself
	// rapid would save each schedule's failure into the user's testdata.
	if flag.Lookup("rapid.nofailfile") != nil {
		_ = flag.Set("rapid.nofailfile", "true")
	}
	w := &worker{Host: host, symbols: newSymbols(host.Text, host.Std)}
	conn := wire.NewConn(host.Requests, host.Replies)
	for err := conn.Send(&wire.Hello{Tests: host.Tests, Std: host.Std, Strays: host.Strays, Solo: host.Solo}); err == nil; {
		var request wire.Request
		if err = conn.Receive(&request); err == nil {
			err = conn.Send(w.answer(&request))
		}
	}
}

func (w *worker) answer(request *wire.Request) *wire.Reply {
	reply := &wire.Reply{}
	w.coverage.reset()
	for n := range max(len(request.Indexes), 1) {
		plan := request.Plan
		if request.Search != nil {
			plan = request.Search.Plan(plan, request.Indexes[n])
		}
		*w.Exchange = sched.Exchange{Params: w.Exchange.Params[:0], Log: w.Exchange.Log[:0]}
		for _, column := range request.Params {
			w.Exchange.Params = append(w.Exchange.Params, sched.Number{Name: column.Name, Value: column.Values[n]})
		}
		run, s := w.run(request.Test, &plan)
		broken := run.End != sched.Finished || run.Failure.Fault == sched.Race
		reply.Retire = broken || run.LateRace || s != nil && s.Stale() > maxStale
		if request.Search == nil || request.Trace || broken || surprising(&run, request.Expect) {
			reply.Run = w.describe(run, s, request.Trace || request.Search != nil)
			if request.Adopt && s != nil {
				s.KeepSurvivors()
			}
		} else {
			reply.Passed.Add(run.Totals)
			reply.Log = append(reply.Log, run.Log...)
		}
		if s != nil && request.Search != nil {
			w.coverage.add(s.Records, plan.Index, reply)
		}
		if reply.Run != nil || reply.Retire {
			break
		}
	}
	reply.Stacks = w.symbols.takeNew()
	return reply
}

func surprising(run *wire.Run, expect wire.Expect) bool {
	leaks := slices.DeleteFunc(slices.Clone(run.Leaks), func(kind string) bool { return slices.Contains(expect.Ignored, kind) })
	return run.Failure.Fault != sched.NoFault || run.Solo && !expect.Solo ||
		!expect.AnyLeaks && run.Totals.Skipped == 0 && !slices.Equal(leaks, expect.Leaks)
}

// run runs one schedule. The scheduler is nil in a native worker.
func (w *worker) run(test string, plan *sched.Plan) (run wire.Run, s *sched.Scheduler) {
	// What init and TestMain printed, and any race of theirs, belongs to the first.
	racesBefore := 0
	if w.begun {
		if size, _ := output.Seek(0, io.SeekEnd); size > 0 {
			_ = output.Truncate(0) // it only saves space
		}
		racesBefore = w.Races()
	}
	w.begun = true
	racedAtBoot := w.Races() > racesBefore
	var ran, ok, skipped bool
	body := func() { ran, ok, skipped = w.RunTest(test) }

	if w.Control == nil {
		body()
		run.End, run.Failure = sched.Finished, w.failure(w.Exchange.Breach)
		if w.Races() > racesBefore {
			run.Failure = wire.Failure{Fault: sched.Race}
		}
	} else {
		s = w.Control(plan, body)
		run.Measures, run.Failure = s.Measures, w.failure(s.Failure)
		run.LateRace = w.Races() > racesBefore
		if racedAtBoot {
			run.Failure = wire.Failure{Fault: sched.Race}
		}
	}
	if run.End == sched.Finished {
		switch fault := run.Failure.Fault; {
		case !ok && fault == sched.NoFault:
			run.Failure.Fault = sched.Assert
		case ok && fault == sched.Assert: // a test of a test helper, which was meant to fail
			run.Failure = wire.Failure{}
		}
		run.Leaks, run.Unmatched = w.leaks(s), !ran && ok && !skipped
	}

	count := func(name string) int64 { return int64(sched.Find(w.Exchange.Counts, name)) }
	run.Totals = wire.Totals{Schedules: 1, Steps: run.Steps,
		Iters: count("iters"), Windows: count("windows"), Transients: count("transients")}
	if s != nil {
		run.Totals.Digest = sched.Mix(uint64(plan.Index), run.Digest^plan.Data)
	}
	if skipped {
		run.Totals.Skipped = 1
	}
	run.Log, run.Files = w.Exchange.Log, w.Exchange.Files
	return run, s
}
