// Package view keeps a process from leaving any trace. The process sees the files
// under their usual names, but all that it changes is a copy in a folder of its own.
// What cannot be kept private, such as a call on a real server, is stopped.
//
// The process installs a seccomp filter, which hands each system call that names a
// path or an address to racehunt. So it needs no privileges, and holds for C and
// for raw system calls as it does for package os. Should racehunt be killed, those
// calls fail. It guards against accidents, and is no sandbox for hostile code.
//
// These cannot be private, and make a test uncontrolled: a subprocess, a signal to
// another process, a write to a device, /proc, /sys or somebody else's FIFO, a mount,
// a change of user, io_uring, openat2, System V objects, and one change that would
// copy over 256 MiB or 10,000 files. C code and native runs get real sockets, but only
// on loopback ports that the kernel has picked for them, and Unix sockets only where
// pidfd_getfd is allowed, which by default it is not in Docker.
//
// A [Snapshot] keeps up to 20,000 names and 64 MiB from the module and the top of TMPDIR,
// in files of up to 8 MiB. Elsewhere files made since are hidden, but one that the plain
// run has changed cannot be brought back. A test that uses it, and fails in the usual
// order, is uncontrolled.
//
// A file that the set-up keeps open for writing, as a database does, carries over between
// schedules as under go test -count, with the files whose names begin alike, or with its
// whole folder if the set-up made that. One that is open for appending is cut back.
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
