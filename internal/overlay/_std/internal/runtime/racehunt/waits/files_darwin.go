package waits

import (
	"runtime"
	"syscall"
)

// Restamp returns the time of a file's content, on the virtual clock. The file is known as in package os.
func Restamp(info *syscall.Stat_t, file uint64) (sec, nsec int64) {
	if stamp := runtime.RhFileTime(file); stamp != 0 {
		return 0, stamp
	}
	return info.Mtimespec.Unix()
}
