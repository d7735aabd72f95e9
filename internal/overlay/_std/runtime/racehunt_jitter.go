package runtime

import (
	rhsched "internal/runtime/racehunt/sched"
	"internal/runtime/sys"
	"unsafe"
)

// The race detector remembers four accesses to a word. Which one makes way for a fifth
// goes by how many events the goroutine has had. So a race can hide in one process,
// and show in another that takes the same steps. Idle reads shift that count.

// There are many, because the detector skips a read that it has just seen.
var rhIdleWords [1 << 10]uint64

func rhJitter() {
	bits := rhsched.Mix(uint64(rh.plan.Jitter), uint64(rh.sched.Steps))
	for i := range bits % 4 {
		racereadpc(unsafe.Pointer(&rhIdleWords[(bits/4+i)%uint64(len(rhIdleWords))]), sys.GetCallerPC(), sys.GetCallerPC())
	}
}
