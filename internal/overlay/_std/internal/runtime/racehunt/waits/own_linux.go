package waits

import (
	"internal/strconv"
	"internal/stringslite"
	"syscall"
	"unsafe"
)

// The kinds of descriptor that are no file, as /proc has them.
const (
	watcher = "anon_inode:inotify"
	counter = "anon_inode:[eventfd]"
)

func kindOf(fd int) string {
	name := make([]byte, 32)
	n, _ := syscall.Readlink("/proc/self/fd/"+strconv.Itoa(fd), name)
	return unsafe.String(&name[0], max(n, 0))
}

// Own reports whether only this process can make a descriptor ready, and whether changes to files do.
// A worker inherits no pipe or socket that a test can know of.
func Own(fd int) (own, watchesFiles bool) {
	const pipes, sockets, nameless = 0x50495045, 0x534f434b, 0x09041934
	var system syscall.Statfs_t
	if syscall.Fstatfs(fd, &system) != nil {
		return false, false
	}
	switch system.Type {
	case pipes:
		return true, false
	case sockets:
		peer, err := syscall.GetsockoptUcred(fd, syscall.SOL_SOCKET, syscall.SO_PEERCRED)
		return err == nil && int(peer.Pid) == syscall.Getpid(), false
	case nameless:
		kind := kindOf(fd)
		return kind == watcher || kind == counter, kind == watcher
	}
	return false, false
}

// ownsQueried is Own for each descriptor of a poll.
func ownsQueried(queries []query) bool {
	for _, q := range queries {
		if own, _ := Own(int(q.fd)); !own && q.fd >= 0 {
			return false
		}
	}
	return true
}

// ownsMembers is Own for each descriptor that an epoll waits for.
func ownsMembers(epoll []query) bool {
	file, err := syscall.Open("/proc/self/fdinfo/"+strconv.Itoa(int(epoll[0].fd)), syscall.O_RDONLY|syscall.O_CLOEXEC, 0)
	if err != nil {
		return false
	}
	defer syscall.Close(file) //nolint:errcheck // nothing was written
	// Not syscall.Read, which would order goroutines for the race detector.
	text := make([]byte, 16<<10)
	n, _, errno := syscall.RawSyscall(syscall.SYS_READ, uintptr(file), uintptr(unsafe.Pointer(&text[0])), uintptr(len(text)))
	if errno != 0 || int(n) == len(text) {
		return false
	}
	for rest := unsafe.String(&text[0], n); ; {
		var more bool
		if _, rest, more = stringslite.Cut(rest, "tfd:"); !more {
			return true
		}
		for stringslite.HasPrefix(rest, " ") {
			rest = rest[1:]
		}
		number, _, _ := stringslite.Cut(rest, " ")
		fd, err := strconv.Atoi(number)
		if own, _ := Own(fd); !own || err != nil {
			return false
		}
	}
}
