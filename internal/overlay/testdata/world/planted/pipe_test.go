//go:build unix

package planted

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"
)

func pipe(t *testing.T) (r, w *os.File) {
	r, w, err := os.Pipe()
	check(t, err)
	t.Cleanup(func() { r.Close(); w.Close() })
	return r, w
}

// moreThanFits is longer than a pipe's buffer.
var moreThanFits = strings.Repeat("x", 150_000)

// want: pass
func TestPipe(t *testing.T) {
	r, w := pipe(t)
	go func() {
		io.WriteString(w, moreThanFits)
		w.Close()
	}()
	wantAll(t, r, moreThanFits)
}

// want: pass
func TestPipeInterrupted(t *testing.T) {
	r, w := pipe(t)
	check(t, r.SetReadDeadline(time.Now().Add(time.Millisecond)))
	_, err := r.Read(make([]byte, 1))
	wantIs(t, err, os.ErrDeadlineExceeded)

	check(t, r.SetReadDeadline(time.Time{}))
	go r.Close()
	_, err = r.Read(make([]byte, 1))
	wantIs(t, err, os.ErrClosed)

	r, w = pipe(t)
	go r.Close()
	_, err = io.WriteString(w, moreThanFits)
	wantIs(t, err, syscall.EPIPE)
}

// Fd makes both ends blocking.
//
// want: pass
func TestBlockingPipe(t *testing.T) {
	r, w := pipe(t)
	r.Fd()
	fd, acknowledged := int(w.Fd()), make(chan struct{})
	go func() {
		syscall.Write(fd, []byte("!"))
		<-acknowledged
		io.WriteString(w, moreThanFits)
		w.Close()
	}()
	_, err := r.Read(make([]byte, 1))
	check(t, err)
	close(acknowledged)
	wantAll(t, r, moreThanFits)
}

// want: pass
func TestFIFO(t *testing.T) {
	name := filepath.Join(t.TempDir(), "fifo")
	check(t, syscall.Mkfifo(name, 0o600))
	go os.WriteFile(name, []byte(moreThanFits), 0o600)
	r, err := os.Open(name)
	check(t, err)
	defer r.Close()
	wantAll(t, r, moreThanFits)
}

// want: pass
func Example_capturedOutput() {
	done := make(chan struct{})
	go func() {
		fmt.Println("hello")
		close(done)
	}()
	<-done
	// Output: hello
}

// want: assert
func TestPipeOrder(t *testing.T) {
	r, w := pipe(t)
	go io.WriteString(w, "b")
	io.WriteString(w, "a")
	first := make([]byte, 1)
	if r.Read(first); first[0] != 'a' {
		t.Fatalf("%s came first", first)
	}
}

// want: deadlock
func TestPipeNeverClosed(t *testing.T) {
	r, w := pipe(t)
	io.WriteString(w, "all")
	io.ReadAll(r)
}
