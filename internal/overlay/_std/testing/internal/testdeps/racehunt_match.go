package testdeps

type rhMatch struct{ pattern, name string }

// rhMatches holds the answers to -run and -skip, which cost more than a small test does.
var rhMatches = map[rhMatch]bool{}

// rhMostMatches keeps names that change with each run from filling the memory.
const rhMostMatches = 1 << 16

func (m rhMatch) keep(matches *bool, err *error) {
	if *err == nil && len(rhMatches) < rhMostMatches {
		rhMatches[m] = *matches
	}
}
