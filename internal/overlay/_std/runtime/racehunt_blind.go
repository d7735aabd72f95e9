package runtime

// The race detector takes most of a schedule's time, and most schedules show it
// nothing new. A blind worker is the same binary with the detector switched off
// before any instrumented code has run, so its schedules take the very same steps.
// In place of checking a memory access, it notes whether that code is new to it.

var (
	rhBlind bool

	// The assembly knows the sizes of these.
	rhReached  [1 << 22]bool // by the address of the access, in units of four bytes
	rhNewCode  [1 << 10]uint32
	rhNewCount uintptr
)

// RhBlind reports whether the race detector is switched off.
func RhBlind() bool { return rhBlind }

// RhNewCode returns some of the code that has first been reached since the last
// call. The next access of memory may overwrite the result.
func RhNewCode() []uint32 {
	n := min(rhNewCount, uintptr(len(rhNewCode)))
	rhNewCount = 0
	return rhNewCode[:n]
}
