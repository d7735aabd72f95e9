package guard

import (
	"flag"
	"fmt"
	"net"
	"os"
	"os/exec"
	"syscall"
	"testing"
)

var (
	port   = flag.Int("port", 0, "of the driver's server")
	socket = flag.String("socket", "", "the file of its Unix socket")
	victim = flag.Int("victim", 0, "a process that it has started")
)

// want: uncontrolled starts a subprocess
func TestStoppedInC(t *testing.T) {
	shellInC("exit 0")
	syscall.Kill(os.Getpid(), syscall.SIGURG) // this would be the reason, if the test went on
}

func TestSubprocess(t *testing.T) { check(t, exec.Command("true").Run()) }

func TestDials(t *testing.T) {
	_, err := net.Dial("tcp", fmt.Sprint("127.0.0.1:", *port))
	check(t, err)
}

func TestDialsUnix(t *testing.T) {
	_, err := net.Dial("unix", *socket)
	check(t, err)
}

func TestDialsInC(t *testing.T) { dialOrAbortInC(*port) }

func TestDialsOnThread(t *testing.T) {
	if !dialOnThread(*port) {
		t.Error("no connection")
	}
}

func TestFixedPort(t *testing.T) {
	_, err := net.Listen("tcp", fmt.Sprint("127.0.0.1:", *port))
	check(t, err)
}

func TestRawKill(t *testing.T) {
	if _, _, errno := syscall.RawSyscall(syscall.SYS_KILL, uintptr(*victim), uintptr(syscall.SIGKILL), 0); errno != 0 {
		t.Error(errno)
	}
}
