package syscall

import "unsafe"

const rhRoutingDomain = AF_NETLINK

func (query *rhPollFD) ask() Errno {
	var atOnce Timespec
	_, _, errno := RawSyscall6(SYS_PPOLL, uintptr(unsafe.Pointer(query)), 1, uintptr(unsafe.Pointer(&atOnce)), 0, 0, 0)
	return errno
}
