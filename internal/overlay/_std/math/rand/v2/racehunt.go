package rand

import "runtime"

func rhDraw() uint64 {
	runtime.RhDraws()
	runtime.RhChance(true)
	return runtime_rand()
}
