package waits

import "syscall"

// Calls that other processors lack, or that package syscall names otherwise there.
const (
	sysPoll      = syscall.SYS_POLL
	sysSelect    = syscall.SYS_SELECT
	sysTime      = syscall.SYS_TIME
	sysStat      = syscall.SYS_STAT
	sysLstat     = syscall.SYS_LSTAT
	sysStatAt    = syscall.SYS_NEWFSTATAT
	sysEpollWait = syscall.SYS_EPOLL_WAIT
)
