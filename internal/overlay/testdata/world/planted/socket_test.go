package planted

import (
	"io"
	"net"
	"os"
	"path/filepath"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"golang.org/x/net/ipv4"
)

func listenPacket(t *testing.T, network, address string) net.PacketConn {
	t.Helper()
	c, err := net.ListenPacket(network, address)
	check(t, err)
	t.Cleanup(func() { c.Close() })
	return c
}

func dial(t *testing.T, to net.Addr) net.Conn {
	t.Helper()
	c, err := net.Dial(to.Network(), to.String())
	check(t, err)
	t.Cleanup(func() { c.Close() })
	return c
}

func connectUnix(t *testing.T, network string) (client, server *net.UnixConn) {
	t.Helper()
	l, err := net.Listen(network, filepath.Join(t.TempDir(), "s"))
	check(t, err)
	defer l.Close()
	client = dial(t, l.Addr()).(*net.UnixConn)
	server, err = l.(*net.UnixListener).AcceptUnix()
	check(t, err)
	t.Cleanup(func() { server.Close() })
	return client, server
}

func wantPacket(t *testing.T, c net.PacketConn, room int, want string) (from net.Addr) {
	t.Helper()
	buf := make([]byte, room)
	n, from, err := c.ReadFrom(buf)
	if err != nil || string(buf[:n]) != want {
		t.Fatalf("read %q and %v, want %q", buf[:n], err, want)
	}
	return from
}

func wantEqual[T comparable](t *testing.T, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("got %v, want %v", got, want)
	}
}

func control(t *testing.T, c syscall.Conn, call func(fd int) error) {
	t.Helper()
	raw, err := c.SyscallConn()
	check(t, err)
	var failed error
	check(t, raw.Control(func(fd uintptr) { failed = call(int(fd)) }))
	check(t, failed)
}

// want: pass
func TestUDP(t *testing.T) {
	server := listenPacket(t, "udp", "127.0.0.1:0")
	client := dial(t, server.LocalAddr())
	for _, text := range []string{"cut short", "", "whole"} {
		write(t, client, text)
	}
	wantPacket(t, server, 3, "cut")
	wantPacket(t, server, 9, "")
	from := wantPacket(t, server, 9, "whole")
	wantEqual(t, from.String(), client.LocalAddr().String())

	_, err := listenPacket(t, "udp", ":0").WriteTo([]byte("stranger"), from)
	check(t, err)
	_, err = server.WriteTo([]byte("reply"), from)
	check(t, err)
	wantPacket(t, client.(net.PacketConn), 9, "reply")

	_, err = client.Write(make([]byte, 65508))
	wantOp(t, err, "write", syscall.EMSGSIZE)
	_, err = net.ListenPacket("udp", server.LocalAddr().String())
	wantOp(t, err, "listen", syscall.EADDRINUSE)
	server.SetReadDeadline(time.Now().Add(time.Millisecond))
	_, _, err = server.ReadFrom(make([]byte, 1))
	wantIs(t, err, os.ErrDeadlineExceeded)

	server.Close()
	write(t, client, "lost")
	_, err = client.Read(make([]byte, 1))
	wantOp(t, err, "read", syscall.ECONNREFUSED)
}

// want: pass
func TestPacketInfo(t *testing.T) {
	server := ipv4.NewPacketConn(listenPacket(t, "udp4", ":0"))
	check(t, server.SetControlMessage(ipv4.FlagDst, true))
	client := dial(t, &net.UDPAddr{IP: net.IPv4(127, 0, 0, 2), Port: server.LocalAddr().(*net.UDPAddr).Port})
	go client.Write([]byte("x"))
	_, info, from, err := server.ReadFrom(make([]byte, 1))
	check(t, err)
	wantEqual(t, info.Dst.String(), "127.0.0.2")
	wantEqual(t, from.String(), client.LocalAddr().String())
}

// want: assert
func TestCountAfterReply(t *testing.T) {
	server := listenPacket(t, "udp", "127.0.0.1:0")
	var served atomic.Int32
	go func() {
		if _, from, err := server.ReadFrom(make([]byte, 1)); err == nil {
			server.WriteTo([]byte("y"), from)
			served.Add(1)
		}
	}()
	client := dial(t, server.LocalAddr())
	write(t, client, "x")
	client.Read(make([]byte, 1))
	wantEqual(t, served.Load(), 1)
}

// want: pass
func TestUnixSocketFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "s")
	_, err := net.Dial("unix", path)
	wantOp(t, err, "dial", syscall.ENOENT)
	l, err := net.ListenUnix("unix", &net.UnixAddr{Name: path})
	check(t, err)
	info, err := os.Stat(path)
	check(t, err)
	wantEqual(t, info.Mode().Type(), os.ModeSocket)
	_, err = net.Listen("unix", path)
	wantOp(t, err, "listen", syscall.EADDRINUSE)
	_, err = net.Dial("unixgram", path)
	wantOp(t, err, "dial", syscall.EPROTOTYPE)

	check(t, os.Symlink(path, path+"2"))
	client := dial(t, &net.UnixAddr{Net: "unix", Name: path + "2"})
	wantEqual(t, client.LocalAddr().String()+" "+client.RemoteAddr().String(), "@ "+path)
	l.SetUnlinkOnClose(false)
	l.Close()
	_, err = client.Read(make([]byte, 1))
	wantOp(t, err, "read", syscall.ECONNRESET)
	_, err = net.Dial("unix", path)
	wantOp(t, err, "dial", syscall.ECONNREFUSED)
}

// want: pass
func TestUnixHangUp(t *testing.T) {
	client, server := connectUnix(t, "unix")
	write(t, server, "bye")
	server.Close()
	_, err := client.Write([]byte("x"))
	wantOp(t, err, "write", syscall.EPIPE)
	wantAll(t, client, "bye")
}

// want: pass
func TestUnixDatagrams(t *testing.T) {
	dir := t.TempDir()
	server, client := listenPacket(t, "unixgram", dir+"/a"), listenPacket(t, "unixgram", dir+"/b")
	const many = 500 // more than fit, so the sender must wait
	go func() {
		for range many {
			client.WriteTo([]byte("x"), server.LocalAddr())
		}
	}()
	for range many {
		wantEqual(t, wantPacket(t, server, 9, "x").String(), dir+"/b")
	}
}

// want: pass
func TestSocketOptions(t *testing.T) {
	const userTimeout = 18 // TCP_USER_TIMEOUT
	dialer := net.Dialer{Control: func(_, _ string, raw syscall.RawConn) error {
		return raw.Control(func(fd uintptr) {
			check(t, syscall.SetsockoptInt(int(fd), syscall.IPPROTO_TCP, userTimeout, 1500))
			wantIs(t, syscall.SetsockoptInt(int(fd), syscall.IPPROTO_TCP, 9999, 1), syscall.ENOPROTOOPT)
		})
	}}
	c, err := dialer.Dial("tcp", listen(t, "127.0.0.1:0").Addr().String())
	check(t, err)
	defer c.Close()
	control(t, c.(syscall.Conn), func(fd int) error {
		timeout, err := syscall.GetsockoptInt(fd, syscall.IPPROTO_TCP, userTimeout)
		wantEqual(t, timeout, 1500)
		state, _ := syscall.GetsockoptInet4Addr(fd, syscall.IPPROTO_TCP, syscall.TCP_INFO) // its first four bytes
		wantEqual(t, state[0], 1)                                                          // established
		own, _ := syscall.Getsockname(fd)
		wantEqual(t, own.(*syscall.SockaddrInet4).Port, c.LocalAddr().(*net.TCPAddr).Port)
		return err
	})
}

// want: pass
func TestPeek(t *testing.T) {
	client, server := connect(t)
	raw, err := client.SyscallConn()
	check(t, err)
	var turns atomic.Int32
	peek := func(wait bool) (n int, err error) {
		check(t, raw.Read(func(fd uintptr) bool {
			n, _, err = syscall.Recvfrom(int(fd), make([]byte, 9), syscall.MSG_PEEK|syscall.MSG_DONTWAIT)
			turns.Add(1) // the bytes may come at this step, and must still end the wait
			return !wait || err != syscall.EAGAIN
		}))
		return n, err
	}
	_, err = peek(false)
	wantIs(t, err, syscall.EAGAIN)
	go func() { server.Write([]byte("hi")); server.Close() }()
	n, err := peek(true)
	check(t, err)
	wantEqual(t, n, 2)
	wantAll(t, client, "hi")
}

// want: pass
func TestPortInUse(t *testing.T) {
	client, server := connect(t)
	_, err := (&net.Dialer{LocalAddr: server.LocalAddr()}).Dial("tcp", server.LocalAddr().String())
	wantOp(t, err, "dial", syscall.EADDRINUSE)
	_, err = net.Listen("tcp", client.LocalAddr().String())
	wantOp(t, err, "listen", syscall.EADDRINUSE)
}

// want: pass
func TestBothHalvesShut(t *testing.T) {
	client, server := connect(t)
	server.CloseRead()
	server.CloseWrite()
	wantAll(t, client, "")
	write(t, client, "x")
	time.Sleep(100 * time.Millisecond)
	_, err := client.Write([]byte("x"))
	wantOp(t, err, "write", syscall.EPIPE)
}

// The first dial comes before the listen.
//
// want: assert
func TestPolledServer(t *testing.T) {
	const address = "127.0.0.3:27312"
	var greeted atomic.Bool
	go func() {
		l, err := net.Listen("tcp", address)
		if err != nil {
			return
		}
		defer l.Close()
		if c, err := l.Accept(); err == nil {
			c.Close()
			greeted.Store(true)
		}
	}()
	c, err := net.Dial("tcp", address)
	for ; err != nil; c, err = net.Dial("tcp", address) {
		time.Sleep(5 * time.Millisecond)
	}
	defer c.Close()
	wantAll(t, c, "")
	wantEqual(t, greeted.Load(), true)
}

// transfer returns how much of one write a read gets.
func transfer(t *testing.T, size int, read func(io.Reader, []byte) (int, error)) int {
	client, server := connect(t)
	go server.Write(make([]byte, size))
	n, err := read(client, make([]byte, size))
	check(t, err)
	return n
}

// want: assert
func TestLargeReadIsShort(t *testing.T) { wantEqual(t, transfer(t, 60_000, io.Reader.Read), 60_000) }

// want: pass
func TestLargeReadInFull(t *testing.T) { wantEqual(t, transfer(t, 1<<20, io.ReadFull), 1<<20) }

// want: pass
func TestSmallReadIsWhole(t *testing.T) { wantEqual(t, transfer(t, 1000, io.Reader.Read), 1000) }
