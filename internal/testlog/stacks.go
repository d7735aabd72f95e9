package testlog

import (
	"regexp"
	"slices"
	"strings"

	"github.com/racehunt/racehunt/internal/runner"
	"github.com/racehunt/racehunt/internal/sched"
	"github.com/racehunt/racehunt/internal/worker/wire"
)

// This file compares the stacks in a log with those of a run here.

// A pair is a logged stack, and the one that would be its counterpart here.
type pair struct{ logged, found []wire.Frame }

// A comparison is of all the stacks of two reports.
type comparison struct {
	*source
	kind  sched.Kind
	pairs []pair
}

func (m *Matcher) sameStack(kind sched.Kind, logged, found []wire.Frame) bool {
	return comparison{m.source, kind, []pair{{logged, found}}}.samePlace(pair{logged, found})
}

// sameRace does not ask which access is the read, since one line can do both.
func (m *Matcher) sameRace(logged, found []runner.Access) bool {
	if len(found) < 2 {
		return false
	}
	logged = append(slices.Clip(logged), runner.Access{}) // a report can be cut short
	same := func(a, b runner.Access) bool {
		c := comparison{m.source, sched.Race, []pair{{logged[0].Stack, a.Stack}, {logged[1].Stack, b.Stack}, {logged[0].Created, a.Created}, {logged[1].Created, b.Created}}}
		return c.samePlace(c.pairs[0]) && c.samePlace(c.pairs[1])
	}
	return same(found[0], found[1]) || same(found[1], found[0])
}

// sameHang reports whether a run's goroutines are stuck where those of a dump are. A dump also has
// many that are only idle, so two lines must agree where both have two, and one must be a caller's.
func (m *Matcher) sameHang(dump [][]wire.Frame, r *runner.Result) bool {
	logged := slices.DeleteFunc(slices.Clone(dump), func(stack []wire.Frame) bool { return len(runner.Own(stack)) == 0 })
	inLog, stuck, agreed, called := map[string]bool{}, map[string]bool{}, map[string]bool{}, false
	for _, stack := range logged {
		inLog[runner.Place(stack)] = true
	}
	for _, g := range r.Goroutines {
		stack := r.Stacks[g.Stack]
		own := runner.Own(stack)
		if !g.Alive || len(own) == 0 {
			continue
		}
		same := slices.ContainsFunc(logged, func(was []wire.Frame) bool { return m.sameStack(sched.Deadlock, was, stack) })
		if same {
			agreed[runner.Place(stack)], called = true, called || slices.ContainsFunc(stack, isCaller)
		}
		if same || !isCaller(own[0]) {
			stuck[runner.Place(stack)] = true
		}
	}
	return called && len(agreed) >= min(2, len(inLog), len(stuck))
}

// isCaller tells a frame of a test, or of one that racehunt has made up.
func isCaller(f wire.Frame) bool {
	return strings.HasSuffix(f.File, "_test.go") || f.Func == "reflect.Value.Call"
}

// samePlace compares the program's innermost frames of two stacks.
func (c comparison) samePlace(p pair) bool {
	was, is := runner.Own(p.logged), runner.Own(p.found)
	switch {
	case len(was) == 0: // the log does not say
		return true
	case len(is) == 0 || !sameFunction(was[0], is[0]) || abs(is[0].Line-was[0].Line) > maxDrift:
		return false
	}
	return is[0].Line == was[0].Line || c.moved(was[0], is[0])
}

// moved reports whether a line has moved within its function, as against being another line.
func (c comparison) moved(was, is wire.Frame) bool {
	called := false
	for _, p := range c.pairs {
		var callee wire.Frame
		for _, frame := range p.logged {
			if !frame.Std && baseOf(frame) == baseOf(is) && !c.holds(is.File, frame, callee) {
				return true
			}
			called = called || frame == was && calledByName.MatchString(callee.Func)
			if c.kind != sched.Race { // whose reports leave out inlined callers
				callee = frame
			}
		}
	}
	if drifts := c.witnesses(was); len(drifts) > 0 {
		return !slices.Contains(drifts, 0) && slices.Contains(drifts, is.Line-was.Line)
	}
	return !called && !c.couldFailAlike(c.code(is.File, was.Line), c.code(is.File, is.Line))
}

// witnesses returns how far the other frames in a frame's file lie from their counterparts.
func (c comparison) witnesses(was wire.Frame) (drifts []int) {
	for _, p := range c.pairs {
		logged, found := runner.Own(p.logged), runner.Own(p.found)
		for i := 0; i < min(len(logged), len(found)) && sameFunction(logged[i], found[i]); i++ {
			if baseOf(logged[i]) == baseOf(was) && logged[i].Line != was.Line {
				drifts = append(drifts, found[i].Line-logged[i].Line)
			}
		}
	}
	return drifts
}

var (
	waits = regexp.MustCompile(`<-|\b(select|range)\b`)
	// A name that tells something about a line is no receiver, and none of the words that any line may have.
	name       = regexp.MustCompile(`\b[\pL_]\w*\b\.?`)
	commonName = regexp.MustCompile(`^(\w+\.|if|for|go|defer|func|return|nil|err|t|_)$`)
)

// couldFailAlike reports whether one line of code could have the failure that another has.
func (c comparison) couldFailAlike(code, failed string) bool {
	if c.kind == sched.Deadlock {
		return waits.MatchString(code)
	}
	names := name.FindAllString(code, -1)
	return slices.ContainsFunc(name.FindAllString(failed, -1), func(n string) bool { return !commonName.MatchString(n) && slices.Contains(names, n) })
}

var (
	typeArguments = regexp.MustCompile(`\[.*\]`)
	closureSuffix = regexp.MustCompile(`([.-](func|gowrap|deferwrap|range|fm|\d)\d*|·dwrap·\d+)*$`)
)

// functionOf returns the declared function that a frame is in. The names of closures differ between versions of Go.
func functionOf(f wire.Frame) string {
	function := closureSuffix.ReplaceAllString(typeArguments.ReplaceAllString(f.Func, ""), "")
	return function[strings.LastIndexByte(function, '.')+1:]
}

func sameFunction(a, b wire.Frame) bool {
	return baseOf(a) == baseOf(b) && functionOf(a) == functionOf(b)
}
