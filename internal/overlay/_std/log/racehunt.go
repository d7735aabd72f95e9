package log

import (
	rhsched "internal/runtime/racehunt/sched"
	"runtime"
	"sync"
	"unsafe"
)

// rhPrints takes the step of a line that is about to be written under mu.
func rhPrints(mu *sync.Mutex) { runtime.RhStep(rhsched.OpPrint, unsafe.Pointer(mu)) }
