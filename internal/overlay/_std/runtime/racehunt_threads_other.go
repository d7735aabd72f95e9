//go:build !linux

package runtime

// RhForeignThreads can only see those that are calling Go.
func RhForeignThreads() bool { return extraMInUse.Load() > 0 }

func rhThreadSleeps(uint64) bool { return false }
