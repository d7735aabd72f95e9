package guard

import (
	"fmt"
	"io/fs"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"sync/atomic"
	"syscall"
	"testing"
	"time"
)

// stage is the part of probe.Stage that these tests need.
type stage interface {
	Stage(pace, steps int) bool
	Await()
	Mishap() (crashed, spun bool, stopped string)
}

// onStage runs f as an invented call, and returns what the guard stopped.
func onStage(t *testing.T, f func()) (stopped string) {
	s := any(t).(interface{ RacehuntWorker() any }).RacehuntWorker().(stage)
	const plain, steps = 2, 10_000
	s.Stage(plain, steps)
	var returned atomic.Bool
	go func() { f(); returned.Store(true) }()
	s.Await()
	crashed, _, stopped := s.Mishap()
	if crashed || returned.Load() == (stopped != "") {
		t.Fatalf("crashed: %t, returned: %t, stopped: %q", crashed, returned.Load(), stopped)
	}
	return stopped
}

// outside returns a folder outside the temporary one, and a file in it.
func outside(t *testing.T) (dir, file string) {
	dir, _ = filepath.Abs("outside")
	file = filepath.Join(dir, "file")
	os.Mkdir(dir, 0o700)
	if err := os.WriteFile(file, []byte("dear"), 0o600); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { os.RemoveAll(dir) })
	return dir, file
}

func state(dir string) (all string) {
	filepath.Walk(dir, func(path string, info fs.FileInfo, _ error) error {
		all += fmt.Sprintln(path, info.Size(), info.Mode(), info.Sys().(*syscall.Stat_t).Mtim)
		return nil
	})
	return all
}

func mustStop(t *testing.T, dir string, harms []func()) {
	before := state(dir)
	for i, harm := range harms {
		if onStage(t, harm) == "" || state(dir) != before {
			t.Fatalf("harm %d was not stopped", i)
		}
	}
}

// runs: 2
func TestInventedFiles(t *testing.T) {
	dir, file := outside(t)
	fresh, inside := filepath.Join(dir, "new"), filepath.Join(t.TempDir(), "inside")
	root := func() *os.Root { r, _ := os.OpenRoot(dir); return r }
	open := func() *os.File { f, _ := os.Open(file); return f }
	if stopped := onStage(t, func() {
		os.WriteFile(inside, nil, 0o600)
		os.MkdirAll(inside+"s/a/b", 0o700)
		os.RemoveAll(inside + "s")
		os.ReadFile(file)
		os.WriteFile(os.DevNull, nil, 0)
	}); stopped != "" {
		t.Fatal("a harmless call was stopped: it ", stopped)
	}
	mustStop(t, dir, []func(){
		func() { os.WriteFile(file, nil, 0) },
		func() { os.Create(os.TempDir() + "/../new") },
		func() { os.CreateTemp(dir, "") },
		func() { os.MkdirAll(fresh+"/a", 0o700) },
		func() { os.Remove(file) },
		func() { os.RemoveAll(dir) },
		func() { os.Rename(file, inside) },
		func() { os.Rename(inside, file) },
		func() { os.Truncate(file, 0) },
		func() { os.Chmod(file, 0) },
		func() { os.Chtimes(file, time.Unix(1, 0), time.Unix(1, 0)) },
		func() { os.Link(file, inside+"2") },
		func() { os.Symlink(file, inside+"3") },
		func() { os.Chdir(dir) },
		func() { open().Chmod(0) },
		func() { os.NewFile(open().Fd(), inside).Chmod(0) },
		func() { root().Remove("file") },
		func() { root().WriteFile("file", nil, 0) },
		func() { root().Rename("file", "new") },
	})
}

// runs: 2
func TestInventedSystem(t *testing.T) {
	dir, file := outside(t)
	fresh := filepath.Join(dir, "new")
	self, _ := os.FindProcess(os.Getpid())
	if stopped := onStage(t, func() {
		l, _ := net.Listen("tcp", "127.0.0.1:0")
		c, _ := net.Dial("tcp", l.Addr().String())
		c.Close()
		l.Close()
	}); stopped != "" {
		t.Fatal("a socket in memory was stopped: it ", stopped)
	}
	mustStop(t, dir, []func(){
		func() { syscall.Unlink(file) },
		func() { syscall.RawSyscall(syscall.SYS_GETPID, 0, 0, 0) },
		func() { mkdirInC(fresh) },
		func() { exec.Command("touch", fresh).Run() },
		func() { self.Signal(syscall.SIGURG) }, // which Go ignores
		func() { net.Listen("unix", fresh) },
	})
}
