package runtime

// A generator that init seeds from the clock, or by chance, can give any numbers.
// Left alone it would give the same in every new process, and in a warm one
// whatever earlier schedules had left. So its numbers are drawn like any others.
// The supervisor tells such generators from those with a fixed seed, by starting twice.

var rhSeeds struct {
	given [64]int64
	count int
	loose uint64 // a bit for each whose seed differs from start to start
}

// RhSeeded is told of each seed, and reports whether its generator is loose.
func RhSeeded(seed int64) bool {
	s := &rhSeeds
	if !rhDriver.oneP || rhDriver.phase != rhBooting || s.count == len(s.given) {
		return false
	}
	s.given[s.count] = seed
	s.count++
	return s.loose>>(s.count-1)&1 != 0
}

// RhSeeds returns those of init and the start of TestMain.
func RhSeeds() []int64 { return rhSeeds.given[:rhSeeds.count] }

// RhLoosens reports whether a loose generator's next number is to be drawn.
// Schedules that were saved with a fixed clock had fixed seeds too.
func RhLoosens() bool { return rhInScheduleCaller() != nil && !rh.plan.FixedPhase }
