package syscall

import "runtime"

func rhHarm(why string) { runtime.RhHarm(why) }

//go:nosplit
//go:norace
func rhGuardSyscall() { runtime.RhGuardSyscall() }
