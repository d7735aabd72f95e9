package finding

import (
	"regexp"
	"slices"
	"strings"

	"github.com/racehunt/racehunt/internal/finding/trace"
	"github.com/racehunt/racehunt/internal/sched"
)

// shortRun is the most steps that are all worth considering for the table.
const shortRun = 60

// marked returns the steps that the sentences speak of.
func (s *story) marked() []int {
	steps, waits := slices.Concat(s.key, s.contrast.Inputs), slices.Concat(s.waits, s.hung)
	for i, w := range waits[:min(len(waits), waitLines)] {
		if i == 0 || w.circular || w.behind > 0 || len(s.run.Steps) <= shortRun {
			steps = append(steps, w.steps...)
		}
	}
	for n := range roundShown * count(s.repeatsFrom > 0) {
		steps = append(steps, s.repeatsFrom+n)
	}
	return slices.DeleteFunc(steps, func(n int) bool { return s.run.Step(n) == nil })
}

// rows returns the run up to its failure, without the steps that only Go's own code took.
func (s *story) rows() (rows []row) {
	weights, marks := s.weights(), s.marks()
	end, failed := len(s.run.Steps), s.failedStep()
	if failed != nil {
		end = max(failed.N, slices.Max(append(s.key, 0)))
	} else if s.repeatsFrom > 0 {
		end = min(end, max(s.repeatsFrom-1+roundShown*count(s.kind() == sched.Livelock), s.contrast.Pivot))
	}
	involved := s.involved()
	for _, n := range s.marked() {
		involved[s.run.Step(n).Goroutine] = true
	}
	for n := 1; n <= end; n++ {
		step := s.run.Step(n)
		// Of a long run, only what the failure depends on.
		matters := weights[n] == essential || step.Fails || n == s.earlier || involved[step.Goroutine] && (weights[n] > routine || len(step.Events) > 0)
		if end > shortRun && !matters {
			continue
		}
		r, ok := s.row(step, weights[n])
		ok = ok && (failed == nil || n <= failed.N || weights[n] == essential)
		if previous := len(rows) - 1; ok && previous >= 0 && s.merge(&rows[previous], r) {
			ok = false
		} else if !ok && previous >= 0 && rows[previous].goroutine == step.Goroutine && len(step.Starts) == 0 {
			rows[previous].last = n
		}
		if ok {
			rows = append(rows, r)
		}
		rows = s.starts(rows, step)
		for _, e := range step.Events[:min(len(step.Events), maxRows)] {
			p := eventPhrase(s.run, step, e)
			rows = append(rows, row{first: n, last: n, goroutine: step.Goroutine, code: "» " + p.String(), weight: max(weights[n], narrated)})
		}
		for _, mark := range marks {
			if mark.Step == n && mark.Goroutine >= 0 {
				rows = s.flag(rows, step, mark.At, mark.Text)
			}
		}
	}
	return rows
}

// starts adds the go statements that ran in a step.
func (s *story) starts(rows []row, step *trace.Step) []row {
	for _, g := range step.Starts {
		if g >= len(s.run.Goroutines) || s.run.Goroutines[g].Folded {
			continue
		}
		at := s.run.Stacks[s.run.Goroutines[g].Origin].Top()
		r := row{first: step.N, last: step.N, goroutine: step.Goroutine, at: at, code: s.code(at), remarks: []string{"starts " + s.run.Goroutines[g].Name}}
		if last := len(rows) - 1; at.File != "" && (last < 0 || !s.merge(&rows[last], r)) {
			rows = append(rows, r)
		}
	}
	return rows
}

// flag marks a line as the failure's. It takes a row of its own unless it is the latest one.
func (s *story) flag(rows []row, step *trace.Step, at trace.Frame, remark string) []row {
	if last := len(rows) - 1; last < 0 || rows[last].at != at || at.File == "" || rows[last].goroutine != step.Goroutine {
		rows = append(rows, row{first: step.N, last: step.N, goroutine: step.Goroutine, at: at, code: s.code(at)})
	}
	r := &rows[len(rows)-1]
	r.failing, r.weight, r.remarks = true, essential+1, append(r.remarks[:min(len(r.remarks), 2)], remark)
	return rows
}

// earlierAccess returns the step in which the first access of a race most likely
// was: its goroutine's latest that lies before it in the code.
func (s *story) earlierAccess() (n int) {
	failed := s.failedStep()
	if len(s.run.Race) < 2 || failed == nil {
		return 0
	}
	if s.run.RacesOnGroup() {
		return s.run.Race[1].Step
	}
	access := s.run.Stacks[s.run.Race[1].Stack].Program()
	for _, step := range stepsOf(s.run, s.run.Race[1].Goroutine, failed.N, -1) {
		n = step.N
		for _, f := range s.run.Stacks[step.Stack].Program() {
			if i := slices.IndexFunc(access, func(a trace.Frame) bool { return a.Func == f.Func }); i >= 0 {
				if f.Line < access[i].Line || f.Line == access[i].Line && (step.Locks() || i > 0) {
					return n
				}
				break
			}
		}
	}
	return n
}

func count(b bool) int {
	if b {
		return 1
	}
	return 0
}

// merge folds r into the row before it, if that is the same line with no switch between.
func (s *story) merge(previous *row, r row) bool {
	if previous.failing || r.first > previous.last+shortGap || previous.goroutine != r.goroutine || previous.at != r.at || previous.code != r.code || r.first == s.contrast.Switch && previous.first < r.first {
		return false
	}
	for _, remark := range r.remarks {
		if !slices.Contains(previous.remarks, remark) {
			previous.remarks = append(previous.remarks, remark)
		}
	}
	previous.last, previous.weight = r.last, max(previous.weight, r.weight)
	return true
}

func (s *story) weights() map[int]int {
	weights, key := map[int]int{}, s.marked()
	about := &trace.Step{}
	for _, n := range key[:min(len(key), maxRows)] {
		if step := s.run.Step(n); step != nil && step.Operation() != sched.OpGroupWait && (len(step.Objects) == 1 || len(s.run.Steps) <= shortRun) {
			about.Objects = append(about.Objects, step.Objects...)
		}
	}
	for i := range s.run.Steps {
		switch step := &s.run.Steps[i]; {
		case (step.Preempts || step.Early) && (len(s.run.Steps) <= shortRun || step.N == s.contrast.Switch):
			weights[step.N] = switched
		case step.Shares(about):
			weights[step.N] = related
		}
	}
	for _, n := range key {
		weights[n] = essential
	}
	return weights
}

// row words one step, and reports whether it deserves a line.
func (s *story) row(step *trace.Step, weight int) (row, bool) {
	at := s.run.Top(step)
	r := row{first: step.N, last: step.N, goroutine: step.Goroutine, at: at, code: s.quote(s.run, step), weight: weight}
	before, next := s.run.Step(step.N-1), s.run.Step(step.N+1)
	continues := next != nil && next.Goroutine == step.Goroutine
	speaks := len(step.Events) > 0 || step.Fails || step.N == s.earlier
	sections := len(s.run.Steps) > shortRun && !s.waiting() && len(s.hung) == 0
	remark := func(text string) { r.remarks = append(r.remarks, strings.TrimSpace(text)) }
	switch op := step.Op; {
	case s.run.Goroutines[step.Goroutine].Folded && op != sched.OpClock:
		if weight < essential {
			return r, false
		}
		r.code = s.phrase(s.run, step, nil).String()
		return r, true
	case op == sched.OpReturn:
		r.at, r.code = trace.Frame{}, "returns"
		return r, s.failedStep() == nil || !step.Fails && step.N < s.failedStep().N || weight == essential
	case op == sched.OpClock && step.Early:
		remark("the timer fires early")
	case op == sched.OpClock:
		remark("the timer fires")
	case op == sched.OpStart:
		r.at, r.code = trace.Frame{}, "starts"
		return r, !speaks && len(step.Starts) == 0 && (!continues || next.N == s.contrast.Switch || weight == essential)
	case at.File == "" || op == sched.OpGroupDone && !at.Own:
		r.at, r.code = (trace.Frame{}), "runs on"
		if step.Exits || op == sched.OpGroupDone {
			r.code = "finishes"
		}
		return r, !speaks && (weight == essential || weight == switched && (step.Exits || !continues))
	case op == sched.OpGo:
		return r, false
	case op == sched.OpResume:
		if (continues || speaks) && (weight < essential || !step.Blocks) || step.Resumes == sched.OpGroupWait {
			return r, false
		}
		remark("wakes")
	case op == sched.OpChoose:
		if remark("chooses " + step.Outcome); !step.Chosen && weight < essential {
			return r, false
		}
	case !s.run.Direct(step): // how a library does it is its own affair, unless that is the cause
		if doer := s.run.Stacks[step.Stack].Doer(); weight == essential && doer != "" {
			remark(step.OpName + " in " + doer)
		}
	case step.Unlocks() && before != nil && before.Goroutine == step.Goroutine && before.Locks() && before.Object == step.Object:
		return r, false
	case step.Locks() && !step.Blocks && continues && next.Unlocks() && next.Object == step.Object:
		s.section(&r, step, len(step.Events)+len(next.Events) > 0)
	// In a long run, what a lock is taken for says more than the lock, unless locks are the fault.
	case sections && step.Unlocks() && !step.Blocks && weight < switched && !speaks:
		return r, false
	case sections && step.Locks() && !step.Blocks:
		s.section(&r, step, len(step.Events) > 0)
	case step.Outcome != "":
		remark(step.Outcome)
	case op == sched.OpGroupAdd && len(step.Starts) > 0: // the go statement says it all
		return r, false
	case !nameable(s.run, step):
		remark(step.OpName)
	default:
		remark(step.OpName + " " + step.Object)
	}
	if op := step.Op; op == sched.OpGroupDone && s.code(at) == "}" || op == sched.OpYield || op == sched.OpTimerNew {
		r.remarks = nil
		if s.code(at) == "}" {
			r.code = "returns"
		}
	}
	if len(r.remarks) == 1 && evident(r.code, step) {
		r.remarks = nil
	}
	if step.Blocks && (step.Operation().Waits() || step.Unlocks()) {
		remark("blocks")
	}
	return r, true
}

// section words a whole critical section by what it is for.
func (s *story) section(r *row, lock *trace.Step, narrated bool) {
	caller, _, called := callOf(s.run.Stacks[lock.Stack].Program(), nil)
	guarded, known := s.source.Guarded(r.at)
	remark := "under " + lock.Object
	switch {
	case called && (narrated || !known):
		r.at, remark = caller, "locks "+lock.Object+" at "+r.at.Place()
	case called:
		r.at, remark = guarded, remark+", from "+caller.Place()
	case known:
		r.at = guarded
	}
	r.code, r.remarks = s.code(r.at), append(r.remarks, remark)
}

// operations matches what a line of source may do that is a step.
var operations = regexp.MustCompile(`<-|\w\(|^select$`)

// evident reports whether a line does one thing only, to an object that it names.
func evident(code string, step *trace.Step) bool {
	return step.Op != sched.OpResume && step.Op != sched.OpClock && step.Op != sched.OpChoose && step.Outcome == "" &&
		len(operations.FindAllString(code, 2)) == 1 && !strings.Contains(code, "…") &&
		(step.Op == sched.OpSelect || step.Op == sched.OpSleep || step.Object != "" && strings.Contains(code, step.Object) && !step.Locks() ||
			strings.HasPrefix(strings.TrimPrefix(code, "defer "), step.Object+"."))
}
