//go:build !linux

package runtime

// rhForeignThreads can only see those that are calling Go.
func rhForeignThreads() bool { return extraMInUse.Load() > 0 }
