//go:build linux && (amd64 || arm64)

package view

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// within reports whether a clean path is dir, or below it.
func within(path, dir string) bool {
	rest, ok := strings.CutPrefix(path, dir)
	return ok && (rest == "" || rest[0] == '/' || dir == "/")
}

// ofKernel reports whether a path is a way to the kernel, of which a copy makes no sense.
func ofKernel(path string) bool { return within(path, "/proc") || within(path, "/sys") }

// inOrBelow reports whether a set has a path, or a folder above it.
func inOrBelow(set map[string]bool, path string) bool {
	for end := len(path); end > 0 && len(set) > 0; end = strings.LastIndexByte(path[:end], '/') {
		if set[path[:end]] {
			return true
		}
	}
	return false
}

func sys(info fs.FileInfo) *syscall.Stat_t { return info.Sys().(*syscall.Stat_t) }

func kindOf(info fs.FileInfo) uint32 { return sys(info).Mode & unix.S_IFMT }

func namesOnDisk(dir string) ([]string, error) {
	f, err := os.Open(dir)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return f.Readdirnames(0)
}

// An allowance is what one change may cost. Each schedule pays it again.
type allowance struct{ files, bytes int64 }

func newAllowance() *allowance { return &allowance{files: 10_000, bytes: 256 << 20} }

var errTooLarge = errors.New("it is too large")

func cannotCopy(path string, err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err // its path is one of racehunt's own
	}
	return refuse("uses %s, of which no private copy can be made: %v", path, err)
}

// copyOne copies a file, or a folder with the help of fill.
func (a *allowance) copyOne(from, to string, fill func() error) error {
	info, err := os.Lstat(from)
	if err != nil {
		return err
	}
	if a.files, a.bytes = a.files-1, a.bytes-info.Size(); a.files < 0 || a.bytes < 0 {
		return errTooLarge
	}
	switch kind := kindOf(info); kind {
	case unix.S_IFDIR:
		if err = os.MkdirAll(to, 0o700); err == nil {
			err = fill()
		}
	case unix.S_IFREG:
		err = copyContent(from, to)
	case unix.S_IFLNK:
		var target string
		if target, err = os.Readlink(from); err == nil {
			err = os.Symlink(target, to)
		}
	case unix.S_IFIFO, unix.S_IFSOCK: // nobody is at the other end of the copy
		err = unix.Mknod(to, kind, 0)
	default:
		err = errors.New("it is a device")
	}
	if err != nil {
		return err
	}
	return resemble(to, info)
}

// copyAll copies what is on the disk.
func (a *allowance) copyAll(from, to string) error {
	return a.copyOne(from, to, func() error {
		names, err := namesOnDisk(from)
		for i := 0; i < len(names) && err == nil; i++ {
			err = a.copyAll(filepath.Join(from, names[i]), filepath.Join(to, names[i]))
		}
		return err
	})
}

func copyContent(from, to string) error {
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	defer source.Close()
	target, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = io.Copy(target, source)
	return errors.Join(err, target.Close())
}
