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

// calls is the subject of a search whose test racehunt has made up.
type calls struct {
	usersTest
	search *Search
}

// Steering keeps invented calls away from the faults that are known.
type Steering struct {
	Avoided   []string // the pairs of methods that are kept apart
	Fruitless int      // the repeats since the latest of those
}

// wantsDetector is true since the calls differ each time.
func (calls) wantsDetector() bool { return true }

// limit leaves it to the test itself to watch what the calls leave behind.
func (calls) limit(l *sched.Limits) { l.Drain, l.Spin = 1, int64(probe.Spin) }

func (calls) instruct(j *judge.Judge) {
	j.Invented, j.Package = true, nil
	j.Alike = func(known, later *wire.Fault) bool { return accountsFor(known, later) || sharesAccess(known, later) }
}

// params tells the schedules what to avoid.
func (c calls) params(slots []slot) (columns []wire.Column) {
	for _, name := range append([]string{probe.Overlap}, c.search.Steering.Avoided...) {
		columns = append(columns, wire.Column{Name: name, Values: slices.Repeat([]int{1}, len(slots))})
	}
	return columns
}

// saw deals with a repeat of a fault. If it needed only two methods at once,
// later uses keep those apart, and so reach what lies behind it.
func (c calls) saw(r *runner.Result) {
	s, overlap := c.search, unsteer(r)
	switch {
	case !s.isRepeat(r):
	case overlap != "":
		s.Steering = Steering{Avoided: append(slices.Clip(s.Steering.Avoided), overlap)}
	default:
		s.Steering.Fruitless++
		s.Done = s.Done || s.Steering.Fruitless >= fruitlessRepeats
	}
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
