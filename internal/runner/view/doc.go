// Package view keeps a process from leaving any trace. The process sees the files
// under their usual names, but all that it changes is a copy in a folder of its own.
// What cannot be kept private, such as a call on a real server, is stopped.
//
// The process installs a seccomp filter, which hands each system call that names a
// path or an address to racehunt. So it needs no privileges, and holds for C and
// for raw system calls as it does for package os. Should racehunt be killed, those
// calls fail. It guards against accidents, and is no sandbox for hostile code.
package view

// Options say what a View is to show, and allow.
type Options struct {
	// Snapshot is what the files start from. With none, they are taken as they are.
	Snapshot *Snapshot
	// Dir is a folder for the copies. It is made when it is first needed, and the caller removes it.
	Dir string
	// Output is a file that the process may really write to.
	Output string
	// Native says that the process is on Go's own scheduler, with real sockets.
	// It cannot give up one schedule, so it is killed when it is stopped.
	Native bool
}
