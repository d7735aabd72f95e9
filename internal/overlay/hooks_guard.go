package overlay

// guardHooks are the rows of the table that keep a worker from leaving a trace. Where it has a private
// view, racehunt sees its system calls; see package view. Their proofs are in testdata/guard.
var guardHooks = []Hook{
	{
		Name: "guardcalls", Why: "a call that the view has stopped ends the schedule there, unless it is a real teardown's", Proof: "TestStoppedInC",
		Edits: []Edit{
			{File: "runtime/cgocall.go", In: "cgocall", Find: `^\treturn errno$`, Put: `RhHeedGuard();$0`},
			{File: "syscall/syscall_linux.go", In: "Syscall|Syscall6", Find: `^\treturn$`, Put: `rhHeedGuard();$0`, Matches: 2},
			{File: "testing/testing.go", In: "M.Run", First: `defer runtime.RhTestsOver()`},
		},
	},
	{
		Name: "guardfiles", Why: "with no view, or in an invented call, only the temporary folder changes", Proof: "TestInventedFiles",
		Edits: []Edit{ // the steps on paths see to the rest
			{File: "os/file.go", In: "File.Chmod", First: `f.rhGuard()`},
			{File: "os/file_posix.go", In: "File.Chown", First: `f.rhGuard()`},
			{File: "os/file_unix.go", In: "Link", First: `rhGuard(oldname)`},
			{File: "os/file_windows.go", In: "Link", First: `rhGuard(oldname)`},
			{File: "os/file_unix.go", In: "Symlink", First: `rhGuardLink(oldname, newname)`},
			{File: "os/file_windows.go", In: "Symlink", First: `rhGuardLink(oldname, newname)`},
			{File: "os/root.go", In: "Root.(Rename|Link)", First: `rhGuard(joinPath(r.Name(), oldname))`, Matches: 2},
			{File: "os/root.go", In: "Root.Symlink", First: `rhGuardLink(oldname, joinPath(r.Name(), newname))`},
		},
	},
	{
		Name: "invented", Why: "made-up arguments do not reach C, the kernel or the worker's own state", Proof: "TestInventedSystem",
		Edits: []Edit{
			{File: "os/file.go", In: "Chdir", First: `rhHarm("changes the working folder")`},
			{File: "os/file_posix.go", In: "File.Chdir", First: `rhHarm("changes the working folder")`},
			{File: "os/file.go", In: "NewFile", First: `rhHarm("opens a file by its descriptor")`},
			{File: "runtime/cgocall.go", In: "cgocall", First: `rhInventedC()`},
			{File: "syscall/syscall_linux.go", In: "Syscall|Syscall6|RawSyscall6", First: `if !rhHarmless(trap, a2) { rhInventedSyscall() }`, Matches: 3},
			{File: "syscall/syscall_linux.go", In: "AllThreadsSyscall6?", First: `rhHarm("makes a raw system call")`, Matches: 2},
		},
	},
}
