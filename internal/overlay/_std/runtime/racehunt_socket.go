package runtime

import (
	rhsched "internal/runtime/racehunt/sched"
	"unsafe"
)

// A simulated socket has a number in place of a descriptor, far above any real
// one. It is good on the goroutine that last used the socket, which is all that
// a syscall.RawConn promises, and needs no table that would keep sockets alive.
const (
	RhFirstSocket = 0x7ff00000
	RhSockets     = 1 << 19
)

// An RhCall is a system call that names a simulated socket.
type RhCall struct {
	Trap  uintptr
	args  [6]uintptr
	stack stack // the caller's, when the arguments were taken
}

// Int returns an argument.
func (c *RhCall) Int(i int) int { return int(c.args[i]) }

// Pointer returns an argument that is an address. The stack may have moved since.
//
//go:nosplit
func (c *RhCall) Pointer(i int) unsafe.Pointer {
	at := c.args[i]
	if c.stack.lo <= at && at < c.stack.hi {
		at += getg().stack.hi - c.stack.hi
	}
	return *(*unsafe.Pointer)(unsafe.Pointer(&at))
}

// Bytes returns the buffer that two arguments describe.
func (c *RhCall) Bytes(address, length int) []byte {
	return unsafe.Slice((*byte)(c.Pointer(address)), c.args[length])
}

// RhLendSocket lets the caller make system calls on a simulated socket.
func RhLendSocket(socket any) {
	if t := getg().rh; t != nil {
		t.Socket = socket
	}
}

// RhSocketCall performs a system call that names a simulated socket.
//
//go:nosplit
func RhSocketCall(trap, a1, a2, a3, a4, a5, a6 uintptr) (result, errno uintptr) {
	return rhServe(&RhCall{trap, [...]uintptr{a1, a2, a3, a4, a5, a6}, getg().stack})
}

type rhCallee interface {
	Call(RhCall) (result, errno uintptr)
}

//go:noinline
func rhServe(call *RhCall) (result, errno uintptr) {
	if t := getg().rh; t != nil {
		if socket, ok := t.Socket.(rhCallee); ok {
			return socket.Call(*call)
		}
	}
	RhUsesDescriptor()
	const badDescriptor = 9 // EBADF
	return ^uintptr(0), badDescriptor
}

// RhUsesDescriptor is RhOutside for something that takes a real socket.
func RhUsesDescriptor() { RhOutside("uses a socket's file descriptor in a way that is not simulated") }

// RhReadSize returns how many bytes a read from a stream gets, of the most that it could.
func RhReadSize(usual, least, most int) int {
	t := rhInScheduleCaller()
	if t == nil || rhChecks.active {
		return usual
	}
	mp := acquirem()
	size := rh.sched.ReadSize(t, usual, least, most)
	releasem(mp)
	return size
}

// RhDoubt is RhRemote, but only if RhDispel has not been called for the same object by the schedule's end.
func RhDoubt(object unsafe.Pointer, why string) {
	if rhInScheduleCaller() != nil && !rh.sched.Doubts(uintptr(object)) {
		stack := rhStack(0)
		mp := acquirem()
		rh.sched.Doubt(uintptr(object), rhsched.Escape{Remark: rhsched.Remark{Text: why, Stack: stack}, Way: rhsched.Remote})
		releasem(mp)
	}
}

// RhDispel is described with RhDoubt.
func RhDispel(object unsafe.Pointer) { rh.sched.Dispel(uintptr(object)) }
