//go:build linux && (amd64 || arm64)

package view

import (
	"cmp"
	"maps"
	"runtime"
	"slices"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/racehunt/racehunt/internal/sched"
)

// newestCall is the highest number of a system call that the rules were checked against. Any later one is stopped.
const newestCall = unix.SYS_MSEAL

// filterFlags cover every thread. Once racehunt has taken a call up, no signal makes the process repeat it.
// Old kernels would also slow the process down against speculation, unless told not to.
const filterFlags = unix.SECCOMP_FILTER_FLAG_NEW_LISTENER | unix.SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV |
	unix.SECCOMP_FILTER_FLAG_SPEC_ALLOW

// A condition lets the kernel pass most calls of some kind by itself.
type condition struct {
	arg    uint32
	values []uint32
	passes bool // with one of the values, or else without
}

func conditions(pid int) map[uint32]condition {
	return map[uint32]condition{
		unix.SYS_IOCTL:      {1, []uint32{unix.FS_IOC_SETFLAGS}, false},
		unix.SYS_NEWFSTATAT: {3, []uint32{unix.AT_EMPTY_PATH}, true}, // C's fstat
		unix.SYS_SENDTO:     {5, []uint32{0}, true},                  // with no address
		unix.SYS_SENDMSG:    {5, []uint32{sched.GuardPass}, true},
		unix.SYS_TGKILL:     {0, []uint32{uint32(pid)}, true},
	}
}

type program = []unix.SockFilter

// Offsets in struct seccomp_data. Both processors have an argument's low half first.
const numberAt, archAt, argsAt = 0, 4, 16

func load(offset uint32) unix.SockFilter {
	return unix.SockFilter{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, K: offset}
}

// skip passes over some instructions if a comparison holds, and over others if not.
func skip(comparison uint16, value uint32, ifSo, ifNot int) unix.SockFilter {
	return unix.SockFilter{Code: unix.BPF_JMP | comparison | unix.BPF_K, K: value, Jt: uint8(ifSo), Jf: uint8(ifNot)}
}

var (
	allow = unix.SockFilter{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ALLOW}
	ask   = unix.SockFilter{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_USER_NOTIF}
)

// filter returns the program that hands racehunt each call that has a rule.
func filter(pid int) []byte {
	p := program{load(archAt), skip(unix.BPF_JEQ, arch, 0, 2), load(numberAt), skip(unix.BPF_JGT, newestCall, 0, 1), ask}
	p = append(p, search(slices.Sorted(maps.Keys(rules)), conditions(pid))...)
	return unsafe.Slice((*byte)(unsafe.Pointer(&p[0])), len(p)*unix.SizeofSockFilter)
}

// search halves the numbers, since the kernel tries a new filter on every system call that there is.
func search(numbers []uint32, conditions map[uint32]condition) (p program) {
	const few = 8
	if half := len(numbers) / 2; len(numbers) > few {
		lower := search(numbers[:half], conditions)
		return slices.Concat(program{skip(unix.BPF_JGE, numbers[half], len(lower), 0)}, lower, search(numbers[half:], conditions))
	}
	var plain []uint32
	for _, number := range numbers {
		c, ok := conditions[number]
		if !ok {
			plain = append(plain, number)
			continue
		}
		test := append(program{load(argsAt + 8*c.arg)}, oneOf(c.values, c.passes)...)
		p = slices.Concat(p, program{skip(unix.BPF_JEQ, number, 0, len(test))}, test)
	}
	return append(p, oneOf(plain, false)...)
}

func oneOf(values []uint32, passes bool) (p program) {
	for i, value := range values {
		p = append(p, skip(unix.BPF_JEQ, value, len(values)-i, 0))
	}
	if passes {
		return append(p, ask, allow)
	}
	return append(p, allow, ask)
}

// canFilter tries a filter that allows everything, on a thread that then ends.
func canFilter() bool {
	result := make(chan error)
	go func() {
		runtime.LockOSThread()
		err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)
		p := unix.SockFprog{Len: 1, Filter: &allow}
		listener, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, filterFlags, uintptr(unsafe.Pointer(&p)))
		if errno == 0 {
			result <- cmp.Or(err, unix.Close(int(listener)))
		} else {
			result <- errno
		}
	}()
	return <-result == nil
}
