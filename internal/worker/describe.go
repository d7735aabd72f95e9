package worker

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/racehunt/racehunt/internal/sched"
	"github.com/racehunt/racehunt/internal/worker/wire"
)

// failure converts all of f but its stack, which describe does.
func (w *worker) failure(f sched.Failure) wire.Failure {
	out := wire.Failure{Fault: f.Fault, Rule: f.Rule, Message: f.Message, Step: f.Step, Stack: f.Stack}
	if f.Value != nil {
		out.Message = fmt.Sprint(f.Value)
	}
	if f.Task != nil {
		out.Goroutine = f.Task.Index
	}
	return out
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
	run.Choices, run.Events = s.Choices, s.Events
	run.Failure.Stack = stack(run.Failure.Stack, 0)
	run.Escape.Stack = stack(run.Escape.Stack, 0)
	for i, hint := range run.Hints {
		run.Hints[i].Stack = stack(hint.Stack, 0)
	}
	if trace {
		run.Records = s.Records
		for i, r := range s.Records {
			run.Records[i].Stack = stack(r.Stack, r.Site)
		}
	}
	for _, t := range s.Tasks {
		g := wire.Goroutine{Key: t.Key, Parent: t.Parent, Name: t.Name, Baseline: t.Baseline(),
			Func: funcName(t.Entry), Origin: stack(t.Origin.Stack, t.Origin.Site)}
		if t.G != 0 && t.State != sched.Exited {
			var pcs []uintptr
			pcs, g.WaitsFor = w.Inspect(t)
			g.Alive, g.Stack = true, w.symbols.stack(pcs)
			if run.End == sched.Finished {
				g.Leak = w.leak(t)
			}
		}
		run.Goroutines = append(run.Goroutines, g)
	}
	return &run
}

// leaks returns the kinds of goroutine that the schedule has left behind.
func (w *worker) leaks(s *sched.Scheduler) (kinds []string) {
	if s == nil {
		return nil
	}
	for t := s.Living(); t != nil; t = t.Next() {
		if kind := w.leak(t); kind != "" && !slices.Contains(kinds, kind) {
			kinds = append(kinds, kind)
		}
	}
	slices.Sort(kinds)
	return kinds
}

// keepAlive lists the packages whose goroutines wait, by design, on idle connections.
var keepAlive = []string{"net/http.", "net/http/", "golang.org/x/net/http2."}

// leak names a surviving goroutine by the program's outermost function on its
// stack, or returns "" if it is no leak.
func (w *worker) leak(t *sched.Task) string {
	if t.Baseline() {
		return ""
	}
	pcs, _ := w.Inspect(t)
	idle, outermost := false, ""
	for _, f := range slices.Backward(w.symbols.frames(pcs)) {
		if slices.ContainsFunc(keepAlive, func(pkg string) bool { return strings.HasPrefix(f.Func, pkg) }) {
			idle = true
		} else if !f.Std {
			return f.Func
		} else if outermost == "" && !strings.Contains(f.Func, ".gowrap") {
			outermost = f.Func
		}
	}
	if idle {
		return ""
	}
	return cmp.Or(outermost, funcName(t.Entry))
}
