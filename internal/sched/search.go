package sched

// ProfileRuns is how many schedules come before a test's profile is known.
const ProfileRuns = 8

// A Search turns a schedule's number into its plan.
type Search struct {
	Seed     uint64
	Strategy Strategy // Scripted stands for auto, the mix
}

// mix is what auto rotates through. SURW is the best on most bugs; the others
// are there for what its profile misses. The length is prime, so that no shard
// count pairs a shard with one strategy.
var mix = [...]Strategy{
	SURW, SURW, Random, SURW, POS, SURW,
	PCT, SURW, SURW, SURW, SURW,
}

// Plan returns schedule number index, as a variation of base. Number 0 is the
// usual policy alone, whatever the seed.
func (s Search) Plan(base Plan, index int) Plan {
	plan := base
	plan.Index = index
	if index == 0 {
		return plan
	}
	rand := Rand(Mix(s.Seed, uint64(index)))
	plan.Seed, plan.Data, plan.Strategy = rand.Next(), rand.Next(), s.Strategy
	auto := s.Strategy == Scripted
	if auto {
		plan.Strategy = mix[(index-1)%len(mix)]
	}
	aims := base.Profile != nil && len(base.Profile.Aims) > 0
	switch {
	case index < ProfileRuns:
		// The profile must see what timers wake, even those that are stopped in time.
		plan.Timing = [...]Timing{Eager, Anytime, Patient}[index%3]
		if plan.Strategy == SURW {
			plan.Strategy = POS
		}
	case index%2 == 0 && aims:
		plan.Timing, plan.Aim = Aimed, s.aim(base.Profile.Aims, (index-ProfileRuns)/2, &rand)
		// PCT may not yet have let the waiter start to wait.
		if auto && plan.Strategy == PCT {
			plan.Strategy = POS
		}
	case aims && plan.Strategy == SURW && rand.Below(2) == 0:
		plan.Timing, plan.Aim = Eager, base.Profile.Aims[rand.Below(len(base.Profile.Aims))]
	default:
		plan.Timing = [...]Timing{Patient, Patient, Tardy, Anytime, Anytime, Anytime}[rand.Below(6)]
	}
	return plan
}

const (
	// maxSweep is how many visits to one site a sweep tries before it moves on.
	maxSweep = 512
	// stride is a prime above any count, so its multiples reach every visit once.
	stride = 2654435761
)

// aim returns the target of the given aimed schedule. Three in four sweep through
// every visit to every site without repeats. The others keep coming back to quiet
// sites and to the ends of loops, where bugs gather.
func (s Search) aim(aims []Aim, shot int, rand *Rand) Aim {
	if shot%4 == 3 {
		aim := aims[rand.Below(len(aims))]
		aim.Count = [...]int{1, aim.Count, 1 + rand.Below(aim.Count)}[rand.Below(3)]
		return aim
	}
	length := 0
	for _, aim := range aims {
		length += min(aim.Count, maxSweep)
	}
	sweeps, at := (shot-shot/4)/length, (shot-shot/4)%length
	for ; at >= min(aims[0].Count, maxSweep); aims = aims[1:] {
		at -= min(aims[0].Count, maxSweep)
	}
	aim := aims[0]
	nth := uint64(sweeps*min(aim.Count, maxSweep)+at) + s.Seed%stride
	aim.Count = 1 + int(nth%uint64(aim.Count)*stride%uint64(aim.Count))
	return aim
}
