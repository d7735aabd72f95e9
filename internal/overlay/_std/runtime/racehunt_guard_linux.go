//go:build amd64 || arm64

package runtime

import (
	"internal/goarch"
	rhsched "internal/runtime/racehunt/sched"
	"internal/runtime/syscall/linux"
	"unsafe"
)

const (
	rhSysPrctl   = 157*goarch.IsAmd64 + 167*goarch.IsArm64
	rhSysSeccomp = 317*goarch.IsAmd64 + 277*goarch.IsArm64
	rhSysSendmsg = 46*goarch.IsAmd64 + 211*goarch.IsArm64
	rhSysExecve  = 59*goarch.IsAmd64 + 221*goarch.IsArm64
)

// What the kernel is handed lies here, where no stack can move it.
var rhHandover struct {
	instructions [512]uint64
	filter       struct{ length, instructions uintptr }
	notice       uintptr
	part         struct{ base, length uintptr }
	rights       struct {
		length          uintptr
		level, kind, fd int32
	}
	message struct{ _, _, parts, count, control, controlLength, _ uintptr }
}

// rhEnterView installs the filter that racehunt has sent, and hands back its listener.
func rhEnterView(notice *rhsched.GuardNotice) {
	const (
		noNewPrivileges = 38
		setFilter       = 1
		// TSYNC, SPEC_ALLOW, NEW_LISTENER, TSYNC_ESRCH and WAIT_KILLABLE_RECV
		flags = 1<<0 | 1<<2 | 1<<3 | 1<<4 | 1<<5
	)
	h := &rhHandover
	size := rhHearView(unsafe.Pointer(&h.instructions), int32(unsafe.Sizeof(h.instructions)))
	h.filter.length, h.filter.instructions = uintptr(size/8), uintptr(unsafe.Pointer(&h.instructions))
	mp := acquirem() // the first call holds for one thread
	linux.Syscall6(rhSysPrctl, noNewPrivileges, 1, 0, 0, 0, 0)
	listener, _, errno := linux.Syscall6(rhSysSeccomp, setFilter, flags, uintptr(unsafe.Pointer(&h.filter)), 0, 0, 0)
	if errno == 0 {
		h.notice = uintptr(unsafe.Pointer(notice))
		h.part.base, h.part.length = uintptr(unsafe.Pointer(&h.notice)), goarch.PtrSize
		h.rights.length, h.rights.level, h.rights.kind, h.rights.fd = 20, 1, 1, int32(listener) // SOL_SOCKET, SCM_RIGHTS
		h.message.parts, h.message.count = uintptr(unsafe.Pointer(&h.part)), 1
		h.message.control, h.message.controlLength = uintptr(unsafe.Pointer(&h.rights)), unsafe.Sizeof(h.rights)
		_, _, errno = linux.Syscall6(rhSysSendmsg, uintptr(rhGuard.socket), uintptr(unsafe.Pointer(&h.message)), 0, 0, 0, rhsched.GuardPass)
		closefd(int32(listener))
	}
	releasem(mp)
	if errno != 0 {
		rhGiveUp("cannot be given a private view of the files")
	}
}

func rhHearView(into unsafe.Pointer, size int32) int32 {
	for {
		n := read(rhGuard.socket, into, size)
		if n > 0 {
			return n
		}
		if n != -_EINTR {
			rhGiveUp("has lost its private view of the files")
		}
	}
}

func rhAskView(what byte) {
	write(uintptr(rhGuard.socket), unsafe.Pointer(&what), 1)
	rhHearView(noescape(unsafe.Pointer(&what)), 1)
}

// rhLaunch becomes the program that the arguments name, which stays in the view.
func rhLaunch() {
	var environment []*byte
	for _, env := range envs {
		environment = append(environment, &[]byte(env + "\x00")[0])
	}
	environment = append(environment, nil)
	arguments := uintptr(unsafe.Pointer(argv)) + goarch.PtrSize
	linux.Syscall6(rhSysExecve, uintptr(unsafe.Pointer(argv_index(argv, 1))), arguments, uintptr(unsafe.Pointer(&environment[0])), 0, 0, 0)
	rhGiveUp("cannot be started")
}
