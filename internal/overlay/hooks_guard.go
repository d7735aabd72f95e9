package overlay

// guardHooks are the rows of the table that keep invented calls harmless. All
// that leaves control is stopped too, without a row here. Their proofs are in
// testdata/guard.
var guardHooks = []Hook{
	{
		Name: "guardfiles", Why: "an invented call changes files only in its temporary folder", Proof: "TestGuardFiles",
		Edits: []Edit{
			{File: "os/file.go", In: "OpenFile", First: `rhGuardOpen(name, flag)`},
			{File: "os/file.go", In: "Mkdir|Chmod", First: `rhGuard(name)`, Matches: 2},
			{File: "os/file.go", In: "Rename", First: `rhGuard(oldpath, newpath)`},
			{File: "os/file.go", In: "File.Chmod", First: `f.rhGuard()`},
			{File: "os/file.go", In: "Chdir", First: `rhHarm("changes the working folder")`},
			{File: "os/file.go", In: "NewFile", First: `rhHarm("opens a file by its descriptor")`},
			{File: "os/file_posix.go", In: "Chown|Lchown|Chtimes", First: `rhGuard(name)`, Matches: 3},
			{File: "os/file_posix.go", In: "File.Chown", First: `f.rhGuard()`},
			{File: "os/file_posix.go", In: "File.Chdir", First: `rhHarm("changes the working folder")`},
			{File: "os/file_unix.go", In: "Remove|Truncate", First: `rhGuard(name)`, Matches: 2},
			{File: "os/file_unix.go", In: "Link", First: `rhGuard(oldname, newname)`},
			{File: "os/file_unix.go", In: "Symlink", First: `rhHarm("makes a symbolic link")`},
			{File: "os/path.go", In: "RemoveAll", First: `rhGuard(path)`},
			{File: "os/root.go", In: "Root.OpenFile", First: `rhGuardOpen(joinPath(r.Name(), name), flag)`},
			{File: "os/root.go", In: "Root.(Chmod|Chown|Lchown|Chtimes|Mkdir|MkdirAll|Remove|RemoveAll)", First: `rhGuard(joinPath(r.Name(), name))`, Matches: 8},
			{File: "os/root.go", In: "Root.(Rename|Link)", First: `rhGuard(joinPath(r.Name(), oldname), joinPath(r.Name(), newname))`, Matches: 2},
			{File: "os/root.go", In: "Root.Symlink", First: `rhHarm("makes a symbolic link")`},
		},
	},
	{
		Name: "guardsystem", Why: "nor does it reach the system by C, a system call, a socket or a process", Proof: "TestGuardSystem",
		Edits: []Edit{
			{File: "runtime/cgocall.go", In: "cgocall", First: `rhGuardC()`},
			{File: "syscall/syscall_linux.go", In: "Syscall|Syscall6|RawSyscall6", First: `rhGuardSyscall()`, Matches: 3},
			{File: "syscall/syscall_linux.go", In: "AllThreadsSyscall6?", First: `rhHarm("makes a raw system call")`, Matches: 2},
			{File: "syscall/syscall_unix.go", In: "Socket|Connect", First: `rhHarm("opens a real socket")`, Matches: 2},
			{File: "syscall/exec_unix.go", In: "forkExec", First: `rhHarm("starts a subprocess")`},
		},
	},
}
