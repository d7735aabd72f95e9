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

// rhResolve knows one name, and asks nobody about it.
func rhResolve(host string, trace *nettrace.Trace) []IPAddr {
	if !stringsEqualFold(host, "localhost") && !stringsEqualFold(host, "localhost.") {
		rhOutside("looks up the host " + host)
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
