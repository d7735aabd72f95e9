package poll

import (
	rhsched "internal/runtime/racehunt/sched"
	"runtime"
	"syscall"
	"unsafe"
)

// Simulated sockets and real pipes keep this package's own locking, deadlines
// and errors. Only the system calls and the waiting are replaced, so the race
// detector sees what it would see of the real thing.

// An RhSocket stands in for the kernel's side of a socket. Like a non-blocking
// one, it returns EAGAIN in place of waiting.
type RhSocket interface {
	Read(p []byte) (int, error)
	Write(p []byte) (int, error)
	Shutdown(how int) error
	SetOption(level, name, value int)
	Close()
	Number() int // in place of a descriptor
	Poll() *runtime.RhPoll
	Object() unsafe.Pointer // what its steps name
}

// rhDesc is the type of the field added to pollDesc. It never changes once set.
type rhDesc struct {
	socket  RhSocket
	pipe    bool // both ends are in this process
	foreign bool // a device, or a stream whose other end may be anywhere
	sysfd   int
	poll    *runtime.RhPoll
	object  unsafe.Pointer
}

// The hooked files do not import package sched.
const (
	rhReads    = rhsched.OpNetRead
	rhWrites   = rhsched.OpNetWrite
	rhDeadline = rhsched.OpTimerReset
)

// RhSocket returns the simulated socket behind fd, or nil.
func (fd *FD) RhSocket() RhSocket { return fd.pd.rh.socket }

// RhPipe reports whether fd is a pipe whose operations take their steps here.
func (fd *FD) RhPipe() bool { return fd.pd.rh.pipe }

func (d *rhDesc) virtual() bool { return d.socket != nil || d.pipe && runtime.RhControlled() }

// rhEnter takes the step of an operation on a socket or pipe. If it did, rhLeave must follow.
func (fd *FD) rhEnter(op rhsched.Op) bool {
	if fd.pd.rh.virtual() {
		runtime.RhEnterIO(op, fd.pd.rh.object)
		fd.rhLend()
		return true
	}
	if !fd.isFile {
		runtime.RhRemote("uses a real socket")
	}
	return false
}

func rhLeave() { runtime.RhLeave() }

// rhLend comes before a system call on fd.
func (fd *FD) rhLend() {
	if s := fd.RhSocket(); s != nil {
		runtime.RhLendSocket(s)
	}
}

// rhNeedsReal comes before something that no simulated socket can do.
func (fd *FD) rhNeedsReal() {
	if !fd.isFile {
		runtime.RhUsesDescriptor()
	}
}

// rhExpose comes before the program gets hold of fd's descriptor.
func (fd *FD) rhExpose() {
	if fd.RhSocket() == nil || runtime.GOOS != "linux" {
		fd.rhNeedsReal()
	}
	fd.rhLend()
}

// rhEnterRaw is rhEnter for a read or write by the program's own function. It
// returns that, wrapped so that it takes its steps, and one more before a wait.
func (fd *FD) rhEnterRaw(op rhsched.Op, try func(uintptr) bool) (wrapped func(uintptr) bool, entered bool) {
	if fd.rhExpose(); fd.RhSocket() == nil {
		return try, false
	}
	return func(descriptor uintptr) (done bool) {
		done = true // for a panic
		rhLeave()
		defer func() {
			if done {
				runtime.RhQuiet(1)
			} else {
				fd.rhEnter(op)
			}
		}()
		return try(descriptor)
	}, fd.rhEnter(op)
}

func (d *rhDesc) prepare(mode int, isFile bool) error {
	d.poll.Prepare(mode)
	return d.status(mode, isFile)
}

func (d *rhDesc) status(mode int, isFile bool) error {
	switch closed, expired := d.poll.Status(mode); {
	case closed:
		return errClosing(isFile)
	case expired:
		return ErrDeadlineExceeded
	}
	return nil
}

func (d *rhDesc) wait(mode int, isFile bool) error {
	if err := d.status(mode, isFile); err != nil {
		return err
	}
	d.poll.Wait(mode, d.object, d.readiness(mode))
	return d.status(mode, isFile)
}

func rhWaitsOutside() {
	runtime.RhOutside("waits for input or output that is outside the process")
}

func (d *rhDesc) evict() {
	if d.poll != nil {
		d.poll.Close()
	}
}

func (d *rhDesc) setDeadline(left int64, modes int) {
	if modes != 'w' {
		d.poll.SetDeadline('r', d.object, left)
	}
	if modes != 'r' {
		d.poll.SetDeadline('w', d.object, left)
	}
}

func (fd *FD) rhShutdown(how int) error {
	if s := fd.RhSocket(); s != nil {
		return s.Shutdown(how)
	}
	return syscall.Shutdown(fd.Sysfd, how)
}

func (fd *FD) rhSetOption(level, name, value int) error {
	s := fd.RhSocket()
	if s == nil {
		return syscall.SetsockoptInt(fd.Sysfd, level, name, value)
	}
	s.SetOption(level, name, value)
	return nil
}

func (fd *FD) rhSetLinger(level, name int, l *syscall.Linger) error {
	switch {
	case fd.RhSocket() == nil:
		return syscall.SetsockoptLinger(fd.Sysfd, level, name, l)
	case l.Onoff == 0:
		return fd.rhSetOption(level, name, -1)
	}
	return fd.rhSetOption(level, name, int(l.Linger))
}
