package planted

import (
	"context"
	"errors"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"
)

// want: pass
func TestHalfClose(t *testing.T) {
	client, server := connect(t)
	go func() {
		io.Copy(server, server)
		server.Close()
	}()
	write(t, client, "echo")
	check(t, client.CloseWrite())
	_, err := client.Write([]byte("more"))
	wantOp(t, err, "write", syscall.EPIPE)
	wantAll(t, client, "echo")
}

// want: pass
func TestAddresses(t *testing.T) {
	client, server := connect(t)
	if client.LocalAddr().String() != server.RemoteAddr().String() || client.RemoteAddr().String() != server.LocalAddr().String() {
		t.Fatal(client.LocalAddr(), client.RemoteAddr(), server.LocalAddr(), server.RemoteAddr())
	}
	check(t, errors.Join(client.SetNoDelay(false), client.SetKeepAlive(true), client.SetKeepAlivePeriod(time.Minute),
		client.SetLinger(5), client.SetReadBuffer(1<<16), client.SetWriteBuffer(1<<16)))

	_, port, _ := net.SplitHostPort(listen(t, ":0").Addr().String())
	for _, host := range []string{"", "127.0.0.1", "0.0.0.0"} {
		c, err := net.Dial("tcp", net.JoinHostPort(host, port))
		check(t, err)
		c.Close()
	}
	_, err := net.Listen("tcp", ":"+port)
	wantOp(t, err, "listen", syscall.EADDRINUSE)
}

// want: pass
func TestIPv6(t *testing.T) {
	l, err := net.Listen("tcp6", "[::1]:0")
	if err != nil {
		t.Skip("this machine has no IPv6 loopback")
	}
	defer l.Close()
	c, err := net.Dial("tcp", l.Addr().String())
	check(t, err)
	c.Close()
	if from := c.LocalAddr().(*net.TCPAddr); !from.IP.Equal(net.IPv6loopback) {
		t.Fatal(from)
	}
}

// want: pass
func TestLocalhost(t *testing.T) {
	_, port, _ := net.SplitHostPort(listen(t, "localhost:0").Addr().String())
	c, err := net.DialTimeout("tcp", "localhost:"+port, time.Minute)
	check(t, err)
	c.Close()
}

// want: pass
func TestRefused(t *testing.T) {
	l := listen(t, "127.0.0.1:0")
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err := new(net.Dialer).DialContext(ctx, "tcp", l.Addr().String())
	wantOp(t, err, "dial", context.Canceled)

	l.Close()
	_, err = net.Dial("tcp", l.Addr().String())
	wantOp(t, err, "dial", syscall.ECONNREFUSED)
	if want := "dial tcp " + l.Addr().String() + ": connect: connection refused"; err.Error() != want {
		t.Fatalf("got %q, want %q", err, want)
	}
	listen(t, l.Addr().String())
}

// want: pass
func TestReset(t *testing.T) {
	client, server := connect(t)
	write(t, client, "ab")
	_, err := server.Read(make([]byte, 1))
	check(t, err)
	server.Close() // with a byte unread
	_, err = client.Read(make([]byte, 1))
	wantOp(t, err, "read", syscall.ECONNRESET)

	client, server = connect(t)
	check(t, server.SetLinger(0))
	go server.Close()
	_, err = client.Read(make([]byte, 1))
	wantOp(t, err, "read", syscall.ECONNRESET)
}

// want: pass
func TestBrokenPipe(t *testing.T) {
	client, server := connect(t)
	server.Close()
	wantAll(t, client, "")
	_, err := client.Write([]byte("the first write succeeds"))
	check(t, err)
	for err == nil {
		_, err = client.Write([]byte("x"))
	}
	wantOp(t, err, "write", syscall.EPIPE)
}

// want: pass
func TestCloseInterrupts(t *testing.T) {
	client, _ := connect(t)
	go client.Close()
	_, err := client.Read(make([]byte, 1))
	wantOp(t, err, "read", net.ErrClosed)

	l := listen(t, "127.0.0.1:0")
	go l.Close()
	_, err = l.Accept()
	wantOp(t, err, "accept", net.ErrClosed)
}

// want: pass
func TestDeadline(t *testing.T) {
	client, server := connect(t)
	start := time.Now()
	check(t, client.SetReadDeadline(start.Add(20*time.Millisecond)))
	_, err := client.Read(make([]byte, 1))
	wantOp(t, err, "read", os.ErrDeadlineExceeded)
	if waited := time.Since(start); waited < 20*time.Millisecond || !err.(net.Error).Timeout() {
		t.Fatal(waited, err)
	}

	check(t, client.SetReadDeadline(time.Time{}))
	go server.Write([]byte("x"))
	_, err = client.Read(make([]byte, 1))
	check(t, err)

	go client.SetDeadline(time.Now().Add(time.Millisecond))
	_, err = client.Read(make([]byte, 1))
	wantOp(t, err, "read", os.ErrDeadlineExceeded)
}

// want: pass
func TestBackPressure(t *testing.T) {
	client, server := connect(t)
	check(t, errors.Join(client.SetWriteBuffer(1<<15), server.SetReadBuffer(1<<16)))
	check(t, client.SetWriteDeadline(time.Now().Add(100*time.Millisecond)))
	data := make([]byte, 1<<20)
	sent, err := client.Write(data)
	wantOp(t, err, "write", os.ErrDeadlineExceeded)

	check(t, client.SetWriteDeadline(time.Time{}))
	go func() {
		client.Write(data[sent:])
		client.Close()
	}()
	if n, err := io.Copy(io.Discard, server); err != nil || n != int64(len(data)) {
		t.Fatal(n, err)
	}
}

// want: pass
func TestTwoReaders(t *testing.T) {
	client, server := connect(t)
	var readers sync.WaitGroup
	for range 2 {
		readers.Go(func() {
			if _, err := server.Read(make([]byte, 1)); err != nil {
				t.Error(err)
			}
		})
	}
	write(t, client, "ab")
	readers.Wait()
}

// want: pass
func TestCopy(t *testing.T) {
	name, text := filepath.Join(t.TempDir(), "file"), strings.Repeat("0123456789", 1000)
	check(t, os.WriteFile(name, []byte(text), 0o600))
	source, err := os.Open(name)
	check(t, err)
	defer source.Close()
	client, server := connect(t)
	go func() {
		client.ReadFrom(source)
		(&net.Buffers{[]byte("a"), []byte("b")}).WriteTo(client)
		client.Close()
	}()
	sink, err := os.Create(name + ".copy")
	check(t, err)
	defer sink.Close()
	_, err = sink.ReadFrom(server)
	check(t, err)
	_, err = sink.Seek(0, io.SeekStart)
	check(t, err)
	wantAll(t, sink, text+"ab")
}

// A write orders what came before it ahead of the read.
//
// want: pass
func TestWriteThenRead(t *testing.T) {
	client, server := connect(t)
	shared := 0
	go func() {
		shared = 1
		client.Write([]byte("x"))
	}()
	_, err := server.Read(make([]byte, 1))
	check(t, err)
	shared++
}

// A read orders nothing ahead of the peer's later write.
//
// want: race
func TestReadThenWrite(t *testing.T) {
	client, server := connect(t)
	shared, done := 0, make(chan struct{})
	write(t, client, "x")
	go func() {
		defer close(done)
		shared = 1
		server.Read(make([]byte, 1))
	}()
	time.Sleep(100 * time.Millisecond)
	client.Write([]byte("y"))
	shared++
	<-done
}

// want: race
func TestBufferReused(t *testing.T) {
	client, server := connect(t)
	buffer, done := make([]byte, 8), make(chan struct{})
	go func() {
		defer close(done)
		server.Read(buffer)
	}()
	client.Write([]byte("x"))
	buffer[0] = 1
	<-done
}

// It takes one Read for a whole message.
//
// want: assert
func TestShortRead(t *testing.T) {
	client, server := connect(t)
	go func() {
		client.Write([]byte("head"))
		client.Write([]byte("body"))
	}()
	if n, _ := server.Read(make([]byte, 8)); n != 8 {
		t.Fatalf("read %d bytes", n)
	}
}

// want: deadlock
func TestBothRead(t *testing.T) {
	client, server := connect(t)
	go io.Copy(server, server)
	client.Read(make([]byte, 1))
}

// want: leak
func TestReaderLeftBehind(t *testing.T) {
	l := listen(t, "127.0.0.1:0")
	client, err := net.Dial("tcp", l.Addr().String())
	check(t, err)
	server, err := l.Accept()
	check(t, err)
	started := make(chan struct{})
	go func() {
		close(started)
		server.Read(make([]byte, 1))
	}()
	select {
	case <-started:
	default:
		client.Close()
	}
}
