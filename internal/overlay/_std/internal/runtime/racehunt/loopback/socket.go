//go:build unix

// Package loopback is the kernel's side of loopback TCP and UDP and of Unix
// sockets, in memory. It behaves as Linux does.
//
// It is built without race instrumentation, so that it orders nothing. That is
// also why it uses no maps and no append, which report to the detector anyway,
// why what package net calls must not be inlined there, and why it hands out
// only memory that it has just allocated. Only the goroutine that holds the
// baton runs here, so there are no locks.
package loopback

import (
	"runtime"
	"syscall"
	"unsafe"
)

// About what Linux lets a socket buffer.
const (
	tcpSendBuffer    = 3 << 20
	tcpReceiveBuffer = 128 << 10
	minBuffer        = 2 << 10
	maxBuffer        = 208 << 10 // also the default for all but TCP
)

// A Socket is a listener, one end of a connection, or a datagram socket.
// Like a non-blocking one, it returns EAGAIN in place of waiting.
type Socket struct {
	poll           runtime.RhPoll
	family, sotype int
	number         int
	object         unsafe.Pointer
	local, remote  address

	settings
	binding
	backlog
	stream
	mailbox

	peer                        *Socket // of a connection, or of a Unix datagram socket that has dialled
	readShut, writeShut, closed bool
	unreported                  error // a reset or a refusal, until an operation has returned it
}

// settings are the options that show on loopback, and a list of all that were set.
type settings struct {
	sendBuffer, receiveBuffer int
	dualStack                 bool // an IPv6 socket that takes IPv4 too
	abortive                  bool // Close resets the connection
	reuseAddr, reusePort      bool
	options                   *option // the latest first; sockets share tails
}

type option struct {
	level, name int
	value       []byte
	earlier     *option
}

var created int

// New returns a socket that is neither bound nor connected.
//
//go:noinline
func New(family, sotype int, ipv6only bool) *Socket {
	created++
	s := &Socket{family: family, sotype: sotype, number: runtime.RhFirstSocket + created%runtime.RhSockets}
	s.object, s.local = unsafe.Pointer(s), wildcard(family)
	s.settings = settings{sendBuffer: maxBuffer, receiveBuffer: maxBuffer, dualStack: family == syscall.AF_INET6 && !ipv6only}
	if s.isTCP() {
		s.sendBuffer, s.receiveBuffer = tcpSendBuffer, tcpReceiveBuffer
	}
	return s
}

func (s *Socket) isUnix() bool { return s.family == syscall.AF_UNIX }
func (s *Socket) isTCP() bool  { return !s.isUnix() && s.sotype == syscall.SOCK_STREAM }
func (s *Socket) isUDP() bool  { return !s.isUnix() && s.sotype == syscall.SOCK_DGRAM }

// Poll returns where goroutines wait for s.
func (s *Socket) Poll() *runtime.RhPoll { return &s.poll }

// Object is what steps on s name. It is the same for both ends of a connection.
func (s *Socket) Object() unsafe.Pointer { return s.object }

// Number stands in for a descriptor.
func (s *Socket) Number() int { return s.number }

// Addrs returns the addresses of this end and of the other.
//
//go:noinline
func (s *Socket) Addrs() (local, remote syscall.Sockaddr) {
	return s.local.sockaddr(s.family), s.remote.sockaddr(s.family)
}

// Read returns 0 and no error at the end of a connection.
func (s *Socket) Read(p []byte) (int, error) {
	n, _, err := s.receive(p, false)
	return n, err
}

// receive also returns the message, unless s is a stream.
func (s *Socket) receive(p []byte, peek bool) (int, *message, error) {
	switch {
	case s.peer == nil && s.sotype != syscall.SOCK_DGRAM:
		return 0, nil, syscall.ENOTCONN
	case len(s.inbox) > 0:
		return s.takeBytes(p, peek), nil, nil
	case s.unreported != nil:
		return 0, nil, s.report()
	case s.first != nil:
		m := s.takeMessage(peek)
		return copy(p, m.data), m, nil
	case s.ended():
		return 0, nil, nil
	}
	return 0, nil, syscall.EAGAIN
}

// ended reports whether nothing more will arrive on a connection.
func (s *Socket) ended() bool {
	return s.sotype != syscall.SOCK_DGRAM && s.peer != nil && (s.readShut || s.peer.writeShut || s.broken)
}

func (s *Socket) report() (err error) {
	err, s.unreported = s.unreported, nil
	return err
}

// Write sends as much of p as there is room for.
func (s *Socket) Write(p []byte) (int, error) {
	switch {
	case s.isUnix() && s.sotype != syscall.SOCK_DGRAM && s.peer != nil && s.peer.readShut:
		return 0, syscall.EPIPE
	case s.unreported != nil:
		return 0, s.report()
	case s.writeShut || s.broken:
		return 0, syscall.EPIPE
	case s.isUDP() && s.remote.IsValid():
		return s.sendTo(p, s.remote, extras{})
	case s.isUDP():
		return 0, syscall.EDESTADDRREQ
	case s.peer == nil:
		return 0, syscall.ENOTCONN
	case s.sotype == syscall.SOCK_STREAM:
		return s.sendBytes(p)
	}
	return s.sendLocally(p, s.peer)
}

// Shutdown ends reading or writing.
func (s *Socket) Shutdown(how int) error {
	if !s.isUnix() && (s.peer == nil || s.broken || s.writeShut && s.peer.writeShut) {
		return syscall.ENOTCONN
	}
	if how != syscall.SHUT_WR {
		s.readShut = true
		s.poll.Wake('r')
		if s.isUnix() && s.peer != nil {
			s.peer.poll.Wake('w')
		}
	}
	if how != syscall.SHUT_RD {
		s.writeShut = true
		s.poll.Wake('w')
		if s.peer != nil {
			s.peer.poll.Wake('r')
		}
	}
	return nil
}

// SetOption sets an option whose value is a number. That of SO_LINGER is negative for none.
func (s *Socket) SetOption(level, name, value int) {
	if level == syscall.SOL_SOCKET && name == syscall.SO_LINGER {
		linger := syscall.Linger{Linger: int32(max(value, 0))}
		if value >= 0 {
			linger.Onoff = 1
		}
		s.keepOption(level, name, bytesOf(&linger))
		return
	}
	number := int32(value)
	s.keepOption(level, name, bytesOf(&number))
}

func (s *Socket) keepOption(level, name int, value []byte) {
	s.options = &option{level, name, clone(value), s.options.without(level, name)}
	if level != syscall.SOL_SOCKET {
		return
	}
	var numbers [2]int32
	copy(bytesOf(&numbers), value)
	size := 2 * min(max(int(numbers[0]), minBuffer), maxBuffer)
	switch name {
	case syscall.SO_LINGER:
		s.abortive = numbers[0] != 0 && numbers[1] == 0
	case syscall.SO_SNDBUF:
		s.sendBuffer = size
	case syscall.SO_RCVBUF:
		s.receiveBuffer = size
	case soForceReceiveBuffer:
		s.receiveBuffer = 2 * max(int(numbers[0]), minBuffer)
	case syscall.SO_REUSEADDR:
		s.reuseAddr = numbers[0] != 0
	case soReusePort:
		s.reusePort = numbers[0] != 0
	}
}

// option returns the number that an option was set to, or 0.
func (s *Socket) option(level, name int) int {
	for o := s.options; o != nil; o = o.earlier {
		if o.level == level && o.name == name {
			return numberIn(o.value)
		}
	}
	return 0
}

// numberIn reads a byte, a short or an int.
func numberIn(value []byte) int {
	var short uint16
	var long int32
	switch len(value) {
	case 1:
		return int(value[0])
	case 2:
		copy(bytesOf(&short), value)
		return int(short)
	}
	copy(bytesOf(&long), value)
	return int(long)
}

func (o *option) without(level, name int) *option {
	if o == nil {
		return nil
	}
	if o.level == level && o.name == name {
		return o.earlier
	}
	if rest := o.earlier.without(level, name); rest != o.earlier {
		return &option{o.level, o.name, o.value, rest}
	}
	return o
}

// Close resets a connection on which anything is left unread.
func (s *Socket) Close() {
	s.unbind()
	s.refuseBacklog()
	connected := s.peer != nil && s.sotype != syscall.SOCK_DGRAM
	if connected && (s.abortive && s.isTCP() || len(s.inbox) > 0 || s.first != nil) {
		s.peer.reset()
	}
	s.closed, s.readShut, s.writeShut, s.inbox = true, true, true, nil
	s.wakeSenders()
	s.first, s.last = nil, nil
	if connected {
		s.peer.poll.Wake('r')
		if s.isUnix() {
			s.peer.poll.Wake('w')
		}
	}
}

func clone(p []byte) []byte {
	fresh := make([]byte, len(p), len(p)+1) // the spare byte keeps the compiler from a call that reports to the detector
	copy(fresh, p)
	return fresh
}

func bytesOf[T any](value *T) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(value)), unsafe.Sizeof(*value))
}
