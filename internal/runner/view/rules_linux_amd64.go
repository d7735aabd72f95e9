package view

import (
	"maps"

	"golang.org/x/sys/unix"
)

const arch = unix.AUDIT_ARCH_X86_64

// addOlderRules adds the calls that C still makes on this processor.
func addOlderRules(all map[uint32]rule) {
	maps.Copy(all, map[uint32]rule{
		unix.SYS_OPEN: opens(first),
		unix.SYS_CREAT: func(c *call) (int, error) {
			return c.open(first, unix.O_CREAT|unix.O_WRONLY|unix.O_TRUNC, uint32(c.args[1]))
		},
		unix.SYS_READLINK:     readsLink(first),
		unix.SYS_STAT:         fileCall{name: first, buffers: out(1, statSize)}.looks,
		unix.SYS_LSTAT:        fileCall{name: first, buffers: out(1, statSize), noFollow: true}.looks,
		unix.SYS_ACCESS:       fileCall{name: first}.looks,
		unix.SYS_CHMOD:        fileCall{name: first}.changes,
		unix.SYS_CHOWN:        fileCall{name: first}.changes,
		unix.SYS_LCHOWN:       fileCall{name: first, noFollow: true}.changes,
		unix.SYS_UTIME:        fileCall{name: first, buffers: in(1, timesSize/2)}.changes,
		unix.SYS_UTIMES:       fileCall{name: first, buffers: in(1, timesSize)}.changes,
		unix.SYS_FUTIMESAT:    fileCall{name: at, buffers: in(2, timesSize)}.changes,
		unix.SYS_MKDIR:        fileCall{name: first}.makes,
		unix.SYS_MKNOD:        fileCall{name: first}.makes,
		unix.SYS_SYMLINK:      fileCall{name: second, buffers: []buffer{{arg: 0}}}.makes,
		unix.SYS_UNLINK:       fileCall{name: first}.removes,
		unix.SYS_RMDIR:        fileCall{name: first}.removes,
		unix.SYS_RENAME:       joins(first, second, true),
		unix.SYS_LINK:         joins(first, second, false),
		unix.SYS_INOTIFY_INIT: func(c *call) (int, error) { return c.makesWatcher(0) },
		unix.SYS_GETDENTS:     lists,
	})
}
