package rand

import "runtime"

func rhDraw() uint64 {
	runtime.RhVary()
	return runtime_rand()
}
