package runtime

import (
	"internal/abi"
	"internal/runtime/atomic"
	rhsched "internal/runtime/racehunt/sched"
	"unsafe"
)

// A goroutine that waited in the kernel would keep the baton. So package waits
// serves the system calls that wait, whether they come from Go or from C.

// An RhCall is a system call that is served in the process.
type RhCall struct {
	Trap  uintptr
	args  [6]uintptr
	stack stack // the caller's, when the arguments were taken
}

// Int returns an argument.
func (c *RhCall) Int(i int) int { return int(c.args[i]) }

// Word returns an argument as the kernel is to get it. If it is an address, the stack may have moved since.
//
//go:nosplit
func (c *RhCall) Word(i int) uintptr {
	at := c.args[i]
	if c.stack.lo <= at && at < c.stack.hi {
		at += getg().stack.hi - c.stack.hi
	}
	return at
}

// Pointer returns an argument that is an address.
//
//go:nosplit
func (c *RhCall) Pointer(i int) unsafe.Pointer {
	at := c.Word(i)
	return *(*unsafe.Pointer)(unsafe.Pointer(&at))
}

// Bytes returns the buffer that two arguments describe.
func (c *RhCall) Bytes(address, length int) []byte {
	return unsafe.Slice((*byte)(c.Pointer(address)), c.args[length])
}

// RhTrap says what racehunt makes of one system call.
type RhTrap uint8

// The bits of an RhTrap.
const (
	RhServed       RhTrap = 1 << iota
	RhServedIfBare        // unless it is part of some larger step, such as a call of package os
	RhSleeps              // a thread that sleeps in it waits for time or for another thread
	RhUnlocks             // it may let a file's lock go
)

// Two calls that only C makes, and the error that has it ask the kernel after all.
const (
	RhAwaitChange  = 510 // of some bytes
	rhWaitedUnseen = 511
	RhDeclined     = ^uintptr(0)
)

// RhKernel is filled in by package waits.
var RhKernel struct {
	Traps [RhAwaitChange]RhTrap
	Serve func(RhCall) (result, errno uintptr)

	Unlocks uint64 // grows when a lock may have been let go while somebody waited
}

//go:nosplit
func rhServable() rhTask {
	t := rhCaller()
	if t == nil || t.InCall || getg().syscallsp != 0 || rhChecks.active || rhDriver.firstModel || RhKernel.Serve == nil {
		return nil
	}
	return t
}

// RhServes reports whether the caller's system call is to go to RhServe.
//
//go:nosplit
func RhServes(trap uintptr) bool {
	if trap >= uintptr(len(RhKernel.Traps)) || RhKernel.Traps[trap] == 0 {
		return false
	}
	t, traits := rhServable(), RhKernel.Traps[trap]
	return t != nil && (traits&RhServed != 0 || traits&RhServedIfBare != 0 && t.Quiet == 0 && !rh.plan.Subprocesses)
}

// RhServe performs a system call that RhServes has picked, or that names a simulated socket.
//
//go:nosplit
func RhServe(onSocket bool, trap, a1, a2, a3, a4, a5, a6 uintptr) (result, errno uintptr) {
	call := RhCall{trap, [...]uintptr{a1, a2, a3, a4, a5, a6}, getg().stack}
	if onSocket {
		return rhServeSocket(&call)
	}
	return rhServe(&call)
}

//go:noinline
func rhServe(call *RhCall) (result, errno uintptr) {
	t := getg().rh
	t.InCall = true
	defer func() { t.InCall = false }()
	return RhKernel.Serve(*call)
}

// rhGate is how cgo/racehunt_linux.c gets here. It is nil on other systems.
//
//go:linkname rhGate
var rhGate *struct {
	stack stack // of the thread on which the baton's holder is in C; else empty
	serve uintptr
}

type rhRequest struct {
	RhCall
	result, errno uintptr
}

// rhServeC is called back by C.
func rhServeC(r *rhRequest) {
	switch {
	case rhServable() == nil:
		r.errno = RhDeclined
	case r.Trap == rhWaitedUnseen:
		rhUnseen.Store(rhUnseenSamples)
	default:
		r.result, r.errno = rhServe(&r.RhCall)
	}
}

// rhEntersC runs on the way into C, and on the way back there from a callback.
//
//go:nosplit
func rhEntersC() {
	const unsure = 32 << 10 // Go only estimates where a thread's stack ends
	if gp := getg(); gp.rh != nil && rhGate != nil && !gp.nocgocallback && !rhDriver.firstModel {
		rhGate.stack, rhGate.serve = stack{gp.m.g0.stack.lo + unsure, gp.m.g0.stack.hi}, abi.FuncPCABIInternal(rhServeC)
	}
}

//go:nosplit
func rhLeavesC() {
	if getg().rh != nil && rhGate != nil {
		rhGate.stack.hi = 0
	}
}

// rhAnyCalls stands for whatever calls C or a finalizer has made.
const rhAnyCalls = ^uintptr(0)

// RhReturned runs after each system call and each stretch of C code, which may have ended another's wait.
//
//go:nosplit
func RhReturned(trap uintptr) {
	if GOOS == "linux" && getg().rh != nil && (rhWatched != nil || rhUnseen.Load() >= rhUnseenSamples) {
		rhReturned(trap)
	}
}

func rhReturned(trap uintptr) {
	if !rhChecks.active && (trap >= uintptr(len(RhKernel.Traps)) || RhKernel.Traps[trap]&RhUnlocks != 0) {
		RhKernel.Unlocks++
	}
	if rhUnseen.Load() >= rhUnseenSamples && rhInScheduleCaller() != nil && !rhChecks.active {
		rhUnseen.Store(0)
		RhOutside("waits in a system call or in C code, in a way that is not simulated")
	}
	RhKernelChanged()
}

// Any other wait holds up every goroutine and the clock, as no machine would. Go's
// monitor thread looks for one each time that it wakes. What it misses is shorter than the slack.
var rhUnseen atomic.Uint32

// rhUnseenSamples lets a brief wait pass, such as one for a lock of libc's.
const rhUnseenSamples = 2

// rhCallingOut returns the baton's holder, if that is in a system call or in C.
func rhCallingOut() *g {
	t := rh.running
	if t == nil || rhDriver.phase != rhInSchedule || readgstatus(rhGoroutine(t))&^_Gscan != _Gsyscall {
		return nil
	}
	return rhGoroutine(t)
}

// rhSampleWait runs on the monitor, beside the holder, which may move on at any moment.
func rhSampleWait() {
	gp, pulse := rhCallingOut(), rh.pulse
	if gp == nil || rhDriver.firstModel || rhDriver.Mode == "debug" || rh.plan.Subprocesses {
		return
	}
	if mp := gp.m; mp != nil && rhThreadSleeps(mp.procid) && rhCallingOut() == gp && rh.pulse == pulse {
		rhUnseen.Add(1)
	}
}

// RhClocks reads the wall clock and the monotonic one, in ns.
func RhClocks() (wall, mono int64) {
	sec, nsec, mono := rhNow()
	return sec*1e9 + int64(nsec), mono
}

// RhStepAnyway takes a step for whoever the caller acts for.
func RhStepAnyway(op rhsched.Op, object unsafe.Pointer) {
	RhEnterIO(op, object)
	RhLeave()
}
