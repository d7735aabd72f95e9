//go:build unix

// Package loopback is the kernel's side of loopback TCP, in memory. It behaves
// as Linux does, except that whatever is sent arrives at once.
//
// It is built without race instrumentation, so that it orders nothing. That is
// also why it uses no maps and no append, which report to the detector anyway,
// and why what package net calls must not be inlined there. Only the goroutine
// that holds the baton runs here, so there are no locks.
package loopback

import (
	"net/netip"
	"runtime"
	"syscall"
	"unsafe"
)

// About what Linux lets a loopback socket buffer.
const (
	defaultSendBuffer    = 2560 << 10
	defaultReceiveBuffer = 128 << 10
	minBuffer            = 2 << 10
	maxBuffer            = 208 << 10
)

// A Conn is one end of a connection.
type Conn struct {
	poll          runtime.RhPoll
	peer          *Conn
	pair          *[2]Conn
	local, remote netip.AddrPort
	dialed        *port // on the client's side
	nextPending   *Conn

	inbox                     []byte
	sendBuffer, receiveBuffer int
	abortive                  bool // Close resets the connection

	readShut, writeShut, closed bool
	broken                      bool  // by a reset
	unreported                  error // that reset, until an operation has returned it
}

func newPair(from, to netip.AddrPort) (client, server *Conn) {
	pair := new([2]Conn)
	client, server = &pair[0], &pair[1]
	*client = Conn{peer: server, local: from, remote: to}
	*server = Conn{peer: client, local: to, remote: from}
	for i := range pair {
		pair[i].pair, pair[i].sendBuffer, pair[i].receiveBuffer = pair, defaultSendBuffer, defaultReceiveBuffer
	}
	return client, server
}

// Addrs returns the addresses of this end and of the other.
//
//go:noinline
func (c *Conn) Addrs() (local, remote netip.AddrPort) { return c.local, c.remote }

// Poll returns where goroutines wait for c.
func (c *Conn) Poll() *runtime.RhPoll { return &c.poll }

// Object is the same for both ends.
func (c *Conn) Object() unsafe.Pointer { return unsafe.Pointer(c.pair) }

// Read returns 0 and no error at the end of the stream.
func (c *Conn) Read(p []byte) (int, error) {
	switch {
	case len(c.inbox) > 0:
		n := copy(p, c.inbox)
		c.inbox = c.inbox[n:]
		// Like the kernel, spare the writer a wake-up for every few bytes.
		if c.peer.room() >= c.peer.sendBuffer/3 {
			c.peer.poll.Wake('w')
		}
		return n, nil
	case c.unreported != nil:
		return 0, c.report()
	case c.readShut || c.peer.writeShut || c.broken:
		return 0, nil
	}
	return 0, syscall.EAGAIN
}

func (c *Conn) room() int { return c.sendBuffer + c.peer.receiveBuffer - len(c.peer.inbox) }

func (c *Conn) report() (err error) {
	err, c.unreported = c.unreported, nil
	return err
}

// Write sends as much of p as there is room for.
func (c *Conn) Write(p []byte) (int, error) {
	switch {
	case c.unreported != nil:
		return 0, c.report()
	case c.writeShut || c.broken:
		return 0, syscall.EPIPE
	case len(p) == 0:
		return 0, nil
	case c.room() <= 0:
		return 0, syscall.EAGAIN
	}
	p = p[:min(len(p), c.room())]
	if c.peer.closed {
		c.reset() // the answer to these bytes, which only the next write will notice
	} else {
		c.peer.receive(p)
	}
	return len(p), nil
}

func (c *Conn) receive(p []byte) {
	held := len(c.inbox)
	if held+len(p) > cap(c.inbox) {
		grown := make([]byte, held, 2*held+len(p))
		copy(grown, c.inbox)
		c.inbox = grown
	}
	c.inbox = c.inbox[:held+len(p)]
	copy(c.inbox[held:], p)
	c.poll.Wake('r')
}

// reset is the arrival of an RST. After the peer's FIN, it does not disturb reading.
func (c *Conn) reset() {
	if !c.broken && !c.peer.writeShut {
		c.unreported = syscall.ECONNRESET
	}
	c.broken = true
	c.poll.Wake('r')
	c.poll.Wake('w')
}

// Shutdown ends reading or writing.
func (c *Conn) Shutdown(how int) error {
	if c.broken || c.writeShut && c.peer.writeShut {
		return syscall.ENOTCONN
	}
	if how == syscall.SHUT_RD {
		c.readShut = true
		c.poll.Wake('r')
		return nil
	}
	c.writeShut = true
	c.poll.Wake('w')
	c.peer.poll.Wake('r')
	return nil
}

// SetOption heeds the options that show on loopback.
func (c *Conn) SetOption(name, value int) {
	size := 2 * min(max(value, minBuffer), maxBuffer)
	switch name {
	case syscall.SO_LINGER:
		c.abortive = value == 0
	case syscall.SO_SNDBUF:
		c.sendBuffer = size
	case syscall.SO_RCVBUF:
		c.receiveBuffer = size
	}
}

// Close resets the connection if anything is left unread.
func (c *Conn) Close() {
	if c.abortive || len(c.inbox) > 0 {
		c.peer.reset()
	}
	c.closed, c.writeShut, c.inbox = true, true, nil
	c.peer.poll.Wake('r')
	if c.dialed != nil {
		c.dialed.clients--
	}
}
