package shrink

import (
	"slices"

	"github.com/racehunt/racehunt/internal/runner"
	"github.com/racehunt/racehunt/internal/sched"
)

// Limits on the forks of one run, so that wide and long tests stay affordable.
const (
	maxWays  = 12
	maxForks = 20_000
)

// A fork is a way in which a run could have gone on, and did not.
type fork struct {
	step     int // the step that it would change, counted from 1
	made     int // how many of the run's choices come before it
	choice   sched.Choice
	preempts bool
	site     uint32 // of the step before it
}

// taken returns r's schedule as far as the fork, then the fork, then the usual policy.
func (f fork) taken(r *runner.Result) runner.Schedule {
	return r.Schedule.With(append(slices.Clone(r.Choices[:f.made]), f.choice))
}

// added returns r's whole schedule with the fork in it. Of two choices for one
// point the earlier counts, so the fork replaces any that is there.
func (f fork) added(r *runner.Result) runner.Schedule {
	return r.Schedule.With(slices.Insert(slices.Clone(r.Choices), f.made, f.choice))
}

// forks lists, in order, the latest forks of r before it failed.
func forks(r *runner.Result) []fork {
	var (
		all        []fork
		runnable   []int32
		last       sched.Record
		step, made int
	)
	key := func(task int32) uint64 { return r.Goroutines[task].Key }
	value := func(at sched.Record, v int32) {
		if v != at.Arg {
			all = append(all, fork{step: step, made: made, choice: sched.Choice{After: key(at.Task), Step: at.Step, Value: v}})
		}
	}
	for _, at := range r.Records {
		if at.Op == sched.MarkFail || int(at.Task) >= len(r.Goroutines) {
			break
		}
		if !at.Op.IsMark() {
			step++
		}
		switch decided := at.Flags&sched.Decided != 0; {
		case at.Op == sched.MarkWake && int(at.Arg) < len(r.Goroutines):
			runnable = append(runnable, at.Arg)
		case at.Op == sched.MarkBlock || at.Op == sched.MarkExit:
			runnable = slices.DeleteFunc(runnable, func(task int32) bool { return task == at.Task })
		case !decided:
		case at.Op == sched.OpChoose:
			for v := range int32(min(at.Object, maxWays)) {
				value(at, v)
			}
		case at.Op == sched.MarkOption:
			least, most := at.Options()
			value(at, least)
			value(at, most)
		case at.Op == sched.MarkCase:
			for v := range int32(64) {
				if at.Object&(1<<v) != 0 {
					value(at, v)
				}
			}
		default:
			ways := slices.Clone(runnable[:min(len(runnable), maxWays/2)])
			ways = append(ways, runnable[max(len(ways), len(runnable)-maxWays/2):]...)
			if at.Flags&sched.TimerReady != 0 {
				ways = append(ways, 0)
			}
			// A goroutine that was left without a preemption had offered to yield.
			busy := slices.Contains(runnable, last.Task) && (at.Task == last.Task || at.Flags&sched.Preempted != 0)
			for _, task := range ways {
				if task != at.Task {
					all = append(all, fork{step: step, made: made, site: last.Site, preempts: busy && task != last.Task,
						choice: sched.Choice{After: key(last.Task), Step: last.Step, Run: key(task)}})
				}
			}
		}
		if at.Flags&sched.Departed != 0 {
			made++
		}
		if !at.Op.IsMark() {
			last = at
		}
		if len(all) > 2*maxForks {
			all = slices.Delete(all, 0, maxForks)
		}
	}
	return all
}

// preemptedSites returns the sites of the steps after which r was preempted.
func preemptedSites(r *runner.Result) (sites []uint32) {
	var last sched.Record
	for _, at := range r.Records {
		if at.Flags&sched.Preempted != 0 {
			sites = append(sites, last.Site)
		}
		if !at.Op.IsMark() {
			last = at
		}
	}
	return sites
}
