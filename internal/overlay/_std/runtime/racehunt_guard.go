package runtime

import (
	rhsched "internal/runtime/racehunt/sched"
	"internal/strconv"
	"internal/stringslite"
	"unsafe"
)

// The guard keeps a worker from leaving a trace. If racehunt gives the worker a private view,
// that sees every system call. Otherwise the hooks stop what they can see.
var rhGuard struct {
	on       bool
	socket   int32 // to the view; 0 with none
	tables   string
	notice   rhsched.GuardNotice
	teardown *g // the main goroutine, while it waits for the last schedule to end
}

// rhGuardEnvName is wire.GuardEnv's.
const rhGuardEnvName = "RACEHUNT_GUARD"

// rhBootGuard runs before any package's init.
func rhBootGuard() {
	socket, rest, _ := stringslite.Cut(gogetenv(rhGuardEnvName), ",")
	launch, tables, _ := stringslite.Cut(rest, ",")
	rhGuard.tables = tables
	number, _ := strconv.ParseUint(socket, 10, 31)
	rhGuard.socket = int32(number)
	rhUnsetenv(rhGuardEnvName)
	switch {
	case launch == "true":
		rhEnterView(nil)
		rhLaunch()
	case rhDriver.Mode != "" && rhDriver.Mode != "late":
		rhRaiseGuard()
	}
}

func rhUnsetenv(name string) {
	kept := envs[:0]
	for _, env := range envs {
		if !stringslite.HasPrefix(env, name+"=") {
			kept = append(kept, env)
		}
	}
	envs = kept
}

func rhRaiseGuard() {
	if rhGuard.on = true; rhGuard.socket != 0 {
		rhEnterView(&rhGuard.notice)
	}
}

// rhSetupOver runs when init and TestMain have come to the tests.
func rhSetupOver() {
	if rhDriver.Mode == "late" {
		rhRaiseGuard()
	}
	if rhGuard.notice.Length != 0 {
		rhGiveUp(rhTakeNotice())
	}
}

// RhViewed reports whether the worker's files are private.
//
//go:nosplit
func RhViewed() bool { return rhGuard.on && rhGuard.socket != 0 }

// RhMayOpenFIFO reports whether it is worth a system call to find out. A view stops those that the worker has not made.
func RhMayOpenFIFO() bool { return !RhViewed() || rhGuard.notice.FIFOs }

// RhSocketTables returns the folder with Linux's lists of the real sockets. If it can, it leaves out the plain run's.
func RhSocketTables() string {
	if rhGuard.tables == "" {
		return "/proc/net"
	}
	return rhGuard.tables
}

// RhGuardsAlone reports whether it is up to the hooks to stop what would leave a trace.
func RhGuardsAlone() bool { return rhGuard.on && rhGuard.socket == 0 }

// RhForbid is RhOutside for what not even an uncontrolled goroutine may do. For that, it ends the process.
func RhForbid(why string) {
	if rhGuard.on {
		RhOutside(why)
		rhGiveUp(why)
	}
}

// RhRewindFiles gives the next schedule the files that the first one had.
func RhRewindFiles() {
	if rhGuard.notice.Changed {
		rhGuard.notice.Changed, rhGuard.notice.Length = false, 0
		rhAskView(rhsched.GuardRewind)
	}
}

// RhHeedGuard runs after a call of the kernel or of C, so that the program never sees one that the view has stopped.
//
//go:nosplit
func RhHeedGuard() {
	if rhGuard.notice.Length != 0 && rhCaller() != nil {
		rhStopped()
	}
}

//go:noinline
func rhStopped() { RhOutside(rhTakeNotice()) }

func rhTakeNotice() string {
	why := string(rhGuard.notice.Why[:rhGuard.notice.Length])
	rhGuard.notice.Length = 0
	return why
}

// rhHeedGuardLate covers a call that no hook came after, such as one on a thread
// of C's. It runs before a failure counts, which may be its doing.
func rhHeedGuardLate() {
	if rhGuard.notice.Length != 0 && rhDriver.phase == rhInSchedule {
		why := unsafe.String(&rhGuard.notice.Why[0], rhGuard.notice.Length) // nothing may be allocated here
		rhGuard.notice.Length = 0
		rh.sched.Leave(rhsched.Escape{Remark: rhsched.Remark{Text: why}})
	}
}

// rhGuardsOutcome is rhHeedGuardLate for a schedule that is over.
func rhGuardsOutcome(s *rhsched.Scheduler) {
	if rhGuard.notice.Length != 0 && s.End != rhsched.Escaped {
		s.End, s.Escape.Text = rhsched.Escaped, rhTakeNotice()
	}
}

// RhTestsOver runs as m.Run returns. If the set-up has really happened, so does the rest of TestMain.
func RhTestsOver() {
	if rhDriver.Mode != "late" || !rhGuard.on {
		return
	}
	if rhInScheduleCaller() != nil {
		rhGuard.teardown = getg()
		rhMainExits(0) // until rhTearDown
		raceacquire(unsafe.Pointer(&rhDriver.barrier))
	}
	RhDetach()
	if RhViewed() {
		rhAskView(rhsched.GuardLift)
	}
	rhGuard.on = false
}

// rhTearDown leaves the process to a main goroutine that waits in RhTestsOver, if there is one.
func rhTearDown() {
	if gp := rhGuard.teardown; gp != nil {
		gp.rh = nil
		goready(gp, 0)
		gopark(nil, nil, waitReasonSleep, traceBlockForever, 1)
	}
}
