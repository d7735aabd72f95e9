package syscall

import (
	rhsched "internal/runtime/racehunt/sched"
	"runtime"
)

func rhSubprocess() {
	const why = "starts a subprocess"
	if !runtime.RhSubprocess(why) {
		runtime.RhForbid(why)
	}
}

func rhExec() { runtime.RhForbid("replaces its process") }

func rhReadsEnv()  { runtime.RhEnterEnvironment(rhsched.OpEnvRead) }
func rhWritesEnv() { runtime.RhEnterEnvironment(rhsched.OpEnvWrite) }
func rhLeave()     { runtime.RhLeave() }
