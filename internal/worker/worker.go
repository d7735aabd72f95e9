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

	"github.com/racehunt/racehunt/internal/sched"
	"github.com/racehunt/racehunt/internal/worker/wire"
)

// A Host is the test binary that a worker runs in.
type Host struct {
	Tests    []string
	HasMain  bool
	Strays   int
	Varies   bool
	Draws    bool
	Seeds    []int64
	Requests io.Reader
	Replies  io.Writer
	Exchange *sched.Exchange
	Text     uintptr // the address that sites count from
	Std      string  // the prefix of the standard library's file names
	Races    func() int
	Heap     func() uint64
	Inspect  func(*sched.Task) (stack []uintptr, waitsFor string)
	InBubble func(*sched.Task) bool
	// EraseChecks makes the code that has run so far faster. Only a blind worker has it.
	EraseChecks func()

	// Rewind undoes what the latest schedule did to the files.
	Rewind func()
	// Select says which tests RunTests runs.
	Select   func(sched.Scope)
	RunTests func() (ran, ok, skipped bool)

	// Control runs tests under plan. ControlRest does that for all that the
	// process does after Serve, and returns at once. A native worker has neither.
	Control     func(plan *sched.Plan, tests func()) *sched.Scheduler
	ControlRest func(plan *sched.Plan, report func(*sched.Scheduler))
}

// maxStale is how many abandoned goroutines a worker puts up with.
const maxStale = 2000

// maxBatchGrowth ends a batch early, so that the supervisor sees a leaking test grow in time.
const maxBatchGrowth = 16 << 20

// maxOldOutput is how much the earlier schedules of a batch may leave in the file.
const maxOldOutput = 64 << 10

// output is where tests print, taken before TestMain can replace it.
var output = os.Stderr

type worker struct {
	Host
	conn     *wire.Conn
	symbols  symbols
	coverage coverage
	begun    bool
}

// serving keeps the pipes from the collector, which would close them, after Serve has returned.
var serving *worker //nolint:unused // holding the pointer is its use

// Serve answers requests until the supervisor hangs up, or asks for the whole
// package. It reports whether that was so, and go test's own code is to go on.
func Serve(host Host) (goOn bool) {
	_ = os.Unsetenv(wire.EnvName) // the runtime has done so where it keeps the environment itself
	// rapid would save each schedule's failure into the user's testdata.
	if flag.Lookup("rapid.nofailfile") != nil {
		_ = flag.Set("rapid.nofailfile", "true")
	}
	w := &worker{Host: host, symbols: newSymbols(host.Text, host.Std), conn: wire.NewConn(host.Requests, host.Replies)}
	serving = w
	err := w.conn.Send(&wire.Hello{Tests: host.Tests, HasMain: host.HasMain, Std: host.Std, Strays: host.Strays,
		BootVaries: host.Varies, BootDraws: host.Draws, Seeds: host.Seeds})
	for err == nil {
		request := &wire.Request{}
		if w.conn.Receive(request) != nil {
			break
		}
		w.Select(request.Scope)
		if request.Scope.Whole {
			w.runWhole(request)
			return true
		}
		err = w.conn.Send(w.answer(request))
	}
	return false
}

func (w *worker) answer(request *wire.Request) *wire.Reply {
	reply := &wire.Reply{}
	w.coverage.reset()
	tooLarge := w.Heap() + maxBatchGrowth
	for n := range max(len(request.Indexes), 1) {
		plan := w.prepare(request, n)
		racesAtBoot := 0
		if !w.begun {
			racesAtBoot = w.Races()
		}
		from := w.startOutput(n)
		run, s := w.run(&plan)
		run.OutputFrom, run.RacesAtBoot = from, racesAtBoot
		w.add(reply, request, &plan, run, s)
		if reply.Run != nil || reply.Retire || w.Heap() > tooLarge {
			break
		}
	}
	reply.Stacks = w.symbols.takeNew()
	return reply
}

// startOutput returns where the output of a request's nth schedule will begin. To
// empty the file takes longer than a small schedule, so a controlled batch seldom does.
func (w *worker) startOutput(n int) int64 {
	if !w.begun { // what init and TestMain printed belongs to the first
		w.begun = true
		return 0
	}
	size, _ := output.Seek(0, io.SeekEnd)
	if size > 0 && (n == 0 || size > maxOldOutput || w.Control == nil) && output.Truncate(0) == nil {
		return 0
	}
	return size
}

// runWhole arranges for the answer to a request for the whole package. A native
// worker gives none: its exit status and its output say it all.
func (w *worker) runWhole(request *wire.Request) {
	if w.ControlRest == nil {
		return
	}
	plan := w.prepare(request, 0)
	plan.Exits = true
	var atBoot []*wire.Fault
	for range w.Races() {
		atBoot = append(atBoot, &wire.Fault{Kind: sched.Race})
	}
	w.ControlRest(&plan, func(s *sched.Scheduler) {
		run := wire.Run{Measures: s.Measures, Faults: append(atBoot, faults(s.Failures...)...)}
		reply := &wire.Reply{}
		w.coverage.reset()
		w.add(reply, request, &plan, run, s)
		reply.Retire, reply.Stacks = true, w.symbols.takeNew()
		_ = w.conn.Send(reply) // the process ends either way
	})
}

// prepare returns the plan of a request's nth schedule, and readies its parameters.
func (w *worker) prepare(request *wire.Request, n int) sched.Plan {
	plan := request.Plan
	if request.Search != nil {
		plan = request.Search.Plan(plan, request.Indexes[n])
	}
	plan.Unrecorded = !request.Trace && request.Search == nil
	*w.Exchange = sched.Exchange{Params: w.Exchange.Params[:0], Log: w.Exchange.Log[:0]}
	for _, column := range request.Params {
		w.Exchange.Params = append(w.Exchange.Params, sched.Number{Name: column.Name, Value: column.Values[n]})
	}
	return plan
}

// run runs one schedule. The scheduler is nil in a native worker.
func (w *worker) run(plan *sched.Plan) (run wire.Run, s *sched.Scheduler) {
	w.Rewind()
	racesBefore := w.Races()
	var ran, ok, skipped bool
	tests := func() { ran, ok, skipped = w.RunTests() }
	if w.EraseChecks != nil {
		w.EraseChecks()
	}

	if w.Control != nil {
		s = w.Control(plan, tests)
		run.Measures, run.Faults = s.Measures, faults(s.Failures...)
	} else {
		tests()
		run.End = sched.Finished
		switch {
		case w.Races() > racesBefore:
			run.Faults = faults(sched.Failure{Kind: sched.Race})
		case w.Exchange.Breach.Kind != "":
			run.Faults = faults(w.Exchange.Breach)
		case !ok:
			run.Faults = faults(sched.Failure{Kind: sched.Assert})
		}
	}
	run.Raced = w.Races() > racesBefore
	if run.End == sched.Finished {
		run.Unmatched = !ran && ok && !skipped
		if s != nil {
			run.Leaks = w.leaks(s)
		}
	}
	if skipped {
		run.Totals.Skipped = 1
	}
	return run, s
}

// add puts a schedule into the reply: in detail if it needs attention, else as a count.
func (w *worker) add(reply *wire.Reply, request *wire.Request, plan *sched.Plan, run wire.Run, s *sched.Scheduler) {
	count := func(name string) int64 { return int64(sched.Find(w.Exchange.Counts, name)) }
	run.Totals.Add(wire.Totals{Schedules: 1, Steps: run.Steps, Iters: count("iters"), Windows: count("windows"), Transients: count("transients")})
	if w.EraseChecks != nil {
		run.Totals.Blind = 1
	}
	run.Log, run.Files = w.Exchange.Log, w.Exchange.Files
	reply.Retire = run.End != sched.Finished || run.Raced
	if s != nil {
		run.Totals.Digest = sched.Mix(uint64(plan.Index), run.Digest^plan.Data)
		reply.Retire = reply.Retire || s.Stale() > maxStale
		if request.Search != nil {
			w.coverage.add(s.Records, plan.Index, reply)
		}
	}
	if request.Search != nil && !request.Trace && request.Expect.Allows(&run) {
		reply.Passed.Add(run.Totals)
		reply.Log = append(reply.Log, run.Log...)
		return
	}
	reply.Run = w.describe(run, s, request.Trace || request.Search != nil)
	if request.Adopt && s != nil {
		s.KeepSurvivors(request.Scope.DropsLeftovers)
	}
}
