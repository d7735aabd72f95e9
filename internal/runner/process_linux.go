package runner

import (
	"fmt"
	"os"
	"syscall"
)

func dieWithParent(attr *syscall.SysProcAttr) { attr.Pdeathsig = syscall.SIGKILL }

// overMemory reports whether a process holds more than half of the machine's memory.
func overMemory(pid int) bool {
	var machine syscall.Sysinfo_t
	var mapped, resident uint64
	pages, err := os.ReadFile(fmt.Sprintf("/proc/%d/statm", pid))
	if err == nil {
		_, err = fmt.Sscan(string(pages), &mapped, &resident)
	}
	return err == nil && syscall.Sysinfo(&machine) == nil &&
		resident*uint64(os.Getpagesize()) > machine.Totalram*uint64(machine.Unit)/2
}
