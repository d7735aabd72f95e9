//go:build unix

package loopback

import (
	"runtime"
	"syscall"
)

// Linux's range for ports that it picks itself.
const (
	firstEphemeral = 32768
	ephemerals     = 28232
)

// A port is a number of TCP's or UDP's, or the name of a Unix socket.
type port struct {
	sockets *Socket // that listen, or take datagrams
	clients int     // open connections to it, which a pool may hold under its number
	heldIn  uint32  // the latest epoch that used it
	lasting bool    // init, TestMain or the warm-up used it
	sources int     // open connections from it, in that epoch
}

var tcpPorts, udpPorts [256]*[256]port

func (s *Socket) portAt(number uint16) *port {
	page := &tcpPorts[number>>8]
	if s.isUDP() {
		page = &udpPorts[number>>8]
	}
	if *page == nil {
		*page = new([256]port)
	}
	return &(*page)[number&0xff]
}

// known reports whether p is the simulation's, and so not a real server's.
func (p *port) known() bool {
	p.dropLeftovers()
	return p.held() || p.sockets != nil
}

// held overlooks other schedules, which another worker may not have run.
func (p *port) held() bool { return p.lasting || p.heldIn == runtime.RhNowEra().Epoch }

func (p *port) hold() {
	era := runtime.RhNowEra()
	if p.heldIn != era.Epoch {
		p.sources = 0
	}
	p.heldIn, p.lasting = era.Epoch, p.lasting || era.Lasting
}

// dropLeftovers frees a port that an earlier schedule asked for by number and
// left open. One that was picked for it stays: whoever dials that has kept its address.
func (p *port) dropLeftovers() {
	epoch := runtime.RhNowEra().Epoch
	for s := p.sockets; s != nil; s = s.next {
		if s.fixed && !s.era.Setup && s.era.Epoch != epoch {
			p.remove(s)
		}
	}
}

func (p *port) remove(s *Socket) {
	for link := &p.sockets; *link != nil; link = &(*link).next {
		if *link == s {
			*link = s.next
			return
		}
	}
}

// pickPort draws from the schedule's data seed: a replay gets the same number,
// and the next schedule another, as caches keyed by address expect. It avoids
// whatever is still open, and lowers its standards only as ports run out.
func (s *Socket) pickPort() uint16 {
	const patience = 1000
	for try := 0; ; try++ {
		number := uint16(firstEphemeral + runtime.RhDraw()%ephemerals)
		p := s.portAt(number)
		p.dropLeftovers()
		unused := p.sockets == nil && p.clients == 0
		if unused && !p.held() || try > patience && (unused || !p.held()) || try > 2*patience {
			p.hold()
			return number
		}
	}
}

// A unixPort is known by its file, which may have many paths, or else by its abstract name.
type unixPort struct {
	port
	key  unixKey
	next *unixPort
}

type unixKey struct {
	device, inode uint64
	abstract      string
}

var unixPorts *unixPort

// unixPortAt returns the port that a names at present.
func unixPortAt(a address) (*port, error) {
	key := unixKey{abstract: a.name}
	if a.isPath() {
		var file syscall.Stat_t
		if err := syscall.Stat(a.freshName(), &file); err != nil {
			return nil, err
		}
		if file.Mode&syscall.S_IFMT != syscall.S_IFSOCK {
			return nil, syscall.ECONNREFUSED
		}
		key = unixKey{device: uint64(file.Dev), inode: file.Ino} //nolint:unconvert // its type varies with the system
	}
	for link := &unixPorts; *link != nil; {
		switch p := *link; {
		case p.key == key:
			return &p.port, nil
		case p.held():
			link = &p.next
		default:
			*link = p.next
		}
	}
	unixPorts = &unixPort{key: key, next: unixPorts}
	return &unixPorts.port, nil
}

// newUnixPort makes a's file, as bind does. The file is real, and leads nowhere.
func newUnixPort(a address) (*port, error) {
	if !a.isPath() {
		return unixPortAt(a)
	}
	if err := syscall.Mknod(a.name, syscall.S_IFSOCK|0o777, 0); err == syscall.EEXIST {
		return nil, syscall.EADDRINUSE
	} else if err != nil {
		return nil, err
	}
	p, err := unixPortAt(a)
	if err == nil {
		p.sockets = nil // their file is gone, and this one has its inode
	}
	return p, err
}
