package runtime

import "internal/stringslite"

// The race detector takes most of a schedule's time, and most schedules show it
// nothing new. A blind worker is the same binary with the detector switched off
// before any instrumented code has run, so its schedules take the very same steps.
// In place of checking a memory access, it notes whether that code is new to it.

var (
	rhBlind bool

	// The assembly knows the sizes of these.
	rhReached  [1 << 22]bool // by the address of the access, in units of four bytes
	rhNewCode  [1 << 16]uintptr
	rhNewCount uintptr
)

func rhIsBlind(settings string) bool {
	return GOARCH == "amd64" && stringslite.HasPrefix(settings, "blind")
}

// RhBlind reports whether the race detector is switched off.
func RhBlind() bool { return rhBlind }

// RhNewCode appends the code that has first been reached since the last call.
func RhNewCode(sites []uint32) []uint32 {
	for _, pc := range rhNewCode[:min(rhNewCount, uintptr(len(rhNewCode)))] {
		if firstmoduledata.text < pc && pc < firstmoduledata.etext {
			sites = append(sites, rhOffset(pc))
			rhEraseCall(pc)
		}
	}
	rhNewCount = 0
	return sites
}

// rhTrusts reports whether the function with that frame was called by the standard
// library. A blind worker checks only the program's own conversions of pointers.
func rhTrusts(fp uintptr) bool {
	pc := rhOwnFrame(fp).returnTo
	role := rhKnownRole(pc, rhForSteps)
	return role != rhProgram && (role != rhUnjudged || rhFrameRole(pc, rhForSteps) != rhProgram)
}
