//go:build linux && (amd64 || arm64)

package view

import (
	"cmp"

	"golang.org/x/sys/unix"
)

// makesWatcher makes the inotify descriptor itself and keeps a copy, since a container may not let racehunt borrow one.
func (c *call) makesWatcher(flags int) (int, error) {
	c.dropWatchers(false)
	ours, err := unix.InotifyInit1(flags | unix.IN_CLOEXEC)
	if err != nil {
		return 0, err
	}
	copied, err := unix.FcntlInt(uintptr(ours), unix.F_DUPFD_CLOEXEC, 0)
	if err == nil {
		copied, err = c.give(copied, -1, flags)
	}
	if err != nil {
		_ = unix.Close(ours)
		return 0, err
	}
	c.watchers[descriptor{c.process(), copied}] = ours
	return copied, nil
}

type descriptor struct{ pid, fd int }

// dropWatchers closes the copies that nobody uses any more, or all. A user gets only about a hundred.
func (v *View) dropWatchers(all bool) {
	for theirs, ours := range v.watchers {
		if target, _ := leadsTo(theirs.pid, theirs.fd); all || target != "anon_inode:inotify" {
			_ = unix.Close(ours)
			delete(v.watchers, theirs)
		}
	}
}

// watches sets a watch on a private copy, where it sees the process's changes and nobody else's.
func watches(c *call) (int, error) {
	mask := uint32(c.args[2])
	p, err := c.exists(second, followIf(mask&unix.IN_DONT_FOLLOW == 0))
	if err != nil {
		return 0, err
	}
	if target, err := leadsTo(int(c.tid), c.int(0)); target != "anon_inode:inotify" {
		return 0, cmp.Or(err, error(unix.EINVAL))
	}
	ours, ok := c.watchers[descriptor{c.process(), c.int(0)}]
	if !ok {
		return 0, refuse("watches a file with a descriptor that it has copied or inherited")
	}
	real, err := c.writable(p, "")
	if err != nil {
		return 0, err
	}
	return unix.InotifyAddWatch(ours, real, mask)
}
