package atomic

import (
	rhsched "internal/runtime/racehunt/sched"
	"runtime"
	"unsafe"
)

// Named after the first word of each function, for the hook's pattern.
const (
	rhLoad           = rhsched.OpLoad
	rhStore          = rhsched.OpStore
	rhSwap           = rhsched.OpUpdate
	rhAdd            = rhsched.OpUpdate
	rhAnd            = rhsched.OpUpdate
	rhOr             = rhsched.OpUpdate
	rhCompareAndSwap = rhsched.OpCAS
)

func rhStep[T any](op rhsched.Op, addr *T) {
	if runtime.RhControlled() {
		runtime.RhStep(op, unsafe.Pointer(addr))
	}
}

func (v *Value) rhEnter(op rhsched.Op) { runtime.RhEnter(op, unsafe.Pointer(v)) }
func rhLeave()                         { runtime.RhLeave() }
