//go:build linux && (amd64 || arm64)

package view

import (
	"errors"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// opens is the rule for a call whose flags and mode follow its name.
func opens(n name) rule {
	return func(c *call) (int, error) { return c.open(n, c.int(n.path+1), uint32(c.args[n.path+2])) }
}

func (c *call) open(n name, flags int, mode uint32) (int, error) {
	const exclusive = unix.O_CREAT | unix.O_EXCL
	c.opened = true
	last := followIf(flags&unix.O_NOFOLLOW == 0)
	if flags&unix.O_CREAT != 0 {
		if last = create; flags&(unix.O_EXCL|unix.O_NOFOLLOW) != 0 {
			last = lookAlways
		}
	}
	p, err := c.resolve(n, last)
	if err != nil {
		return 0, err
	}
	writes := flags&(unix.O_ACCMODE|unix.O_TRUNC) != 0 && flags&unix.O_PATH == 0
	var real string
	switch {
	case p.ending == "/" && flags&unix.O_CREAT != 0:
		err = unix.EISDIR
	case p.kind == 0 && flags&unix.O_CREAT != 0:
		real, err = c.writable(p, filepath.Dir(p.path))
	case p.kind != 0 && flags&exclusive == exclusive:
		err = unix.EEXIST
	case p.kind == unix.S_IFIFO && !c.files.owns(p.path):
		err = refuse("opens %s, a named pipe that it did not make", p.path)
	case p.kind == 0 || !writes || c.leavesNoTrace(p):
		real, err = c.readable(p)
	case p.kind == unix.S_IFDIR && flags&unix.O_TMPFILE == unix.O_TMPFILE:
		real = filepath.Dir(c.options.Dir) // the file has no name, so any folder of ours will do
	case p.kind == unix.S_IFDIR:
		err = unix.EISDIR
	default:
		real, err = c.writable(p, p.path)
	}
	switch {
	case err != nil:
		return 0, err
	case flags&unix.O_PATH != 0 && p.kind != unix.S_IFDIR && p.kind != unix.S_IFREG:
		return 0, refuse("opens %s with O_PATH", p.path)
	case flags&unix.O_PATH != 0: // the kernel hands no such descriptor over
		flags &= unix.O_CLOEXEC | unix.O_DIRECTORY
	case p.kind == unix.S_IFIFO && flags&(unix.O_NONBLOCK|unix.O_RDWR) == 0:
		return 0, c.openLater(real, flags)
	}
	// A worker that racehunt started just now would hold the file, and any lock on it, for a moment.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	fd, err := unix.Open(real, flags|unix.O_CLOEXEC|unix.O_NOCTTY, mode)
	if err != nil {
		return 0, err
	}
	if p.kind == 0 {
		c.applyUmask(real, mode)
	}
	return c.give(fd, -1, flags)
}

var harmlessDevices = []string{"/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom", "/dev/tty", "/dev/ptmx"}

// leavesNoTrace reports whether a place may really be written to.
func (c *call) leavesNoTrace(p place) bool {
	return p.path == c.options.Output || slices.Contains(harmlessDevices, p.path) || strings.HasPrefix(p.path, "/dev/pts/") ||
		within(p.path, "/proc/"+strconv.Itoa(int(c.tid))) || within(p.path, "/proc/"+strconv.Itoa(c.pid))
}

func (c *call) applyUmask(real string, mode uint32) {
	if c.umask >= 0 {
		_ = unix.Chmod(real, mode&0o7777&^uint32(c.umask)) // it has just been made
	}
}

// openLater waits for a FIFO's other end, which another call may open.
func (c *call) openLater(fifo string, flags int) error {
	handle, err := unix.Open(fifo, unix.O_PATH|unix.O_CLOEXEC, 0) // its name may go
	if err != nil {
		return err
	}
	fifo = descriptorPath(unix.Getpid(), handle)
	c.waiting[fifo] = true
	go func() {
		fd, err := unix.Open(fifo, flags&^unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
		for errors.Is(err, unix.EINTR) {
			fd, err = unix.Open(fifo, flags&^unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
		}
		c.mu.Lock()
		defer c.mu.Unlock()
		if err == nil {
			fd, err = c.give(fd, -1, flags)
		}
		c.answer(fd, err)
		delete(c.waiting, fifo)
		_ = unix.Close(handle)
	}()
	return errLater
}

// endWaits ends those of openLater, by opening both ends for a moment.
func (v *View) endWaits() {
	const patience = 100
	v.mu.Lock()
	defer v.mu.Unlock()
	for try := 0; len(v.waiting) > 0 && try < patience; try++ {
		for fifo := range v.waiting {
			if fd, err := unix.Open(fifo, unix.O_RDWR|unix.O_CLOEXEC, 0); err == nil {
				_ = unix.Close(fd)
			}
		}
		v.mu.Unlock()
		time.Sleep(time.Millisecond)
		v.mu.Lock()
	}
}
