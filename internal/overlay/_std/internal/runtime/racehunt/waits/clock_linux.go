package waits

import (
	"internal/runtime/racehunt/sched"
	"runtime"
	"syscall"
)

// The kernel's clocks.
const (
	wallClock = iota
	monotonicClock
	_
	_
	rawClock
	coarseWallClock
	coarseMonotonicClock
	bootClock
)

// uptime puts the monotonic clocks years ahead of the kernel's. A deadline that reaches
// the kernel by some other way is then waited for, and noticed, where it would have passed at once.
const uptime = 1 << 58

const forEver = -1

// reading returns the time in ns, unless the clock is one of the processor's.
func reading(clock int32) (now int64, ok bool) {
	switch clock {
	case wallClock, coarseWallClock:
		wall, _ := runtime.RhClocks()
		return wall, true
	case monotonicClock, rawClock, coarseMonotonicClock, bootClock:
		_, mono := runtime.RhClocks()
		return uptime + mono, true
	}
	return 0, false
}

func (c *call) readClock() (uintptr, syscall.Errno) {
	result, errno := c.really() // for its errors, and the time zone
	if errno != 0 {
		return result, errno
	}
	if c.Trap == syscall.SYS_CLOCK_GETTIME {
		if now, ok := reading(int32(c.Int(0))); ok {
			*(*syscall.Timespec)(c.Pointer(1)) = syscall.NsecToTimespec(now)
		}
		return 0, 0
	}
	now, _ := reading(wallClock)
	if c.Trap == sysTime {
		if c.Pointer(0) != nil {
			*(*int64)(c.Pointer(0)) = now / 1e9
		}
		return uintptr(now / 1e9), 0
	}
	if c.Pointer(0) != nil {
		*(*syscall.Timeval)(c.Pointer(0)) = syscall.NsecToTimeval(now - now%1e3)
	}
	return 0, 0
}

// nanoseconds reports false for a time that the kernel refuses.
func nanoseconds(sec, nsec int64) (ns int64, ok bool) {
	const longest = 1<<63/1_000_000_000 - 1
	return min(sec, longest)*1e9 + nsec, sec >= 0 && 0 <= nsec && nsec < 1e9
}

func (c *call) sleep(clock int32, flags int, t *syscall.Timespec) (uintptr, syscall.Errno) {
	const absolute = 1
	if t == nil {
		return c.really()
	}
	span, valid := nanoseconds(t.Sec, t.Nsec)
	if !valid || clock != wallClock && clock != monotonicClock && clock != bootClock {
		return c.really()
	}
	runtime.RhStepAnyway(sched.OpSleep, nil)
	if flags&absolute != 0 {
		now, _ := reading(clock)
		span -= now
	}
	runtime.RhAwaitFor(max(span, 1), nil, nil)
	return 0, 0
}
