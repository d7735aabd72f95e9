package runtime

import "internal/stringslite"

// The race detector takes most of a schedule's time. A blind worker is the same binary
// with the detector switched off before any instrumented code has run, so its schedules
// take the very same steps. In place of checking a memory access, it notes the call for erasing.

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

// RhEraseChecks removes the calls of the detector that have been reached since it last ran.
func RhEraseChecks() {
	for _, pc := range rhNewCode[:min(rhNewCount, uintptr(len(rhNewCode)))] {
		if firstmoduledata.text < pc && pc < firstmoduledata.etext {
			rhEraseCall(pc)
		}
	}
	rhNewCount = 0
}

// rhTrusts reports whether the function with that frame was called by the standard
// library. A blind worker checks only the program's own conversions of pointers.
func rhTrusts(fp uintptr) bool {
	pc := rhOwnFrame(fp).returnTo
	role := rhKnownRole(pc, rhForSteps)
	return role != rhProgram && (role != rhUnjudged || rhFrameRole(pc, rhForSteps) != rhProgram)
}
