package view

import "golang.org/x/sys/unix"

const arch = unix.AUDIT_ARCH_AARCH64

// This processor has only the calls that start from a descriptor.
func addOlderRules(map[uint32]rule) {}
