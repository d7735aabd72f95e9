package search

import (
	"slices"
	"strings"

	"github.com/racehunt/racehunt/internal/judge"
	"github.com/racehunt/racehunt/internal/probe"
	"github.com/racehunt/racehunt/internal/runner"
	"github.com/racehunt/racehunt/internal/sched"
	"github.com/racehunt/racehunt/internal/worker/wire"
)

// fruitlessRepeats ends the search of a type whose faults cannot be steered around.
// A repeat costs as much as a hundred schedules that pass.
const fruitlessRepeats = 64

// avoid deals with a repeat of a fault of invented calls. If it needed only two
// methods at once, later uses keep those apart, and so reach what lies behind it.
func (s *Search) avoid(overlap string) {
	if overlap != "" {
		s.Avoided, s.Fruitless = append(slices.Clip(s.Avoided), overlap), 0
	} else {
		s.Fruitless++
	}
	s.Done = s.Done || s.Fruitless >= fruitlessRepeats
}

// steering returns the parameters that tell n schedules what to avoid.
func (s *Search) steering(n int) (columns []wire.Column) {
	for _, name := range append([]string{probe.Overlap}, s.Avoided...) {
		columns = append(columns, wire.Column{Name: name, Values: slices.Repeat([]int{1}, n)})
	}
	return columns
}

// unsteer takes out of r what steering has added, since it goes the same way
// without. It returns the two methods that overlapped, if there were just two.
func unsteer(r *runner.Result) (overlap string) {
	r.Schedule.Params = nil
	if i := slices.IndexFunc(r.Files, func(f sched.File) bool { return f.Name == probe.Overlap }); i >= 0 {
		overlap = string(r.Files[i].Data)
		r.Files = slices.Delete(r.Files, i, i+1)
	}
	return overlap
}

// sharesAccess reports whether two data races have one side in common. Invented calls
// pit a line that lacks its lock against every other that touches the variable.
// A side that is in no line of the program, as when a result is read, counts as common.
func sharesAccess(known, later *wire.Fault) bool {
	if later == nil || known.Kind != sched.Race || later.Kind != sched.Race {
		return false
	}
	if known.Rule != "" && later.Rule == "" { // one that breaks no promise must not hide one that does
		return false
	}
	return len(known.Where) == 1 && len(later.Where) == 1 || slices.ContainsFunc(known.Where, func(a wire.Frame) bool {
		return slices.ContainsFunc(later.Where, func(b wire.Frame) bool { return a.Func == b.Func && a.Line == b.Line })
	})
}

// accountsFor reports whether methods that are known not to be atomic are all
// among those that a later fault blames.
func accountsFor(known, later *wire.Fault) bool {
	if later == nil {
		return false
	}
	culprits, ok1 := strings.CutPrefix(known.Rule, probe.AtomicRule)
	suspects, ok2 := strings.CutPrefix(later.Rule, probe.AtomicRule)
	return ok1 && ok2 && !slices.ContainsFunc(strings.Fields(culprits), func(method string) bool {
		return !slices.Contains(strings.Fields(suspects), method)
	})
}

// maxUnrepeated is how many races may be passed over before one counts as it is.
const maxUnrepeated = 8

// passesOver reports whether the search goes on as if a race of invented calls had not
// shown, because a new process did not show it. The detector remembers only a few
// accesses of each word, so a use with fewer calls is likely to give one that replays.
func (s *Search) passesOver(c judge.Case, v judge.Verdict) bool {
	unrepeated := v.Ruling == judge.CarriedOver || v.Finding != nil && v.Finding.Flaky
	if !s.Test.Invented || !unrepeated || c.Fault.Kind != sched.Race || s.Unrepeated >= maxUnrepeated {
		return false
	}
	s.Unrepeated++
	s.note("one use showed this, but not again in a new process: %s", c.Fault.Message)
	return true
}
