package syscall

import "runtime"

func rhSubprocess() { runtime.RhSubprocess("starts a subprocess") }

func rhExec() { runtime.RhOutside("replaces its process") }
