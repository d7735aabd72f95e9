package runner

import (
	"os"
	"os/exec"
	"syscall"
)

func inherit(cmd *exec.Cmd, pipes [3]*os.File) (fds [3]uintptr, err error) {
	for i, pipe := range pipes {
		fds[i] = pipe.Fd()
		handle := syscall.Handle(fds[i])
		if err := syscall.SetHandleInformation(handle, syscall.HANDLE_FLAG_INHERIT, syscall.HANDLE_FLAG_INHERIT); err != nil {
			return fds, err
		}
		cmd.SysProcAttr.AdditionalInheritedHandles = append(cmd.SysProcAttr.AdditionalInheritedHandles, handle)
	}
	return fds, nil
}
