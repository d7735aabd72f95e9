package host

import (
	"os"
	"os/exec"
	"syscall"
)

// Isolate gives cmd a process group of its own, so that Ctrl-C reaches racehunt alone.
func Isolate(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{CreationFlags: syscall.CREATE_NEW_PROCESS_GROUP}
}

// KillTree ends an isolated process. On Windows its children are left to end by themselves.
func KillTree(p *os.Process) {
	_ = p.Kill() // it fails if the process has ended
}

// InterruptTree is KillTree, since there is no signal to send.
func InterruptTree(p *os.Process) { KillTree(p) }

// Yield does nothing here.
func Yield(*os.Process) {}
