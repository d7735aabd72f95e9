//go:build linux && (amd64 || arm64)

package view

import (
	"encoding/binary"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/racehunt/racehunt/internal/sched"
)

// Available reports whether this system can give views. That takes Linux 5.19,
// and the right to read the memory of one's own children.
func Available() bool { return available() }

var available = sync.OnceValue(func() bool {
	scope, _ := os.ReadFile("/proc/sys/kernel/yama/ptrace_scope") // without Yama there is no limit
	if level := strings.TrimSpace(string(scope)); level == "3" || level == "2" && os.Geteuid() != 0 {
		return false
	}
	self, _ := os.Readlink("/proc/self")
	_, err := memory(os.Getpid()).read(uint64(uintptr(unsafe.Pointer(&allow))), 1)
	return err == nil && self == fmt.Sprint(os.Getpid()) && canFilter()
})

// A View serves one process, and whatever that starts.
type View struct {
	options      Options
	ours, theirs *os.File // the ends of the socket on which the process asks
	serving      sync.WaitGroup

	mu           sync.Mutex
	pid          int
	listener     int
	notice       uint64 // the address of its sched.GuardNotice; 0 if it is to run another program
	told         bool   // that there is something to rewind
	launched     bool   // that other program
	lifted       bool
	subprocesses bool
	stopped      string

	files    *tree
	start    string         // the working folder that the kernel knows of
	cwd      map[int]string // by process
	umask    int            // -1 while it is racehunt's
	opened   bool           // some file
	kept     kept
	waiting  map[string]bool    // FIFOs that are being opened
	watchers map[descriptor]int // our copy of each inotify descriptor
	sockets  sockets
}

// New returns a view for a process that is yet to start. It must be closed.
func New(o Options) (*View, error) {
	parent, err := filepath.EvalSymlinks(filepath.Dir(o.Dir))
	if err != nil {
		return nil, err
	}
	if o.Output != "" {
		if o.Output, err = filepath.EvalSymlinks(o.Output); err != nil {
			return nil, err
		}
	}
	ends, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_SEQPACKET|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	return &View{options: o, ours: os.NewFile(uintptr(ends[0]), "guard"), theirs: os.NewFile(uintptr(ends[1]), "guard"), listener: -1,
		files: newTree(o.Snapshot, filepath.Join(parent, filepath.Base(o.Dir))), cwd: map[int]string{}, umask: -1,
		waiting: map[string]bool{}, watchers: map[descriptor]int{}, sockets: newSockets()}, nil
}

// Socket returns what the process must inherit. The hooked runtime reads its filter from there.
func (v *View) Socket() *os.File { return v.theirs }

// Serve answers the process from now on.
func (v *View) Serve(pid int) {
	v.pid = pid
	v.serving.Go(func() {
		if err := v.serve(); err != nil {
			v.mu.Lock()
			defer v.mu.Unlock()
			v.stopped = "cannot be guarded: " + err.Error()
			_ = unix.Kill(pid, unix.SIGKILL) // it may have ended
		}
	})
}

func (v *View) serve() error {
	socket := int(v.ours.Fd())
	if err := unix.Send(socket, filter(v.pid), unix.MSG_NOSIGNAL); err != nil {
		return nil // the view is closed
	}
	watched := []unix.PollFd{{Fd: int32(socket), Events: unix.POLLIN}, {Fd: -1, Events: unix.POLLIN}}
	for {
		_, err := unix.Poll(watched, -1)
		switch {
		case errors.Is(err, unix.EINTR):
		case err != nil:
			return err
		case watched[0].Revents&unix.POLLHUP != 0:
			return nil
		case watched[0].Revents != 0:
			if err := v.hear(socket); err != nil {
				return err
			}
			watched[1].Fd = int32(v.listener)
		case watched[1].Revents&unix.POLLIN != 0:
			v.answerCall()
		default:
			return nil // no process has the filter any more
		}
	}
}

// hear takes a message of the runtime's.
func (v *View) hear(socket int) error {
	var message [8]byte
	rights := make([]byte, unix.CmsgSpace(4))
	_, n, _, _, err := unix.Recvmsg(socket, message[:], rights, unix.MSG_CMSG_CLOEXEC)
	if err != nil {
		return err
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	switch {
	case v.listener < 0:
		return v.begin(binary.NativeEndian.Uint64(message[:]), rights[:n])
	case message[0] == sched.GuardRewind:
		err = v.rewind()
	case message[0] == sched.GuardLift:
		v.lifted = true
	}
	if err == nil {
		_ = unix.Send(socket, message[:1], unix.MSG_NOSIGNAL) // the view may be closed
	}
	return err
}

// begin takes the first message, which brings the filter's listener.
func (v *View) begin(notice uint64, rights []byte) error {
	messages, err := unix.ParseSocketControlMessage(rights)
	if err != nil || len(messages) != 1 {
		return errors.New("racehunt has too many files open")
	}
	fds, err := unix.ParseUnixRights(&messages[0])
	if err != nil {
		return err
	}
	v.listener, v.notice = fds[0], notice
	// Each side waits while the other works, so they do best on one processor. Linux 6.6 knows this.
	_ = unix.IoctlSetInt(v.listener, unix.SECCOMP_IOCTL_NOTIF_SET_FLAGS, unix.SECCOMP_USER_NOTIF_FD_SYNC_WAKE_UP)
	v.start, err = os.Readlink(fmt.Sprintf("/proc/%d/cwd", v.pid))
	v.cwd[v.pid] = v.start
	return err
}

// AllowSubprocesses says whether the process may start others. They share its files, but their network is real.
func (v *View) AllowSubprocesses(allowed bool) {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.subprocesses = allowed
}

// Stopped says what the process was kept from in its latest schedule, if anything. It completes "the test ...".
func (v *View) Stopped() string {
	v.mu.Lock()
	defer v.mu.Unlock()
	return v.stopped
}

// Unsure is like Stopped, for the use of a file that may not be as it was at the snapshot.
func (v *View) Unsure() string {
	v.mu.Lock()
	defer v.mu.Unlock()
	if len(v.files.unsure) == 0 {
		return ""
	}
	return "fails after using " + slices.Sorted(maps.Keys(v.files.unsure))[0] + ", which has changed since the run began"
}

// A refusal is the error for a call that must not be made.
type refusal string

func (r refusal) Error() string { return string(r) }

func refuse(format string, args ...any) error { return refusal(fmt.Sprintf(format, args...)) }

// stop tells the process why a call of its own is about to fail, or ends it.
func (v *View) stop(why string) {
	if v.stopped == "" {
		v.stopped = why
	}
	v.changed()
	var notice sched.GuardNotice
	length := uint32(copy(notice.Why[:], why))
	told := v.tell(unsafe.Offsetof(notice.Why), notice.Why[:]...) &&
		v.tell(unsafe.Offsetof(notice.Length), binary.NativeEndian.AppendUint32(nil, length)...)
	if !told || v.options.Native {
		_ = unix.Kill(v.pid, unix.SIGKILL) // it may have ended
	}
}

// changed has the process ask for a rewind before its next schedule.
func (v *View) changed() {
	if !v.told {
		v.told = v.tell(unsafe.Offsetof(sched.GuardNotice{}.Changed), 1)
	}
}

func (v *View) madeFIFO() { v.tell(unsafe.Offsetof(sched.GuardNotice{}.FIFOs), 1) }

// tell writes a field of the process's notice, if it has one.
func (v *View) tell(field uintptr, data ...byte) bool {
	return v.notice != 0 && memory(v.pid).write(v.notice+uint64(field), data) == nil
}

// Close is for when the process has ended. Any that it has left behind can use no file from then on.
func (v *View) Close() {
	_ = unix.Shutdown(int(v.ours.Fd()), unix.SHUT_RDWR) // which ends serve
	v.serving.Wait()
	v.endWaits()
	v.dropWatchers(true)
	if v.listener >= 0 {
		_ = unix.Close(v.listener)
	}
	_, _ = v.ours.Close(), v.theirs.Close()
}
