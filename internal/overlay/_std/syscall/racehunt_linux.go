package syscall

import (
	"runtime"
	"unsafe"
)

const rhRoutingDomain = AF_NETLINK

func (query *rhPollFD) ask() Errno {
	var atOnce Timespec
	_, _, errno := RawSyscall6(SYS_PPOLL, uintptr(unsafe.Pointer(query)), 1, uintptr(unsafe.Pointer(&atOnce)), 0, 0, 0)
	return errno
}

// rhNamesSocket reports whether a system call involves a simulated socket. Like
// its callers it must not grow the stack, which the arguments may point into.
//
//go:nosplit
//go:norace
//go:nocheckptr
func rhNamesSocket(trap, a1, a2, a3 uintptr) bool {
	if trap == SYS_PPOLL {
		for i := range a2 {
			query := (*rhPollFD)(unsafe.Add(*(*unsafe.Pointer)(unsafe.Pointer(&a1)), i*unsafe.Sizeof(rhPollFD{})))
			if uintptr(query.fd)-runtime.RhFirstSocket < runtime.RhSockets {
				return true
			}
		}
	}
	if trap == SYS_EPOLL_CTL || trap == SYS_SPLICE {
		a2 = a3
	} else if trap != SYS_SENDFILE {
		a2 = a1
	}
	return a1-runtime.RhFirstSocket < runtime.RhSockets || a2-runtime.RhFirstSocket < runtime.RhSockets
}

// rhHarmless reports whether a system call leaves no trace, whatever arguments are made up for it.
// These ask about a terminal, or work on the worker's own memory and files.
//
//go:nosplit
//go:norace
func rhHarmless(trap, a2 uintptr) bool {
	switch trap {
	case SYS_IOCTL:
		return a2 == TCGETS || a2 == TIOCGWINSZ
	case SYS_FLOCK, SYS_FSYNC, SYS_FDATASYNC, SYS_MMAP, SYS_MUNMAP, SYS_MADVISE, SYS_MSYNC:
		return runtime.RhViewed()
	}
	return false
}

// rhServes reports whether a system call is to go to rhServe, and not to the kernel.
//
//go:nosplit
//go:norace
func rhServes(trap, a1, a2, a3 uintptr) bool {
	return rhNamesSocket(trap, a1, a2, a3) || runtime.RhServes(trap)
}

//go:nosplit
//go:norace
func rhServe(trap, a1, a2, a3, a4, a5, a6 uintptr) (r1, r2 uintptr, err Errno) {
	r1, errno := runtime.RhServe(rhNamesSocket(trap, a1, a2, a3), trap, a1, a2, a3, a4, a5, a6)
	return r1, 0, Errno(errno)
}

//go:nosplit
//go:norace
func rhReturned(trap uintptr) { runtime.RhReturned(trap) }

// rhChanged has nothing to add to rhReturned.
func rhChanged() {}

// rhTimeOfDay keeps amd64 from asking the vDSO.
func rhTimeOfDay(now *Timeval) Errno {
	_, _, errno := RawSyscall(SYS_GETTIMEOFDAY, uintptr(unsafe.Pointer(now)), 0, 0)
	return errno
}
