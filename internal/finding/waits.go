package finding

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/racehunt/racehunt/internal/finding/trace"
	"github.com/racehunt/racehunt/internal/sched"
	"github.com/racehunt/racehunt/internal/text"
	"github.com/racehunt/racehunt/internal/worker/wire"
)

// A wait is one goroutine that never gets to go on.
type wait struct {
	sentence string
	at       trace.Frame
	joins    bool  // it only waits for others to finish
	steps    []int // where it blocked, and where what it wants was taken
}

// waits says who waits for what, held by whom. Those that merely wait for the
// others to finish come first.
func (s *story) waits() []wait {
	if !s.waiting() {
		return nil
	}
	last := map[int]*trace.Step{}
	for i := range s.run.Steps {
		// Waiting on a Cond ends with a step that unlocks.
		if step, before := &s.run.Steps[i], last[s.run.Steps[i].Goroutine]; before != nil && before.Op == sched.OpCondWait && step.Unlocks() {
			waiting := *before
			waiting.Blocks, last[step.Goroutine] = step.Blocks, &waiting
		} else {
			last[step.Goroutine] = step
		}
	}
	holders := holdersOf(s.run)
	var joiners, others []wait
	for i, g := range s.run.Goroutines {
		at := s.run.Stacks[g.Stack].Top()
		leaked := len(s.result.Fault.Where) > 0 && g.Leak == wire.Leak{Func: s.result.Fault.Where[0].Func, Line: s.result.Fault.Where[0].Line}
		if s.kind() == sched.Leak && !leaked || s.kind() == sched.Deadlock && (!g.Alive || g.Baseline || at.File == "" || s.cycling[i]) {
			continue
		}
		w, step := wait{at: at}, last[i]
		switch {
		case g.WaitsFor == "":
			w.sentence = g.Name + " is still running" + inParens(at)
		case step == nil || s.result.Truncated || !step.Blocks || s.run.Top(step) != at || verbs[step.Operation()].do == "" || !s.run.Direct(step):
			w.sentence = fmt.Sprintf("%s waits in `%s` (%s, %s)", g.Name, cmp.Or(s.code(at), trace.ShortFunc(at.Func), g.Func), cmp.Or(at.Place(), "a library"), g.WaitsFor)
		case len(step.Objects) == 0 && step.Object == "":
			w.sentence = fmt.Sprintf("%s waits in `%s` (%s, %s)", g.Name, s.code(at), at.Place(), g.WaitsFor)
		default:
			w.sentence, w.steps = g.Name+" waits "+verbs[step.Operation()].do+" "+step.Object+inParens(at), []int{step.N}
			s.blame(&w, step, holders, last)
		}
		if s.kind() == sched.Leak {
			w.sentence = g.Name + prefixed(", started at ", suffixed(s.run.Stacks[g.Origin].Top().Place(), ",")) + strings.TrimPrefix(w.sentence, g.Name)
		}
		if step != nil && step.Operation() == sched.OpGroupWait || awaitsSubtest(s.run.Stacks[g.Stack]) {
			w.joins = true
			joiners = append(joiners, w)
		} else {
			others = append(others, w)
		}
	}
	return append(joiners, others...)
}

// principal returns the wait that says most.
func principal(waits []wait) wait {
	return waits[max(slices.IndexFunc(waits, func(w wait) bool { return !w.joins }), 0)]
}

func awaitsSubtest(stack trace.Stack) bool {
	return slices.ContainsFunc(stack, func(f trace.Frame) bool { return f.Func == "testing.(*T).Run" })
}

func suffixed(text, suffix string) string {
	if text == "" {
		return ""
	}
	return text + suffix
}

func prefixed(prefix, text string) string {
	if text == "" {
		return ""
	}
	return prefix + text
}

// blame adds who stands in the way of the goroutine that blocked in step.
func (s *story) blame(w *wait, step *trace.Step, holders map[uint64][]*trace.Step, last map[int]*trace.Step) {
	name := func(other *trace.Step) string {
		switch {
		case other.Goroutine == step.Goroutine:
			return "itself"
		case !s.run.Goroutines[other.Goroutine].Alive:
			return s.run.Who(other) + ", which has exited,"
		}
		return s.run.Who(other)
	}
	if step.Locks() && len(step.Objects) == 1 {
		var held []string
		for _, holder := range holders[step.Objects[0]] {
			held, w.steps = append(held, name(holder)+prefixed(" since ", s.run.Top(holder).Place())), append(w.steps, holder.N)
		}
		// A waiting writer keeps new readers out.
		for _, g := range slices.Sorted(maps.Keys(last)) {
			writer := last[g]
			if step.Operation() == sched.OpRLock && writer.Operation() == sched.OpLock && writer.Blocks && writer.Shares(step) &&
				!slices.ContainsFunc(holders[step.Objects[0]], func(h *trace.Step) bool { return h.Operation() == sched.OpLock }) {
				w.sentence += ", behind the waiting writer " + s.run.Who(writer)
				return
			}
		}
		w.sentence += prefixed(", held by ", text.List(held, 3))
		return
	}
	if step.Operation() == sched.OpGroupWait {
		return
	}
	for n := len(s.run.Steps); n > 0; n-- {
		other := s.run.Step(n)
		if other.Goroutine == step.Goroutine || other.Goroutine == trace.Clock || !other.Shares(step) || !meaningful(s.run, other) || other.Op.Reads() {
			continue
		}
		if still := last[other.Goroutine]; still == other && other.Blocks {
			continue // it waits too, and has its own line
		}
		w.sentence += "; " + s.run.Who(other) + " last used it" + prefixed(" at ", s.run.Top(other).Place())
		if !s.run.Goroutines[other.Goroutine].Alive {
			w.sentence += " and has exited"
		}
		w.steps = append(w.steps, n)
		return
	}
	w.sentence += ", which no other goroutine has used"
}

// holdersOf returns the steps that took the locks still held at the end of a run.
func holdersOf(run *trace.Trace) map[uint64][]*trace.Step {
	holders := map[uint64][]*trace.Step{}
	for i := range run.Steps {
		step := &run.Steps[i]
		if len(step.Objects) != 1 {
			continue
		}
		held, op := holders[step.Objects[0]], step.Operation()
		exclusive := slices.ContainsFunc(held, func(h *trace.Step) bool { return !h.Operation().Reads() })
		switch {
		case step.Unlocks() && len(held) > 0: // any goroutine may unlock
			own := max(slices.IndexFunc(held, func(h *trace.Step) bool { return h.Goroutine == step.Goroutine }), 0)
			held = slices.Delete(held, own, own+1)
		case !step.Locks() || op == sched.OpTryLock && len(held) > 0 || op == sched.OpTryRLock && exclusive:
		case !step.Blocks:
			held = append(held, step)
		}
		holders[step.Objects[0]] = held
	}
	return holders
}

// A spinner is a goroutine that goes round for ever.
type spinner struct {
	sentence string
	at       trace.Frame
}

// loopShown is how many steps of an endless loop a trace keeps.
const loopShown = 200

// findLoop names the goroutines that fill the end of a livelock, and cuts the
// trace soon after the last thing that was not part of that.
func (s *story) findLoop() {
	type site struct{ goroutine, stack int }
	steps := s.run.Steps
	looping, places := map[site]bool{}, map[int][]string{}
	var spinners []*trace.Step
	s.cycling = map[int]bool{}
	for i := len(steps) * 3 / 4; i < len(steps); i++ {
		step := &steps[i]
		if at := (site{step.Goroutine, step.Stack}); !looping[at] {
			looping[at], s.cycling[at.goroutine] = true, true
			if place := s.run.Top(step).Place(); place != "" && step.Goroutine != trace.Clock && !slices.Contains(places[at.goroutine], place) {
				if places[at.goroutine] = append(places[at.goroutine], place); len(places[at.goroutine]) == 1 {
					spinners = append(spinners, step)
				}
			}
		}
	}
	slices.SortFunc(spinners, func(a, b *trace.Step) int { return a.Goroutine - b.Goroutine })
	for _, step := range spinners {
		slices.Sort(places[step.Goroutine])
		for _, other := range stepsOf(s.run, step.Goroutine, step.N, 1) {
			if meaningful(s.run, other) && (!meaningful(s.run, step) || s.run.Top(other).Line < s.run.Top(step).Line) {
				step = other
			}
		}
		s.loop = append(s.loop, spinner{at: s.run.Top(step), sentence: fmt.Sprintf("%s goes round `%s` for ever (%s)",
			s.run.Who(step), s.code(s.run.Top(step)), text.List(places[step.Goroutine], 4))})
	}
	end := len(steps)
	for end > 0 && looping[site{steps[end-1].Goroutine, steps[end-1].Stack}] && !steps[end-1].Chosen {
		end--
	}
	s.repeatsFrom = end + 1
	end = min(end+loopShown, len(steps))
	s.run.Steps, s.run.Omitted = steps[:end], s.run.Omitted+int64(len(steps)-end)
}
