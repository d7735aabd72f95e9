package os

import (
	"internal/filepathlite"
	rhsched "internal/runtime/racehunt/sched"
	"io"
	"runtime"
	"syscall"
)

// The hooked files do not import package sched.
const (
	rhReads  = rhsched.OpFileRead
	rhWrites = rhsched.OpFileWrite
)

// rhFile is the type of the field added to file.
type rhFile struct {
	inode uint64 // of a regular file that was opened under control
	empty bool   // as it was opened
}

func rhMidway()            { runtime.RhMidFile() }
func rhSyncs()             { runtime.RhSyncs() }
func rhLeave()             { runtime.RhLeave() }
func rhHint(text string)   { runtime.RhHint(text) }
func rhOutside(why string) { runtime.RhOutside(why) }

// rhLook takes the step of an operation that changes nothing. Like the other
// functions here that take a step, it must be followed by rhLeave.
func rhLook() { runtime.RhEnterFile(rhReads) }

// rhChange takes the step of an operation that creates, changes or removes the named files.
func rhChange(names ...string) {
	for _, name := range names {
		rhGuard(name)
	}
	runtime.RhEnterChange()
	if runtime.RhWorker().Mode == "native" { // not RhControlled: control may begin after TestMain
		return
	}
	for _, name := range names {
		rhNoteWritten(rhAbs(name))
	}
}

func rhOpening(name string, flag int) {
	if flag&(O_WRONLY|O_RDWR|O_CREATE|O_TRUNC) != 0 {
		if rhChange(name); flag&O_CREATE != 0 {
			rhMakes(name)
		}
	} else if runtime.RhEnterFile(rhReads) && !rhWasWritten(rhAbs(name)) {
		rhHint("reads a file that it did not write")
	}
}

// rhEnter takes the step of an operation on an open file, and reports whether
// rhLeave must follow. A pipe takes its steps in package poll.
func (f *File) rhEnter(op rhsched.Op) bool {
	if !runtime.RhControlled() || f == nil || f.file == nil || f.pfd.RhPipe() || f.rhIsOutput() {
		return false
	}
	runtime.RhEnterFile(op)
	return true
}

// rhReadFrom and rhWriteTo keep the kernel from copying behind the scheduler's back.
func (f *File) rhReadFrom(r io.Reader) (n int64, handled bool, err error) {
	if runtime.RhControlled() {
		return 0, false, nil
	}
	return f.readFrom(r)
}

func (f *File) rhWriteTo(w io.Writer) (n int64, handled bool, err error) {
	if runtime.RhControlled() {
		return 0, false, nil
	}
	return f.writeTo(w)
}

func rhSignal(sig Signal) {
	if sig != syscall.Signal(0) { // which only asks whether a process lives
		rhOutside("sends a signal")
		if runtime.RhGuardsAlone() {
			runtime.RhForbid("sends a signal")
		}
	}
}

func rhAbs(name string) string {
	if name != DevNull && !filepathlite.IsAbs(name) {
		dir, _ := syscall.Getwd() // without it, the file is not private
		name = joinPath(dir, name)
	}
	return filepathlite.Clean(name)
}

// rhWritten holds, by a hash of its path, the epoch in which a file was last
// changed. A collision only costs a hint.
var rhWritten [1024]uint32

func rhHash(path string) (hash uint64) {
	const prime = 0x100000001b3 // FNV's
	for i := range len(path) {
		hash = (hash ^ uint64(path[i])) * prime
	}
	return hash
}

func rhSlot(path string) uint64 { return rhHash(path) % uint64(len(rhWritten)) }

//go:norace
func rhNoteWritten(path string) { rhWritten[rhSlot(path)] = runtime.RhNowEra().Epoch }

//go:norace
func rhWasWritten(path string) bool { return rhWritten[rhSlot(path)] == runtime.RhNowEra().Epoch }
