//go:build unix

package net

import (
	"context"
	"internal/runtime/racehunt/loopback"
	"os"
	"runtime"
	"syscall"
)

// rhSocket is socket for controlled goroutines. What it returns has no
// finalizer, which would hang up whenever the collector happened to run.
func rhSocket(ctx context.Context, net string, family, sotype int, ipv6only bool, laddr, raddr sockaddr, control rhControl) (*netFD, error) {
	// Only on Linux can system calls be served, and the others need that.
	isTCP := family != syscall.AF_UNIX && sotype == syscall.SOCK_STREAM
	if sotype == syscall.SOCK_RAW || !isTCP && runtime.GOOS != "linux" {
		rhOutside("opens a " + net + " socket")
		return nil, syscall.EPROTONOSUPPORT
	}
	s, fd := loopback.New(family, sotype, ipv6only), &netFD{family: family, sotype: sotype, net: net}
	if control != nil {
		target := raddr
		if target == nil {
			target = laddr
		}
		fd.pfd.RhSimulate(s, sotype)
		if err := control(ctx, fd.ctrlNetwork(), target.String(), newRawConn(fd)); err != nil {
			return nil, err
		}
	}
	local, err := fd.rhSockaddr(laddr, "bind")
	if err == nil && raddr == nil {
		err = os.NewSyscallError("bind", s.Listen(local))
	} else if err == nil {
		err = fd.rhDial(ctx, s, local, raddr)
	}
	if err != nil {
		return nil, err
	}
	fd.rhOpened(s, raddr != nil)
	fd.isConnected = raddr != nil
	return fd, nil
}

// rhSockaddr converts an address, which may be nil, for the system call of that name.
func (fd *netFD) rhSockaddr(addr sockaddr, call string) (syscall.Sockaddr, error) {
	if addr == nil {
		return nil, nil
	}
	if unix, ok := addr.(*UnixAddr); ok && unix != nil {
		if !os.RhFitsSocket(unix.Name) {
			return nil, os.NewSyscallError(call, syscall.EINVAL)
		}
		if call == "bind" && unix.Name != "" && unix.Name[0] != '@' && unix.Name[0] != 0 {
			os.RhCreates(unix.Name)
		}
	}
	return addr.sockaddr(fd.family)
}

func (fd *netFD) rhDial(ctx context.Context, s *loopback.Socket, local syscall.Sockaddr, raddr sockaddr) error {
	remote, err := fd.rhSockaddr(raddr, "connect")
	if err != nil {
		return err
	}
	if err := ctx.Err(); err != nil {
		return mapErr(err)
	}
	return os.NewSyscallError(s.Dial(local, remote))
}

func (fd *netFD) rhAccept() (*netFD, error) {
	listener := fd.pfd.RhSocket().(*loopback.Socket)
	var s *loopback.Socket
	if err := fd.pfd.RhAccept(func() bool { s = listener.Accept(); return s != nil }); err != nil {
		return nil, err
	}
	accepted := &netFD{family: fd.family, sotype: fd.sotype, net: fd.net}
	accepted.rhOpened(s, true)
	return accepted, nil
}

func (fd *netFD) rhOpened(s *loopback.Socket, connected bool) {
	fd.pfd.RhSimulate(s, fd.sotype)
	local, remote := s.Addrs()
	if fd.laddr = fd.addrFunc()(local); connected {
		fd.raddr = fd.addrFunc()(remote)
	}
}
