//go:build !linux

package os

// Only on Linux can a schedule follow a subprocess.
func rhStarted(int) { rhOutside("starts a subprocess") }

func (p *Process) rhAwait() { rhOutside("waits for a process") }
