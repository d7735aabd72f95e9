//go:build !linux

package host

import (
	"syscall"

	"github.com/shirou/gopsutil/v4/process"
)

// Elsewhere a worker exits when its next heartbeat finds the pipe closed.
func dieWithParent(*syscall.SysProcAttr) {}

func resident(pid int) uint64 {
	size, err := (&process.Process{Pid: int32(pid)}).MemoryInfo()
	if err != nil {
		return 0 // it has ended
	}
	return size.RSS
}
