package planted

import (
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"
)

// Each test here prints how it went, and its comment lists all that Go allows.

func outcome(t *testing.T, format string, args ...any) {
	fmt.Printf("outcome of %s: %s\n", t.Name(), fmt.Sprintf(format, args...))
}

// want: outcomes first second <nil>
func TestOutcomesOfPool(t *testing.T) {
	var pool sync.Pool
	pool.Put("first")
	pool.Put("second")
	outcome(t, "%v", pool.Get())
}

// want: outcomes true/true true/false false/true false/false
func TestOutcomesOfRange(t *testing.T) {
	old, moved := rangeWhileMoving()
	outcome(t, "%v/%v", old, moved)
}

// want: outcomes true false
func TestOutcomesOfLargeRead(t *testing.T) {
	outcome(t, "%v", transfer(t, 60_000, io.Reader.Read) == 60_000)
}

// want: outcomes a ab
func TestOutcomesOfUnixStream(t *testing.T) {
	client, server := connectUnix(t, "unix")
	buf, n := make([]byte, 9), 0
	together(func() { write(t, server, "a"); write(t, server, "b") }, func() { n, _ = client.Read(buf) })
	outcome(t, "%s", buf[:n])
}

// want: outcomes a b
func TestOutcomesOfDatagrams(t *testing.T) {
	server := listenPacket(t, "udp", "127.0.0.1:0")
	one, other := dial(t, server.LocalAddr()), dial(t, server.LocalAddr())
	together(func() { write(t, one, "a") }, func() { write(t, other, "b") })
	buf := make([]byte, 9)
	n, _ := server.(net.Conn).Read(buf)
	outcome(t, "%s", buf[:n])
}

// want: outcomes false/false true/false true/true
func TestOutcomesOfMkdirAll(t *testing.T) {
	outer := filepath.Join(t.TempDir(), "a")
	var hasOuter, hasInner bool
	together(func() { os.MkdirAll(filepath.Join(outer, "b"), 0o700) }, func() {
		entries, err := os.ReadDir(outer)
		hasOuter, hasInner = err == nil, len(entries) > 0
	})
	outcome(t, "%v/%v", hasOuter, hasInner)
}

// want: outcomes 0 1 2
func TestOutcomesOfRemoveAll(t *testing.T) {
	dir := t.TempDir()
	check(t, os.WriteFile(filepath.Join(dir, "a"), nil, 0o600))
	check(t, os.WriteFile(filepath.Join(dir, "b"), nil, 0o600))
	var left []os.DirEntry
	together(func() { os.RemoveAll(dir) }, func() { left, _ = os.ReadDir(dir) })
	outcome(t, "%d", len(left))
}

// want: outcomes 00 01 11
func TestOutcomesOfEnvironment(t *testing.T) {
	t.Setenv("WORLD_FLAG", "0")
	var seen string
	together(func() { os.Setenv("WORLD_FLAG", "1") }, func() { seen = os.Getenv("WORLD_FLAG") + os.Getenv("WORLD_FLAG") })
	outcome(t, "%s", seen)
}

// want: outcomes true false
func TestOutcomesOfTwoReadings(t *testing.T) {
	first, second := time.Now(), time.Now()
	wantEqual(t, second.After(first), true)
	outcome(t, "%v", first.Unix() == second.Unix())
}
