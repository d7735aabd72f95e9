//go:build linux && (amd64 || arm64)

package view

import (
	"errors"
	"runtime"
	"unsafe"

	"golang.org/x/sys/unix"
)

// These three are the kernel's seccomp_notif, seccomp_notif_resp and seccomp_notif_addfd.
type (
	notification struct {
		id           uint64
		tid, _       uint32
		number, arch uint32
		_            uint64
		args         [6]uint64
	}
	response struct {
		id    uint64
		value int64
		errno int32
		flags uint32
	}
	addition struct {
		id                    uint64
		how, from, to, closes uint32
	}
)

// A call is a system call on whose answer a thread waits.
type call struct {
	*View
	notification
}

// A rule answers a call. Its error is one of these two, a refusal, or what the call is to fail with.
type rule func(*call) (int, error)

var (
	errHarmless = errors.New("the kernel may make the call as it stands")
	errLater    = errors.New("the answer will be given later")
)

func (v *View) ioctl(request uintptr, argument unsafe.Pointer) (int, error) {
	for {
		n, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(v.listener), request, uintptr(argument))
		if errno == 0 {
			return int(n), nil
		}
		if errno != unix.EINTR {
			return 0, errno
		}
	}
}

func (v *View) answerCall() {
	c := &call{View: v}
	if _, err := v.ioctl(unix.SECCOMP_IOCTL_NOTIF_RECV, unsafe.Pointer(&c.notification)); err != nil {
		return // a signal came first, and the call will be made again
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	switch rule := rules[c.number]; {
	case v.lifted:
		c.answer(0, errHarmless)
	case rule == nil || c.arch != arch:
		c.answer(0, refuse("makes system call %d, which racehunt does not know", c.number))
	default:
		c.answer(rule(c))
	}
}

func (c *call) answer(value int, err error) {
	r := response{id: c.id}
	switch errno, failed := errors.AsType[unix.Errno](err); {
	case err == nil:
		r.value = int64(value)
	case errors.Is(err, errLater):
		return
	case errors.Is(err, errHarmless):
		r.flags = unix.SECCOMP_USER_NOTIF_FLAG_CONTINUE
	case failed:
		r.errno = -int32(errno)
	default:
		c.stop(err.Error())
		r.errno = -int32(unix.EPERM)
	}
	_, _ = c.ioctl(unix.SECCOMP_IOCTL_NOTIF_SEND, unsafe.Pointer(&r)) // the thread may have been killed
}

func (c *call) memory() memory { return memory(c.tid) }

func (c *call) int(arg int) int { return int(int32(c.args[arg])) }

// process returns the id of the caller's process.
func (c *call) process() int {
	if !c.subprocesses {
		return c.pid
	}
	return status(int(c.tid), "Tgid")
}

// give moves a descriptor into the caller's process, in place of another unless that is -1.
// Ours is closed before the caller goes on, or its close would not be the last.
func (c *call) give(fd, replaced, flags int) (int, error) {
	defer unix.Close(fd)
	a := addition{id: c.id, from: uint32(fd), closes: uint32(flags & unix.O_CLOEXEC)}
	if replaced >= 0 {
		a.how, a.to = unix.SECCOMP_ADDFD_FLAG_SETFD, uint32(replaced)
	}
	return c.ioctl(unix.SECCOMP_IOCTL_NOTIF_ADDFD, unsafe.Pointer(&a))
}

// borrow returns a copy of one of the caller's sockets.
func (c *call) borrow(fd int) (int, error) {
	process, err := unix.PidfdOpen(c.process(), 0)
	if err == nil {
		fd, err = unix.PidfdGetfd(process, fd, 0)
		_ = unix.Close(process)
	}
	if err != nil && err != unix.EBADF {
		return 0, refuse("uses a real Unix socket, which takes pidfd_getfd: %v", err)
	}
	return fd, err
}

// repeat makes the call in racehunt's own process, with some arguments pointing to other data.
func (c *call) repeat(data map[int][]byte) (int, error) {
	var pinned runtime.Pinner
	defer pinned.Unpin()
	var a [6]uintptr
	for i := range a {
		if a[i] = uintptr(c.args[i]); len(data[i]) > 0 {
			pinned.Pin(&data[i][0])
			a[i] = uintptr(unsafe.Pointer(&data[i][0]))
		}
	}
	n, _, errno := unix.Syscall6(uintptr(c.number), a[0], a[1], a[2], a[3], a[4], a[5])
	if errno != 0 {
		return 0, errno
	}
	return int(n), nil
}

func cString(s string) []byte { return append([]byte(s), 0) }
