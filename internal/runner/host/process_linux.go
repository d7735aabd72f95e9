package host

import (
	"fmt"
	"os"
	"syscall"
)

func dieWithParent(attr *syscall.SysProcAttr) { attr.Pdeathsig = syscall.SIGKILL }

// resident leaves out the pages of files, which workers share and the kernel can drop.
// gopsutil is not used here, since it would read the /proc that HOST_PROC names.
func resident(pid int) uint64 {
	var mapped, present, ofFiles uint64
	pages, _ := os.ReadFile(fmt.Sprintf("/proc/%d/statm", pid)) // a process that has ended holds none
	if _, err := fmt.Sscan(string(pages), &mapped, &present, &ofFiles); err != nil {
		return 0
	}
	return (present - ofFiles) * uint64(os.Getpagesize())
}
