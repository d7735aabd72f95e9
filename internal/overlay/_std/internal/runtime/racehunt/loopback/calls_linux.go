package loopback

import (
	"runtime"
	"syscall"
	"unsafe"
)

// System calls that name a simulated socket arrive here, whether from package
// poll, from the program, or through golang.org/x/sys/unix.

const (
	soReusePort          = 15 // which package syscall lacks on some processors
	soForceReceiveBuffer = syscall.SO_RCVBUFFORCE
)

// sysSendBatch returns the number of sendmmsg, which package syscall lacks on amd64.
func sysSendBatch() uintptr {
	switch runtime.GOARCH {
	case "amd64":
		return 307
	case "ppc64le":
		return 349
	case "s390x":
		return 358
	}
	return 269
}

// errUnsimulated stands for a call that only a real socket can answer.
const errUnsimulated = syscall.ENOSYS

// Call performs a system call on s.
func (s *Socket) Call(c runtime.RhCall) (result, errno uintptr) {
	runtime.RhTouch(s.object) // the step may be one of the program's own
	n, err := s.perform(&c)
	if err == errUnsimulated {
		runtime.RhUsesDescriptor()
	}
	if err != nil {
		return ^uintptr(0), uintptr(err.(syscall.Errno)) //nolint:errorlint // nothing here wraps
	}
	return uintptr(n), 0
}

func (s *Socket) perform(c *runtime.RhCall) (int, error) {
	if c.Trap == syscall.SYS_PPOLL {
		return s.pollOnce(unsafe.Slice((*pollQuery)(c.Pointer(0)), c.Int(1)), (*syscall.Timespec)(c.Pointer(2)))
	}
	if c.Int(0) != s.number {
		return 0, errUnsimulated
	}
	switch c.Trap {
	case syscall.SYS_READ:
		return s.Read(c.Bytes(1, 2))
	case syscall.SYS_WRITE:
		return s.Write(c.Bytes(1, 2))
	case syscall.SYS_READV:
		return s.recvmsg(&syscall.Msghdr{Iov: (*syscall.Iovec)(c.Pointer(1)), Iovlen: uint64(c.Int(2))}, 0)
	case syscall.SYS_WRITEV:
		return s.Write(gather(unsafe.Slice((*syscall.Iovec)(c.Pointer(1)), c.Int(2))))
	case syscall.SYS_RECVFROM:
		n, _, err := s.recvfrom(c.Bytes(1, 2), c.Int(3), c.Pointer(4), (*uint32)(c.Pointer(5)))
		return n, err
	case syscall.SYS_SENDTO:
		return s.sendto(c.Bytes(1, 2), c.Int(3), c.Bytes(4, 5), extras{})
	case syscall.SYS_RECVMSG:
		return s.recvmsg((*syscall.Msghdr)(c.Pointer(1)), c.Int(2))
	case syscall.SYS_RECVMMSG, sysSendBatch():
		batch := unsafe.Slice((*batched)(c.Pointer(1)), c.Int(2))
		if runtime.RhFirstModel() {
			batch = batch[:min(len(batch), 1)]
		}
		return s.inBatch(batch, c.Int(3), c.Trap != syscall.SYS_RECVMMSG)
	case syscall.SYS_SENDMSG:
		return s.sendmsg((*syscall.Msghdr)(c.Pointer(1)), c.Int(2))
	case syscall.SYS_SHUTDOWN:
		return 0, s.Shutdown(c.Int(1))
	case syscall.SYS_GETSOCKNAME:
		s.putAddress(s.local, c.Pointer(1), (*uint32)(c.Pointer(2)))
		return 0, nil
	case syscall.SYS_GETPEERNAME:
		if s.peer == nil && !s.remote.IsValid() {
			return 0, syscall.ENOTCONN
		}
		s.putAddress(s.remote, c.Pointer(1), (*uint32)(c.Pointer(2)))
		return 0, nil
	case syscall.SYS_SETSOCKOPT:
		return 0, s.setsockopt(c.Int(1), c.Int(2), c.Bytes(3, 4))
	case syscall.SYS_GETSOCKOPT:
		return 0, s.getsockopt(c.Int(1), c.Int(2), c.Pointer(3), (*uint32)(c.Pointer(4)))
	case syscall.SYS_IOCTL:
		if c.Int(1) == syscall.TIOCINQ {
			*(*int32)(c.Pointer(2)) = int32(s.unread())
			return 0, nil
		}
	}
	return 0, errUnsimulated
}

func (s *Socket) unread() int {
	if s.first != nil {
		return len(s.first.data)
	}
	return len(s.inbox)
}

// batched is struct mmsghdr.
type batched struct {
	header syscall.Msghdr
	length uint32
}

// pollQuery is struct pollfd.
type pollQuery struct {
	fd               int32
	events, happened int16
}

// pollOnce answers a poll of s alone that does not wait.
func (s *Socket) pollOnce(queries []pollQuery, timeout *syscall.Timespec) (int, error) {
	if len(queries) != 1 || int(queries[0].fd) != s.number || timeout == nil || *timeout != (syscall.Timespec{}) {
		return 0, errUnsimulated
	}
	var state int16 // poll and epoll number their events alike
	if len(s.inbox) > 0 || s.first != nil || s.oldest != nil {
		state |= syscall.EPOLLIN
	}
	if s.ended() {
		state |= syscall.EPOLLIN | syscall.EPOLLRDHUP
	}
	if s.sotype == syscall.SOCK_DGRAM || s.peer != nil && s.room() > 0 {
		state |= syscall.EPOLLOUT
	}
	state &= queries[0].events
	if s.unreported != nil {
		state |= syscall.EPOLLERR
	}
	if s.broken || s.ended() && (s.writeShut || s.isUnix() && s.peer.closed) {
		state |= syscall.EPOLLHUP
	}
	queries[0].happened = state
	return min(int(state), 1), nil
}

// idleFlags make no difference to a socket that never blocks and raises no signal.
const idleFlags = syscall.MSG_DONTWAIT | syscall.MSG_WAITALL | syscall.MSG_NOSIGNAL | syscall.MSG_CMSG_CLOEXEC

func (s *Socket) recvfrom(p []byte, flags int, from unsafe.Pointer, size *uint32) (int, *message, error) {
	if flags&syscall.MSG_ERRQUEUE != 0 && s.unreported == nil {
		return 0, nil, syscall.EAGAIN
	}
	if flags&^(idleFlags|syscall.MSG_PEEK) != 0 {
		return 0, nil, errUnsimulated
	}
	n, m, err := s.receive(p, flags&syscall.MSG_PEEK != 0)
	switch {
	case err != nil || from == nil:
	case m != nil && m.from != (address{}):
		s.putAddress(m.from, from, size)
	case s.remote.name != "":
		s.putAddress(s.remote, from, size)
	default:
		*size = 0
	}
	return n, m, err
}

func (s *Socket) recvmsg(h *syscall.Msghdr, flags int) (int, error) {
	parts := unsafe.Slice(h.Iov, h.Iovlen)
	whole := gather(parts)
	n, m, err := s.recvfrom(whole, flags, unsafe.Pointer(h.Name), &h.Namelen)
	if err != nil {
		return 0, err
	}
	if len(parts) > 1 {
		rest := whole[:n]
		for _, part := range parts {
			rest = rest[copy(unsafe.Slice(part.Base, part.Len), rest):]
		}
	}
	control := unsafe.Slice(h.Control, h.Controllen)
	h.Flags, h.Controllen = int32(flags&syscall.MSG_CMSG_CLOEXEC), 0
	if m != nil && n < len(m.data) {
		h.Flags |= syscall.MSG_TRUNC
	}
	if s.isUDP() {
		s.describe(m, control, h)
	}
	return n, nil
}

// gather returns the only part itself, or a copy of them all.
func gather(parts []syscall.Iovec) []byte {
	if len(parts) == 1 {
		return unsafe.Slice(parts[0].Base, parts[0].Len)
	}
	size := 0
	for _, part := range parts {
		size += int(part.Len)
	}
	whole := make([]byte, size)
	rest := whole
	for _, part := range parts {
		rest = rest[copy(rest, unsafe.Slice(part.Base, part.Len)):]
	}
	return whole
}

func (s *Socket) sendto(p []byte, flags int, to []byte, with extras) (int, error) {
	if flags&^idleFlags != 0 {
		return 0, errUnsimulated
	}
	addressed := len(to) > 0 && s.sotype == syscall.SOCK_DGRAM
	if !addressed && (!s.isUDP() || !s.remote.IsValid() || s.writeShut) {
		return s.Write(p)
	}
	if !addressed {
		return s.sendTo(p, s.remote, with)
	}
	a, err := s.addressOf(s.parseAddress(to), "sends to ")
	if err != nil {
		return 0, err
	}
	return s.sendTo(p, a, with)
}

func (s *Socket) sendmsg(h *syscall.Msghdr, flags int) (int, error) {
	with, err := readExtras(unsafe.Slice(h.Control, h.Controllen))
	if err != nil {
		return 0, err
	}
	return s.sendto(gather(unsafe.Slice(h.Iov, h.Iovlen)), flags, unsafe.Slice(h.Name, h.Namelen), with)
}

// inBatch sends or receives one message after another. An error after the first waits for the next call.
func (s *Socket) inBatch(batch []batched, flags int, sends bool) (done int, err error) {
	for ; done < len(batch) && (done == 0 || s.unreported == nil && !s.ended()); done++ {
		var n int
		if sends {
			n, err = s.sendmsg(&batch[done].header, flags)
		} else {
			n, err = s.recvmsg(&batch[done].header, flags&^syscall.MSG_WAITFORONE)
		}
		if err != nil {
			break
		}
		batch[done].length = uint32(n)
	}
	if done > 0 && err != errUnsimulated {
		return done, nil
	}
	return 0, err
}

// Where the fields lie in struct sockaddr_in, sockaddr_in6 and sockaddr_un.
const (
	portOffset = 2
	ip4Offset  = 4
	ip6Offset  = 8
	pathOffset = 2
)

func (s *Socket) parseAddress(given []byte) syscall.Sockaddr {
	var sa syscall.RawSockaddrAny
	raw := bytesOf(&sa)
	size := copy(raw, given)
	port := int(raw[portOffset])<<8 | int(raw[portOffset+1])
	switch sa.Addr.Family {
	case syscall.AF_INET:
		return &syscall.SockaddrInet4{Port: port, Addr: [4]byte(raw[ip4Offset:])}
	case syscall.AF_INET6:
		return &syscall.SockaddrInet6{Port: port, Addr: [16]byte(raw[ip6Offset:])}
	}
	name := clone(raw[pathOffset:max(size, pathOffset+1)])
	if name[0] == 0 {
		name[0] = '@'
	} else if name[len(name)-1] == 0 {
		name = name[:len(name)-1]
	}
	return &syscall.SockaddrUnix{Name: unsafe.String(&name[0], len(name))}
}

func (s *Socket) putAddress(a address, to unsafe.Pointer, room *uint32) {
	sa := syscall.RawSockaddrAny{Addr: syscall.RawSockaddr{Family: uint16(s.family)}}
	raw, size := bytesOf(&sa), 0
	raw[portOffset], raw[portOffset+1] = byte(a.Port()>>8), byte(a.Port())
	switch s.family {
	case syscall.AF_INET:
		*(*[4]byte)(raw[ip4Offset:]), size = a.Addr().As4(), syscall.SizeofSockaddrInet4
	case syscall.AF_INET6:
		*(*[16]byte)(raw[ip6Offset:]), size = a.Addr().As16(), syscall.SizeofSockaddrInet6
	default:
		if size = pathOffset + copy(raw[pathOffset:], a.name); !a.isPath() {
			raw[pathOffset] = 0
		}
	}
	copy(unsafe.Slice((*byte)(to), *room), raw[:size])
	*room = uint32(size)
}
