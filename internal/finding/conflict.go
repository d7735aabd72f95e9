package finding

import (
	"fmt"
	"slices"

	"github.com/racehunt/racehunt/internal/finding/trace"
	"github.com/racehunt/racehunt/internal/sched"
)

// The experiments find two steps whose order decides. Those may only lead up to
// the operations that conflict, or say little without the steps around them.

// conflict reports whether the order of two steps of one run can matter by itself.
func conflict(a, b *trace.Step) bool {
	return a.Shares(b) && (!a.Op.Reads() || !b.Op.Reads())
}

// rival returns the step that took from the victim the object which it had yet to use.
// That is the pivot itself, unless the pivot has nothing to do with that object.
func (s *story) rival(pivot *trace.Step, victim int, undone *trace.Step, run *trace.Trace) *trace.Step {
	if undone == nil || pivot.Op == sched.OpClock || pivot.Fails || len(pivot.Events) > 0 {
		return pivot
	}
	conflicts := func(step *trace.Step) bool {
		return step.Goroutine != undone.Goroutine && conflict(step, undone) && meaningful(run, step)
	}
	// Only within one run is an object the same. The victim may get to it only in the passing one.
	var rivals []*trace.Step
	for i := range run.Steps {
		if step := &run.Steps[i]; conflicts(step) && (run == s.run && step.N >= pivot.N && step.N < undone.N || run != s.run && step.N > undone.N) {
			rivals = append(rivals, step)
		}
	}
	if len(rivals) == 0 {
		return pivot
	}
	first := rivals[0]
	for _, step := range stepsOf(s.run, s.run.Find(run.Goroutines[first.Goroutine].Key), pivot.N, 1) {
		if s.run.Failed > 0 && step.N > s.run.Failed {
			break
		}
		if step.Goroutine != victim && step.Op == first.Op && slices.Equal(s.run.Stacks[step.Stack], run.Stacks[first.Stack]) {
			return step
		}
	}
	return pivot
}

// wakerOf returns the step that last woke or started a goroutine before step n, unless it has run since.
func (s *story) wakerOf(goroutine, n int) *trace.Step {
	for step := s.run.Step(n - 1); step != nil && step.Goroutine != goroutine; step = s.run.Step(step.N - 1) {
		if rouses(step, goroutine) {
			return step
		}
	}
	return nil
}

// waker returns the step that had ended the victim's wait by the time of the pivot, if that is news.
func (s *story) waker(pivot *trace.Step, victim int) *trace.Step {
	step := s.wakerOf(victim, pivot.N)
	if step == nil || slices.Contains(step.Starts, victim) || step.Shares(pivot) || !meaningful(s.run, step) || s.result.Stall > 0 {
		return nil
	}
	return step
}

func (s *story) waking(waker *trace.Step) string {
	if waker.Op == sched.OpClock {
		return s.timer(s.run, waker)
	}
	at := s.run.Top(waker)
	if waker.Outcome != "" {
		return "`" + waker.Outcome + "`" + inParens(at)
	}
	if quoted := s.quote(s.run, waker); quoted != s.code(at) {
		return "a " + quoted + inFunction(s.run.Stacks[waker.Stack], "") + inParens(at)
	}
	return "`" + s.code(at) + "`" + inParens(at)
}

// releases reports whether the intruder, on its way to the pivot, waited for what a step of another did.
func (s *story) releases(step, pivot *trace.Step) bool {
	if !slices.Contains([]sched.Op{sched.OpClose, sched.OpSend, sched.OpTrySend, sched.OpGroupDone}, step.Op) || !meaningful(s.run, step) {
		return false
	}
	return slices.ContainsFunc(stepsOf(s.run, pivot.Goroutine, pivot.N, -1), func(wait *trace.Step) bool {
		return wait.N > step.N && wait.Shares(step) && wait.Operation().Waits()
	})
}

// withinCall reports whether the victim's window opens and closes inside one call of a library.
func (s *story) withinCall(done, undone *trace.Step, run *trace.Trace) bool {
	if done == nil || s.run.Direct(done) || run.Direct(undone) || slices.Equal(s.run.Stacks[done.Stack], run.Stacks[undone.Stack]) {
		return false
	}
	// A step from any other line between the two shows that they are two calls.
	callers := s.run.Stacks[done.Stack].Program()
	for _, step := range stepsOf(run, undone.Goroutine, undone.N, -1) {
		if step.Own < done.Own {
			break
		}
		if !slices.Equal(run.Stacks[step.Stack].Program(), callers) && run.Top(step).File != "" {
			return false
		}
	}
	return s.run.Top(done) == run.Top(undone)
}

// restOfCall says what a library's call had yet to do, given the stack with which it does that.
func restOfCall(stack trace.Stack) string {
	if doer := stack.Doer(); doer != "" {
		return "got to " + doer
	}
	return "had taken effect"
}

// sequelReach is how many steps after the pivot the runs are compared for.
const sequelReach = 12

// sequelOf tells what the intruder went on to do that it does not in the passing run.
func (s *story) sequelOf(pivot *trace.Step) string {
	if pivot.Op == sched.OpClock || s.waiting() || s.target.Scenario != "" || s.calls() != "" {
		return ""
	}
	here := operationsOf(s.run, pivot.Goroutine)
	there := operationsOf(s.passing, s.passing.Find(s.run.Goroutines[pivot.Goroutine].Key))
	from := slices.Index(here, pivot)
	alike := func(i int) bool {
		return i < len(there) && s.run.Top(here[i]) == s.passing.Top(there[i]) && here[i].Outcome == there[i].Outcome
	}
	if from < 0 || !alike(from) {
		return ""
	}
	for i := from + 1; i < min(len(here), from+sequelReach); i++ {
		step := here[i]
		if s.run.Failed > 0 && step.N > s.run.Failed {
			break
		}
		if alike(i) {
			continue
		}
		// It must be a turn that the passing run does not take, and not one that it takes a moment later.
		soon := there[min(i, len(there)):min(i+sequelReach, len(there))]
		same := func(other *trace.Step) bool {
			return s.passing.Top(other) == s.run.Top(step) && other.Outcome == step.Outcome
		}
		if !s.run.Direct(step) || step.Blocks || slices.ContainsFunc(soon, same) || slices.Contains(s.run.Stacks[step.Stack], s.failedAt()) {
			break
		}
		s.key = append(s.key, step.N)
		return fmt.Sprintf("%s then %s, which at that point it does not in the passing run.", s.run.Who(step), s.phrase(s.run, step, nil))
	}
	return ""
}

// operationsOf returns all of a goroutine's meaningful steps.
func operationsOf(run *trace.Trace, goroutine int) (steps []*trace.Step) {
	for i := range run.Steps {
		if step := &run.Steps[i]; step.Goroutine == goroutine && meaningful(run, step) {
			steps = append(steps, step)
		}
	}
	return steps
}
