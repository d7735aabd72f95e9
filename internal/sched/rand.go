package sched

// Rand is a SplitMix64 generator; its value is its whole state.
type Rand uint64

const golden = 0x9e3779b97f4a7c15

// Next returns the next 64 bits.
func (r *Rand) Next() uint64 {
	*r += golden
	return scramble(uint64(*r))
}

// Below returns a number in [0, n), for n of at most 32 bits.
func (r *Rand) Below(n int) int { return int(r.Next() >> 32 * uint64(n) >> 32) }

// Mix hashes two values into one.
func Mix(a, b uint64) uint64 { return scramble(scramble(a+golden) + b) }

func scramble(z uint64) uint64 {
	z = (z ^ z>>30) * 0xbf58476d1ce4e5b9
	z = (z ^ z>>27) * 0x94d049bb133111eb
	return z ^ z>>31
}
