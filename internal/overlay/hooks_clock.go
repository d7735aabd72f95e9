package overlay

// linkedClockHook is for libraries that reach the runtime's clocks by go:linkname.
// The real ones get other symbols, and the well-known names go to virtual ones.
func linkedClockHook() Hook {
	unlink := func(file string) Edit { return Edit{File: file, Find: `^//go:linkname time_now time\.now$`, Put: `//`} }
	rename := func(file string) Edit {
		return Edit{File: file, Find: `^TEXT time·now`, Put: `TEXT runtime·time_now`}
	}
	return Hook{Name: "linked-clock", Why: "runtime.nanotime and time.now show a program the virtual clock", Proof: "TestLinkedClock", Edits: []Edit{
		{File: "runtime/time_nofake.go", Find: `^//go:linkname nanotime$`, Put: `$0 runtime.rhRealNanotime`, Declare: `
//go:linkname rhLinkedNanotime runtime.nanotime
func rhLinkedNanotime() int64 { return rhNanotime() }

//go:linkname rhLinkedNow time.now
func rhLinkedNow() (int64, int32, int64) { return rhTimeNow() }`},
		{File: "internal/poll/fd_poll_runtime.go", Find: `runtime\.nanotime$`, Put: `runtime.rhRealNanotime`},
		unlink("runtime/timeasm.go"), unlink("runtime/timestub.go"),
		rename("runtime/time_linux_amd64.s"), rename("runtime/time_windows_amd64.s"),
	}}
}
