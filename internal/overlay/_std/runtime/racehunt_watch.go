package runtime

import (
	rhsched "internal/runtime/racehunt/sched"
	"unsafe"
)

// The watchdog counts its own ticks, not real time, so that a suspended laptop
// or a busy machine is no hang.
const (
	rhTick         = 250e6
	rhBlockedTicks = 8
	rhBusyTicks    = 40
)

// rhWatch tells the supervisor that the worker lives, exits when the supervisor
// does not, and ends a schedule whose baton is stuck.
func rhWatch() {
	var pulse uint64
	quiet, blocked := 0, 0
	for {
		timeSleep(rhTick)
		beat := byte('.')
		if write(rhDriver.Beats, unsafe.Pointer(&beat), 1) != 1 {
			exit(3)
		}
		mp := acquirem()
		if rhDriver.phase == rhInSchedule {
			rh.sched.RealTimePassed(rhTick)
		}
		if t := rh.running; t == nil || rh.pulse != pulse || rhDriver.Mode == "debug" || rhDriver.phase == rhTearingDown {
			pulse, quiet, blocked = rh.pulse, 0, 0
		} else {
			quiet++
			if blocked++; readgstatus(rhGoroutine(t))&^_Gscan != _Gsyscall {
				blocked = 0
			}
		}
		switch {
		case blocked >= rhBlockedTicks:
			rhInterrupt("blocks in a system call or in C code")
		case quiet >= rhBusyTicks:
			rhInterrupt("ran for 10 s without synchronising")
		}
		releasem(mp)
	}
}

func rhInterrupt(why string) {
	if rhDriver.phase != rhInSchedule {
		rhGiveUp(why)
	}
	stack, _ := RhInspect(rh.running)
	rhChecks.leave()
	if rh.sched.Escape.Text == "" {
		rh.sched.Escape = rhsched.Remark{Text: why, Stack: rh.sched.AddStack(stack)}
	}
	rh.sched.Abort()
	systemstack(rhScheduleEnded)
}
