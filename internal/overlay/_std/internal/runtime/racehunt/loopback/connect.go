//go:build unix

package loopback

import (
	rhsched "internal/runtime/racehunt/sched"
	"runtime"
	"strconv"
	"syscall"
	"unsafe"
)

// A binding is a socket's hold on ports.
type binding struct {
	port   *port
	next   *Socket // on the same port
	fixed  bool    // the port need not stay its own after the schedule
	era    runtime.RhEra
	source *port // that a TCP client dials from,
	dialed *port // and to
}

// A backlog holds a listener's connections until they are accepted.
type backlog struct {
	listening                   bool
	oldest, newest, nextPending *Socket
}

// enter takes the step of an operation on a's port.
func (s *Socket) enter(a address) {
	object := unsafe.Pointer(&unixPorts)
	if !s.isUnix() {
		object = unsafe.Pointer(s.portAt(a.Port()))
	}
	runtime.RhEnter(rhsched.OpNetWrite, object)
}

// Listen binds s, so that it takes connections or datagrams. Port 0 picks one.
//
//go:noinline
func (s *Socket) Listen(sa syscall.Sockaddr) error {
	a, err := s.addressOf(sa, "binds ")
	if err != nil {
		return err
	}
	s.enter(a)
	defer runtime.RhLeave()
	if err := s.bind(a); err != nil {
		return err
	}
	s.listening, s.object = s.sotype != syscall.SOCK_DGRAM, unsafe.Pointer(&unixPorts)
	if !s.isUnix() {
		s.object = unsafe.Pointer(s.port)
	}
	return nil
}

func (s *Socket) bind(a address) error {
	p, err := s.claim(a)
	if err == nil {
		s.port, s.next, p.sockets = p, p.sockets, s
	}
	return err
}

// claim gives s an address, unless that is in use.
func (s *Socket) claim(a address) (p *port, err error) {
	s.era, s.fixed = runtime.RhNowEra(), a.Port() != 0 || a.name != "" && !a.isPath()
	switch {
	case s.isUnix() && a.name == "":
		const fiveDigits = 1 << 16
		a.name = "@" + strconv.FormatUint(fiveDigits+runtime.RhDraw()%(15*fiveDigits), 16)
	case !s.isUnix() && !s.fixed:
		a = ipAddress(a.Addr(), s.pickPort())
	}
	if !s.isUnix() {
		p = s.portAt(a.Port())
	} else if p, err = newUnixPort(a); err != nil {
		return nil, err
	}
	s.local = a
	p.dropLeftovers()
	for other := p.sockets; other != nil; other = other.next {
		if !other.era.Lasting && other.era.Epoch != s.era.Epoch {
			p.remove(other)
		} else if s.clashes(other) {
			return nil, syscall.EADDRINUSE
		}
	}
	if p.hold(); p.sources > 0 && !s.reuseAddr && !s.reusePort {
		return nil, syscall.EADDRINUSE
	}
	return p, nil
}

func (s *Socket) clashes(other *Socket) bool {
	shared := !s.isUnix() && (s.reusePort && other.reusePort || s.isUDP() && s.reuseAddr && other.reuseAddr)
	return !shared && (other.covers(s.local) || s.covers(other.local))
}

func (s *Socket) covers(a address) bool {
	own := s.local.Addr()
	return own == a.Addr() || own.IsUnspecified() && (s.dualStack || own.Is4() == a.Addr().Is4())
}

func (s *Socket) unbind() {
	if s.port != nil {
		s.port.remove(s)
	}
	if s.source != nil && s.source.heldIn == s.era.Epoch {
		s.source.sources--
	}
	if s.dialed != nil {
		s.dialed.clients--
	}
}

// reach returns the socket that takes what s sends to an address. If a real one
// may be there, it ends the schedule, with a reason that starts with verb.
func (s *Socket) reach(to address, verb string) (found *Socket, err error) {
	var p *port
	if !s.isUnix() {
		p = s.portAt(to.Port())
	} else if p, err = unixPortAt(to); err != nil {
		return nil, err
	}
	if (s.isUnix() || to.Port() != 0) && !p.known() {
		why := verb + to.String() + ", where a real server may listen"
		if to.isPath() || runtime.RhInvented() || s.reallyBound(to) {
			runtime.RhRemote(why)
		}
	}
	sharing := uint64(0)
	for other := p.sockets; other != nil; other = other.next {
		if !other.covers(to) || other.isUDP() && other.remote.IsValid() && other.remote != s.local.towards(to) {
			continue
		}
		// The kernel spreads clients over those that share a port, by their addresses.
		if sharing++; sharing == 1 || other.reusePort && rhsched.Mix(uint64(s.local.Port()), sharing)%sharing == 0 {
			found = other
		}
	}
	switch {
	case found != nil && found.sotype != s.sotype:
		return nil, syscall.EPROTOTYPE
	case found == nil || s.sotype != syscall.SOCK_DGRAM && !found.listening:
		return nil, syscall.ECONNREFUSED
	}
	return found, nil
}

// Dial connects s. The local address may be nil. With an error, it names the system call that failed.
//
//go:noinline
func (s *Socket) Dial(local, remote syscall.Sockaddr) (call string, err error) {
	from, err := s.addressOf(local, "binds ")
	if err != nil {
		return "bind", err
	}
	to, err := s.addressOf(remote, "dials ")
	if err != nil {
		return "connect", err
	}
	s.enter(to)
	defer runtime.RhLeave()
	to = to.towards(to)
	if err := s.dialFrom(from.towards(to)); err != nil {
		return "bind", err
	}
	if s.remote = to; s.isUDP() {
		s.fixed, s.object = true, unsafe.Pointer(s.port)
		return "", nil
	}
	other, err := s.reach(to, "dials ")
	if err != nil {
		s.unbind()
		return "connect", err
	}
	if s.isUnix() {
		s.remote, s.peer = other.local, other
	}
	if other.listening {
		other.admit(s)
	}
	return "", nil
}

func (s *Socket) dialFrom(from address) error {
	switch {
	case s.isUnix() && from.name == "":
		return nil
	case !s.isTCP():
		return s.bind(from)
	}
	// A client is only counted, so that the port does not keep it from the collector.
	p, err := s.claim(from)
	if err == nil && !s.reuseAddr && !s.reusePort {
		s.source = p
		p.sources++
	}
	return err
}

// admit makes the server's end of client's connection.
func (s *Socket) admit(client *Socket) {
	server := New(s.family, s.sotype, false)
	server.settings, server.object, server.local, server.remote = s.settings, client.object, client.remote, client.local
	server.peer, client.peer, client.dialed = client, server, s.port
	s.port.clients++
	if s.oldest == nil {
		s.oldest = server
	} else {
		s.newest.nextPending = server
	}
	s.newest = server
	s.poll.Wake('r')
}

// Accept returns the connection that has waited longest, or nil.
//
//go:noinline
func (s *Socket) Accept() *Socket {
	c := s.oldest
	if c != nil {
		s.oldest, c.nextPending = c.nextPending, nil
	}
	return c
}

// refuseBacklog resets the connections that were never accepted.
func (s *Socket) refuseBacklog() {
	for c := s.Accept(); c != nil; c = s.Accept() {
		runtime.RhTouch(c.object)
		c.peer.reset()
		c.Close()
	}
}
