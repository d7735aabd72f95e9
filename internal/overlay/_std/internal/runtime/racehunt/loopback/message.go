//go:build unix

package loopback

import (
	"runtime"
	"syscall"
)

const (
	// The most that fits an IP packet beside the headers.
	maxUDP4 = 65507
	maxUDP6 = 65527
	// overhead is about what the kernel charges a buffer for each message.
	overhead = 768

	// udpSegment has the kernel cut a send into datagrams of one size, up to maxSegments of them.
	udpSegment  = 103
	maxSegments = 128
)

// A message is a datagram, or a packet on a Unix connection.
type message struct {
	data     []byte
	from, to address
	next     *message

	class, hops uint8 // from its IP header; the class holds the ECN bits
	sent        int64 // on the wall clock
}

// extras are what one send says in place of the socket's options.
type extras struct {
	segment given
	v4, v6  struct{ class, hops given }
}

type given struct {
	value int
	is    bool
}

func (g given) or(otherwise int) int {
	if g.is {
		return g.value
	}
	return otherwise
}

// A mailbox is the messages that have been sent to a socket and not yet read.
type mailbox struct {
	first, last *message
	charged     int
	senders     *sender // that wait for room
}

type sender struct {
	*Socket
	next *sender
}

func (s *Socket) takeMessage(peek bool) *message {
	m := s.first
	if !peek {
		s.first, s.charged = m.next, s.charged-len(m.data)-overhead
		s.wakeSenders()
	}
	return m
}

func (s *Socket) wakeSenders() {
	for ; s.senders != nil; s.senders = s.senders.next {
		s.senders.poll.Wake('w')
	}
}

func (s *Socket) putMessage(p []byte, from, to address) *message {
	m := &message{data: clone(p), from: from, to: to}
	if s.first == nil {
		s.first = m
	} else {
		s.last.next = m
	}
	s.last, s.charged = m, s.charged+len(p)+overhead
	runtime.RhTouch(s.object)
	s.poll.Wake('r')
	return m
}

// sendTo sends a datagram. UDP loses one that finds no socket, or no room.
func (s *Socket) sendTo(p []byte, to address, with extras) (int, error) {
	to = to.towards(to)
	size := with.segment.or(s.option(syscall.IPPROTO_UDP, udpSegment))
	if size == 0 {
		size = len(p)
	}
	switch {
	case s.unreported != nil:
		return 0, s.report()
	case s.isUDP() && (to.Port() == 0 || len(p) > size*maxSegments):
		return 0, syscall.EINVAL
	case s.isUDP() && (len(p) > maxUDP6 || len(p) > maxUDP4 && to.Addr().Is4()):
		return 0, syscall.EMSGSIZE
	case s.isUDP() && s.local.towards(to).Addr().Is4() != to.Addr().Is4():
		return 0, syscall.ENETUNREACH
	}
	other, err := s.reach(to, "sends to ")
	switch {
	case s.isUnix() && err != nil:
		return 0, err
	case s.isUnix():
		return s.sendLocally(p, other)
	case err != nil && s.remote == to: // only a socket that has dialled hears of it
		s.unreported = err
		s.poll.Wake('r')
	case err == nil:
		for rest := p; other.charged <= other.receiveBuffer; rest = rest[size:] {
			s.fill(other.putMessage(rest[:min(size, len(rest))], s.local.towards(to), to), with)
			if len(rest) <= size {
				break
			}
		}
	}
	return len(p), nil
}

// sendLocally sends a message between Unix sockets, which lose none.
func (s *Socket) sendLocally(p []byte, to *Socket) (int, error) {
	switch {
	case len(p) > s.sendBuffer:
		return 0, syscall.EMSGSIZE
	case to.closed:
		return 0, syscall.ECONNREFUSED
	case to.charged > s.sendBuffer:
		to.senders = &sender{s, to.senders}
		return 0, syscall.EAGAIN
	}
	to.putMessage(p, s.local, to.local)
	return len(p), nil
}
