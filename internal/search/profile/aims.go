package profile

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/racehunt/racehunt/internal/sched"
)

// maxAims keeps a profile small, since it travels with every request.
const maxAims = 48

// A site is a place in the program, as a target for timers.
type site struct {
	visits int    // the most in one trace with a timer in reach
	timer  uint32 // whose waiter touches what it does, or 0
	window bool   // it writes what its goroutine has just read

	suspected bool
}

func (b *Builder) site(at uint32) *site {
	if b.sites[at] == nil {
		b.sites[at] = &site{}
	}
	return b.sites[at]
}

// addAims takes the accesses to one object.
func (b *Builder) addAims(accesses []access) {
	// Two waiters are enough for every goroutine to have one that is not itself.
	var waiters []access
	for _, a := range accesses {
		if a.timer != 0 && (len(waiters) == 0 || len(waiters) == 1 && a.task != waiters[0].task) {
			waiters = append(waiters, a)
		}
	}
	read, sites := map[int32]bool{}, map[uint32]bool{}
	for _, a := range accesses {
		if a.task == 0 {
			continue
		}
		s := b.site(a.site)
		if i := slices.IndexFunc(waiters, func(w access) bool { return w.task != a.task }); i >= 0 {
			s.timer = cmp.Or(s.timer, waiters[i].timer)
		}
		s.window = s.window || read[a.task] && !a.op.Reads()
		if read[a.task] = a.op.Reads(); a.timer == 0 {
			sites[a.site] = true
		}
	}
	if len(sites) > 1 {
		sorted := slices.Sorted(maps.Keys(sites))
		b.objects[fmt.Sprint(sorted)] = sorted
	}
}

// timers returns each site's timer. Some sites are reached only if the timer has
// not fired, so no trace shows them with its waiter: they go by their object's others.
func (b *Builder) timers() map[uint32]uint32 {
	timers := map[uint32]uint32{}
	for at, s := range b.sites {
		timers[at] = s.timer
	}
	for _, name := range slices.Sorted(maps.Keys(b.objects)) {
		sites := b.objects[name]
		if i := slices.IndexFunc(sites, func(at uint32) bool { return b.sites[at].timer != 0 }); i >= 0 {
			for _, at := range sites {
				timers[at] = cmp.Or(timers[at], b.sites[sites[i]].timer)
			}
		}
	}
	return timers
}

// bestAims puts windows first, and then the sites that take the fewest schedules to try.
func (b *Builder) bestAims() (aims []sched.Aim) {
	for at, timer := range b.timers() {
		if visits := b.sites[at].visits; timer != 0 && visits > 0 {
			aims = append(aims, sched.Aim{Site: at, Timer: timer, Count: visits})
		}
	}
	rank := func(a sched.Aim) int {
		if b.sites[a.Site].window {
			return 0
		}
		return 1
	}
	slices.SortFunc(aims, func(x, y sched.Aim) int {
		return cmp.Or(rank(x)-rank(y), x.Count-y.Count, cmp.Compare(x.Site, y.Site))
	})
	return favour(aims, maxAims, func(a sched.Aim) bool { return b.suspected(a.Site) })
}
