package rand

import "runtime"

func rhDraw() uint64 {
	runtime.RhDraws()
	return runtime_rand()
}
