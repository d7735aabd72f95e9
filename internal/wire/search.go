package wire

import "github.com/racehunt/racehunt/internal/sched"

// ProfileRuns is how many schedules come before a test's profile is known.
const ProfileRuns = 8

// A Search turns a schedule's number into its plan.
type Search struct {
	Seed     uint64
	Strategy sched.Strategy // Scripted stands for auto, the mix
}

// mix is what auto rotates through. Its length is prime, so that no shard
// count pairs a shard with one strategy.
var mix = [...]sched.Strategy{
	sched.POS, sched.SURW, sched.PCT, sched.Random, sched.SURW, sched.POS,
	sched.PCT, sched.SURW, sched.POS, sched.Random, sched.SURW,
}

// Plan returns schedule number index, as a variation of base. Number 0 is the
// usual policy alone, whatever the seed.
func (s Search) Plan(base sched.Plan, index int) sched.Plan {
	plan := base
	plan.Index = index
	if index == 0 {
		return plan
	}
	rand := sched.Rand(sched.Mix(s.Seed, uint64(index)))
	plan.Seed, plan.Data, plan.Strategy = rand.Next(), rand.Next(), s.Strategy
	if s.Strategy == sched.Scripted {
		plan.Strategy = mix[(index-1)%len(mix)]
	}
	plan.Timing = [...]sched.Timing{sched.Patient, sched.Anytime, sched.Aimed}[rand.Below(3)]
	if index < ProfileRuns {
		// The profile must see what timers wake, even those that are stopped in time.
		plan.Timing = [...]sched.Timing{sched.Anytime, sched.Patient}[index%3/2]
		if plan.Strategy == sched.SURW {
			plan.Strategy = sched.POS
		}
	}
	return plan
}
