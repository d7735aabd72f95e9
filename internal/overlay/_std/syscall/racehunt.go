package syscall

import (
	rhsched "internal/runtime/racehunt/sched"
	"runtime"
)

func rhSubprocess() { runtime.RhSubprocess("starts a subprocess") }

func rhExec() { runtime.RhOutside("replaces its process") }

func rhReadsEnv()  { runtime.RhEnterEnvironment(rhsched.OpEnvRead) }
func rhWritesEnv() { runtime.RhEnterEnvironment(rhsched.OpEnvWrite) }
func rhLeave()     { runtime.RhLeave() }
