package runtime

import (
	rhsched "internal/runtime/racehunt/sched"
	"unsafe"
)

// The watchdog counts its own ticks, not real time, so that a suspended laptop is no hang.
const (
	rhTick         = 250e6
	rhBlockedTicks = 8
	rhSpin         = 10e9 // unless the plan says otherwise
)

// rhWatch tells the supervisor that the worker lives, exits when the supervisor
// does not, and ends a schedule whose baton is stuck.
func rhWatch() {
	var pulse uint64
	var quiet, cpu int64
	blocked := 0
	for {
		timeSleep(rhTick)
		beat := byte('.')
		if write(rhDriver.Beats, unsafe.Pointer(&beat), 1) != 1 {
			exit(3)
		}
		mp := acquirem()
		worked := rhWorkInTick(&cpu)
		if rhDriver.phase == rhInSchedule {
			rh.sched.RealTimePassed(rhTick, worked)
		}
		if t := rh.running; t == nil || rh.pulse != pulse || rhDriver.Mode == "debug" || rhDriver.phase == rhTearingDown {
			pulse, quiet, blocked = rh.pulse, 0, 0
		} else {
			quiet += worked
			if blocked++; readgstatus(rhGoroutine(t))&^_Gscan != _Gsyscall {
				blocked = 0
			}
		}
		switch {
		case blocked >= rhBlockedTicks:
			rhInterrupt(rhsched.Escaped, "blocks in a system call or in C code")
		case quiet > 0 && quiet >= rhSpinLimit(): // outside a schedule there is no plan
			rhInterrupt(rhsched.Spun, "computes for 10 s without synchronising")
		case rhDriver.phase == rhInSchedule && rh.running != nil && rh.sched.OutOfTime():
			rhInterrupt(rhsched.TooSlow, "")
		}
		releasem(mp)
	}
}

// rhWorkInTick returns how long the latest tick would have taken on an idle machine, so that
// a busy one does not make a computation look endless. It updates the processor time so far.
func rhWorkInTick(cpu *int64) int64 {
	before := *cpu
	*cpu = rhCPUTime()
	if *cpu == 0 || rh.running == nil {
		return rhTick
	}
	if status := readgstatus(rhGoroutine(rh.running)) &^ _Gscan; status == _Gwaiting || status == _Gsyscall {
		return rhTick
	}
	return min(*cpu-before, rhTick)
}

func rhSpinLimit() int64 {
	if rh.plan.Spin > 0 {
		return rh.plan.Spin
	}
	return rhSpin
}

func rhInterrupt(end rhsched.End, why string) {
	if rhDriver.phase != rhInSchedule {
		rhGiveUp(why)
	}
	rhHeedGuardLate()
	pcs, _ := RhInspect(rh.running)
	rhChecks.leave()
	stack := rh.sched.AddStack(pcs)
	switch end {
	case rhsched.Escaped:
		rh.sched.Leave(rhsched.Escape{Remark: rhsched.Remark{Text: why, Stack: stack}})
		end = rhsched.Finished // unless Leave has made it Escaped
	case rhsched.Spun:
		rh.sched.Fail(rhsched.Failure{Kind: rhsched.Livelock, Test: rh.sched.Culprit(), Stack: stack,
			Message: "a goroutine loops without end, and never synchronises"})
	}
	rh.sched.Abort(end)
	systemstack(rhScheduleEnded)
}

// rhMonitorDelay keeps Go's own monitor from waking every 20 µs, when no other P is there to be kept busy.
func rhMonitorDelay(micros uint32) uint32 {
	if rhDriver.oneP {
		return max(micros, 5000)
	}
	return micros
}
