package runtime

import (
	"internal/abi"
	"internal/runtime/maps"
	rhsched "internal/runtime/racehunt/sched"
	"unsafe"
)

// rhRand stands in for the runtime's generator, which seeds maps and math/rand.
//
//go:nosplit
func rhRand() (bits uint64, ok bool) {
	if t := getg().rh; t != nil && !rhChecks.active {
		return rhDraw(t), true
	}
	return 0, false
}

// rhHashKey replaces the random keys of the map hash, which outlive any schedule.
//
//go:linkname rhHashKey internal/runtime/maps.rhHashKey
func rhHashKey(i int) uint64 { return rhsched.Mix(uint64(i), 0) | 1 }

// RhVary notes that the caller uses something that the seed decides.
func RhVary() {
	if t := getg().rh; t != nil && t.Quiet == 0 {
		rh.sched.Vary()
	}
}

// RhFill stands in for the system's randomness, and reports whether it did.
func RhFill(b []byte) bool {
	if !RhControlled() {
		return false
	}
	RhVary()
	stream := rhsched.Rand(rand())
	for i := range b {
		b[i] = byte(stream.Next())
	}
	return true
}

// rhRangeMap notes an order that follows addresses. Up to one group, a map
// keeps its entries in order of insertion.
func rhRangeMap(t *abi.MapType, m *maps.Map) {
	if !RhControlled() || m == nil || m.Used() < 2 {
		return
	}
	RhVary()
	if m.Used() <= abi.MapGroupSlots {
		return
	}
	switch t.Key.Kind() {
	case abi.Pointer, abi.UnsafePointer, abi.Chan, abi.Interface:
		RhHint("ranges over a map keyed by pointers, whose order follows their addresses")
	}
}

// RhPool is a sync.Pool's content in controlled goroutines. It starts each
// schedule empty. Sharing items shows up misuse of them, but also orders the
// goroutines for the race detector; so only the program's own pools share, and
// only in half of the schedules.
type RhPool struct {
	top   *rhPooled
	epoch uint32
}

type rhPooled struct {
	item  any
	by    rhTask
	below *rhPooled
}

// Put keeps item.
func (p *RhPool) Put(item any) {
	if item == nil || rhChecks.active {
		return
	}
	if p.epoch != rh.sched.Epoch() {
		p.top, p.epoch = nil, rh.sched.Epoch()
	}
	p.top = &rhPooled{item, getg().rh, p.top}
	racereleasemerge(unsafe.Pointer(p.top))
}

// Get returns the latest item that the caller may have, or nil.
func (p *RhPool) Get() any {
	if p.top == nil || p.epoch != rh.sched.Epoch() || rhChecks.active {
		return nil
	}
	t, shares := getg().rh, false
	if p.top.by != t && rh.plan.Data%2 == 0 {
		_, shares = rhSite(rhsched.OpLoad)
	}
	link := &p.top
	for depth := 0; *link != nil && depth < 16; depth++ {
		if found := *link; shares || found.by == t {
			*link = found.below
			raceacquire(unsafe.Pointer(found))
			return found.item
		}
		link = &(*link).below
	}
	return nil
}

// RhGlobalOnce reports whether a controlled goroutine is about to use a sync.Once
// at package level, and if so whether that must be a single step.
func RhGlobalOnce(once unsafe.Pointer) (global, whole bool) {
	at := uintptr(once)
	global = RhControlled() && firstmoduledata.noptrdata <= at && at < firstmoduledata.enoptrbss
	return global, global && (!rh.plan.Cold || rh.plan.AsWarm)
}

// RhInOnce changes the depth of such uses. What starts inside one is no leak.
func RhInOnce(delta int32) {
	if t := getg().rh; t != nil {
		t.InOnce += delta
	}
}
