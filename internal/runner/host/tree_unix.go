//go:build unix

package host

import (
	"os"
	"os/exec"
	"syscall"
)

// Isolate gives cmd a process group of its own: Ctrl-C then reaches racehunt
// alone, and KillTree reaches cmd's children.
func Isolate(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	dieWithParent(cmd.SysProcAttr)
}

// KillTree ends an isolated process and whatever it started.
func KillTree(p *os.Process) {
	_ = syscall.Kill(-p.Pid, syscall.SIGKILL) // it fails if all have ended
}

// InterruptTree does to an isolated process and whatever it started what Ctrl-C would.
func InterruptTree(p *os.Process) {
	_ = syscall.Kill(-p.Pid, syscall.SIGINT) // it fails if all have ended
}

// Yield gives an isolated process, and whatever it starts, the lowest priority.
func Yield(p *os.Process) {
	const lowest = 19
	_ = syscall.Setpriority(syscall.PRIO_PGRP, p.Pid, lowest) // likewise
}
