package runtime

import (
	rhsched "internal/runtime/racehunt/sched"
	"unsafe"
)

// Controlled goroutines run one at a time. The one that runs holds the baton;
// the others that could run wait in the scheduler's ready set, not in a run
// queue. A controlled worker has one P, so nothing here takes a lock: it is
// enough not to be preempted. Passing the baton is no synchronisation to the
// race detector, so races stay visible.
//
// Names that start with Rh are for the files added to other packages.

// rhTask is the type of the field added to g; it is nil if g is not controlled.
type rhTask = *rhsched.Task

var rh struct {
	sched   rhsched.Scheduler
	plan    *rhsched.Plan
	running rhTask // holds the baton
	next    rhTask // is about to
	origin  rhsched.Point
	rooting bool // the driver is starting a schedule's first goroutine
	calledC bool // in this schedule

	mapsOriented, mapsBackwards bool // see RhRangesBackwards

	pulse    uint64 // grows while the schedule makes progress
	readings int    // of the clock, since the last step
	cases    []uint16
}

func rhGoroutine(t rhTask) *g { return guintptr(t.G).ptr() }

// rhCaller returns the calling goroutine's task, if it is controlled and at a
// point where it may stop.
//
//go:nosplit
func rhCaller() rhTask {
	gp := getg()
	if gp.rh == nil || gp.m.locks > 0 {
		return nil
	}
	return gp.rh
}

// RhControlled reports whether the scheduler controls the calling goroutine.
//
//go:nosplit
func RhControlled() bool { return getg().rh != nil }

// RhStep is a scheduling point: the caller is about to perform op on object.
// It reports whether that counted as a step.
func RhStep(op rhsched.Op, object unsafe.Pointer) bool {
	t := rhCaller()
	if t == nil {
		return false
	}
	if rhChecks.active {
		if op.Waits() {
			panic(rhWaitedAside)
		}
		return false
	}
	if t.Quiet > 0 && op != rhsched.OpYield {
		return false
	}
	site, visible := rhSite(op)
	if visible {
		rhStepAt(t, rhPoint(op, object, site))
	}
	return visible
}

// RhEnter is RhStep for an operation that hides those inside it, until RhLeave.
func RhEnter(op rhsched.Op, object unsafe.Pointer) {
	if getg().rh != nil {
		RhStep(op, object)
		RhQuiet(1)
	}
}

// RhLeave ends what RhEnter began.
func RhLeave() { RhQuiet(-1) }

// RhQuiet changes the depth of operations whose insides are no steps.
func RhQuiet(delta int32) {
	if t := getg().rh; t != nil {
		t.Quiet += delta
	}
}

func rhPoint(op rhsched.Op, object unsafe.Pointer, site uint32) rhsched.Point {
	p := rhsched.Point{Op: op, Site: site}
	if rh.sched.WantsStacks() {
		p.Stack = rhStack(0)
	}
	// What lives on a stack is not shared, and its address gets reused.
	if stack, at := getg().stack, uintptr(object); at < stack.lo || at >= stack.hi {
		p.Object = at
	}
	return p
}

func rhStepAt(t rhTask, p rhsched.Point) {
	if t != rh.running {
		rhStray(t)
	}
	if len(rhChecks.list) > 0 {
		rhCheckInvariants()
	}
	if rh.plan.Jitter != 0 {
		rhJitter()
	}
	mp := acquirem()
	rh.pulse++
	rh.readings = 0
	rh.sched.Work(p.Op)
	rhFireDue()
	rh.next = rh.sched.Step(t, p)
	releasem(mp)
	if rh.next != t {
		mcall(rhSwitch)
	}
	if at := rh.plan.BreakAt; at != 0 && rh.sched.Steps >= at {
		rh.plan.BreakAt = 0
		Breakpoint()
	}
}

// rhSwitch runs on g0, in place of a goroutine that has lost the baton.
func rhSwitch(gp *g) {
	casgstatus(gp, _Grunning, _Grunnable)
	dropg()
	rhQueue(rhTakeBaton(rh.next))
	schedule()
}

// An atomic instruction costs as much as the rest of a switch. These two do
// without, since only the holder of the one P touches a controlled goroutine.

// rhQueue is runqput, for a goroutine that may be nil.
func rhQueue(gp *g) {
	switch pp := getg().m.p.ptr(); {
	case gp == nil:
	case pp.runqtail == pp.runqhead:
		pp.runq[pp.runqtail%uint32(len(pp.runq))].set(gp)
		pp.runqtail++
	default:
		runqput(pp, gp, false)
	}
}

// rhSwapStatus is a compare-and-swap. Around a system call, the P may be another thread's.
//
//go:nosplit
func rhSwapStatus(gp *g, from, to uint32) bool {
	status := (*uint32)(unsafe.Pointer(&gp.atomicstatus))
	if gp.rh == nil || getg().m.p == 0 || from == _Gsyscall || to == _Gsyscall || *status != from {
		return gp.atomicstatus.CompareAndSwap(from, to)
	}
	*status = to
	return true
}

// rhShortcut runs the baton's holder at once, unless the runtime's scheduler has
// something else to attend to. Timers get their turn when the holder is preempted.
func rhShortcut() {
	mp := getg().m
	pp := mp.p.ptr()
	if rh.running == nil || mp.spinning || mp.lockedg != 0 || gcphase != _GCoff || sched.gcwaiting.Load() || pp.runnext != 0 || pp.runqtail-pp.runqhead != 1 {
		return
	}
	if next := pp.runq[pp.runqhead%uint32(len(pp.runq))].ptr(); next.rh == rh.running && next.lockedm == 0 {
		pp.runqhead++ // there is no other P to steal it
		execute(next, true)
	}
}

// rhTakeBaton gives the baton to next, after any steps of the clock, and
// returns its goroutine. If the schedule is over it wakes the driver instead.
func rhTakeBaton(next rhTask) *g {
	rh.running = nil
	for next == &rh.sched.Clock {
		rh.pulse++
		rhFireDue()
		next = rh.sched.Next()
	}
	if next == nil {
		rhScheduleEnded()
		return nil
	}
	rh.running = next
	return rhGoroutine(next)
}

// rhDispatch passes on a baton that nobody holds. It runs on g0.
func rhDispatch() {
	rh.running = nil
	rh.pulse++
	if rh.sched.Waits() && rhAwaitsCleaner() {
		return
	}
	// The clock must not outrun what such a thread is about to do.
	if rh.calledC && rh.sched.Waits() && rhDriver.phase == rhInSchedule && RhForeignThreads() {
		rh.sched.Leave(rhsched.Escape{Remark: rhsched.Remark{Text: "waits while a thread of C code runs"}})
	}
	rhQueue(rhTakeBaton(rh.sched.Next()))
}

// rhEnqueue diverts a goroutine that became runnable into the ready set. The
// baton's holder uses the run queue: the runtime stopped it, not the program.
func rhEnqueue(gp *g) bool {
	if gp.rh == nil || gp.rh == rh.running {
		rhNoteCleaner(gp)
		return false
	}
	rh.sched.Wake(gp.rh)
	return true
}

// rhParked runs on g0 after any goroutine has parked.
func rhParked(gp *g) {
	if t := gp.rh; t != nil && t == rh.running && readgstatus(gp)&^_Gscan == _Gwaiting && rhWaitsForProgram(gp.waitreason) {
		rh.sched.Block(t)
		rhDispatch()
	} else if rhCleanerRests(gp) {
		rhDispatch()
	}
}

// rhWaitsForProgram tells waits that only the program can end from those on
// the runtime itself, such as the collector, through which the baton is kept.
func rhWaitsForProgram(why waitReason) bool {
	switch why {
	case waitReasonChanReceive, waitReasonChanSend, waitReasonSelect, waitReasonSyncMutexLock,
		waitReasonSyncRWMutexLock, waitReasonSyncRWMutexRLock, waitReasonSyncWaitGroupWait, waitReasonIOWait:
		return true
	}
	return why.isIdleInSynctest()
}

// rhBeforeGo notes where a go statement is, and returns its site if it is a step.
func rhBeforeGo() (step uint32) {
	t := rhCaller()
	if t == nil {
		return 0
	}
	site, visible := rhSite(rhsched.OpGo)
	rh.origin = rhPoint(rhsched.OpGo, nil, site)
	if !visible || t.Quiet > 0 || rhChecks.active {
		return 0
	}
	return site
}

func rhAfterGo(step uint32) {
	if step != 0 {
		rhStepAt(getg().rh, rh.origin)
	}
}

// rhAdopt takes control of a new goroutine if a controlled one or a virtual timer started it.
func rhAdopt(newg *g) {
	curg := getg().m.curg
	switch {
	case rhFiring != nil:
		newg.rh = rh.sched.Spawn(rhFiring.Origin, rhFiring)
	case rh.rooting:
		newg.rh = rh.sched.Spawn(rhsched.Point{}, nil)
	case curg != nil && curg.rh != nil || curg == nil && getg().bubble != nil && rh.running != nil:
		newg.rh = rh.sched.Spawn(rh.origin, nil)
	default:
		return
	}
	newg.rh.G, newg.rh.Entry = uintptr(unsafe.Pointer(newg)), newg.startpc
}

// rhBeforeExit runs as any goroutine ends, while it can still call the program.
func rhBeforeExit() {
	if getg().rh == nil {
		return
	}
	if len(rhChecks.list) > 0 {
		rhCheckInvariants()
	}
	racereleasemerge(unsafe.Pointer(&rhDriver.barrier))
}

// rhExited runs on g0 as any goroutine ends, once a synctest bubble has seen it go.
func rhExited(gp *g) {
	t := gp.rh
	gp.rh = nil
	if t != nil && t == rh.running {
		rh.sched.Exit(t)
		rhDispatch()
	}
}

// rhLend takes the task from a goroutine that switches to a coroutine, which
// then runs as part of that same task.
func rhLend(from *g) rhTask {
	t := from.rh
	from.rh = nil
	return t
}

func rhBorrow(to *g, t rhTask) {
	if to.rh = t; t != nil {
		t.G = uintptr(unsafe.Pointer(to))
	}
}

// RhDetach lets the caller act as an uncontrolled goroutine, while keeping the
// baton, until it passes the result to RhAttach.
func RhDetach() *rhsched.Task { return rhLend(getg()) }

// RhAttach ends what RhDetach began.
func RhAttach(t *rhsched.Task) { rhBorrow(getg(), t) }

// rhGosched makes Gosched a step that offers the baton to others.
//
//go:yeswritebarrierrec
func rhGosched() bool { return RhStep(rhsched.OpYield, nil) }

//go:nosplit
func rhCallsC() { rh.calledC = rh.calledC || getg().rh != nil }
