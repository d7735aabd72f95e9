package waits

import (
	"internal/runtime/racehunt/sched"
	"runtime"
	"syscall"
	"unsafe"
)

// Package syscall lacks this.
const sysEpollPwait2 = 441

func init() {
	mark := func(trait runtime.RhTrap, traps ...uintptr) {
		for _, trap := range traps {
			runtime.RhKernel.Traps[trap] |= trait
		}
	}
	mark(runtime.RhServed|runtime.RhSleeps, syscall.SYS_NANOSLEEP, syscall.SYS_CLOCK_NANOSLEEP,
		syscall.SYS_PPOLL, syscall.SYS_PSELECT6, syscall.SYS_EPOLL_PWAIT, sysPoll, sysSelect, sysEpollWait)
	mark(runtime.RhServed, syscall.SYS_CLOCK_GETTIME, syscall.SYS_GETTIMEOFDAY, sysTime, syscall.SYS_SCHED_YIELD,
		syscall.SYS_FLOCK, syscall.SYS_FCNTL, syscall.SYS_FSYNC, syscall.SYS_FDATASYNC,
		sysInotify, syscall.SYS_INOTIFY_INIT1, syscall.SYS_INOTIFY_ADD_WATCH, syscall.SYS_INOTIFY_RM_WATCH)
	mark(runtime.RhServedIfBare, syscall.SYS_READ, sysFstat, sysStatAt, sysStat, sysLstat)
	mark(runtime.RhSleeps, syscall.SYS_FUTEX, syscall.SYS_RESTART_SYSCALL, sysEpollPwait2,
		syscall.SYS_READ, syscall.SYS_READV, syscall.SYS_WRITE, syscall.SYS_WRITEV, syscall.SYS_RECVFROM, syscall.SYS_RECVMSG,
		sysAccept, syscall.SYS_ACCEPT4, syscall.SYS_RT_SIGTIMEDWAIT, syscall.SYS_RT_SIGSUSPEND)
	mark(runtime.RhUnlocks, syscall.SYS_FLOCK, syscall.SYS_FCNTL, syscall.SYS_CLOSE, syscall.SYS_DUP3, syscall.SYS_MUNMAP)
	runtime.RhKernel.Serve = serve
}

// A call is a system call of the running goroutine's. Its methods return what the kernel would.
type call struct{ runtime.RhCall }

func serve(given runtime.RhCall) (result, errno uintptr) {
	n, err := (&call{given}).perform()
	if err != 0 {
		return ^uintptr(0), uintptr(err)
	}
	return n, 0
}

func (c *call) perform() (uintptr, syscall.Errno) {
	switch c.Trap {
	case syscall.SYS_CLOCK_GETTIME, syscall.SYS_GETTIMEOFDAY, sysTime:
		return c.readClock()
	case syscall.SYS_NANOSLEEP:
		return c.sleep(monotonicClock, 0, (*syscall.Timespec)(c.Pointer(0)))
	case syscall.SYS_CLOCK_NANOSLEEP:
		return c.sleep(int32(c.Int(0)), c.Int(1), (*syscall.Timespec)(c.Pointer(2)))
	case syscall.SYS_SCHED_YIELD:
		runtime.RhStepAnyway(sched.OpYield, nil)
		return 0, 0
	case syscall.SYS_PPOLL, sysPoll:
		return c.poll()
	case syscall.SYS_PSELECT6, sysSelect:
		return c.selectAmong()
	case syscall.SYS_EPOLL_PWAIT, sysEpollWait:
		return c.epoll()
	case sysInotify, syscall.SYS_INOTIFY_INIT1:
		return c.newWatcher()
	case syscall.SYS_READ:
		return c.read()
	case syscall.SYS_FLOCK:
		return c.flock()
	case syscall.SYS_FCNTL:
		return c.fcntl()
	case syscall.SYS_FSYNC, syscall.SYS_FDATASYNC:
		return c.sync()
	case sysFstat, sysStat, sysLstat:
		return c.stat(1)
	case sysStatAt:
		return c.stat(2)
	case runtime.RhAwaitChange:
		return 0, awaitChange(c.Pointer(0), c.Int(1))
	}
	stepOnFiles() // a change to what inotify watches
	return c.really()
}

// really leaves the call to the kernel.
func (c *call) really() (uintptr, syscall.Errno) {
	n, _, errno := syscall.Syscall6(c.Trap, c.Word(0), c.Word(1), c.Word(2), c.Word(3), c.Word(4), c.Word(5))
	return n, errno
}

// awaitChange waits until some of C's memory changes. It would not see a thread of C's do that,
// which may have happened already.
func awaitChange(at unsafe.Pointer, size int) syscall.Errno {
	if runtime.RhForeignThreads() {
		return syscall.Errno(runtime.RhDeclined)
	}
	memory, before := unsafe.String((*byte)(at), size), make([]byte, size)
	for i := range before {
		before[i] = memory[i]
	}
	runtime.RhAwait(func() bool { return memory != unsafe.String(&before[0], size) })
	return 0
}
