package waits

import "syscall"

// Calls that other processors lack, or that package syscall does not name alike for all.
const (
	sysPoll      = syscall.SYS_POLL
	sysSelect    = syscall.SYS_SELECT
	sysTime      = syscall.SYS_TIME
	sysStat      = syscall.SYS_STAT
	sysLstat     = syscall.SYS_LSTAT
	sysEpollWait = syscall.SYS_EPOLL_WAIT
	sysInotify   = syscall.SYS_INOTIFY_INIT
	sysAccept    = syscall.SYS_ACCEPT
	sysFstat     = syscall.SYS_FSTAT
	sysStatAt    = syscall.SYS_NEWFSTATAT
)
