//go:build linux && (amd64 || arm64)

package view

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// memory is that of the process which has a thread of this id.
type memory int

func (m memory) read(address uint64, size int) ([]byte, error) {
	data := make([]byte, size)
	return data, m.transfer(unix.ProcessVMReadv, address, data)
}

func (m memory) write(address uint64, data []byte) error {
	return m.transfer(unix.ProcessVMWritev, address, data)
}

func (m memory) transfer(move func(int, []unix.Iovec, []unix.RemoteIovec, uint) (int, error), address uint64, data []byte) error {
	if len(data) == 0 {
		return nil
	}
	n, err := move(int(m), []unix.Iovec{{Base: &data[0], Len: uint64(len(data))}}, []unix.RemoteIovec{{Base: uintptr(address), Len: len(data)}}, 0)
	switch {
	case errors.Is(err, unix.EPERM):
		return refuse("hides its memory from racehunt")
	case err == nil && n < len(data):
		return unix.EFAULT
	}
	return err
}

// text reads a string of C's, in pieces that never cross into another page.
func (m memory) text(address uint64) (string, error) {
	const piece = 512
	var text []byte
	for len(text) < unix.PathMax {
		data, err := m.read(address, int(piece-address%piece))
		if err != nil {
			return "", err
		}
		data, _, ended := bytes.Cut(data, []byte{0})
		if text, address = append(text, data...), address+uint64(len(data)); ended {
			return string(text), nil
		}
	}
	return "", unix.ENAMETOOLONG
}

// leadsTo returns the path of a descriptor's file on the disk, or words such as "pipe:[7]".
func leadsTo(pid, fd int) (string, error) {
	target, err := os.Readlink(descriptorPath(pid, fd))
	if err != nil {
		return "", unix.EBADF
	}
	return target, nil
}

func descriptorPath(pid, fd int) string {
	return "/proc/" + strconv.Itoa(pid) + "/fd/" + strconv.Itoa(fd)
}

// hasName reports whether what leadsTo has returned is a path that leads there too.
func hasName(target string) bool {
	return strings.HasPrefix(target, "/") && !strings.HasSuffix(target, " (deleted)")
}

// descriptors returns those of a process's that have a name.
func descriptors(pid int) map[int]string {
	all := map[int]string{}
	names, _ := namesOnDisk(fmt.Sprintf("/proc/%d/fd", pid)) // a process that has ended has none
	for _, name := range names {
		fd, _ := strconv.Atoi(name)
		if target, _ := leadsTo(pid, fd); hasName(target) {
			all[fd] = target
		}
	}
	return all
}

// describe returns the flags that a descriptor was opened with, and its offset.
func describe(pid, fd int) (flags int, offset int64) {
	info, _ := os.ReadFile(fmt.Sprintf("/proc/%d/fdinfo/%d", pid, fd)) // it may have been closed
	_, _ = fmt.Sscanf(string(info), "pos: %d\nflags: %o", &offset, &flags)
	return flags, offset
}

// procNumber returns the number after a key in one of /proc's files, or 0.
func procNumber(path, key string) (n int) {
	text, _ := os.ReadFile(path)
	_, rest, _ := strings.Cut(string(text), "\n"+key+":")
	_, _ = fmt.Sscan(rest, &n)
	return n
}

func status(pid int, key string) int { return procNumber(fmt.Sprintf("/proc/%d/status", pid), key) }
