//go:build !linux

package host

import "syscall"

// Elsewhere a worker exits when its next heartbeat finds the pipe closed.
func dieWithParent(*syscall.SysProcAttr) {}

func resident(int) uint64 { return 0 }
