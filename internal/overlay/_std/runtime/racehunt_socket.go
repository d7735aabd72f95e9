package runtime

// A simulated socket has a number in place of a descriptor, far above any real
// one. It is good on the goroutine that last used the socket, which is all that
// a syscall.RawConn promises, and needs no table that would keep sockets alive.
const (
	RhFirstSocket = 0x7ff00000
	RhSockets     = 1 << 19
)

// RhLendSocket lets the caller make system calls on a simulated socket.
func RhLendSocket(socket any) {
	if t := getg().rh; t != nil {
		t.Socket = socket
	}
}

type rhCallee interface {
	Call(RhCall) (result, errno uintptr)
}

//go:noinline
func rhServeSocket(call *RhCall) (result, errno uintptr) {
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
