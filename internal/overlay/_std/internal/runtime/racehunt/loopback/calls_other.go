//go:build unix && !linux

package loopback

import "syscall"

const (
	soReusePort          = syscall.SO_REUSEPORT
	soForceReceiveBuffer = -1
)

func (*Socket) fill(*message, extras) {}
