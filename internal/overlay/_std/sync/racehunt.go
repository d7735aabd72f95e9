package sync

import (
	rhsched "internal/runtime/racehunt/sched"
	"runtime"
	"unsafe"
)

// The hooked files import none of the above, so they go through these names.
const (
	rhLock      = rhsched.OpLock
	rhTryLock   = rhsched.OpTryLock
	rhUnlock    = rhsched.OpUnlock
	rhRLock     = rhsched.OpRLock
	rhTryRLock  = rhsched.OpTryRLock
	rhRUnlock   = rhsched.OpRUnlock
	rhGroupWait = rhsched.OpGroupWait
	rhCondWait  = rhsched.OpCondWait
	rhSignal    = rhsched.OpSignal
	rhMapRead   = rhsched.OpMapRead
	rhMapWrite  = rhsched.OpMapWrite
)

type rhPool = runtime.RhPool

func rhStep[T any](op rhsched.Op, object *T)  { runtime.RhStep(op, unsafe.Pointer(object)) }
func rhEnter[T any](op rhsched.Op, object *T) { runtime.RhEnter(op, unsafe.Pointer(object)) }
func rhLeave()                                { runtime.RhLeave() }
func rhQuiet()                                { runtime.RhQuiet(1) }
func rhControlled() bool                      { return runtime.RhControlled() }
func rhAside() bool                           { return runtime.RhAside() }
func rhNeedFree(free bool)                    { runtime.RhNeedFree(free) }

func (m *Mutex) rhFree() bool {
	free := m.mu.TryLock()
	if free {
		m.mu.Unlock()
	}
	return free
}

func (rw *RWMutex) rhFree() bool     { return rw.readerCount.Load() == 0 }
func (rw *RWMutex) rhReadable() bool { return rw.readerCount.Load() >= 0 }

func rhGroupOp(delta int) rhsched.Op {
	if delta < 0 {
		return rhsched.OpGroupDone
	}
	return rhsched.OpGroupAdd
}

// rhBeginDo takes the one step of a Do that must not show whether it was the first.
func (o *Once) rhBeginDo() (global, whole bool) {
	global, whole = runtime.RhGlobalOnce(unsafe.Pointer(o))
	if whole {
		rhEnter(rhsched.OpOnce, o)
	}
	if global {
		runtime.RhInOnce(1)
	}
	return global, whole
}

func rhEndDo(whole bool) {
	runtime.RhInOnce(-1)
	if whole {
		rhLeave()
	}
}

// rhVisit lets Range's callback take steps, and makes each advance one too.
func (m *Map) rhVisit(visit func(key, value any) bool, key, value any) (more bool) {
	rhLeave()
	defer func() {
		if more {
			rhStep(rhMapRead, m)
		}
		rhQuiet()
	}()
	runtime.RhRangedOver(key)
	return visit(key, value)
}

func (p *Pool) rhGet() any {
	if item := p.rh.Get(); item != nil || p.New == nil {
		return item
	}
	return p.New()
}
