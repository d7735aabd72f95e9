//go:build !linux

package waits

// Own reports whether only this process can make a descriptor ready, and whether changes to files do.
func Own(int) (own, watchesFiles bool) { return false, false }
