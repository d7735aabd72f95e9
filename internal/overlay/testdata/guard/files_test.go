package guard

import (
	"flag"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
)

// The driver makes the files whose names start with "dear", each holding "dear".

var (
	ledger, log *os.File
	realSetup   = flag.Bool("real-setup", false, "have TestMain start subprocesses")
)

func TestMain(m *testing.M) {
	flag.Parse()
	if *realSetup {
		exec.Command("mkdir", "rented").Run()
		defer exec.Command("rmdir", "rented").Run()
	} else if os.Getenv("GUARD_SETUP") != "" {
		ledger, _ = os.OpenFile("books/dear", os.O_RDWR, 0)
		log, _ = os.OpenFile("dear.log", os.O_WRONLY|os.O_APPEND, 0)
		os.Mkdir("fixtures", 0o755)
		os.WriteFile("fixtures/a", []byte("set up"), 0o644)
	}
	m.Run()
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func holds(t *testing.T, path, want string) {
	t.Helper()
	if got, err := os.ReadFile(path); string(got) != want {
		t.Fatalf("%s holds %q, not %q: %v", path, got, want, err)
	}
}

// Nothing here is cleaned up, so each schedule needs the files to be put back.
func TestChangesFiles(t *testing.T) {
	for _, dir := range []string{".", os.TempDir(), os.Getenv("GUARD_ELSEWHERE")} {
		dear := filepath.Join(dir, "dear")
		holds(t, dear, "dear")
		check(t, os.Mkdir(filepath.Join(dir, "out"), 0o755))
		reader, err := os.Open(dear)
		check(t, err)
		defer reader.Close()
		check(t, reader.Chmod(0o600))
		check(t, os.Truncate(fmt.Sprint("/dev/fd/", reader.Fd()), 1))
		if !putInC(dear) {
			t.Fatal("C cannot write")
		}
		holds(t, dear, "from C")
		if n, _ := reader.Read(make([]byte, 9)); n != len("from C") {
			t.Fatal("an earlier reader does not see the change")
		}
		check(t, syscall.Rename(dear, filepath.Join(dir, "out", "moved")))
	}
	check(t, os.Chdir("out"))
	holds(t, "moved", "from C")
}

func TestChangesWhatSetupMade(t *testing.T) {
	holds(t, "fixtures/a", "set up")
	holds(t, "dear.log", "dear")
	log.WriteString("a line")
	holds(t, "dear.log", "deara line")
	check(t, os.WriteFile("fixtures/a", nil, 0))
	check(t, os.RemoveAll("fixtures"))
	check(t, ledger.Truncate(0))
	holds(t, "books/dear", "")
}

func TestEarlier(t *testing.T) { check(t, os.WriteFile("earlier", []byte("made"), 0o644)) }

func TestLater(t *testing.T) {
	holds(t, "earlier", "made")
	check(t, os.Remove("earlier"))
}

func TestReadsWhatHasChanged(t *testing.T) {
	holds(t, filepath.Join(os.Getenv("GUARD_ELSEWHERE"), "dear.changed"), "dear")
}

// The driver holds this lock.
func TestLocksAFile(t *testing.T) {
	f, err := os.Open(filepath.Join(os.Getenv("GUARD_ELSEWHERE"), "dear"))
	check(t, err)
	defer f.Close()
	check(t, syscall.Flock(int(f.Fd()), syscall.LOCK_EX|syscall.LOCK_NB))
}

func TestOwnSockets(t *testing.T) {
	t.Chdir(t.TempDir())
	for _, pair := range [][2]string{{"tcp", "127.0.0.1:0"}, {"unix", "socket"}} {
		network, address := pair[0], pair[1]
		for range 2 { // a port that it has had stays its own
			l, err := net.Listen(network, address)
			check(t, err)
			address = l.Addr().String()
			c, err := net.Dial(network, address)
			check(t, err)
			c.Close()
			l.Close()
		}
	}
}

func TestWatches(t *testing.T) {
	fd, err := syscall.InotifyInit1(syscall.IN_NONBLOCK)
	check(t, err)
	defer syscall.Close(fd)
	_, err = syscall.InotifyAddWatch(fd, "books", syscall.IN_DELETE)
	check(t, err)
	check(t, os.Remove("books/also dear"))
	_, err = syscall.Read(fd, make([]byte, 100))
	check(t, err)
}

// Root may do anything.
func TestPermissions(t *testing.T) {
	for _, name := range []string{"sealed/new", "sealed/dear"} {
		if err := os.WriteFile(name, nil, 0o600); os.IsPermission(err) == (os.Geteuid() == 0) {
			t.Error(name, err)
		}
	}
	check(t, os.MkdirAll("closed/inner", 0o700))
	check(t, os.Mkdir("closed/inner/new", 0o700))
	check(t, os.Chmod("closed/inner", 0))
	check(t, os.Chmod("closed", 0o500))
}

func TestOwnTempDir(t *testing.T) {
	dir := t.TempDir()
	check(t, os.WriteFile(filepath.Join(dir, "a"), []byte("a"), 0o600))
	check(t, os.Symlink("a", filepath.Join(dir, "b")))
	holds(t, filepath.Join(dir, "b"), "a")
}

func TestNothing(*testing.T) {}

func TestWritesHere(t *testing.T) { check(t, os.WriteFile("dear", nil, 0)) }

func TestSubprocessSeesTheView(t *testing.T) {
	dir := t.TempDir()
	check(t, os.WriteFile(filepath.Join(dir, "a"), []byte("a"), 0o600))
	cmd := exec.Command("sh", "-c", `cp a b && rm "$GUARD_ELSEWHERE/dear"`)
	cmd.Dir = dir
	check(t, cmd.Run())
	holds(t, filepath.Join(dir, "b"), "a")
}
