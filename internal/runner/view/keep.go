//go:build linux && (amd64 || arm64)

package view

import (
	"cmp"
	"os"

	"golang.org/x/sys/unix"
)

// kept is what each schedule starts from, beside the tree's own part.
type kept struct {
	cwd  string           // empty if the first message had yet to be heard
	open map[int]string   // the descriptors, and where they lead
	logs map[string]int64 // the sizes of the files that are open for appending
}

// Keep makes the files as they are now those that each schedule starts from.
func (v *View) Keep() {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.files.keep()
	v.kept = kept{cwd: v.cwd[v.pid], logs: map[string]int64{}}
	if !v.opened {
		return
	}
	v.kept.open = descriptors(v.pid)
	for fd, real := range v.kept.open {
		info, err := os.Stat(real)
		if err != nil || !within(real, v.files.top) || !info.Mode().IsRegular() {
			continue
		}
		switch flags, _ := describe(v.pid, fd); {
		case flags&unix.O_APPEND != 0:
			v.kept.logs[real] = info.Size()
			v.changed()
		case flags&unix.O_ACCMODE != unix.O_RDONLY:
			v.files.carry(v.files.seenAs(real))
		}
	}
}

func (v *View) rewind() error {
	v.cwd = map[int]string{v.pid: cmp.Or(v.kept.cwd, v.start)}
	v.stopped, v.told = "", false
	if err := v.files.rewind(); err != nil {
		return err
	}
	for log, size := range v.kept.logs {
		if info, err := os.Lstat(log); err == nil && info.Mode().IsRegular() && info.Size() > size {
			_ = os.Truncate(log, size) // else it only grows
		}
		v.changed() // nothing tells of a write
	}
	return nil
}
