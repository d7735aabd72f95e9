package finding

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/racehunt/racehunt/internal/finding/trace"
	"github.com/racehunt/racehunt/internal/sched"
	"github.com/racehunt/racehunt/internal/text"
	"github.com/racehunt/racehunt/internal/worker/wire"
)

// A wait is a goroutine that never gets to go on, and those that wait just like it.
type wait struct {
	goroutine int
	alike     int         // how many others
	at        trace.Frame // where it stands
	step      *trace.Step // in which it blocked; nil if the trace does not have that
	joins     bool        // it only waits for others to finish
	on        *wait       // which stands in its way
	behind    int         // how many waits it is in the way of, near or far
	circular  bool

	sentence string
	steps    []int // where it blocked, and where what it wants was taken
}

// maxWaits is how many kinds of wait are looked into. Far fewer are shown.
const maxWaits = 64

// waiting reports whether the fault is one of goroutines that wait.
func (s *story) waiting() bool { return s.kind() == sched.Deadlock || s.kind() == sched.Leak }

func (s *story) findWaits() {
	switch {
	case s.waiting():
		s.waits = s.readWaits()
	case s.watchdog != nil:
		s.hung = s.readHang()
	}
}

// readWaits says who waits for what, held by whom. A cycle, or the wait at the
// root of the others, comes first.
func (s *story) readWaits() []*wait {
	last, holders := lastSteps(s.run), holdersOf(s.run)
	waits, waitOf := s.groupWaits(last, holders)
	for _, w := range waits {
		s.describeWait(w)
		if w.step != nil && w.step.Locks() && len(w.step.Objects) == 1 {
			w.on = waitOf[s.blameHolder(w, holders[w.step.Objects[0]], last)]
		} else if w.step != nil && !w.joins {
			s.blameOtherSide(w, waits, last)
		}
	}
	for _, w := range waits {
		for on, hops := w.on, 0; on != nil && hops < len(waits) && !w.circular; on, hops = on.on, hops+1 {
			on.behind++
			w.circular = on == w
		}
	}
	involved := s.involved()
	slices.SortStableFunc(waits, func(a, b *wait) int {
		return cmp.Or(count(b.circular)-count(a.circular), b.behind-a.behind, count(a.joins)-count(b.joins),
			count(b.on != nil)-count(a.on != nil), count(involved[b.goroutine])-count(involved[a.goroutine]))
	})
	return waits
}

// groupWaits returns one wait for all that stand at one place, and each goroutine's.
func (s *story) groupWaits(last map[int]*trace.Step, holders map[uint64][]*trace.Step) (waits []*wait, waitOf map[int]*wait) {
	type likeness struct {
		stack  int
		lock   uint64
		holder int // one that others may wait for is like no other
	}
	holds := map[int]int{}
	for _, steps := range holders {
		for _, step := range steps {
			holds[step.Goroutine] = step.Goroutine
		}
	}
	groups, waitOf := map[likeness]*wait{}, map[int]*wait{}
	for i, g := range s.run.Goroutines {
		if !s.isStuck(i) || s.watchdog != nil && !s.outlasted(last[i]) {
			continue
		}
		like, step := likeness{stack: g.Stack, holder: holds[i]}, last[i]
		if step != nil && step.Locks() && len(step.Objects) == 1 {
			like.lock = step.Objects[0]
		}
		if w := groups[like]; w != nil {
			w.alike++
			waitOf[i] = w
			continue
		}
		stack := s.run.Stacks[g.Stack]
		w := &wait{goroutine: i, at: stack.Top(), joins: awaitsSubtest(stack) || step != nil && step.Operation() == sched.OpGroupWait}
		if step != nil && !s.result.Truncated && step.Blocks && s.run.Top(step) == w.at && verbs[step.Operation()].do != "" && s.run.Direct(step) {
			w.step, w.steps = step, []int{step.N}
		}
		groups[like] = w
		if len(waits) < maxWaits {
			waits, waitOf[i] = append(waits, w), w
		}
	}
	return waits, waitOf
}

func (s *story) isStuck(goroutine int) bool {
	g, where := s.run.Goroutines[goroutine], s.result.Fault.Where
	if s.kind() == sched.Leak {
		return len(where) > 0 && g.Leak == wire.Leak{Func: where[0].Func, Line: where[0].Line}
	}
	return g.Alive && !g.Resident && !s.cycling[goroutine] && s.run.Stacks[g.Stack].Top().File != ""
}

func lastSteps(run *trace.Trace) map[int]*trace.Step {
	last := map[int]*trace.Step{}
	for i := range run.Steps {
		// Waiting on a Cond ends with a step that unlocks.
		if step, before := &run.Steps[i], last[run.Steps[i].Goroutine]; before != nil && before.Op == sched.OpCondWait && step.Unlocks() {
			waiting := *before
			waiting.Blocks, last[step.Goroutine] = step.Blocks, &waiting
		} else {
			last[step.Goroutine] = step
		}
	}
	return last
}

func (s *story) describeWait(w *wait) {
	g := s.run.Goroutines[w.goroutine]
	who, waits := g.Name, "waits"
	if s.kind() == sched.Leak {
		who = s.withOrigin(w.goroutine)
	}
	if w.alike > 0 {
		who, waits = fmt.Sprintf("%s and %s more like it", who, text.Count(w.alike)), "wait"
	}
	where := inFunction(s.run.Stacks[g.Stack], g.Name)
	switch {
	case g.WaitsFor == "" && s.watchdog == nil: // else what followed the failure has woken it
		w.sentence = who + " never stops running" + where + inParens(w.at)
	case w.step != nil && nameable(s.run, w.step) && len(w.step.Objects) <= 1 && w.step.Operation() != sched.OpSelect:
		w.sentence = fmt.Sprintf("%s %s %s %s%s%s", who, waits, verbs[w.step.Operation()].do, plainObject(w.step), where, inParens(w.at))
	case w.step != nil && w.step.Operation() == sched.OpSelect:
		w.sentence = fmt.Sprintf("%s %s in a select%s%s%s", who, waits, prefixed(" for ", strings.Join(s.source.Cases(w.at), " or ")), where, inParens(w.at))
	default:
		w.sentence = fmt.Sprintf("%s %s in `%s`%s (%s%s)", who, waits, cmp.Or(s.code(w.at), trace.ShortFunc(w.at.Func), g.Func), where, cmp.Or(w.at.Place(), "a library"), prefixed(", ", g.WaitsFor))
	}
}

// withOrigin names a goroutine together with its go statement.
func (s *story) withOrigin(goroutine int) string {
	g := s.run.Goroutines[goroutine]
	if origin := s.run.Stacks[g.Origin].Top().Place(); origin != "" && !strings.Contains(g.Name, origin) {
		return g.Name + ", started at " + origin + ","
	}
	return g.Name
}

// waitSentence returns the cycle, or the wait at the root and the first behind it.
func waitSentence(waits []*wait) string {
	root := waits[0]
	sentences := []string{root.sentence}
	for w := root.on; root.circular && w != root && len(sentences) < cycleShown; w = w.on {
		sentences = append(sentences, w.sentence)
	}
	if i := slices.IndexFunc(waits, func(w *wait) bool { return w.on == root }); i >= 0 && !root.circular {
		sentences = append(sentences, "So "+waits[i].sentence)
	}
	return strings.Join(sentences, ".\n")
}

// cycleShown is how many waits of a cycle open the explanation.
const cycleShown = 3

func awaitsSubtest(stack trace.Stack) bool {
	return slices.ContainsFunc(stack, func(f trace.Frame) bool { return f.Func == "testing.(*T).Run" })
}

func prefixed(prefix, text string) string {
	if text == "" {
		return ""
	}
	return prefix + text
}
