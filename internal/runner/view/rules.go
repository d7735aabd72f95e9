//go:build linux && (amd64 || arm64)

package view

import (
	"fmt"
	"unsafe"

	"golang.org/x/sys/unix"
)

const (
	statSize  = int(unsafe.Sizeof(unix.Stat_t{}))
	timesSize = int(unsafe.Sizeof([2]unix.Timespec{}))
)

// rules has one for each system call that names a file or an address, or can reach beyond its process.
var rules = allRules()

func allRules() map[uint32]rule {
	attribute := buffer{arg: 1}
	get, set := []buffer{attribute, {arg: 2, sizeArg: 3, out: true}}, []buffer{attribute, {arg: 2, sizeArg: 3}}
	list := []buffer{{arg: 1, sizeArg: 2, out: true}}
	all := map[uint32]rule{
		unix.SYS_OPENAT:     opens(at),
		unix.SYS_READLINKAT: readsLink(at),
		unix.SYS_NEWFSTATAT: fileCall{name: at, flags: 3, buffers: out(2, statSize)}.looks,
		unix.SYS_STATX:      fileCall{name: at, flags: 2, buffers: out(4, int(unsafe.Sizeof(unix.Statx_t{})))}.looks,
		unix.SYS_STATFS:     fileCall{name: first, buffers: out(1, int(unsafe.Sizeof(unix.Statfs_t{})))}.looks,
		unix.SYS_FACCESSAT:  fileCall{name: at}.looks,
		unix.SYS_FACCESSAT2: fileCall{name: at, flags: 3}.looks,
		unix.SYS_GETXATTR:   fileCall{name: first, buffers: get}.looks,
		unix.SYS_LGETXATTR:  fileCall{name: first, buffers: get, noFollow: true}.looks,
		unix.SYS_LISTXATTR:  fileCall{name: first, buffers: list}.looks,
		unix.SYS_LLISTXATTR: fileCall{name: first, buffers: list, noFollow: true}.looks,

		unix.SYS_TRUNCATE:     fileCall{name: first}.changes,
		unix.SYS_FCHMODAT:     fileCall{name: at}.changes,
		unix.SYS_FCHMODAT2:    fileCall{name: at, flags: 3}.changes,
		unix.SYS_FCHOWNAT:     fileCall{name: at, flags: 4}.changes,
		unix.SYS_UTIMENSAT:    fileCall{name: at, flags: 3, buffers: in(2, timesSize)}.changes,
		unix.SYS_SETXATTR:     fileCall{name: first, buffers: set}.changes,
		unix.SYS_LSETXATTR:    fileCall{name: first, buffers: set, noFollow: true}.changes,
		unix.SYS_REMOVEXATTR:  fileCall{name: first, buffers: []buffer{attribute}}.changes,
		unix.SYS_LREMOVEXATTR: fileCall{name: first, buffers: []buffer{attribute}, noFollow: true}.changes,

		unix.SYS_MKDIRAT:   fileCall{name: at}.makes,
		unix.SYS_MKNODAT:   fileCall{name: at}.makes,
		unix.SYS_SYMLINKAT: fileCall{name: name{1, 2}, buffers: []buffer{{arg: 0}}}.makes,
		unix.SYS_UNLINKAT:  fileCall{name: at}.removes,
		unix.SYS_RENAMEAT:  joins(at, name{2, 3}, true),
		unix.SYS_RENAMEAT2: joins(at, name{2, 3}, true),
		unix.SYS_LINKAT:    joins(at, name{2, 3}, false),

		unix.SYS_FCHMOD:       changesOpenFile,
		unix.SYS_FCHOWN:       changesOpenFile,
		unix.SYS_FSETXATTR:    changesOpenFile,
		unix.SYS_FREMOVEXATTR: changesOpenFile,
		unix.SYS_FLOCK:        locks,
		unix.SYS_GETDENTS64:   lists,

		unix.SYS_INOTIFY_INIT1:     func(c *call) (int, error) { return c.makesWatcher(c.int(0)) },
		unix.SYS_INOTIFY_ADD_WATCH: watches,
		unix.SYS_CHDIR:             changesFolder,
		unix.SYS_FCHDIR:            changesFolderByDescriptor,
		unix.SYS_GETCWD:            tellsFolder,
		unix.SYS_UMASK:             setsUmask,

		unix.SYS_BIND:        binds,
		unix.SYS_GETSOCKNAME: tellsAddress,
		unix.SYS_CONNECT:     connects,
		unix.SYS_SENDTO:      sendsTo,
		unix.SYS_SENDMSG:     sendsMessages,
		unix.SYS_SENDMMSG:    sendsMessages,

		unix.SYS_EXECVE:            executes,
		unix.SYS_KILL:              signals(1),
		unix.SYS_TKILL:             signals(1),
		unix.SYS_TGKILL:            signals(2),
		unix.SYS_RT_SIGQUEUEINFO:   signals(1),
		unix.SYS_RT_TGSIGQUEUEINFO: signals(2),
		unix.SYS_PIDFD_SEND_SIGNAL: signals(1),
	}
	for why, numbers := range forbidden {
		for _, number := range numbers {
			all[number] = func(*call) (int, error) { return 0, refusal(why) }
		}
	}
	addOlderRules(all)
	return all
}

var forbidden = map[string][]uint32{
	"starts a subprocess":              {unix.SYS_EXECVEAT},
	"uses io_uring":                    {unix.SYS_IO_URING_SETUP},
	"sets a file's flags with ioctl":   {unix.SYS_IOCTL},
	"opens a file with openat2":        {unix.SYS_OPENAT2},
	"uses file handles or fanotify":    {unix.SYS_NAME_TO_HANDLE_AT, unix.SYS_OPEN_BY_HANDLE_AT, unix.SYS_FANOTIFY_MARK},
	"reaches into another process":     {unix.SYS_PTRACE, unix.SYS_PROCESS_VM_WRITEV, unix.SYS_PIDFD_GETFD},
	"changes its root or a namespace":  {unix.SYS_CHROOT, unix.SYS_PIVOT_ROOT, unix.SYS_SETNS},
	"changes its user or its group":    {unix.SYS_SETUID, unix.SYS_SETGID, unix.SYS_SETREUID, unix.SYS_SETREGID, unix.SYS_SETRESUID, unix.SYS_SETRESGID},
	"uses the kernel's keys or queues": {unix.SYS_ADD_KEY, unix.SYS_KEYCTL, unix.SYS_MQ_OPEN, unix.SYS_MQ_UNLINK},
	"uses System V's shared objects": {unix.SYS_SHMGET, unix.SYS_SHMCTL, unix.SYS_SHMAT, unix.SYS_SEMGET, unix.SYS_SEMCTL,
		unix.SYS_MSGGET, unix.SYS_MSGCTL},
	"mounts a file system": {unix.SYS_MOUNT, unix.SYS_UMOUNT2, unix.SYS_MOVE_MOUNT, unix.SYS_MOUNT_SETATTR, unix.SYS_FSOPEN,
		unix.SYS_FSPICK, unix.SYS_OPEN_TREE},
	"changes the machine": {unix.SYS_REBOOT, unix.SYS_SETHOSTNAME, unix.SYS_SETDOMAINNAME, unix.SYS_SETTIMEOFDAY, unix.SYS_CLOCK_SETTIME,
		unix.SYS_SWAPON, unix.SYS_SWAPOFF, unix.SYS_ACCT, unix.SYS_QUOTACTL, unix.SYS_INIT_MODULE, unix.SYS_FINIT_MODULE,
		unix.SYS_DELETE_MODULE, unix.SYS_BPF},
}

func executes(c *call) (int, error) {
	if c.notice == 0 && !c.launched {
		c.launched = true
		return 0, errHarmless
	}
	if !c.subprocesses || c.process() == c.pid {
		return 0, refuse("starts a subprocess")
	}
	p, err := c.exists(first, follow)
	switch {
	case err != nil:
		return 0, err
	case !p.direct:
		return 0, refuse("runs %s, which the kernel would not find outside the private view", p.path)
	}
	return 0, errHarmless
}

// signals is the rule for a call that sends the signal in some argument to the process in its first.
func signals(arg int) rule {
	return func(c *call) (int, error) {
		target := c.int(0)
		if c.number == unix.SYS_PIDFD_SEND_SIGNAL {
			target = procNumber(fmt.Sprintf("/proc/%d/fdinfo/%d", c.tid, target), "Pid")
		}
		// The process leads a group, which holds what it has started.
		group, err := unix.Getpgid(max(target, -target))
		if c.int(arg) == 0 || target != -1 && (target == 0 || group == c.pid || err != nil && target > 0) {
			return 0, errHarmless
		}
		return 0, refuse("sends a signal to another process")
	}
}
