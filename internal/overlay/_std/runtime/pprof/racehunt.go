package pprof

import "runtime"

// rhDetach lets the caller act uncontrolled until it calls the result.
func rhDetach() (attach func()) {
	task := runtime.RhDetach()
	return func() { runtime.RhAttach(task) }
}
