//go:build unix

package net

import (
	"context"
	"internal/poll"
	"internal/runtime/racehunt/loopback"
	rhsched "internal/runtime/racehunt/sched"
	"net/netip"
	"os"
	"runtime"
	"syscall"
)

// rhSocket is socket for controlled goroutines. What it returns has no
// finalizer, which would hang up whenever the collector happened to run.
func rhSocket(ctx context.Context, net string, family int, ipv6only bool, laddr, raddr sockaddr, control rhControl) (*netFD, error) {
	local, isTCP := laddr.(*TCPAddr)
	if !isTCP {
		rhOutside("opens a " + net + " socket")
		return nil, syscall.EPROTONOSUPPORT
	}
	fd := &netFD{pfd: poll.FD{Sysfd: -1}, family: family, sotype: syscall.SOCK_STREAM, net: net}
	if control != nil {
		target := raddr
		if target == nil {
			target = laddr
		}
		if err := control(ctx, fd.ctrlNetwork(), target.String(), newRawConn(fd)); err != nil {
			return nil, err
		}
	}
	from, err := fd.rhLoopback(local, "binds ")
	if err == nil && raddr == nil {
		err = fd.rhListen(from, family == syscall.AF_INET6 && !ipv6only)
	} else if err == nil {
		err = fd.rhDial(ctx, from, raddr.(*TCPAddr))
	}
	if err != nil {
		return nil, err
	}
	return fd, nil
}

// rhLoopback returns addr if it is a loopback or wildcard address, as nil is.
// Any other ends the schedule.
func (fd *netFD) rhLoopback(addr *TCPAddr, verb string) (netip.AddrPort, error) {
	if addr == nil {
		addr = &TCPAddr{}
	}
	if addr.Port < 0 || addr.Port > 0xffff {
		return netip.AddrPort{}, os.NewSyscallError("bind", syscall.EINVAL)
	}
	sa, err := addr.sockaddr(fd.family)
	if err != nil {
		return netip.AddrPort{}, err
	}
	var ip netip.Addr
	switch sa := sa.(type) {
	case *syscall.SockaddrInet4:
		ip = netip.AddrFrom4(sa.Addr)
	case *syscall.SockaddrInet6:
		ip = netip.AddrFrom16(sa.Addr).Unmap()
	}
	if !ip.IsLoopback() && !ip.IsUnspecified() {
		rhRemote(verb + addr.String() + ", which is not a loopback address")
		return netip.AddrPort{}, syscall.ENETUNREACH
	}
	return netip.AddrPortFrom(ip, uint16(addr.Port)), nil
}

func (fd *netFD) rhListen(addr netip.AddrPort, dualStack bool) error {
	runtime.RhEnter(rhsched.OpNetWrite, loopback.PortObject(addr.Port()))
	defer runtime.RhLeave()
	l, addr, err := loopback.Listen(addr, dualStack)
	if err != nil {
		return os.NewSyscallError("bind", err)
	}
	fd.pfd.RhSimulate(l)
	fd.laddr = fd.rhAddr(addr)
	return nil
}

func (fd *netFD) rhDial(ctx context.Context, from netip.AddrPort, raddr *TCPAddr) error {
	to, err := fd.rhLoopback(raddr, "dials ")
	if err != nil {
		return err
	}
	if err := ctx.Err(); err != nil {
		return mapErr(err)
	}
	runtime.RhEnter(rhsched.OpNetWrite, loopback.PortObject(to.Port()))
	defer runtime.RhLeave()
	if to.Port() != 0 && !loopback.Known(to.Port()) {
		rhRemote("dials " + raddr.String() + ", where a real server may listen")
	}
	self := netip.IPv6Loopback()
	if to.Addr().Is4() {
		self = netip.AddrFrom4([4]byte{127, 0, 0, 1})
	}
	c, err := loopback.Dial(rhSpecify(from, self), rhSpecify(to, self))
	if err != nil {
		return os.NewSyscallError("connect", err)
	}
	fd.rhConnect(c)
	fd.isConnected = true
	return nil
}

// rhSpecify replaces a wildcard by self.
func rhSpecify(addr netip.AddrPort, self netip.Addr) netip.AddrPort {
	if addr.Addr().IsUnspecified() {
		return netip.AddrPortFrom(self, addr.Port())
	}
	return addr
}

func (fd *netFD) rhAccept() (*netFD, error) {
	l := fd.pfd.RhSocket().(*loopback.Listener)
	var c *loopback.Conn
	if err := fd.pfd.RhAccept(func() bool { c = l.Accept(); return c != nil }); err != nil {
		return nil, err
	}
	accepted := &netFD{family: fd.family, sotype: fd.sotype, net: fd.net}
	accepted.rhConnect(c)
	return accepted, nil
}

func (fd *netFD) rhConnect(c *loopback.Conn) {
	fd.pfd.RhSimulate(c)
	local, remote := c.Addrs()
	fd.laddr, fd.raddr = fd.rhAddr(local), fd.rhAddr(remote)
}

// rhAddr gives the IP the length that fd's family has.
func (fd *netFD) rhAddr(addr netip.AddrPort) *TCPAddr {
	ip := IP(addr.Addr().AsSlice())
	if fd.family == syscall.AF_INET6 {
		ip = ip.To16()
	}
	return &TCPAddr{IP: ip, Port: int(addr.Port())}
}
