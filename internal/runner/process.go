package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/racehunt/racehunt/internal/runner/host"
	"github.com/racehunt/racehunt/internal/runner/view"
	"github.com/racehunt/racehunt/internal/worker/wire"
)

const (
	// A worker beats four times a second. Silence is counted in checks, not by
	// the clock, so that a suspended machine is no hang.
	silentChecks = 30
	checkEvery   = time.Second

	// teardownTime is how long TestMain may take to clean up.
	teardownTime = 5 * time.Second
	// realTeardownTime is that for one which has real things to take down: go test's usual limit.
	realTeardownTime = 10 * time.Minute
	// lastTeardowns is how long they all have together, once the run is interrupted.
	lastTeardowns = 500 * time.Millisecond
)

// ErrTimeout is returned when a worker takes longer than its program's Timeout.
var ErrTimeout = errors.New("timed out")

// A Program says how to start a worker.
type Program struct {
	Binary     string
	Dir        string
	ImportPath string
	ModuleDir  string // empty for the standard library
	Args       []string
	Mode       wire.Mode
	Date       Date
	Model      Model
	bootData   uint64          // as in wire.Boot
	looseSeeds uint64          // so too
	lists      bool            // and this
	specs      string          // as in sched.Scope
	linger     bool            // see Native
	Scratch    string          // a folder in which each worker gets its own
	Timeout    time.Duration   // for starting, and for each request; 0 for none
	files      *view.Snapshot  // what its files start from; nil for those that are there
	setUp      *realSetUp      // set in mode Late
	abandoned  <-chan struct{} // closed when no teardown is waited for any more

	// NoView does without a private view, as on a system that can give none.
	NoView bool

	// Completes, if set, has the last word on each result, as the maker of invented calls does on their faults.
	Completes func(*Result)
	// Blames, if set, returns the test that a failure of one is told under.
	Blames func(test string) string
	// Gentle workers get only the processor time that nothing else wants.
	Gentle bool

	// Invented says that racehunt made up the tests' calls. They run in the worker's
	// temporary folder, and never on Go's own scheduler.
	Invented bool
}

// A Crash is the error for a worker that ended without being asked to.
type Crash struct {
	Cause  string // such as "exit status 2"
	Output string
	Std    string // as in wire.Hello
}

func (c *Crash) Error() string { return "the worker ended unexpectedly: " + c.Cause }

// Clean reports whether the worker exited with status 0.
func (c *Crash) Clean() bool { return c.Cause == cleanExit }

// GaveUp returns why init or TestMain could not be controlled, or what the guard ended the worker for, if that is what happened.
func (c *Crash) GaveUp() (why string, ok bool) {
	_, why, ok = strings.Cut(c.Output, "\n"+wire.GaveUp)
	why, _, _ = strings.Cut(why, "\n")
	return strings.TrimSpace(why), ok
}

// Stopped is the error for a worker that had to be killed. Unlike a Crash, it
// says nothing about the test.
type Stopped struct{ why string }

func (s *Stopped) Error() string { return "a worker " + s.why + ", and was killed" }

// A Worker is one running process. It is for one goroutine at a time.
type Worker struct {
	wire.Hello
	// Stacks are those that replies have referred to so far, by id.
	Stacks [][]wire.Frame
	Memory *host.Meter

	program  Program
	cmd      *exec.Cmd
	dir      string
	view     *view.View // nil if it has none
	real     bool       // it is doing something outside that it must be left to finish
	conn     *wire.Conn
	pipes    [3]*os.File // our ends of requests, replies and beats
	beats    chan struct{}
	exited   chan struct{}
	exitWith error
}

// Start starts a worker and waits until it is ready.
func Start(ctx context.Context, p Program) (*Worker, error) {
	if p.Invented && p.Mode != wire.Controlled && p.Mode != wire.Debug {
		return nil, errors.New("invented calls run only under control, and this package's init leaves it")
	}
	w := &Worker{program: p, real: p.Mode == wire.Late, Stacks: [][]wire.Frame{nil}, beats: make(chan struct{}, 1), exited: make(chan struct{})}
	if err := w.launch(); err != nil {
		w.release()
		return nil, fmt.Errorf("starting a worker: %w", err)
	}
	if err := w.await(ctx, func() error { return w.conn.Receive(&w.Hello) }); err != nil {
		w.Close()
		return nil, err
	}
	w.KeepFiles()
	return w, nil
}

const (
	cleanExit  = "exit status 0"
	failedExit = "exit status 1" // a panic has 2
)

func (w *Worker) launch() (err error) {
	if w.dir, err = os.MkdirTemp(w.program.Scratch, ""); err != nil {
		return err
	}
	temp := filepath.Join(w.dir, "t")
	if err := os.Mkdir(temp, 0o700); err != nil {
		return err
	}
	output, err := os.OpenFile(w.outputPath(), os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	defer output.Close()
	var theirs [3]*os.File
	for i := range theirs {
		if w.pipes[i], theirs[i], err = os.Pipe(); err != nil {
			return err
		}
		if i == 0 { // requests flow the other way
			w.pipes[i], theirs[i] = theirs[i], w.pipes[i]
		}
		defer theirs[i].Close()
	}

	w.cmd = exec.Command(w.program.Binary, w.program.args()...)
	w.cmd.Dir, w.cmd.Stdout, w.cmd.Stderr = w.program.Dir, output, output
	if w.program.Invented {
		w.cmd.Dir = temp
	}
	host.Isolate(w.cmd)
	fds, err := inherit(w.cmd, theirs)
	if err != nil {
		return err
	}
	detector := "GORACE=" + os.Getenv("GORACE") + " halt_on_error=0 log_path=stderr"
	if !w.program.linger {
		detector += " atexit_sleep_ms=0"
	}
	boot := wire.Boot{Date: int64(w.program.Date), Data: w.program.bootData, Loose: w.program.looseSeeds, Lists: w.program.lists,
		Procs: w.program.Model.Procs, FirstModel: w.program.Model.First}
	w.cmd.Env = append(w.cmd.Environ(), detector, wire.Env(w.program.Mode, fds[0], fds[1], fds[2], boot, w.program.ImportPath))
	if err := w.startGuarded(temp); err != nil {
		return err
	}
	if w.program.Gentle {
		host.Yield(w.cmd.Process)
	}
	w.conn, w.Memory = wire.NewConn(w.pipes[1], w.pipes[0]), host.NewMeter(w.PID())
	go func() {
		w.exitWith = w.cmd.Wait()
		w.Memory.Close()
		close(w.exited)
	}()
	go w.listen()
	return nil
}

func (w *Worker) listen() {
	for buffer := make([]byte, 64); ; {
		if _, err := w.pipes[2].Read(buffer); err != nil {
			return
		}
		select {
		case w.beats <- struct{}{}:
		default:
		}
	}
}

// Do sends one request. After an error the worker is gone, but must still be closed.
func (w *Worker) Do(ctx context.Context, request *wire.Request) (*wire.Reply, error) {
	reply := &wire.Reply{}
	w.allow(request.Plan.Subprocesses)
	err := w.await(ctx, func() error {
		if err := w.conn.Send(request); err != nil {
			return err
		}
		return w.conn.Receive(reply)
	})
	w.Stacks = append(w.Stacks, reply.Stacks...)
	return w.heedGuard(request, reply, err)
}

// await runs exchange while watching the worker.
func (w *Worker) await(ctx context.Context, exchange func() error) error {
	done := make(chan error, 1)
	go func() { done <- exchange() }()
	stop := func(err error) error {
		w.kill()
		w.closePipes()
		<-done //nolint:errcheck // it only says that the pipe is closed
		return err
	}
	checks := time.NewTicker(checkEvery)
	defer checks.Stop()
	exited := w.exited
	var gone <-chan time.Time
	cut := ctx.Done()
	if w.real {
		cut = w.program.abandoned
	}
	for silent, waited := 0, time.Duration(0); ; {
		select {
		case err := <-done:
			if err == nil {
				return nil
			}
			w.waitOrKill()
			if errors.Is(ctx.Err(), context.Canceled) { // the signal may be what ended it
				return ctx.Err()
			}
			return w.crash()
		case <-exited:
			// Its last reply may still be in the pipe, which closes once its children are gone too.
			host.KillTree(w.cmd.Process)
			exited, gone = nil, time.After(checkEvery)
		case <-gone:
			return stop(w.crash())
		case <-cut:
			return stop(cmp.Or(ctx.Err(), context.Canceled))
		case <-w.beats:
			silent = 0
		case <-checks.C:
			silent, waited = silent+1, waited+checkEvery
			switch excess := w.Memory.Excess(); {
			case w.program.Mode == wire.Debug:
			case silent > silentChecks:
				return stop(&Stopped{"stopped responding"})
			case w.program.Timeout > 0 && waited >= w.program.Timeout:
				return stop(ErrTimeout)
			case excess != "":
				return stop(&Stopped{excess})
			}
		}
	}
}

func (w *Worker) crash() *Crash {
	cause := cleanExit
	if w.exitWith != nil {
		cause = w.exitWith.Error()
	}
	output := w.Output(0)
	if w.view != nil && w.view.Stopped() != "" && !strings.Contains(output, "\n"+wire.GaveUp) {
		output += "\n" + wire.GaveUp + w.view.Stopped() + "\n"
	}
	return &Crash{Cause: cause, Output: output, Std: w.Std}
}

// PID returns the worker's process id.
func (w *Worker) PID() int { return w.cmd.Process.Pid }

// Close lets TestMain clean up, ends the worker and whatever it started, and
// removes its temporary files.
func (w *Worker) Close() {
	_ = w.pipes[0].Close() // closed already if the worker was stopped
	w.waitOrKill()
	w.release()
}

func (w *Worker) waitOrKill() {
	abandoned, limit := w.program.abandoned, teardownTime
	if w.program.HasRealSetUp() {
		abandoned, limit = nil, realTeardownTime
	}
	select {
	case <-w.exited:
	case <-abandoned:
	case <-time.After(limit):
	}
	w.kill()
}

func (w *Worker) kill() {
	host.KillTree(w.cmd.Process)
	<-w.exited
}

func (w *Worker) closePipes() {
	for _, pipe := range w.pipes {
		_ = pipe.Close() // some are nil or closed
	}
}

func (w *Worker) release() {
	w.closePipes()
	if w.view != nil {
		w.view.Close()
	}
	if w.dir != "" {
		_ = host.RemoveAll(w.dir) // the scratch folder's removal tries again
	}
}
