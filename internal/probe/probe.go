// Package probe is how code under test reaches the worker that runs it.
//
// A worker's hooked testing package gives testing.T one more method. Finding
// it by type assertion lets the same source build with the stock library.
package probe

import (
	"math/rand/v2"
	"testing"
)

// Worker is what a racehunt worker offers. Its methods use only built-in
// types, because the other side lives in the standard library. None of them is
// synchronisation to the race detector.
type Worker interface {
	// Tracing reports whether events are being kept.
	Tracing() bool
	// Event adds text to the trace, at the line skip frames above its caller.
	Event(skip int, text string)
	// Aside runs f so that it takes no steps and the race detector ignores it.
	Aside(f func())
	// Name labels the calling goroutine in traces.
	Name(name string)
	// Choose returns a recorded choice in [0, n).
	Choose(n int) int
	// Invariant runs check after every step, until its handle is passed to Forget.
	Invariant(name string, check func() error) (handle any)
	Forget(handle any)
	// Breach makes the schedule fail with the kind "invariant".
	Breach(rule, message string)
	// Attach keeps a file to save beside the replay, should the schedule fail.
	Attach(name string, data []byte)
	// Param returns a setting of this schedule's workload, or 0.
	Param(name string) int
	// Count adds to one of the run's totals: "iters", "windows" or "transients".
	Count(name string, n int)
	// Record appends whole lines to the run's transient log.
	Record(lines []byte)
	// Settle waits until every other goroutine has blocked or exited, and ends
	// exploration: the rest of the schedule offers no choices.
	Settle()
}

// Current is the worker running this process. Under plain go test it is a
// stand-in that keeps nothing, and InWorker is false.
var Current, InWorker = connect()

func connect() (Worker, bool) {
	if t, ok := any((*testing.T)(nil)).(interface{ RacehuntWorker() any }); ok {
		if w, ok := t.RacehuntWorker().(Worker); ok {
			return w, true
		}
	}
	return absent{}, false
}

type absent struct{}

func (absent) Tracing() bool                      { return false }
func (absent) Event(int, string)                  {}
func (absent) Aside(f func())                     { f() }
func (absent) Name(string)                        {}
func (absent) Choose(n int) int                   { return rand.IntN(n) }
func (absent) Invariant(string, func() error) any { return nil }
func (absent) Forget(any)                         {}
func (absent) Breach(string, string)              {}
func (absent) Attach(string, []byte)              {}
func (absent) Param(string) int                   { return 0 }
func (absent) Count(string, int)                  {}
func (absent) Record([]byte)                      {}
func (absent) Settle()                            {}
