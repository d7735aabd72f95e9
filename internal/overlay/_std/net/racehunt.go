package net

import (
	"context"
	"internal/nettrace"
	"runtime"
	"syscall"
)

// rhControl is a Dialer's or ListenConfig's ControlContext.
type rhControl = func(context.Context, string, string, syscall.RawConn) error

func rhControlled() bool   { return runtime.RhControlled() }
func rhOutside(why string) { runtime.RhOutside(why) }
func rhRemote(why string)  { runtime.RhRemote(why) }

// rhNoteAddresses is told of each real socket's own address, or of where it is about to dial.
func rhNoteAddresses(own, remote Addr) {
	if runtime.RhWorker().Mode == "" {
		return
	}
	if hash, _, ok := rhHashAddress(own); ok {
		runtime.RhListens(hash)
	}
	if hash, loopback, ok := rhHashAddress(remote); ok {
		runtime.RhDials(hash, loopback)
	}
}

func rhHashAddress(addr Addr) (hash uint16, loopback, ok bool) {
	local := func(ip IP) bool { return len(ip) == 0 || ip.IsLoopback() || ip.IsUnspecified() }
	switch a := addr.(type) {
	case *TCPAddr:
		if a != nil {
			return uint16(a.Port), local(a.IP), true
		}
	case *UDPAddr:
		if a != nil {
			return uint16(a.Port), local(a.IP), true
		}
	case *UnixAddr:
		if a != nil {
			for _, c := range []byte(a.Name) {
				hash = hash*31 + uint16(c)
			}
			return hash, true, true
		}
	}
	return 0, false, false
}

// rhResolve knows one name, and asks nobody about it.
func rhResolve(host string, trace *nettrace.Trace) []IPAddr {
	if !stringsEqualFold(host, "localhost") && !stringsEqualFold(host, "localhost.") {
		rhRemote("looks up the host " + host)
	}
	addrs := []IPAddr{{IP: IPv4(127, 0, 0, 1)}, {IP: ParseIP("::1")}}
	if trace != nil && trace.DNSDone != nil {
		trace.DNSDone(ipAddrsEface(addrs), false, nil)
	}
	return addrs
}

func rhResolveHost(host string) (addrs []string) {
	for _, addr := range rhResolve(host, nil) {
		addrs = append(addrs, addr.String())
	}
	return addrs
}
