package finding

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/racehunt/racehunt/internal/finding/trace"
	"github.com/racehunt/racehunt/internal/sched"
)

// reach is how many of a goroutine's steps are looked through for one to name.
const reach = 40

// nearSteps is how many steps back something that a goroutine did can still open a window.
const nearSteps = 8

// compare words the cause that the experiments found.
//
// One goroutine, the intruder, went ahead of another, the victim. The sentence
// names what the intruder did too soon, and what the victim had and had not done by then.
func (s *story) compare() {
	went, instead := s.run.Step(s.contrast.Switch), s.passing.Step(s.contrast.Switch)
	pivot, needed := s.run.Step(s.contrast.Pivot), s.passing.Step(s.contrast.Needed)
	switch {
	case went == nil || instead == nil || pivot == nil:
	case needed != nil && len(s.run.Race) > 0 && s.passing.Goroutines[needed.Goroutine].Folded:
		// Go's own code only happens to order the accesses, which hides the race and does not mend it.
	case needed != nil:
		s.describeSwitch(went, instead)
		s.compareOrders(pivot, needed)
	case went == pivot && went.Op == instead.Op && went.Op != sched.OpClock:
		s.compareValues(went, instead)
	}
}

func (s *story) compareOrders(first, needed *trace.Step) {
	victim, name := s.run.Find(s.passing.Goroutines[needed.Goroutine].Key), s.passing.Who(needed)
	pivot := s.intrusion(first, victim)
	undone, undoneIn := s.undone(pivot, victim, needed)
	pivot = s.rival(pivot, victim, undone, undoneIn)
	done, waker := s.done(pivot, victim, undone), s.waker(pivot, victim)
	if waker != nil && done != nil {
		if _, narrated := eventBetween(s.run, victim, done.N, first.N); !narrated {
			done = nil // what it did before it began to wait says less than what ended that
		}
	}
	var partner trace.Stack
	if undone != nil {
		partner = undoneIn.Stacks[undone.Stack]
	}

	deed := s.deed(pivot)
	if deed.event == "" && done != nil && pivot.Stack == done.Stack {
		deed = s.phrase(s.run, pivot, partner)
	}
	var before phrase
	if undone != nil {
		before = s.undonePhrase(undoneIn, undone, done)
		// If both go through one helper, such as a lock of the program's own, it is their callers that differ.
		if a, b, ok := partingCalls(s.run.Stacks[pivot.Stack], partner); ok && deed.event == "" && deed.String() == before.String() {
			deed, before = a.phrase(s.run, pivot), b.phrase(undoneIn, undone)
		}
	}
	s.cause, s.key = strings.TrimSpace(s.subject(s.run, pivot)+" "+deed.String()), []int{deed.step}
	s.pair = [2]trace.Frame{s.run.Top(pivot), s.passing.Top(needed)}
	s.meets = s.meet(pivot, undone, undoneIn) || done != nil && done.Shares(pivot)
	defer func() { s.sequel = s.sequelOf(pivot) }()
	if undone != nil && s.withinCall(done, undone, undoneIn) {
		s.cause += fmt.Sprintf(" while %s was in `%s`%s, before that call %s", name, s.code(s.run.Top(done)), inParens(s.run.Top(done)), restOfCall(partner))
		s.key = append(s.key, done.N)
		return
	}
	after := phrase{}
	if done == nil && waker != nil {
		name, s.key = name+", woken by "+s.waking(waker)+",", append(s.key, waker.N)
	} else if done != nil {
		s.opened, s.released = windowIn(s.run.Stacks[done.Stack], partner), !done.Shares(pivot) && s.releases(done, pivot)
		after = s.phrase(s.run, done, partner)
		if event, ok := eventBetween(s.run, victim, done.N, first.N); ok {
			after = event
		}
		s.key = append(s.key, after.step)
		if after.String() == deed.String() {
			s.cause = name + " and " + s.run.Who(pivot) + " both " + deed.String()
		} else {
			s.cause, name = s.cause+" after "+name+" "+after.String()+" and", "it"
		}
	}
	switch {
	case victim == trace.Clock:
		s.cause += " before " + s.timer(s.passing, needed) + " fired"
	case undone == nil && needed.Op == sched.OpStart:
		s.cause += " before " + name + " had started"
	case undone == nil && needed.Exits:
		s.cause += " before " + name + " had exited" + inParens(s.passing.Top(needed))
	case undone == nil:
		s.cause += " before " + name + " could go on" + inParens(s.passing.Top(needed))
	default:
		s.cause += " before " + name + " " + before.after(after).String()
		s.pair[1] = undoneIn.Top(undone)
		if undoneIn == s.run {
			s.key = append(s.key, before.step)
		}
	}
	if first.Op == sched.OpClock && pivot != first && s.result.Stall == 0 {
		s.cause = s.timer(s.run, first) + " fired, so " + s.cause
	}
}

// undonePhrase says what the victim had yet to do. Done is the step that opened its window, if any did.
func (s *story) undonePhrase(run *trace.Trace, undone, done *trace.Step) phrase {
	if event, ok := nextEvent(run, undone, false); ok {
		return event
	}
	var partner trace.Stack
	if done != nil {
		partner = s.run.Stacks[done.Stack]
	}
	p := s.phrase(run, undone, partner)
	if do, ok := strings.CutPrefix(verbs[undone.Op].do, "to "); ok && undone.Blocks && nameable(run, undone) {
		p.text = "could " + do + " " + plainObject(undone)
	}
	return p
}

// windowIn returns the line of the first stack at which the second parts from it.
func windowIn(opens, closes trace.Stack) (at trace.Frame) {
	from, to := editable(opens), editable(closes)
	for depth := range min(len(from), len(to)) {
		at = from[depth]
		if at != to[depth] {
			break
		}
	}
	return at
}

func (s *story) describeSwitch(went, instead *trace.Step) {
	victim, name := s.run.Find(s.passing.Goroutines[instead.Goroutine].Key), s.passing.Who(instead)
	s.place = cmp.Or(s.passing.Top(instead), s.run.Top(went))
	s.held = s.mark(went, s.passing.Stacks[instead.Stack], s.passing.Top(instead), "decisive switch")
	s.held.Goroutine = victim
	switch {
	case went.Op == sched.OpClock:
		s.decisive = fmt.Sprintf("the timer fires first; if %s goes on instead, the test passes", name)
	case victim == trace.Clock:
		s.decisive = fmt.Sprintf("%s goes on; if %s fires first, the test passes", s.run.Who(went), s.timer(s.passing, instead))
	case went.Preempts && s.run.Step(went.N-1).Goroutine == victim:
		s.decisive = fmt.Sprintf("%s is preempted%s; if it goes on instead, the test passes", name, prefixed(" at ", s.held.At.Place()))
	case instead.Preempts:
		s.place = cmp.Or(s.run.Top(went), s.place)
		s.decisive = fmt.Sprintf("%s goes on; if %s runs first, the test passes", s.run.Who(went), name)
	default:
		s.decisive = fmt.Sprintf("%s runs next; if %s does instead, the test passes", s.run.Who(went), name)
	}
}

// intrusion returns the step to blame, given the last one before which the
// victim could still save the run. If that is only a goroutine's start or the
// like, it is the first thing that the goroutine went on to do.
func (s *story) intrusion(pivot *trace.Step, victim int) *trace.Step {
	// A goroutine of Go's own that a timer starts, such as a context's, is that timer to the user.
	if s.run.Goroutines[pivot.Goroutine].Folded {
		for _, clock := range stepsOf(s.run, trace.Clock, pivot.N, -1) {
			if slices.Contains(clock.Starts, pivot.Goroutine) {
				return clock
			}
		}
	}
	// What a timer does, it does through the goroutines that it sets going.
	acting := []int{pivot.Goroutine}
	for n := pivot.N; n < pivot.N+reach; n++ {
		step := s.run.Step(n)
		if step == nil || step.Goroutine == victim || step.Goroutine != pivot.Goroutine && pivot.Op != sched.OpClock {
			break
		}
		if !slices.Contains(acting, step.Goroutine) || step.Op == sched.OpClock && step != pivot {
			continue
		}
		acting = slices.Concat(acting, step.Wakes, step.Starts)
		if step.Op != sched.OpClock && (meaningful(s.run, step) || step.Fails || len(step.Events) > 0 || step.Op == sched.OpReturn) {
			return step
		}
	}
	return pivot
}

// deed says what the intruder did.
func (s *story) deed(pivot *trace.Step) phrase {
	if event, ok := nextEvent(s.run, pivot, true); ok {
		return event
	}
	if pivot.Fails && !meaningful(s.run, pivot) && s.failedAt().File != "" {
		return s.ran(s.failedAt(), pivot.N)
	}
	if pivot.Op == sched.OpClock {
		return phrase{text: "fired", step: pivot.N}
	}
	return s.phrase(s.run, pivot, nil)
}

// undone returns what the victim should have done first, and the run that shows
// it: the failing one, unless the victim never got that far.
func (s *story) undone(pivot *trace.Step, victim int, needed *trace.Step) (*trace.Step, *trace.Trace) {
	var undone *trace.Step
	for _, step := range stepsOf(s.passing, needed.Goroutine, needed.N, 1) {
		if (meaningful(s.passing, step) || len(step.Events) > 0) && step.Op != sched.OpGroupAdd {
			undone = step
			break
		}
	}
	if undone == nil {
		return nil, nil
	}
	for _, step := range stepsOf(s.run, victim, pivot.N+1, 1) {
		if step.Op == undone.Op && slices.Equal(s.run.Stacks[step.Stack], s.passing.Stacks[undone.Stack]) && step.Own >= undone.Own {
			return step, s.run
		}
	}
	return undone, s.passing
}

// done returns the victim's step that opened the window, or nil if it had opened none.
func (s *story) done(pivot *trace.Step, victim int, undone *trace.Step) (latest *trace.Step) {
	steps := stepsOf(s.run, victim, pivot.N-1, -1)
	for _, step := range steps {
		if !meaningful(s.run, step) || step.Blocks || step.Op == sched.OpGroupAdd || step.Op == sched.OpChoose || victim == trace.Clock {
			continue
		}
		// Two reads are a window only if the victim was about to use what it had read.
		if conflict(step, pivot) && pivot.Op != sched.OpNow || step.Shares(pivot) && undone != nil && plainObject(undone) == plainObject(step) {
			return step
		}
		if !step.Op.Faint() {
			latest = cmp.Or(latest, step)
		}
	}
	// With nothing in common, it counts only if the victim was stopped right there.
	if latest == nil || s.result.Stall > 0 {
		return nil
	}
	if i := slices.IndexFunc(steps, func(step *trace.Step) bool { return s.releases(step, pivot) }); i >= 0 && i < nearSteps {
		return steps[i]
	}
	if next := s.run.Step(steps[0].N + 1); next == nil || !next.Preempts || !slices.Contains(steps[:min(len(steps), nearSteps)], latest) {
		return nil
	}
	return latest
}

// stepsOf returns some of a goroutine's steps, from step n forwards or backwards.
func stepsOf(run *trace.Trace, goroutine, n, direction int) (steps []*trace.Step) {
	for ; run.Step(n) != nil && len(steps) < reach; n += direction {
		if step := run.Step(n); step.Goroutine == goroutine {
			steps = append(steps, step)
		}
	}
	return steps
}

// nextEvent returns the event with which a goroutine summed up a step. If
// unbroken is set, no other goroutine may have run in between.
func nextEvent(run *trace.Trace, from *trace.Step, unbroken bool) (phrase, bool) {
	for i, step := range stepsOf(run, from.Goroutine, from.N, 1) {
		// Further work on the same object or line belongs to the same deed.
		if unbroken && step.N != from.N+i || meaningful(run, step) && meaningful(run, from) && !step.Shares(from) && run.Top(step) != run.Top(from) {
			break
		}
		if len(step.Events) > 0 {
			return eventPhrase(run, step, step.Events[0]), true
		}
	}
	return phrase{}, false
}

// eventBetween returns the goroutine's first event from step from until before step to.
func eventBetween(run *trace.Trace, goroutine, from, to int) (phrase, bool) {
	steps := stepsOf(run, goroutine, from, 1)
	if i := slices.IndexFunc(steps, func(step *trace.Step) bool { return step.N < to && len(step.Events) > 0 }); i >= 0 {
		return eventPhrase(run, steps[i], steps[i].Events[0]), true
	}
	return phrase{}, false
}
