package waits

import (
	"runtime"
	"syscall"
)

// Inotify is the kernel's own, which queues an event before the call that causes it returns.

func (c *call) newWatcher() (uintptr, syscall.Errno) {
	fd, errno := c.really()
	if errno == 0 && !runtime.RhNowEra().Lasting {
		runtime.RhBeforeNextSchedule(func() { giveBack(fd) })
	}
	return fd, errno
}

// giveBack ends a watcher that a schedule has left open, since all of a user's programs
// together get about a hundred. Its number stays taken, for whoever may yet close it.
func giveBack(fd uintptr) {
	if kindOf(int(fd)) != watcher {
		return
	}
	if idle, _, errno := syscall.RawSyscall(syscall.SYS_EVENTFD2, 0, syscall.O_NONBLOCK, 0); errno == 0 {
		_ = syscall.Dup3(int(idle), int(fd), syscall.O_CLOEXEC) // if it fails, the watcher stays
		_ = syscall.Close(int(idle))
	}
}
