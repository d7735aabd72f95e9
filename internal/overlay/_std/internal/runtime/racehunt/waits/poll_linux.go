package waits

import (
	"internal/runtime/racehunt/sched"
	"runtime"
	"syscall"
	"unsafe"
)

// A query is struct pollfd.
type query struct {
	fd               int32
	events, happened int16
}

// In the order of select's sets. Poll and epoll number their events alike.
var events = [...]int16{syscall.EPOLLIN, syscall.EPOLLOUT, syscall.EPOLLPRI}

// maxDescriptors is more than the kernel takes.
const maxDescriptors = 1 << 20

// anyReady also reports true if the kernel has an error to give.
func anyReady(queries []query) bool {
	for {
		var atOnce syscall.Timespec
		n, _, errno := syscall.RawSyscall6(syscall.SYS_PPOLL, uintptr(unsafe.Pointer(unsafe.SliceData(queries))), uintptr(len(queries)),
			uintptr(unsafe.Pointer(&atOnce)), 0, 0, 0)
		if errno != syscall.EINTR {
			return n != 0
		}
	}
}

// awaitAny waits until a descriptor is ready, and returns how much of the span is left.
func awaitAny(queries []query, span int64, owns func([]query) bool) (left int64) {
	op := sched.OpNetRead
	if span == 0 {
		op = sched.OpFileRead // which polls
	}
	runtime.RhStepAnyway(op, runtime.RhPipes())
	ready := func() bool { return anyReady(queries) }
	for span != 0 && !ready() {
		if !owns(queries) {
			runtime.RhOutside("waits for input or output that is outside the process")
			break
		}
		span = runtime.RhAwaitFor(span, runtime.RhPipes(), ready)
	}
	return span
}

// spanAt returns the timeout that an argument points to. Its second field counts in that many ns.
func (c *call) spanAt(arg int, unit int64) (span int64, ok bool) {
	if t := (*syscall.Timespec)(c.Pointer(arg)); t != nil {
		return nanoseconds(t.Sec, t.Nsec*unit)
	}
	return forEver, true
}

func (c *call) millis(arg int) (span int64) { return max(int64(int32(c.Int(arg)))*1e6, forEver) }

func (c *call) putSpan(arg int, unit, left int64) {
	if t := (*syscall.Timespec)(c.Pointer(arg)); t != nil {
		t.Sec, t.Nsec = left/1e9, left%1e9/unit
	}
}

func (c *call) poll() (uintptr, syscall.Errno) {
	span, ok := c.millis(2), true
	if c.Trap == syscall.SYS_PPOLL {
		span, ok = c.spanAt(2, 1)
	}
	if !ok || c.Word(1) > maxDescriptors || c.Pointer(0) == nil && c.Int(1) > 0 {
		return c.really()
	}
	// Others look at them while this goroutine's stack may move.
	given, queries := unsafe.Slice((*query)(c.Pointer(0)), c.Int(1)), make([]query, c.Int(1))
	for i := range queries {
		queries[i] = given[i]
	}
	left := awaitAny(queries, span, ownsQueried)
	if !runtime.RhControlled() {
		return c.really()
	}
	if c.Trap == syscall.SYS_PPOLL {
		c.putSpan(2, 1, left)
	}
	var atOnce syscall.Timespec
	n, _, errno := syscall.RawSyscall6(syscall.SYS_PPOLL, c.Word(0), c.Word(1), uintptr(unsafe.Pointer(&atOnce)), 0, 0, 0)
	return n, errno
}

func (c *call) selectAmong() (uintptr, syscall.Errno) {
	unit, count := int64(1), int32(c.Int(0))
	if c.Trap == sysSelect {
		unit = 1e3
	}
	span, ok := c.spanAt(4, unit)
	if !ok || count < 0 || count > maxDescriptors {
		return c.really()
	}
	queries, used := make([]query, count), 0
	for fd := range count {
		q := query{fd: fd}
		for i, event := range events {
			if set := c.Pointer(1 + i); set != nil && *(*uint64)(unsafe.Add(set, fd/64*8))>>(fd%64)&1 != 0 {
				q.events |= event
			}
		}
		if q.events != 0 {
			queries[used] = q
			used++
		}
	}
	left := awaitAny(queries[:used], span, ownsQueried)
	if !runtime.RhControlled() {
		return c.really()
	}
	c.putSpan(4, unit, left)
	var atOnce syscall.Timespec
	n, _, errno := syscall.RawSyscall6(syscall.SYS_PSELECT6, c.Word(0), c.Word(1), c.Word(2), c.Word(3),
		uintptr(unsafe.Pointer(&atOnce)), 0)
	return n, errno
}

// epoll waits for the epoll's own descriptor, which is readable while it has events.
func (c *call) epoll() (uintptr, syscall.Errno) {
	awaitAny([]query{{fd: int32(c.Int(0)), events: syscall.EPOLLIN}}, c.millis(3), ownsMembers)
	if !runtime.RhControlled() {
		return c.really()
	}
	n, _, errno := syscall.RawSyscall6(syscall.SYS_EPOLL_PWAIT, c.Word(0), c.Word(1), c.Word(2), 0, 0, 0)
	return n, errno
}

// read is no step unless it has to wait.
func (c *call) read() (uintptr, syscall.Errno) {
	if fd := c.Int(0); c.Int(2) > 0 && !syscall.RhReady(fd, 'r') {
		flags, _, errno := syscall.RawSyscall(syscall.SYS_FCNTL, uintptr(fd), syscall.F_GETFL, 0)
		if errno == 0 && flags&syscall.O_NONBLOCK == 0 && flags&syscall.O_ACCMODE != syscall.O_WRONLY {
			awaitAny([]query{{fd: int32(fd), events: syscall.EPOLLIN}}, forEver, ownsQueried)
		}
	}
	return c.really()
}
