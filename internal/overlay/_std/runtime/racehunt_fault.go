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

// RhFailed notes that the calling goroutine has failed its test.
func RhFailed() {
	f := rhsched.Failure{Fault: rhsched.Assert}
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
	f := rhsched.Failure{Fault: rhsched.Panic}
	switch v := value.(type) {
	case Error:
		f.Fault, f.Message = rhsched.Crash, v.Error()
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
	if rhInScheduleCaller() == nil || rh.sched.Failure.Fault != rhsched.NoFault {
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
		rhFail(rhsched.Failure{Fault: rhsched.Crash, Message: "fatal error: " + text})
		rhAbort()
	}
}

func rhExit(status int) {
	rhFail(rhsched.Failure{Fault: rhsched.Panic, Message: "the test called os.Exit(" + strconv.Itoa(status) + ")"})
	rhAbort()
}

// rhAbort parks the running goroutine for good, and ends the schedule. Once
// nothing counts any more, the others merely go on without it.
func rhAbort() {
	if rhInScheduleCaller() == nil {
		return
	}
	rhChecks.leave()
	gopark(func(gp *g, _ unsafe.Pointer) bool {
		if rh.sched.Late() {
			rh.sched.Exit(gp.rh)
			rhDispatch()
		} else {
			rh.sched.Abort()
			rhScheduleEnded()
		}
		return true
	}, nil, waitReasonPanicWait, traceBlockForever, 1)
}

// rhRaced runs on g0 while the race detector writes a report.
func rhRaced() {
	if rhDriver.phase == rhInSchedule {
		rh.sched.Fail(rhsched.Failure{Fault: rhsched.Race})
	}
}

// RhOutside is called before something that cannot be controlled; why completes
// "the test ...". It ends the schedule, so that the test can run natively.
func RhOutside(why string) {
	if rhCaller() == nil {
		return
	}
	if rhDriver.phase == rhTearingDown {
		RhDetach() // nothing is left to repeat, so let it clean up as it likes
		return
	}
	if rhDriver.phase != rhInSchedule {
		rhGiveUp(why)
	}
	stack := rhStack(0)
	mp := acquirem()
	rh.sched.Leave(rhsched.Remark{Text: why, Stack: stack})
	releasem(mp)
	Goexit() // so that deferred calls remove what would be in the native run's way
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

// RhSolo notes that the test uses something that other workers could disturb.
func RhSolo() {
	if RhControlled() {
		rh.sched.Solo = true
	}
}
