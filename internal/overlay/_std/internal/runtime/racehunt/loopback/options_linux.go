package loopback

import (
	"syscall"
	"unsafe"
)

// The kernel knows best which options exist, and what they read as. So each
// question goes to a real socket that has the same ones set, and is never bound.

func (s *Socket) setsockopt(level, name int, value []byte) error {
	if lacks(level, name) && numberIn(value) != 0 {
		return errUnsimulated
	}
	err := s.askKernel(func(fd uintptr) syscall.Errno { return (&option{level: level, name: name, value: value}).apply(fd) })
	if err == nil {
		s.keepOption(level, name, value)
		if level == syscall.IPPROTO_IPV6 && name == syscall.IPV6_V6ONLY {
			s.dualStack = numberIn(value) == 0
		}
	}
	return err
}

func (s *Socket) getsockopt(level, name int, value unsafe.Pointer, size *uint32) error {
	answer := func(with []byte) error {
		*size = uint32(copy(unsafe.Slice((*byte)(value), *size), with))
		return nil
	}
	switch [2]int{level, name} {
	case [2]int{syscall.SOL_SOCKET, syscall.SO_ERROR}:
		errno, _ := s.report().(syscall.Errno) //nolint:errorlint // nothing here wraps
		number := int32(errno)
		return answer(bytesOf(&number))
	case [2]int{syscall.SOL_SOCKET, syscall.SO_PEERCRED}:
		if s.isUnix() {
			return answer(bytesOf(&syscall.Ucred{Pid: int32(syscall.Getpid()), Uid: uint32(syscall.Geteuid()), Gid: uint32(syscall.Getegid())}))
		}
	case [2]int{syscall.SOL_SOCKET, syscall.SO_ACCEPTCONN}:
		return errUnsimulated
	case [2]int{syscall.IPPROTO_TCP, syscall.TCP_INFO}:
		if s.isTCP() {
			info := s.tcpInfo()
			return answer(bytesOf(&info))
		}
	}
	return s.askKernel(func(fd uintptr) syscall.Errno {
		_, _, errno := syscall.RawSyscall6(syscall.SYS_GETSOCKOPT, fd, uintptr(level), uintptr(name), uintptr(value), uintptr(unsafe.Pointer(size)), 0)
		return errno
	})
}

// tcpInfo describes a quiet connection over loopback. Its counters stay at zero.
func (s *Socket) tcpInfo() syscall.TCPInfo {
	const established, finWait2, closed, closeWait, listen = 1, 5, 7, 8, 10
	info := syscall.TCPInfo{State: established, Rto: 204_000, Rtt: 20, Rttvar: 10,
		Snd_mss: 32_768, Rcv_mss: 536, Advmss: 65_483, Pmtu: 65_535, Snd_cwnd: 10, Reordering: 3}
	switch {
	case s.listening:
		return syscall.TCPInfo{State: listen}
	case s.peer == nil || s.broken || s.ended() && s.writeShut:
		info.State = closed
	case s.ended():
		info.State = closeWait
	case s.writeShut:
		info.State = finWait2
	}
	return info
}

func (s *Socket) askKernel(ask func(fd uintptr) syscall.Errno) error {
	fd, _, errno := syscall.RawSyscall(syscall.SYS_SOCKET, uintptr(s.family), uintptr(s.sotype|syscall.SOCK_CLOEXEC), 0)
	if errno != 0 {
		return errUnsimulated
	}
	for o := s.options; o != nil; o = o.earlier {
		_ = o.apply(fd) // if it fails, the answer is the default
	}
	errno = ask(fd)
	_, _, _ = syscall.RawSyscall(syscall.SYS_CLOSE, fd, 0, 0)
	if errno != 0 {
		return errno
	}
	return nil
}

func (o *option) apply(fd uintptr) syscall.Errno {
	_, _, errno := syscall.RawSyscall6(syscall.SYS_SETSOCKOPT, fd, uintptr(o.level), uintptr(o.name),
		uintptr(unsafe.Pointer(unsafe.SliceData(o.value))), uintptr(len(o.value)), 0)
	return errno
}
