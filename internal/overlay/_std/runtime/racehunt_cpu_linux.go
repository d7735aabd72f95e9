//go:build amd64 || arm64

package runtime

import (
	"internal/goarch"
	rhsched "internal/runtime/racehunt/sched"
	"internal/runtime/syscall/linux"
	"unsafe"
)

// rhCPUReading lies where no stack can move it.
var rhCPUReading timespec

// rhCPUTime returns the processor time that the process has had, in ns, or 0 if that is not known.
func rhCPUTime() int64 {
	const clockGettime, processClock = 228*goarch.IsAmd64 + 113*goarch.IsArm64, 2
	linux.Syscall6(clockGettime, processClock, uintptr(unsafe.Pointer(&rhCPUReading)), 0, 0, 0, rhsched.GuardPass)
	return rhCPUReading.tv_sec*1e9 + rhCPUReading.tv_nsec
}
