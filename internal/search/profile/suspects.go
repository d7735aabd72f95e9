package profile

import "slices"

// Suspect has the profile favour the objects and timers that a site touches.
func (b *Builder) Suspect(site uint32) { b.site(site).suspected = true }

func (b *Builder) suspected(sites ...uint32) bool {
	return slices.ContainsFunc(sites, func(at uint32) bool { return b.sites[at] != nil && b.sites[at].suspected })
}

// favour returns the first few of the ranked items. If only some are suspected,
// repeats of those come first, and make up at least half of the result.
func favour[T any](ranked []T, few int, suspected func(T) bool) []T {
	suspects := slices.DeleteFunc(slices.Clone(ranked), func(item T) bool { return !suspected(item) })
	best := ranked[:min(len(ranked), few)]
	if len(suspects) == 0 || len(suspects) == len(ranked) {
		return best
	}
	return append(slices.Repeat(suspects, len(best)/len(suspects)+1)[:len(best)], best...)
}
