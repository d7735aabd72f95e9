// Package wire is the protocol between racehunt and its workers. Both ends are
// always built from the same source, so it has no versions.
//
// The overlay compiles this package into the worker's standard library, so it
// may import only that library and package sched.
package wire

import (
	"fmt"
	"strings"

	"github.com/racehunt/racehunt/internal/sched"
)

// Mode is how a worker runs its tests.
type Mode string

// The modes.
const (
	Controlled Mode = "controlled"
	Late       Mode = "late"  // controlled once init and TestMain have run natively
	Debug      Mode = "debug" // controlled, with no watchdog
	Blind      Mode = "blind" // controlled, with the race detector switched off
	Native     Mode = "native"
)

// A Boot is what a worker's init and TestMain depend on.
type Boot struct {
	Date  int64  // the clock's, in seconds since 1970
	Data  uint64 // as in sched.Plan
	Loose uint64 // a bit for each of Hello.Seeds that comes from chance
	Lists bool   // Hello is to name the tests, which takes long if they are many

	Procs      int  // as in sched.Limits
	FirstModel bool // so too
}

// Env returns the variable that makes a test binary a worker. The three pipes
// carry requests, replies and a heartbeat; tested is the package's import path.
func Env(mode Mode, requests, replies, beats uintptr, boot Boot, tested string) string {
	return fmt.Sprintf("%s=%s,%d,%d,%d,%d,%d,%d,%d,%t,%t,%s", EnvName, mode, requests, replies, beats,
		uint64(boot.Date), boot.Data, boot.Loose, boot.Procs, boot.FirstModel, boot.Lists, tested)
}

// EnvName is the name of that variable.
const EnvName = "RACEHUNT_WORKER"

// GuardEnv returns the variable that tells a worker of the socket to its private view.
// With launch, it only enters that, and then becomes the program that its arguments name.
// Any tables are a folder to read in place of /proc/net.
func GuardEnv(socket int, launch bool, tables string) string {
	return fmt.Sprintf("RACEHUNT_GUARD=%d,%t,%s", socket, launch, tables)
}

// GaveUp starts the last line of a worker whose init or TestMain cannot be controlled, or that the guard has ended.
const GaveUp = "racehunt-gave-up: "

// AllBlocked follows GaveUp if they wait for ever.
const AllBlocked = "every goroutine is blocked"

// Hello is a worker's first message.
type Hello struct {
	Tests   []string
	HasMain bool    // the package has a TestMain
	Std     string  // the prefix of the standard library's file names
	Strays  int     // goroutines outside control
	Seeds   []int64 // that init and TestMain have given to math/rand

	BootVaries bool // they could have gone otherwise, with another Boot.Data
	BootDraws  bool // they draw random numbers
}

// A Request asks for one schedule, or for a batch of a search.
type Request struct {
	Scope  sched.Scope
	Plan   sched.Plan
	Params []Column

	// With Search, each of Indexes is run with its own variation of Plan, until
	// one needs attention.
	Search  *sched.Search
	Indexes []int
	Expect  Expect

	// SameProfile stands for the plan's profile if the latest request had it too. It is slow to read.
	SameProfile bool

	Trace bool // return the records even of a schedule that passes
	Adopt bool // afterwards, make what survives resident
}

// A Column is one parameter's value for each schedule of a request.
type Column struct {
	Name   string
	Values []int
}

// A Reply answers a Request.
type Reply struct {
	Passed Totals    // of the schedules that needed no attention
	Run    *Run      // the one after those, if any
	Orders []uint64  // the distinct cross-goroutine orders seen
	SeenAt []int     // and the index at which each first was
	Stacks [][]Frame // continues this worker's list, whose ids start at 1
	Retire bool      // the worker is unfit for more

	Log []byte // what the passed schedules recorded
}

// Totals add up over schedules, in any order.
type Totals struct {
	Schedules  int
	Skipped    int
	Blind      int // that the race detector has not seen
	Steps      int64
	Digest     uint64
	Iters      int64
	Windows    int64
	Transients int64
}

// Add adds other to t.
func (t *Totals) Add(other Totals) {
	t.Schedules += other.Schedules
	t.Skipped += other.Skipped
	t.Blind += other.Blind
	t.Steps += other.Steps
	t.Digest += other.Digest
	t.Iters += other.Iters
	t.Windows += other.Windows
	t.Transients += other.Transients
}

// A Run is one schedule in detail. Each Stack in it is an id in the worker's list.
type Run struct {
	sched.Measures
	Totals      Totals
	Faults      []*Fault // all that went wrong, in order
	Tests       []*sched.Test
	Stopper     string // as in sched.Outcome
	Leaks       []Leak // sorted
	Choices     []sched.Choice
	Files       []sched.File
	Raced       bool  // the detector has used up its one report of some race, even if that did not count
	OutputFrom  int64 // where its part of the worker's output begins
	RacesAtBoot int   // how many reports in that part are of init and TestMain
	Unmatched   bool  // -run and -skip left none of its subtests

	// With a trace only. Goroutines[r.Task] took the record r; the first is the clock.
	Goroutines []Goroutine
	Events     []string
	Leftovers  []uint32 // as in sched.Scheduler
	Records    []sched.Record

	Log []byte
}

// A Goroutine is one that took part in a schedule.
type Goroutine struct {
	Key      uint64
	Parent   int32
	Name     string // from harness.Name
	Func     string // that it started in
	Origin   uint32 // the stack of its go statement
	Test     int32  // its place in Run.Tests, counted from 1
	Resident bool   // it was alive before the search

	// Of those that had not exited at the end:
	Alive    bool
	Stack    uint32
	WaitsFor string // in the runtime's words; empty if it could run
	Leak     Leak   // its entry in Run.Leaks, without the count
}

// A Frame is one function of a stack, innermost first.
type Frame struct {
	Func string
	File string
	Line int
	Std  bool `json:",omitempty"` // in the standard library, and not one of its tests
}

// NewFrame returns the frame at a line of a file. The names of the standard
// library's files start with std.
func NewFrame(function, file string, line int, std string) Frame {
	generated := file == "_testmain.go" || file == "<autogenerated>" || file == "_cgo_gotypes.go"
	return Frame{function, file, line, generated || strings.HasPrefix(file, std) && !strings.HasSuffix(file, "_test.go")}
}
