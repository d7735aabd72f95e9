//go:build unix

package loopback

import (
	"net/netip"
	"runtime"
	"syscall"
	"unsafe"
)

// A Listener is a listening socket.
type Listener struct {
	poll      runtime.RhPoll
	addr      netip.AddrPort
	dualStack bool // an IPv6 wildcard that takes IPv4 too
	fixed     bool // its port was asked for by number
	era       runtime.RhEra
	next      *Listener // on the same port

	oldest, newest *Conn // not yet accepted
}

// Listen binds a loopback or wildcard address. Port 0 picks one.
//
//go:noinline
func Listen(addr netip.AddrPort, dualStack bool) (*Listener, netip.AddrPort, error) {
	l := &Listener{addr: addr, dualStack: dualStack, fixed: addr.Port() != 0, era: runtime.RhNowEra()}
	if !l.fixed {
		l.addr = netip.AddrPortFrom(addr.Addr(), pickPort())
	}
	p := portAt(l.addr.Port())
	p.dropLeftovers()
	for other := p.listeners; other != nil; other = other.next {
		switch {
		case !other.era.Lasting && other.era.Epoch != l.era.Epoch:
			p.remove(other)
		case other.covers(addr.Addr()) || l.covers(other.addr.Addr()):
			return nil, addr, syscall.EADDRINUSE
		}
	}
	p.hold()
	l.next, p.listeners = p.listeners, l
	return l, l.addr, nil
}

func (l *Listener) covers(ip netip.Addr) bool {
	own := l.addr.Addr()
	return own == ip || own.IsUnspecified() && (l.dualStack || own.Is4() == ip.Is4())
}

// Dial connects to a Known port. If from's port is 0, it picks one.
//
//go:noinline
func Dial(from, to netip.AddrPort) (*Conn, error) {
	p := portAt(to.Port())
	l := p.listeners
	for l != nil && !l.covers(to.Addr()) {
		l = l.next
	}
	if l == nil {
		return nil, syscall.ECONNREFUSED
	}
	if from.Port() == 0 {
		from = netip.AddrPortFrom(from.Addr(), pickPort())
	}
	client, server := newPair(from, to)
	client.dialed = p
	p.clients++
	if l.oldest == nil {
		l.oldest = server
	} else {
		l.newest.nextPending = server
	}
	l.newest = server
	l.poll.Wake('r')
	return client, nil
}

// Accept returns the connection that has waited longest, or nil.
//
//go:noinline
func (l *Listener) Accept() *Conn {
	c := l.oldest
	if c != nil {
		l.oldest, c.nextPending = c.nextPending, nil
	}
	return c
}

// Close resets the connections that were never accepted.
func (l *Listener) Close() {
	portAt(l.addr.Port()).remove(l)
	for c := l.Accept(); c != nil; c = l.Accept() {
		runtime.RhTouch(c.Object())
		c.abortive = true
		c.Close()
	}
}

// Poll returns where a goroutine waits to accept.
func (l *Listener) Poll() *runtime.RhPoll { return &l.poll }

// Object is that of the listener's port.
func (l *Listener) Object() unsafe.Pointer { return PortObject(l.addr.Port()) }

// Read fails, as do Write and Shutdown: a listener carries no data.
func (*Listener) Read([]byte) (int, error) { return 0, syscall.ENOTCONN }

// Write is described with Read.
func (*Listener) Write([]byte) (int, error) { return 0, syscall.ENOTCONN }

// Shutdown is described with Read.
func (*Listener) Shutdown(int) error { return syscall.ENOTCONN }

// SetOption does nothing: package net sets no option on an open listener.
func (*Listener) SetOption(int, int) {}
