package syscall

import "runtime"

func rhHarm(why string) { runtime.RhHarm(why) }

//go:nosplit
//go:norace
func rhInventedSyscall() { runtime.RhInventedSyscall() }

//go:nosplit
//go:norace
func rhHeedGuard() { runtime.RhHeedGuard() }
