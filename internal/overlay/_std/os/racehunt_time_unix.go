//go:build unix

package os

import (
	"internal/filepathlite"
	rhsched "internal/runtime/racehunt/sched"
	"internal/runtime/racehunt/waits"
	"runtime"
	"syscall"
	"time"
)

// Files that the program changes get their times from the virtual clock. A file
// is known by its inode. A folder is known by its path, so that a change in it
// costs no further system call.

func rhInode(info *syscall.Stat_t) uint64 { return rhsched.Mix(uint64(info.Dev), info.Ino) } //nolint:unconvert // its type varies with the system

func rhFileID(name string, info *syscall.Stat_t) uint64 {
	if info.Mode&syscall.S_IFMT == syscall.S_IFDIR {
		return rhHash(rhAbs(name))
	}
	return rhInode(info)
}

// rhStamped gives fs its virtual time, if it has one.
func (fs *fileStat) rhStamped(name string) {
	if runtime.RhControlled() {
		fs.modTime = time.Unix(waits.Restamp(&fs.sys, rhFileID(name, &fs.sys)))
	}
}

// rhOpened is told of each file that OpenFile returns.
func (f *File) rhOpened(flag int) {
	if f.rh.empty && flag&(O_CREATE|O_TRUNC) != 0 {
		f.rhModifies()
	}
}

func (f *File) rhModifies() {
	if f != nil && f.file != nil && f.rh.inode != 0 {
		runtime.RhStampFile(f.rh.inode)
	}
}

// rhMakes is told of a name that is about to appear in its folder, or to vanish.
func rhMakes(name string) {
	if runtime.RhControlled() {
		runtime.RhStampFile(rhHash(filepathlite.Dir(rhAbs(name))))
	}
}

// rhMakesFolder is rhMakes for Mkdir.
func rhMakesFolder(name string) {
	if runtime.RhControlled() && runtime.RhFileTime(rhHash(rhAbs(name))) == 0 {
		runtime.RhStampFile(rhHash(rhAbs(name)))
	}
	rhMakes(name)
}

func rhTruncates(name string) { rhRestamp(name, runtime.RhStampFile) }

func rhSetsTime(name string, mtime time.Time) {
	if !mtime.IsZero() {
		rhRestamp(name, runtime.RhUnstampFile)
	}
}

func rhRestamp(name string, change func(file uint64)) {
	var info syscall.Stat_t
	if runtime.RhControlled() && syscall.Stat(name, &info) == nil {
		change(rhFileID(name, &info))
	}
}
