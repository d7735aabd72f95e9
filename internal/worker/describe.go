package worker

import (
	"fmt"

	"github.com/racehunt/racehunt/internal/sched"
	"github.com/racehunt/racehunt/internal/worker/wire"
)

// faults returns the failures as the supervisor takes them. Their stacks are still the schedule's.
func faults(failures ...sched.Failure) (all []*wire.Fault) {
	for _, f := range failures {
		fault := &wire.Fault{Kind: f.Kind, Rule: f.Rule, Message: f.Message, Test: nameOf(f.Test), Stack: f.Stack, Record: f.Record}
		if f.Value != nil {
			fault.Message = fmt.Sprint(f.Value)
		}
		all = append(all, fault)
	}
	return all
}

func nameOf(test *sched.Test) string {
	if test == nil {
		return ""
	}
	return test.Name
}

// describe completes run, turning the schedule's stacks into the worker's.
func (w *worker) describe(run wire.Run, s *sched.Scheduler, trace bool) *wire.Run {
	if s == nil {
		return &run
	}
	stack := func(id, site uint32) uint32 {
		if id != 0 {
			return w.symbols.stack(s.Stacks[id-1])
		}
		return w.symbols.site(site)
	}
	run.Choices, run.Events, run.Tests, run.Stopper = s.Choices, s.Events, s.Tests, nameOf(s.Stopper)
	for _, fault := range run.Faults {
		fault.Stack = stack(fault.Stack, 0)
	}
	run.Escape.Stack = stack(run.Escape.Stack, 0)
	for i, hint := range run.Hints {
		run.Hints[i].Stack = stack(hint.Stack, 0)
	}
	if trace {
		run.Records, run.Leftovers = s.Records, s.Leftovers()
		for i, r := range s.Records {
			run.Records[i].Stack = stack(r.Stack, r.Site)
		}
	} else if run.End == sched.Finished && len(run.Leaks) == 0 {
		return &run
	}
	for _, t := range s.Tasks {
		g := wire.Goroutine{Key: t.Key, Parent: t.Parent, Name: t.Name, Resident: t.Resident(),
			Func: funcName(t.Entry), Origin: stack(t.Origin.Stack, t.Origin.Site), Test: t.Test.Place()}
		if t.G != 0 && t.State != sched.Exited && !s.Rehearsed(t) {
			var pcs []uintptr
			pcs, g.WaitsFor = w.Inspect(t)
			g.Alive, g.Stack = true, w.symbols.stack(pcs)
			if len(run.Leaks) > 0 {
				g.Leak = w.leak(t)
			}
		}
		run.Goroutines = append(run.Goroutines, g)
	}
	return &run
}
