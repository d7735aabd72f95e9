//go:build unix

package syscall

import (
	"runtime"
	"unsafe"
)

// RhIOSync returns what orders every write before later reads, for the race detector.
func RhIOSync() unsafe.Pointer { return unsafe.Pointer(&ioSync) }

func rhSignal(sig Signal) {
	if sig != 0 { // which only asks whether a process lives
		runtime.RhOutside("sends a signal")
	}
}

func rhSocket(domain int) {
	if domain != rhRoutingDomain { // net.Interfaces asks the kernel this way
		runtime.RhOutside("opens a raw socket")
	}
}

// rhPollFD is poll(2)'s struct pollfd.
type rhPollFD struct {
	fd               int32
	events, happened int16
}

// RhReady reports whether reading ('r') or writing ('w') fd would return at once.
func RhReady(fd, mode int) bool {
	const readable, writable = 1, 4
	query := rhPollFD{fd: int32(fd), events: writable}
	if mode == 'r' {
		query.events = readable
	}
	for {
		if errno := query.ask(); errno != EINTR {
			return errno != 0 || query.happened != 0
		}
	}
}
