package runtime

import "internal/stringslite"

// Tests count their allocations. Those of the scheduler and the simulated world are none of theirs.

var rhAllocs struct {
	epoch        uint32 // the schedule that has asked for a count, plus 1
	count, bytes uint64 // racehunt's own, in such schedules
}

// rhFirstCollection is the heap at which Go's own collector would first start.
const rhFirstCollection = 4 << 20

// rhCountingAllocations comes before a reading. It catches up on a collection that Go would have made by now.
func rhCountingAllocations() {
	if rhCaller() != nil {
		if gcController.heapLive.Load() > 2*gcController.heapMarked+rhFirstCollection {
			GC()
		}
		rhAllocs.epoch = rh.sched.Epoch() + 1
	}
}

// rhDiscount comes after a reading.
func rhDiscount(m *MemStats) {
	m.Mallocs -= rhAllocs.count
	m.Frees -= min(m.Frees, rhAllocs.count)
	m.TotalAlloc -= rhAllocs.bytes
}

// rhAllocated is told of each allocation.
//
//go:nosplit
func rhAllocated(size uintptr) {
	if rhAllocs.epoch == rh.sched.Epoch()+1 && rhAllocatesForItself() {
		rhAllocs.count++
		rhAllocs.bytes += uint64(size)
	}
}

// rhAllocatesForItself reports whether the first caller outside Go's own runtime is in one of the added files.
//
//go:noinline
func rhAllocatesForItself() bool {
	for frame := rhOwnFrame(getfp()).caller; rhOnOwnStack(frame); frame = frame.caller {
		f := findfunc(frame.returnTo - 1)
		if !f.valid() {
			break
		}
		file, _ := funcline(f, frame.returnTo-1)
		path, inStd := stringslite.CutPrefix(file, RhStd())
		switch {
		case !inStd:
			return false
		case stringslite.Index(path, "racehunt") >= 0 && path != "runtime/racehunt_allocs.go":
			return true
		case stringslite.Index(path, "runtime/") < 0:
			return false
		}
	}
	return false
}
