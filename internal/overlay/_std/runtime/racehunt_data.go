package runtime

import (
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

// RhDraws is RhVary for one that is about to draw random numbers.
func RhDraws() {
	RhVary()
	if t := rhCaller(); t != nil && t.Quiet == 0 && !rhChecks.active && rh.sched.FollowsDraws() {
		if site := rhCallPath(); rh.sched.Drawing(t, site) {
			rh.sched.MarkDraw(rhPoint(rhsched.MarkDraw, nil, site))
		}
	}
}

// rhCallPath hashes the nearest calls that lead here. Unlike a step's site, it
// tells apart the lines of a function into which a library has been inlined.
//
//go:noinline
func rhCallPath() uint32 {
	const calls = 12
	var hash uint64
	frame := rhOwnFrame(getfp())
	for depth := 0; depth < calls && rhOnOwnStack(frame); depth++ {
		hash, frame = rhsched.Mix(hash, uint64(rhOffset(frame.returnTo))), frame.caller
	}
	return uint32(hash)
}

// RhFill stands in for the system's randomness, and reports whether it did.
func RhFill(b []byte) bool {
	if !RhControlled() {
		return false
	}
	RhDraws()
	RhChance(false)
	stream := rhsched.Rand(rand())
	for i := range b {
		b[i] = byte(stream.Next())
	}
	return true
}

// rhRangeMap notes that the order of a range is one of the things that the seed decides.
func rhRangeMap(m *maps.Map) {
	if m != nil && m.Used() > 1 {
		RhDraws()
		RhChance(false)
	}
}

// RhRangesBackwards reports whether this schedule's sync.Maps are walked from their
// far ends, as they would be with other hashes. The first Range to be a step decides.
func RhRangesBackwards() bool {
	t := rhCaller()
	if t != nil && !rh.mapsOriented && t.Quiet == 1 && !rhChecks.active {
		if _, visible := rhSite(rhsched.OpMapScan); visible {
			rh.mapsOriented, rh.mapsBackwards = true, rhOption(t, 1) == 1
		}
	}
	return t != nil && rh.mapsBackwards
}

// RhScansMap takes a step in the middle of a sync.Map's Range.
func RhScansMap(m unsafe.Pointer) {
	RhLeave()
	RhEnter(rhsched.OpMapScan, m)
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
