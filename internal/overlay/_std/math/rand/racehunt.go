package rand

import "runtime"

func rhDraw() uint64 {
	runtime.RhDraws()
	runtime.RhChance(true)
	return runtime_rand()
}

func rhSeeded(seed int64) bool { return runtime.RhSeeded(seed) }

func (rng *rngSource) rhOr(own uint64) uint64 {
	if rng.rhLoose && runtime.RhLoosens() {
		return rhDraw()
	}
	return own
}
