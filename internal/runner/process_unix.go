//go:build unix

package runner

import (
	"errors"
	"os"
	"os/exec"
	"syscall"
)

// inherit passes pipes to cmd, and gives it a process group of its own: Ctrl-C
// then reaches racehunt alone, and killTree reaches the worker's children.
func inherit(cmd *exec.Cmd, pipes [3]*os.File) ([3]uintptr, error) {
	cmd.ExtraFiles = pipes[:]
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	dieWithParent(cmd.SysProcAttr)
	return [3]uintptr{3, 4, 5}, nil
}

func killTree(p *os.Process) {
	_ = syscall.Kill(-p.Pid, syscall.SIGKILL) // it fails if all have ended
}

func ended(pid int) bool { return errors.Is(syscall.Kill(pid, 0), syscall.ESRCH) }
