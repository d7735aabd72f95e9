//go:build unix

package planted

import (
	"context"
	"errors"
	"net"
	"os"
	"os/exec"
	"os/signal"
	"syscall"
	"testing"
	"time"
)

// want: uncontrolled starts a subprocess
func TestSubprocess(t *testing.T) { check(t, exec.Command("true").Run()) }

// want: pass
func TestNotify(t *testing.T) {
	twice(func() {
		ctx, stop := signal.NotifyContext(t.Context(), syscall.SIGUSR1)
		stop()
		<-ctx.Done()
	})
}

// want: uncontrolled sends a signal
func TestSignal(t *testing.T) {
	received := make(chan os.Signal, 1)
	signal.Notify(received, syscall.SIGUSR2)
	defer signal.Stop(received)
	check(t, syscall.Kill(os.Getpid(), syscall.SIGUSR2))
	<-received
}

// want: uncontrolled file descriptor
func TestSocketStat(t *testing.T) {
	client, _ := connect(t)
	control(t, client, func(fd int) error { return syscall.Fstat(fd, new(syscall.Stat_t)) })
}

// want: uncontrolled makes a socket from a file
func TestSocketFromFile(t *testing.T) { net.FileConn(os.Stdin) }

// want: uncontrolled file descriptor
func TestSocketFile(t *testing.T) {
	file, err := listen(t, "127.0.0.1:0").File()
	check(t, err)
	file.Close()
}

// want: pass
func TestBarePipe(t *testing.T) {
	var fds [2]int
	check(t, syscall.Pipe(fds[:]))
	r := os.NewFile(uintptr(fds[0]), "bare")
	defer r.Close()
	time.AfterFunc(time.Millisecond, func() { syscall.Close(fds[1]) })
	wantAll(t, r, "")
}

// The resolver can reach no server, so nothing is asked in the native runs either.
//
// want: uncontrolled looks up the host db.invalid
func TestLookup(t *testing.T) {
	resolver := net.Resolver{PreferGo: true, Dial: func(context.Context, string, string) (net.Conn, error) {
		return nil, errors.ErrUnsupported
	}}
	if addrs, err := resolver.LookupHost(t.Context(), "db.invalid"); err == nil {
		t.Fatal(addrs)
	}
}
