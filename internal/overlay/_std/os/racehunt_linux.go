package os

import (
	"internal/syscall/unix"
	"runtime"
	"syscall"
	"time"
	"unsafe"
)

// rhStarted follows a subprocess that the plan allows. While that lives, the
// virtual clock keeps pace with the real one, and the kernel is asked about pipes.
func rhStarted(pid int) {
	if !runtime.RhControlled() {
		return
	}
	go func() {
		for ended := false; !ended; time.Sleep(time.Millisecond) {
			runtime.RhKeepPace(1000)
			ended = rhEnded(pid)
			runtime.RhKernelChanged()
		}
	}()
}

// rhAwait blocks until waiting for p no longer would.
func (p *Process) rhAwait() {
	if runtime.RhSubprocess("waits for a process") && !rhEnded(p.Pid) {
		runtime.RhAwait(func() bool { return rhEnded(p.Pid) })
	}
}

func rhEnded(pid int) bool {
	var info unix.SiginfoChild
	_, _, errno := syscall.RawSyscall6(syscall.SYS_WAITID, unix.P_PID, uintptr(pid), uintptr(unsafe.Pointer(&info)),
		syscall.WEXITED|syscall.WNOHANG|syscall.WNOWAIT, 0, 0)
	return errno != 0 || info.Pid != 0
}
