//go:build unix

package os

import (
	"internal/poll"
	"internal/runtime/racehunt/waits"
	"internal/stringslite"
	"runtime"
	"syscall"
	"unsafe"
)

func (f *File) rhIsOutput() bool { return f.stdoutOrErr }

// rhClassify tells package poll who could end a wait for a new file.
func (f *File) rhClassify(kind newFileKind) {
	var info syscall.Stat_t
	if !runtime.RhControlled() || f.stdoutOrErr || syscall.Fstat(f.pfd.Sysfd, &info) != nil {
		return
	}
	switch format := info.Mode & syscall.S_IFMT; {
	case kind == kindPipe, format == syscall.S_IFIFO && kind == kindOpenFile && rhPrivate(f.name):
		f.rhOwn(runtime.RhPipes())
	case format == syscall.S_IFREG:
		f.rh = rhFile{rhInode(&info), info.Size == 0}
	case format != syscall.S_IFDIR:
		f.rhClassifyStream()
	}
}

func (f *File) rhClassifyStream() {
	switch own, watchesFiles := waits.Own(f.pfd.Sysfd); {
	case watchesFiles:
		f.rhOwn(runtime.RhFiles())
	case own:
		f.rhOwn(runtime.RhPipes())
	default:
		f.pfd.RhForeign()
	}
}

func (f *File) rhOwn(object unsafe.Pointer) {
	f.pfd.RhOwnPipe(object)
	// A reader that the warm-up leaves behind takes part in every schedule,
	// and must not meet the end of its pipe in whichever follows a collection.
	if runtime.RhNowEra().Lasting {
		runtime.SetFinalizer(f.file, nil)
	}
}

// rhOpen is open, except that it waits for a FIFO's other end without holding the baton.
func rhOpen(name string, flag int, perm uint32) (fd int, sys poll.SysFile, err error) {
	var info syscall.Stat_t
	if !runtime.RhControlled() || !runtime.RhMayOpenFIFO() || syscall.Stat(name, &info) != nil || info.Mode&syscall.S_IFMT != syscall.S_IFIFO {
		return open(name, flag, perm)
	}
	if !rhPrivate(name) {
		rhOutside("opens a named pipe outside its temporary folder")
	}
	runtime.RhTouch(runtime.RhPipes())
	opened := func() bool {
		fd, sys, err = open(name, flag|syscall.O_NONBLOCK, perm)
		return err != syscall.ENXIO // there is no reader yet
	}
	waits := flag&(syscall.O_NONBLOCK|O_RDWR) == 0
	if !opened() && waits {
		runtime.RhAwait(opened)
	}
	if err != nil {
		return fd, sys, err
	}
	runtime.RhKernelChanged()
	if waits && flag&O_WRONLY == 0 && !rhHasHadWriter(fd) {
		runtime.RhAwait(func() bool { return rhHasHadWriter(fd) })
	}
	return fd, sys, syscall.SetNonblock(fd, flag&syscall.O_NONBLOCK != 0)
}

func rhHasHadWriter(fifo int) bool {
	if syscall.RhReady(fifo, 'r') {
		return true
	}
	// It is empty, so this takes nothing. Without a writer it would be at its end.
	_, err := syscall.Read(fifo, make([]byte, 1))
	return err == syscall.EAGAIN
}

// RhCreates takes the step of making a file by other means than this package.
func RhCreates(name string) {
	rhChange(name)
	rhMakes(name)
	rhLeave()
}

// RhFitsSocket reports whether a name is short enough for a Unix socket.
// The temporary folder of a worker with no view counts as /tmp.
func RhFitsSocket(name string) bool {
	if rest, ok := stringslite.CutPrefix(name, rhTemp); ok && !runtime.RhViewed() {
		name = "/tmp/" + rest
	}
	return len(name) < len(syscall.RawSockaddrUnix{}.Path)
}
