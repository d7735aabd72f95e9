package loopback

import (
	"runtime"
	"syscall"
)

// Control messages say more about a datagram than its data and its address.

const (
	udpCork       = 1
	soZeroCopy    = 60
	loopbackIndex = 1
	usualHops     = 64
)

// readExtras reads those of a send. Most of what IP can be told does not show on loopback.
func readExtras(control []byte) (with extras, err error) {
	for len(control) >= syscall.SizeofCmsghdr {
		var header syscall.Cmsghdr
		copy(bytesOf(&header), control)
		if header.Len < syscall.SizeofCmsghdr || header.Len > uint64(len(control)) {
			return with, syscall.EINVAL
		}
		data := control[syscall.SizeofCmsghdr:header.Len]
		switch kind := [2]int32{header.Level, header.Type}; kind {
		case [2]int32{syscall.SOL_SOCKET, syscall.SCM_RIGHTS}, [2]int32{syscall.SOL_SOCKET, syscall.SCM_CREDENTIALS}:
			return with, errUnsimulated
		case [2]int32{syscall.IPPROTO_UDP, udpSegment}:
			with.segment = given{numberIn(data), true}
		case [2]int32{syscall.IPPROTO_IP, syscall.IP_TOS}:
			with.v4.class = given{numberIn(data), true}
		case [2]int32{syscall.IPPROTO_IP, syscall.IP_TTL}:
			with.v4.hops = given{numberIn(data), true}
		case [2]int32{syscall.IPPROTO_IPV6, syscall.IPV6_TCLASS}:
			with.v6.class = given{numberIn(data), true}
		case [2]int32{syscall.IPPROTO_IPV6, syscall.IPV6_HOPLIMIT}:
			with.v6.hops = given{numberIn(data), true}
		}
		control = control[min(len(control), syscall.CmsgSpace(len(data))):]
	}
	return with, nil
}

// fill gives m what the send and the socket's options say of its IP header.
func (s *Socket) fill(m *message, with extras) {
	class := with.v6.class.or(s.option(syscall.IPPROTO_IPV6, syscall.IPV6_TCLASS))
	hops := with.v6.hops.or(s.option(syscall.IPPROTO_IPV6, syscall.IPV6_UNICAST_HOPS))
	if m.to.Addr().Is4() {
		class = with.v4.class.or(s.option(syscall.IPPROTO_IP, syscall.IP_TOS))
		hops = with.v4.hops.or(s.option(syscall.IPPROTO_IP, syscall.IP_TTL))
	}
	if hops <= 0 {
		hops = usualHops
	}
	m.class, m.hops, m.sent = uint8(max(class, 0)), uint8(hops), runtime.RhWallTime()
}

// describe writes the control messages that s has asked for, in the kernel's order.
func (s *Socket) describe(m *message, control []byte, h *syscall.Msghdr) {
	put := func(level, option int, kind int32, data []byte) {
		used := int(h.Controllen)
		switch {
		case s.option(level, option) == 0:
		case used+syscall.CmsgLen(len(data)) > len(control):
			h.Flags |= syscall.MSG_CTRUNC
		default:
			header := syscall.Cmsghdr{Level: int32(level), Type: kind, Len: uint64(syscall.CmsgLen(len(data)))}
			copy(control[used:], bytesOf(&header))
			copy(control[used+syscall.CmsgLen(0):], data)
			h.SetControllen(min(used+syscall.CmsgSpace(len(data)), len(control)))
		}
	}
	ip, class, hops := m.to.Addr(), int32(m.class), int32(m.hops)
	micros, nanos := syscall.NsecToTimeval(m.sent), syscall.NsecToTimespec(m.sent)
	put(syscall.SOL_SOCKET, syscall.SO_TIMESTAMP, syscall.SCM_TIMESTAMP, bytesOf(&micros))
	put(syscall.SOL_SOCKET, syscall.SO_TIMESTAMPNS, syscall.SCM_TIMESTAMPNS, bytesOf(&nanos))
	put(syscall.IPPROTO_IPV6, syscall.IPV6_RECVPKTINFO, syscall.IPV6_PKTINFO,
		bytesOf(&syscall.Inet6Pktinfo{Addr: ip.As16(), Ifindex: loopbackIndex}))
	if ip.Is4() {
		put(syscall.IPPROTO_IP, syscall.IP_PKTINFO, syscall.IP_PKTINFO,
			bytesOf(&syscall.Inet4Pktinfo{Ifindex: loopbackIndex, Spec_dst: ip.As4(), Addr: ip.As4()}))
	}
	switch {
	case runtime.RhFirstModel():
	case ip.Is4():
		put(syscall.IPPROTO_IP, syscall.IP_RECVTTL, syscall.IP_TTL, bytesOf(&hops))
		put(syscall.IPPROTO_IP, syscall.IP_RECVTOS, syscall.IP_TOS, bytesOf(&m.class))
	default:
		put(syscall.IPPROTO_IPV6, syscall.IPV6_RECVHOPLIMIT, syscall.IPV6_HOPLIMIT, bytesOf(&hops))
		put(syscall.IPPROTO_IPV6, syscall.IPV6_RECVTCLASS, syscall.IPV6_TCLASS, bytesOf(&class))
	}
}

// lacks reports whether an option would change what a socket does in a way that is not simulated.
func lacks(level, name int) bool {
	const recvOriginal6 = 74
	switch [2]int{level, name} {
	case [2]int{syscall.IPPROTO_UDP, udpCork}, [2]int{syscall.SOL_SOCKET, soZeroCopy},
		[2]int{syscall.SOL_SOCKET, syscall.SO_TIMESTAMPING},
		[2]int{syscall.IPPROTO_IP, syscall.IP_RECVORIGDSTADDR}, [2]int{syscall.IPPROTO_IPV6, recvOriginal6}:
		return true
	}
	return false
}
