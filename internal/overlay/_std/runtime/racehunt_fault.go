package runtime

import (
	rhsched "internal/runtime/racehunt/sched"
	"internal/strconv"
	"unsafe"
)

// rhLog is the latest text that a test logged: the message of a failure that follows.
var rhLog struct {
	text string
	by   rhTask
}

func rhInScheduleCaller() rhTask {
	if t := rhCaller(); t != nil && t == rh.running && rhDriver.phase == rhInSchedule {
		return t
	}
	return nil
}

// RhLogged notes what the calling test has logged.
func RhLogged(text string) {
	if t := getg().rh; t != nil {
		rhLog.text, rhLog.by = text, t
	}
}

// RhFailed notes that the calling goroutine has failed a test.
func RhFailed(test *rhsched.Test) {
	f := rhsched.Failure{Kind: rhsched.Assert, Test: test}
	if rhLog.by == getg().rh {
		f.Message = rhLog.text
	}
	rhFail(f)
}

// RhPanicked notes a panic that nothing is going to recover.
func RhPanicked(value any) {
	if rhInScheduleCaller() == nil {
		return
	}
	f := rhsched.Failure{Kind: rhsched.Panic}
	switch v := value.(type) {
	case error:
		f.Message = v.Error()
	case stringer:
		f.Message = v.String()
	default:
		f.Value = v
	}
	rhFail(f)
}

func rhFail(f rhsched.Failure) {
	rhHeedGuardLate()
	if rhNoteCrash(f) || rhInScheduleCaller() == nil {
		return
	}
	if f.Test == nil {
		f.Test = rh.sched.Culprit()
	}
	if !rh.sched.Counts(f.Kind, f.Test) {
		return
	}
	f.Stack = rhStack(0)
	mp := acquirem()
	rh.sched.Fail(f)
	releasem(mp)
}

// rhPanic, rhFatal and rhExit end the schedule in place of the process, so that
// the driver can report what led there.
func rhPanic(value any) {
	RhPanicked(value)
	rhAbort()
}

//go:yeswritebarrierrec
func rhFatal(text string) {
	if rhInScheduleCaller() != nil {
		rhFail(rhsched.Failure{Kind: rhsched.Panic, Message: "fatal error: " + text})
		rhAbort()
	}
}

func rhExit(status int) {
	if t := rhInScheduleCaller(); t != nil && rh.plan.Exits && rh.sched.Culprit() == nil {
		rhMainExits(status)
	}
	rhFail(rhsched.Failure{Kind: rhsched.Panic, Message: "the test called os.Exit(" + strconv.Itoa(status) + ")"})
	rhAbort()
}

// rhMainExits takes TestMain's verdict. After a pass the others go on for a
// while, as they do under the race detector.
func rhMainExits(status int) {
	rhDriver.exited = true
	if status != 0 && rh.sched.Counts(rhsched.Assert, nil) {
		rhFail(rhsched.Failure{Kind: rhsched.Assert, Message: "TestMain ended with exit status " + strconv.Itoa(status)})
	}
	RhTestEnds()
	racereleasemerge(unsafe.Pointer(&rhDriver.barrier))
	gopark(func(gp *g, _ unsafe.Pointer) bool {
		rh.sched.Exit(gp.rh)
		if len(rh.sched.Failures) > 0 {
			rh.sched.Abort(rhsched.Finished)
			rhScheduleEnded()
		} else {
			rhDispatch()
		}
		return true
	}, nil, waitReasonSleep, traceBlockForever, 1)
}

// rhAbort parks the running goroutine for good, and ends the schedule. Once
// nothing counts any more, the others merely go on without it.
func rhAbort() {
	if rhInScheduleCaller() == nil {
		return
	}
	rhChecks.leave()
	gopark(func(gp *g, _ unsafe.Pointer) bool {
		if rh.sched.Late() || gp.rh.Invented() && !gp.rh.IsTest() {
			rh.sched.Exit(gp.rh)
			rhDispatch()
		} else {
			rh.sched.Abort(rhsched.Aborted)
			rhScheduleEnded()
		}
		return true
	}, nil, waitReasonPanicWait, traceBlockForever, 1)
}

// rhRaced runs on g0, once for each report that the race detector writes.
func rhRaced() {
	if rhDriver.phase == rhInSchedule {
		rh.sched.Fail(rhsched.Failure{Kind: rhsched.Race, Test: rh.sched.Culprit()})
	}
}

// RhOutside is called before something that cannot be controlled; why completes
// "the test ...". It ends the schedule.
func RhOutside(why string) { rhEscape(why, rhsched.Local) }

// RhRemote is RhOutside for the way to another host or a real server.
func RhRemote(why string) { rhEscape(why, rhsched.Remote) }

// RhSubprocess is RhOutside for a subprocess. It reports whether the caller is
// controlled, and may go on all the same.
func RhSubprocess(why string) (allowed bool) {
	if rhInScheduleCaller() != nil && rh.plan.Subprocesses && !RhInvented() {
		return true
	}
	rhEscape(why, rhsched.Subprocess)
	return false
}

// RhKeepPace lets real time pass while nothing else moves.
func RhKeepPace(microseconds uint32) { usleep(microseconds) }

func rhEscape(why string, way rhsched.Way) {
	RhHarm(why)
	if rhCaller() == nil {
		return
	}
	if rhDriver.phase == rhTearingDown {
		RhDetach() // no schedule is left to end, and the guard still holds
		return
	}
	if rhDriver.phase != rhInSchedule {
		rhGiveUp(why)
	}
	stack := rhStack(0)
	mp := acquirem()
	rh.sched.Leave(rhsched.Escape{Remark: rhsched.Remark{Text: why, Stack: stack}, Way: way})
	releasem(mp)
	Goexit() // so that deferred calls release what others wait for
}

// rhStray stops a goroutine that reached a step without the baton.
func rhStray(t rhTask) {
	if t.State != rhsched.Frozen && rhDriver.phase == rhInSchedule {
		print("racehunt: a goroutine ran without the baton\n")
		throw("a hook is missing")
	}
	gopark(nil, nil, waitReasonPanicWait, traceBlockForever, 1)
}

// rhGiveUp ends a process whose init or TestMain cannot be controlled.
// The supervisor looks for this text, as wire.GaveUp.
func rhGiveUp(why string) {
	print("\nracehunt-gave-up: ", why, "\n")
	exit(3)
}

// RhHint notes that the test did something that may not repeat in another process.
func RhHint(text string) {
	if rhInScheduleCaller() != nil && rh.sched.WantsHint(text) {
		stack := rhStack(0)
		mp := acquirem()
		rh.sched.Hint(text, stack)
		releasem(mp)
	}
}
