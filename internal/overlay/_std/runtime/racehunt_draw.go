package runtime

import (
	"internal/abi"
	rhsched "internal/runtime/racehunt/sched"
	"internal/stringslite"
	"unsafe"
)

// A random draw is known by its goroutine, by the names of the functions that
// led to it, and by how often that goroutine has drawn there before. Steps and
// lines that come or go do not change that, so a replay keeps its numbers. Nor
// does a cache that is filled on first use, since other functions do that.

const (
	// rhCallers is how many of the program's own functions name a draw. With
	// two, those who share a helper do not shift each other's numbers.
	rhCallers = 2
	// rhDrawDepth bounds the search for them in a library's deep recursion.
	rhDrawDepth = 64
	// rhProbes bounds the search for a free counter. Past it, one is shared.
	rhProbes = 16
)

// The tables have a fixed size, since the runtime draws where it cannot allocate.
var rhDraws struct {
	callers [1 << 12]rhCallerNames
	few     [1 << 9]rhCounter // is tried first, since each page of the other costs a fault
	many    [1 << 16]rhCounter
}

type rhCounter struct {
	key          uint64
	epoch, count uint32
}

// rhCallerNames describes one frame, which may hold several inlined functions.
type rhCallerNames struct {
	pc       uintptr
	programs int               // how many of them are the program's
	sums     [rhCallers]uint64 // of their names' hashes, as far as its first, its second, ...
}

// rhDraw returns random bits for the running goroutine.
func rhDraw(t rhTask) uint64 {
	site := rhDrawSite()
	key, epoch := rhsched.Mix(t.Key, site), rh.sched.Epoch()
	counter := &rhDraws.few[key%uint64(len(rhDraws.few))]
	for probe := uint64(0); probe < rhProbes && counter.epoch == epoch && counter.key != key; probe++ {
		counter = &rhDraws.many[uint16(key+probe)]
	}
	if counter.epoch != epoch {
		counter.key, counter.epoch, counter.count = key, epoch, 0
	}
	counter.count++
	return rh.sched.Draw(t, site+uint64(counter.count))
}

// rhDrawSite adds up the hashes of the callers' names. A sum is the same however they were inlined.
//
//go:noinline
func rhDrawSite() (site uint64) {
	wanted, frame := rhCallers, rhOwnFrame(getfp())
	for depth := 0; wanted > 0 && depth < rhDrawDepth && rhOnOwnStack(frame); depth++ {
		pc := frame.returnTo
		names := &rhDraws.callers[pc*0x9e3779b97f4a7c15>>52]
		if names.pc != pc {
			systemstack(func() { *names = rhNamesAt(pc) })
		}
		site, wanted, frame = site+names.sums[wanted-1], wanted-names.programs, frame.caller
	}
	return site
}

// rhOnOwnStack is false past the outermost frame, and for those of C code that has called back.
func rhOnOwnStack(frame *rhFrame) bool {
	at, stack := uintptr(unsafe.Pointer(frame)), getg().stack
	return stack.lo <= at && at < stack.hi
}

func rhNamesAt(pc uintptr) rhCallerNames {
	names, f := rhCallerNames{pc: pc}, findfunc(pc-1)
	if !f.valid() {
		return names
	}
	for u, frame := newInlineUnwinder(f, pc-1); frame.valid() && names.programs < rhCallers; frame = u.next(frame) {
		function := u.srcFunc(frame)
		if function.funcID == abi.FuncIDWrapper || rhIsPlumbing(function.name()) {
			continue
		}
		for i := names.programs; i < rhCallers; i++ {
			names.sums[i] += rhHashName(function.name())
		}
		if file, _ := u.fileLine(frame); rhRoleOf(file) == rhProgram {
			names.programs++
		}
	}
	return names
}

// rhIsPlumbing tells the runtime's functions, among which the optimiser chooses.
// Only a map's iterator is kept, to tell a range from the making of a map.
func rhIsPlumbing(name string) bool {
	return stringslite.HasPrefix(name, "runtime.") ||
		stringslite.HasPrefix(name, "internal/runtime/maps.") && !stringslite.HasPrefix(name, "internal/runtime/maps.(*Iter)")
}

// rhHashName hashes the last part of a function's name, less a closure's numbers:
// the rest changes when another closure is written above it, or its parent is inlined.
func rhHashName(name string) (hash uint64) {
	for i := len(name) - 1; i >= 0 && (hash == 0 || name[i] != '.'); i-- {
		if c := name[i]; hash != 0 || c != '.' && (c < '0' || c > '9') {
			hash = rhsched.Mix(hash, uint64(c))
		}
	}
	return hash
}
