//go:build linux && (amd64 || arm64)

package view

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"net/netip"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// sockets are the real ones that a process has bound. A port is its own only if the kernel
// has picked it: the plain run, or another worker, may want any that is asked for by number.
type sockets struct {
	bound map[string]bool   // by what leadsTo returns; true until its port is known
	ports map[uint16]bool   // that it has had
	names map[string][]byte // the addresses of Unix sockets, as the process gave them
}

func newSockets() sockets {
	return sockets{bound: map[string]bool{}, ports: map[uint16]bool{}, names: map[string][]byte{}}
}

// An address is a struct sockaddr.
type address []byte

func (c *call) address(pointer uint64, size int) (address, error) {
	if size < 2 || size > unix.SizeofSockaddrAny+16 {
		return nil, errHarmless // the kernel refuses it
	}
	return c.memory().read(pointer, size)
}

func (a address) family() uint16 { return binary.NativeEndian.Uint16(a) }

// ip returns an invalid address for another family.
func (a address) ip() netip.AddrPort {
	var ip netip.Addr
	switch {
	case a.family() == unix.AF_INET && len(a) >= 8:
		ip = netip.AddrFrom4([4]byte(a[4:]))
	case a.family() == unix.AF_INET6 && len(a) >= 24:
		ip = netip.AddrFrom16([16]byte(a[8:])).Unmap()
	default:
		return netip.AddrPort{}
	}
	return netip.AddrPortFrom(ip, binary.BigEndian.Uint16(a[2:]))
}

func (a address) isLocal() bool { return a.ip().Addr().IsLoopback() || a.ip().Addr().IsUnspecified() }

// path is empty unless a is that of a Unix socket with a file.
func (a address) path() string {
	if a.family() != unix.AF_UNIX {
		return ""
	}
	return unix.ByteSliceToString(a[2:])
}

func (a address) String() string {
	switch {
	case a.ip().IsValid():
		return a.ip().String()
	case a.family() == unix.AF_UNIX && len(a) > 2:
		return cmp.Or(a.path(), "@"+unix.ByteSliceToString(a[3:]))
	}
	return fmt.Sprint("an address of family ", a.family())
}

func binds(c *call) (int, error) {
	a, err := c.address(c.args[1], c.int(2))
	switch {
	case err != nil:
		return 0, err
	case a.path() != "":
		return 0, c.bindPath(a)
	case c.process() != c.pid, a.family() == unix.AF_NETLINK, a.family() == unix.AF_UNIX && len(a) == 2:
		return 0, errHarmless
	case !a.isLocal() || a.ip().Port() != 0 && !c.sockets.ports[a.ip().Port()]:
		return 0, refuse("binds %s, which others may need", a)
	}
	socket, err := leadsTo(int(c.tid), c.int(0))
	c.sockets.bound[socket] = true
	return 0, cmp.Or(err, errHarmless)
}

func (c *call) bindPath(a address) error {
	p, err := c.resolveText(unix.AT_FDCWD, a.path(), lookAlways)
	switch {
	case err != nil:
		return err
	case p.kind != 0:
		return unix.EADDRINUSE
	}
	real, err := c.writable(p, filepath.Dir(p.path))
	if err == nil {
		err = c.onSocketFile(real, unix.Bind)
	}
	if socket, _ := leadsTo(int(c.tid), c.int(0)); err == nil {
		c.sockets.names[socket] = a
	}
	return err
}

// onSocketFile binds or connects the caller's socket. The real path would be too long for an address.
func (c *call) onSocketFile(real string, do func(int, unix.Sockaddr) error) error {
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	dir, err := unix.Open(filepath.Dir(real), unix.O_PATH|unix.O_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer unix.Close(dir)
	socket, err := c.borrow(c.int(0))
	if err != nil {
		return err
	}
	defer unix.Close(socket)
	short := fmt.Sprintf("/proc/self/fd/%d/%s", dir, filepath.Base(real))
	if len(short) >= len(unix.RawSockaddrUnix{}.Path) {
		return refuse("uses a real Unix socket with a long name")
	}
	return do(socket, &unix.SockaddrUnix{Name: short})
}

// tellsAddress is where a process learns its port, and so racehunt does too.
func tellsAddress(c *call) (int, error) {
	socket, _ := leadsTo(int(c.tid), c.int(0)) // else the kernel says what is wrong
	if c.sockets.bound[socket] {
		c.learnPorts()
		c.sockets.bound[socket] = false
	}
	name := c.sockets.names[socket]
	if name == nil {
		return 0, errHarmless
	}
	room, err := c.memory().read(c.args[2], 4)
	if err == nil {
		err = c.memory().write(c.args[1], name[:min(len(name), int(binary.NativeEndian.Uint32(room)))])
	}
	if err == nil {
		err = c.memory().write(c.args[2], binary.NativeEndian.AppendUint32(nil, uint32(len(name))))
	}
	return 0, err
}

// learnPorts notes the process's own ports, and returns all on which the kind of socket that the call is about is served.
func (c *call) learnPorts() (served map[uint16]bool) {
	const local, state, inode, listens = 1, 3, 9, "0A"
	served = map[uint16]bool{}
	protocol := c.protocol()
	for _, version := range []string{"", "6"} {
		table, _ := os.ReadFile("/proc/net/" + protocol + version) // there may be no IPv6
		for line := range strings.Lines(string(table)) {
			fields := strings.Fields(line)
			if len(fields) <= inode || protocol == "tcp" && fields[state] != listens {
				continue
			}
			_, digits, _ := strings.Cut(fields[local], ":")
			if port, err := strconv.ParseUint(digits, 16, 16); err == nil {
				_, own := c.sockets.bound["socket:["+fields[inode]+"]"]
				served[uint16(port)], c.sockets.ports[uint16(port)] = true, own || c.sockets.ports[uint16(port)]
			}
		}
	}
	return served
}

// protocol returns "tcp", "udp" or the like for the call's socket.
func (c *call) protocol() string {
	var name [32]byte
	_, _ = unix.Getxattr(descriptorPath(int(c.tid), c.int(0)), "system.sockprotoname", name[:]) // else it is none of those
	return strings.TrimPrefix(strings.TrimSuffix(strings.ToLower(unix.ByteSliceToString(name[:])), "v6"), "mp")
}

func connects(c *call) (int, error) {
	a, err := c.address(c.args[1], c.int(2))
	if err != nil {
		return 0, err
	}
	if a.path() == "" {
		return 0, c.reach(a, "dials")
	}
	p, err := c.resolveText(unix.AT_FDCWD, a.path(), follow)
	switch {
	case err != nil:
		return 0, err
	case p.kind == 0:
		return 0, unix.ENOENT
	case c.files.owns(p.path) && c.options.Native:
		return 0, c.onSocketFile(c.files.top+p.path, unix.Connect)
	}
	return 0, c.reach(a, "dials")
}

// reach decides whether the caller may connect or send to an address.
func (c *call) reach(a address, verb string) error {
	port := a.ip().Port()
	switch {
	case c.process() != c.pid || a.family() == unix.AF_UNSPEC || a.family() == unix.AF_NETLINK:
		return errHarmless
	case !a.isLocal():
	case c.sockets.ports[port]:
		return errHarmless
	default:
		// Under control, a port that nobody really has may still be a simulated listener's.
		vacant := !c.learnPorts()[port] && c.options.Native
		if c.sockets.ports[port] || vacant && c.protocol() == "udp" {
			return errHarmless
		}
		if vacant && c.protocol() == "tcp" {
			return unix.ECONNREFUSED
		}
	}
	return refuse("%s %s, where a real server may listen", verb, a)
}

func sendsTo(c *call) (int, error) { return 0, c.send(c.args[4], c.int(5), c.args[1]) }

func sendsMessages(c *call) (int, error) {
	const headerSize = unix.SizeofMsghdr + 8 // with the length that sendmmsg adds
	count := 1
	if c.number == unix.SYS_SENDMMSG {
		count = min(c.int(2), 1024)
	}
	for i := range count {
		header, err := c.memory().read(c.args[1]+uint64(i*headerSize), unix.SizeofMsghdr)
		if err != nil {
			return 0, err
		}
		field := func(offset uintptr) uint64 { return binary.NativeEndian.Uint64(header[offset:]) }
		var h unix.Msghdr
		part, _ := c.memory().read(field(unsafe.Offsetof(h.Iov)), 8) // it may have none
		err = c.send(field(unsafe.Offsetof(h.Name)), int(int32(field(unsafe.Offsetof(h.Namelen)))), binary.NativeEndian.Uint64(part))
		if err != errHarmless { //nolint:errorlint // it is never wrapped
			return 0, err
		}
	}
	return 0, errHarmless
}

func (c *call) send(to uint64, size int, data uint64) error {
	if to == 0 {
		return errHarmless
	}
	a, err := c.address(to, size)
	if err != nil {
		return err
	}
	if a.family() != unix.AF_NETLINK {
		return c.reach(a, "sends to")
	}
	// Requests about the network come in fours: new, delete, get and set.
	header, err := c.memory().read(data, unix.SizeofNlMsghdr)
	if err == nil && binary.NativeEndian.Uint16(header[4:])%4 != unix.RTM_GETLINK%4 {
		return refuse("asks the kernel for a change, by netlink")
	}
	return cmp.Or(err, errHarmless)
}
