//go:build unix && !linux

package loopback

import "syscall"

const soReusePort = syscall.SO_REUSEPORT
