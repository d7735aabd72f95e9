//go:build !linux

package runner

import "syscall"

// Elsewhere a worker exits when its next heartbeat finds the pipe closed.
func dieWithParent(*syscall.SysProcAttr) {}

func overMemory(int) bool { return false }
