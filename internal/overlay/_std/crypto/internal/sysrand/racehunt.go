package sysrand

import "runtime"

func rhFill(b []byte) bool { return runtime.RhFill(b) }
