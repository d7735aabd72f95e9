//go:build unix

package loopback

import (
	"runtime"
	"syscall"
)

// segment is about how much of a large write the kernel hands over at a time.
const segment = 32 << 10

// A stream is the bytes that have been sent to a socket and not yet read.
type stream struct {
	inbox  []byte
	gap    int  // where in them the rest may not have arrived yet; 0 for nowhere
	broken bool // by a reset
}

// takeBytes reads from an inbox that is not empty.
func (s *Socket) takeBytes(p []byte, peek bool) int {
	most := min(len(p), len(s.inbox))
	least := most
	if s.gap > 0 {
		least = min(most, s.gap)
	}
	// What does not fit the receive buffer usually still waits in the sender's.
	usual := max(least, min(most, s.receiveBuffer))
	n := copy(p[:runtime.RhReadSize(usual, least, most)], s.inbox)
	if peek {
		return n
	}
	s.inbox = s.inbox[n:]
	if s.gap > n {
		s.gap -= n
	} else if s.gap > 0 && len(s.inbox) > segment {
		s.gap = segment
	} else {
		s.gap = 0
	}
	// Like the kernel, spare the writer a wake-up for every few bytes.
	if s.peer.room() >= s.peer.sendBuffer/3 {
		s.peer.poll.Wake('w')
	}
	return n
}

func (s *Socket) room() int {
	if s.isUnix() {
		return s.sendBuffer - len(s.peer.inbox)
	}
	return s.sendBuffer + s.peer.receiveBuffer - len(s.peer.inbox)
}

func (s *Socket) sendBytes(p []byte) (int, error) {
	switch {
	case len(p) == 0:
		return 0, nil
	case s.room() <= 0:
		return 0, syscall.EAGAIN
	}
	p = p[:min(len(p), s.room())]
	if s.peer.readShut && s.peer.writeShut {
		s.reset() // the answer to these bytes, which only the next write will notice
		s.peer.broken, s.peer.unreported = true, syscall.ECONNRESET
	} else {
		s.peer.putBytes(p)
	}
	return len(p), nil
}

func (s *Socket) putBytes(p []byte) {
	held := len(s.inbox)
	if s.gap == 0 && len(p) > segment {
		s.gap = held + segment
	}
	if held+len(p) > cap(s.inbox) {
		grown := make([]byte, held, 2*held+len(p))
		copy(grown, s.inbox)
		s.inbox = grown
	}
	s.inbox = s.inbox[:held+len(p)]
	copy(s.inbox[held:], p)
	s.poll.Wake('r')
}

// reset is the arrival of an RST. After a FIN, it does not disturb reading.
func (s *Socket) reset() {
	if !s.broken && (!s.peer.writeShut || s.isUnix()) {
		s.unreported = syscall.ECONNRESET
	}
	s.broken = true
	s.poll.Wake('r')
	s.poll.Wake('w')
}
