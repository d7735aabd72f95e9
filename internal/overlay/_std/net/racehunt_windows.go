package net

import (
	"context"
	"syscall"
)

func rhSocket(context.Context, string, int, int, bool, sockaddr, sockaddr, rhControl) (*netFD, error) {
	rhOutside("opens a socket, which is not simulated on Windows")
	return nil, syscall.EWINDOWS
}
