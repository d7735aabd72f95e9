package runtime

import (
	rhsched "internal/runtime/racehunt/sched"
	"unsafe"
)

// Package testing tells the scheduler of each test through these. A worker on
// Go's own scheduler prints the same instead; see package runner's native.go.

// RhBeginTest returns a new test, or nil if the caller is not in a schedule.
// With spawns, the caller's next goroutine is the test's own; else the caller is.
func RhBeginTest(name string, parent *rhsched.Test, earlierRuns int, spawns bool) *rhsched.Test {
	t := rhInScheduleCaller()
	if t == nil {
		return nil
	}
	mp := acquirem()
	test := rh.sched.BeginTest(name, parent, earlierRuns)
	if spawns {
		rh.sched.SpawnsNext(test)
	} else {
		t.Test = test
	}
	releasem(mp)
	return test
}

// RhSetTestState records that test, which may be nil, has moved on.
func RhSetTestState(test *rhsched.Test, state rhsched.TestState) {
	if test != nil && rhInScheduleCaller() != nil && !rh.sched.Late() {
		mp := acquirem()
		rh.sched.SetState(test, state)
		releasem(mp)
	}
}

// RhLeaveTest is for a goroutine that has run a test without being its own.
func RhLeaveTest() {
	if t := getg().rh; t != nil {
		t.Test = nil
	}
}

// RhGoroutineID tells the calling goroutine from all others.
func RhGoroutineID() uint64 { return getg().goid }

// RhJournal prints a line in one write, which orders nothing for the race detector.
func RhJournal(line string) {
	line = "\nracehunt-journal " + line + "\n"
	write(2, unsafe.Pointer(unsafe.StringData(line)), int32(len(line)))
}

// rhListening marks the loopback addresses that a native worker has listened on, by a hash.
var rhListening [1 << 16]bool

// RhListens and RhDials let a worker with no view tell its own servers from real ones.
func RhListens(address uint16) { rhListening[address] = true }

// RhDials is described with RhListens.
func RhDials(address uint16, loopback bool) {
	if RhGuardsAlone() && (!loopback || !rhListening[address]) {
		RhForbid("dials an address where a real server may listen")
	}
}

// RhJournaling reports whether the schedule prints what it does, to outlive a crash.
func RhJournaling() bool { return RhControlled() && rh.plan.Journal }
