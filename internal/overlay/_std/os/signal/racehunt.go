package signal

import "runtime"

// rhDetach takes the caller out of control until it calls the result. The
// goroutines that receive signals start and answer meanwhile, and they wait for
// the system, not for the program.
func rhDetach() (attach func()) {
	task := runtime.RhDetach()
	return func() { runtime.RhAttach(task) }
}
