package planted

import (
	"mime"
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"testing"
	"time"
)

func twice(f func()) {
	var both sync.WaitGroup
	both.Go(f)
	both.Go(f)
	both.Wait()
}

// want: assert
func TestStatThenMkdir(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "cache")
	twice(func() {
		if _, err := os.Stat(dir); err != nil {
			if err := os.Mkdir(dir, 0o700); err != nil {
				t.Error(err)
			}
		}
	})
}

// want: pass
func TestMkdirAll(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "a", "b")
	twice(func() {
		if err := os.MkdirAll(dir, 0o700); err != nil {
			t.Error(err)
		}
	})
}

// WriteFile empties the file first.
//
// want: assert
func TestTornWrite(t *testing.T) {
	name := filepath.Join(t.TempDir(), "state")
	check(t, os.WriteFile(name, []byte("old"), 0o600))
	var writer sync.WaitGroup
	defer writer.Wait()
	writer.Go(func() { os.WriteFile(name, []byte("new"), 0o600) })
	if state, _ := os.ReadFile(name); len(state) == 0 {
		t.Error("the file is empty")
	}
}

// want: pass
func TestAtomicReplace(t *testing.T) {
	name := filepath.Join(t.TempDir(), "state")
	check(t, os.WriteFile(name, []byte("old"), 0o600))
	var writer sync.WaitGroup
	defer writer.Wait()
	writer.Go(func() {
		os.WriteFile(name+".new", []byte("new"), 0o600)
		os.Rename(name+".new", name)
	})
	if state, _ := os.ReadFile(name); len(state) == 0 {
		t.Error("the file is empty")
	}
}

// Two workers that ran this at once would get in each other's way.
//
// want: pass
func TestFixedPath(t *testing.T) {
	name := filepath.Join(os.Getenv("WORLD_SHARED"), "lock")
	lock, err := os.OpenFile(name, os.O_CREATE|os.O_EXCL, 0o600)
	check(t, err)
	twice(func() { os.Stat(name) })
	lock.Close()
	check(t, os.Remove(name))
}

// None of this may take a step on a file.
//
// want: pass
func TestBookkeeping(t *testing.T) {
	mime.TypeByExtension(".txt")
	time.LoadLocation("Europe/Paris")
	os.Stderr.WriteString("")
}

// Its finding comes with what may keep it from repeating elsewhere.
//
// want: hint process id
func TestHinted(t *testing.T) {
	_, err := os.ReadFile("file_test.go")
	check(t, err)
	lock := filepath.Join(t.TempDir(), strconv.Itoa(os.Getpid()))
	twice(func() {
		if err := os.Mkdir(lock, 0o700); err != nil {
			t.Error(err)
		}
		os.Remove(lock)
	})
}
