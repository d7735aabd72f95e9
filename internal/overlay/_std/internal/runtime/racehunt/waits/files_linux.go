package waits

import (
	"internal/runtime/racehunt/sched"
	"runtime"
	"syscall"
	"unsafe"
)

// Commands of fcntl, for locks that belong to an open file and not to the process.
const (
	setOpenLock   = 37
	awaitOpenLock = 38
)

func stepOnFiles() {
	runtime.RhEnterFile(sched.OpFileWrite)
	runtime.RhLeave()
}

func (c *call) flock() (uintptr, syscall.Errno) {
	fd, how := c.Word(0), c.Word(1)
	stepOnFiles()
	return c.lock(how&syscall.LOCK_NB == 0, uint64(how), func() syscall.Errno {
		_, _, errno := syscall.Syscall(syscall.SYS_FLOCK, fd, how|syscall.LOCK_NB, 0)
		return errno
	})
}

func (c *call) fcntl() (uintptr, syscall.Errno) {
	fd, command, waits := c.Word(0), uintptr(setOpenLock), true
	switch int32(c.Int(1)) {
	case syscall.F_SETLKW:
		command = syscall.F_SETLK
	case setOpenLock:
		waits = false
	case awaitOpenLock:
	default: // F_SETLK too, since goroutines share the locks of their process
		return c.really()
	}
	if c.Pointer(2) == nil {
		return c.really()
	}
	stretch := *(*syscall.Flock_t)(c.Pointer(2))
	stepOnFiles()
	return c.lock(waits, sched.Mix(uint64(fd), uint64(uintptr(unsafe.Pointer(&stretch)))), func() syscall.Errno {
		_, _, errno := syscall.Syscall(syscall.SYS_FCNTL, fd, command, uintptr(unsafe.Pointer(&stretch)))
		return errno
	})
}

// refusal is the latest one that a waiter got. It holds for the like until
// something is unlocked, which spares a long queue from trying.
var refusal uint64

// lock takes a lock with try, which does not wait. Whoever lets it go takes it for a waiter.
// Waiters for one file who have the same wish fare alike.
func (c *call) lock(waits bool, wish uint64, try func() syscall.Errno) (uintptr, syscall.Errno) {
	errno := try()
	var info syscall.Stat_t
	if syscall.Fstat(c.Int(0), &info) != nil {
		return 0, errno
	}
	// A stamp of its own says that the schedule has locked the file.
	locked := sched.Mix(sched.Mix(uint64(info.Dev), info.Ino), 'L') //nolint:unconvert // its type varies with the processor
	switch {
	case errno == 0:
		runtime.RhStampFile(locked)
	case errno != syscall.EAGAIN || !waits:
	case runtime.RhFileTime(locked) == 0:
		runtime.RhOutside("waits for a file lock that is held outside the test")
		return c.really()
	default:
		runtime.RhAwait(func() bool {
			if now := sched.Mix(locked^wish, runtime.RhKernel.Unlocks); now != refusal {
				if errno = try(); errno == syscall.EAGAIN {
					refusal = now
				}
			}
			return errno != syscall.EAGAIN
		})
	}
	return 0, errno
}

// sync only takes the time. No file of a worker's has to outlast a crash of the machine.
func (c *call) sync() (uintptr, syscall.Errno) {
	var info syscall.Stat_t
	err := syscall.Fstat(c.Int(0), &info)
	if format := info.Mode & syscall.S_IFMT; err != nil || format != syscall.S_IFREG && format != syscall.S_IFDIR {
		return c.really()
	}
	runtime.RhSyncs()
	return 0, 0
}

func (c *call) stat(arg int) (uintptr, syscall.Errno) {
	n, errno := c.really()
	if errno == 0 {
		info := (*syscall.Stat_t)(c.Pointer(arg))
		Restamp(info, sched.Mix(uint64(info.Dev), info.Ino)) //nolint:unconvert // as above
	}
	return n, errno
}

// Restamp puts a file's times on the virtual clock, and returns that of its content. The file is known as in package os.
func Restamp(info *syscall.Stat_t, file uint64) (sec, nsec int64) {
	modified, changed := info.Mtim, info.Ctim
	stamp := runtime.RhFileTime(file)
	for _, t := range [...]*syscall.Timespec{&info.Atim, &info.Mtim, &info.Ctim} {
		switch {
		case *t == modified && stamp != 0:
			*t = syscall.NsecToTimespec(stamp)
		case t == &info.Atim || t.Nano() <= changed.Nano(): // else the program has set it
			*t = syscall.NsecToTimespec(runtime.RhKernelStamp(file, t.Nano()))
		}
	}
	return info.Mtim.Unix()
}
