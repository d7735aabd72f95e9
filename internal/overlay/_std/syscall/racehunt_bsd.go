//go:build unix && !linux

package syscall

import (
	"runtime"
	"unsafe"
)

const rhRoutingDomain = AF_ROUTE

func (query *rhPollFD) ask() Errno {
	_, _, errno := RawSyscall(SYS_POLL, uintptr(unsafe.Pointer(query)), 1, 0)
	return errno
}

func rhChanged() { runtime.RhKernelChanged() }
