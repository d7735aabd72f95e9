//go:build unix

package loopback

import (
	"net/netip"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"unsafe"
)

// An address is a loopback or wildcard address and a port, or else the name of a Unix socket.
type address struct {
	netip.AddrPort
	name string
}

func ipAddress(ip netip.Addr, port uint16) address {
	return address{AddrPort: netip.AddrPortFrom(ip, port)}
}

func wildcard(family int) address {
	switch family {
	case syscall.AF_INET:
		return ipAddress(netip.IPv4Unspecified(), 0)
	case syscall.AF_INET6:
		return ipAddress(netip.IPv6Unspecified(), 0)
	}
	return address{}
}

// addressOf takes nil for the wildcard. Another host's address ends the
// schedule, with a reason that starts with verb.
func (s *Socket) addressOf(sa syscall.Sockaddr, verb string) (address, error) {
	var ip netip.Addr
	var port int
	switch sa := sa.(type) {
	case *syscall.SockaddrUnix:
		return address{name: sa.Name}, nil
	case *syscall.SockaddrInet4:
		ip, port = netip.AddrFrom4(sa.Addr), sa.Port
	case *syscall.SockaddrInet6:
		ip, port = netip.AddrFrom16(sa.Addr).Unmap(), sa.Port
	default:
		return wildcard(s.family), nil
	}
	if port < 0 || port > 0xffff {
		return address{}, syscall.EINVAL
	}
	a := ipAddress(ip, uint16(port))
	if !ip.IsLoopback() && !ip.IsUnspecified() {
		runtime.RhRemote(verb + a.String() + ", which is not a loopback address")
		return address{}, syscall.ENETUNREACH
	}
	return a, nil
}

func (a address) sockaddr(family int) syscall.Sockaddr {
	switch {
	case family == syscall.AF_UNIX && a.name == "":
		return &syscall.SockaddrUnix{Name: "@"} // as package syscall reads an empty name
	case family == syscall.AF_UNIX:
		return &syscall.SockaddrUnix{Name: a.freshName()}
	case !a.IsValid():
		return nil
	case family == syscall.AF_INET:
		return &syscall.SockaddrInet4{Addr: a.Addr().As4(), Port: int(a.Port())}
	}
	return &syscall.SockaddrInet6{Addr: a.Addr().As16(), Port: int(a.Port())}
}

func (a address) freshName() string {
	name := clone(unsafe.Slice(unsafe.StringData(a.name), len(a.name)))
	return unsafe.String(unsafe.SliceData(name), len(name))
}

func (a address) String() string {
	if a.IsValid() {
		return a.AddrPort.String()
	}
	return a.freshName()
}

// towards replaces a wildcard by this machine's address in to's family.
func (a address) towards(to address) address {
	switch {
	case !a.Addr().IsUnspecified():
		return a
	case to.Addr().Is4():
		return ipAddress(netip.AddrFrom4([4]byte{127, 0, 0, 1}), a.Port())
	}
	return ipAddress(netip.IPv6Loopback(), a.Port())
}

// isPath reports whether a is a Unix socket's, and not in the abstract namespace.
func (a address) isPath() bool { return a.name != "" && a.name[0] != '@' && a.name[0] != 0 }

// reallyBound reports whether a socket of the real kernel's may be at a. It only reads the kernel's
// list, since a probe could take the port from the plain run.
func (s *Socket) reallyBound(a address) bool {
	if runtime.GOOS != "linux" { // there is no list, and a test may be polling for its own server
		return runtime.RhNowEra().Setup
	}
	defer runtime.RhAttach(runtime.RhDetach())
	// This is how a line has a port that waits for anybody.
	port := ":" + strings.ToUpper(strconv.FormatUint(1<<16|uint64(a.Port()), 16)[1:]) + " 00000000"
	switch {
	case s.isUnix():
		return listed("unix", " @"+a.name[1:]+"\n")
	case s.isUDP():
		return listed("udp", port) || listed("udp6", port)
	}
	return listed("tcp", port) || listed("tcp6", port)
}

// listed reports whether one of Linux's tables of sockets has some text.
func listed(table, text string) bool {
	fd, err := syscall.Open(runtime.RhSocketTables()+"/"+table, syscall.O_RDONLY|syscall.O_CLOEXEC, 0)
	if err != nil {
		return false
	}
	defer syscall.Close(fd) //nolint:errcheck // nothing was written
	var all []byte
	for page := make([]byte, 4096); ; {
		n, _ := syscall.Read(fd, page)
		if n <= 0 {
			return strings.Contains(string(all), text)
		}
		all = append(all, page[:n]...)
	}
}
