//go:build unix

package loopback

import (
	"runtime"
	"unsafe"
)

// Linux's range for ports that it picks itself.
const (
	firstEphemeral = 32768
	ephemerals     = 28232
)

type port struct {
	listeners *Listener
	clients   int    // open connections to it, which a pool may hold under its number
	heldIn    uint32 // the latest epoch that used it
	lasting   bool   // init, TestMain or the warm-up used it
}

var ports [256]*[256]port

func portAt(number uint16) *port {
	page := &ports[number>>8]
	if *page == nil {
		*page = new([256]port)
	}
	return &(*page)[number&0xff]
}

// PortObject is what steps name that listen, accept or dial on a port.
//
//go:noinline
func PortObject(number uint16) unsafe.Pointer { return unsafe.Pointer(portAt(number)) }

// Known reports whether the port is the simulation's, and so not a real server's.
//
//go:noinline
func Known(number uint16) bool {
	p := portAt(number)
	p.dropLeftovers()
	return p.held() || p.listeners != nil
}

// held overlooks other schedules, which another worker may not have run.
func (p *port) held() bool { return p.lasting || p.heldIn == runtime.RhNowEra().Epoch }

func (p *port) hold() {
	era := runtime.RhNowEra()
	p.heldIn, p.lasting = era.Epoch, p.lasting || era.Lasting
}

// dropLeftovers frees a port that an earlier schedule asked for by number and
// left open. One that was picked for it stays: whoever dials that has kept its address.
func (p *port) dropLeftovers() {
	epoch := runtime.RhNowEra().Epoch
	for l := p.listeners; l != nil; l = l.next {
		if l.fixed && !l.era.Setup && l.era.Epoch != epoch {
			p.remove(l)
		}
	}
}

func (p *port) remove(l *Listener) {
	for link := &p.listeners; *link != nil; link = &(*link).next {
		if *link == l {
			*link = l.next
			return
		}
	}
}

// pickPort draws from the schedule's data seed: a replay gets the same number,
// and the next schedule another, as caches keyed by address expect. It avoids
// whatever is still open, and lowers its standards only as ports run out.
func pickPort() uint16 {
	const patience = 1000
	for try := 0; ; try++ {
		number := uint16(firstEphemeral + runtime.RhDraw()%ephemerals)
		p := portAt(number)
		unused := p.listeners == nil && p.clients == 0
		if unused && !p.held() || try > patience && (unused || !p.held()) || try > 2*patience {
			p.hold()
			return number
		}
	}
}
