package syscall

import "runtime"

func rhSubprocess() { runtime.RhOutside("starts a subprocess") }
