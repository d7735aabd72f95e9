package finding

import (
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/racehunt/racehunt/internal/finding/proof"
	"github.com/racehunt/racehunt/internal/finding/shrink"
	"github.com/racehunt/racehunt/internal/finding/trace"
	"github.com/racehunt/racehunt/internal/sched"
)

// spots returns the places at which a sleep would do what a pause did: between its
// goroutine's two steps. Those in the module under test come first.
func (s *story) spots(p shrink.Pause) (spots []proof.Spot) {
	previous, next := s.run.Step(p.After), s.run.Step(p.Before)
	add := func(at trace.Frame, side proof.Side, like *trace.Step) *proof.Spot {
		spot := s.spot(at, side)
		spot.Visits, spot.Nth = s.visits(at, like, p)
		if like != nil {
			spot.Call, spot.Earlier = s.callAt(at, like)
		}
		spots = append(spots, spot)
		return &spots[len(spots)-1]
	}
	var from, to trace.Stack
	if previous != nil && previous.Op != sched.OpStart {
		from = editable(s.run.Stacks[previous.Stack])
	}
	switch {
	case p.Waking && previous != nil && previous.Locks(): // once awake it would have the lock
		for _, at := range slices.Backward(from) {
			add(at, proof.Before, previous)
		}
		from = nil
	case p.Waking:
	case previous == nil:
		s.addStart(p, add)
	case next == nil:
		to = editable(s.run.Stacks[s.run.Goroutines[p.Goroutine].Stack])
	case next.Op == sched.OpGo:
		from, previous = editable(s.run.Stacks[next.Stack]), next
	case next.Op != sched.OpReturn:
		to = editable(s.run.Stacks[next.Stack])
	}
	// The outermost line on which the two steps differ is the one that others share least.
	same := 0
	for same < min(len(from), len(to)) && from[same] == to[same] {
		same++
	}
	if same > 0 && same == len(to) {
		add(to[same-1], proof.Within, next)
		if next != nil && previous.Stack == next.Stack { // a loop has come round
			add(to[same-1], proof.Before, next).Since = to[same-1].Line
		} else { // it may be enough to be late for both steps
			add(to[same-1], proof.Before, next)
		}
	}
	for depth := same; depth < len(to); depth++ {
		if spot := add(to[depth], proof.Before, next); depth < len(from) && from[depth].Func == to[depth].Func {
			spot.Since = from[depth].Line
		}
	}
	for depth := len(from) - 1; depth >= same; depth-- {
		add(from[depth], proof.After, previous)
	}
	slices.SortStableFunc(spots, func(a, b proof.Spot) int { return count(a.Package != "") - count(b.Package != "") })
	return spots
}

// addStart adds the spots for a goroutine that has yet to start.
func (s *story) addStart(p shrink.Pause, add func(trace.Frame, proof.Side, *trace.Step) *proof.Spot) {
	g := s.run.Goroutines[p.Goroutine]
	if origin := s.run.Stacks[g.Origin]; origin.Direct() {
		spot := add(origin.Top(), proof.Launch, nil)
		spot.Call = "go"
		if callee := slices.Index(origin, origin.Top()) - 1; callee >= 0 && !strings.HasPrefix(origin[callee].Func, "runtime.") {
			spot.Call = origin[callee].Call()
		}
		for _, other := range s.run.Goroutines[:p.Goroutine] {
			spot.Earlier += count(slices.Equal(s.run.Stacks[other.Origin], origin))
		}
	}
	stacks := []trace.Stack{s.run.Stacks[g.Stack]}
	for _, run := range []*trace.Trace{s.run, s.passing} {
		if run != nil {
			for _, step := range stepsOf(run, run.Find(g.Key), 1, 1) {
				if step.Op != sched.OpStart {
					stacks = append(stacks, run.Stacks[step.Stack])
				}
			}
		}
	}
	if s.run.Failed > 0 && s.failedStep().Goroutine == p.Goroutine {
		stacks = append(stacks, s.failedStack())
	}
	for _, stack := range stacks {
		if frames := editable(stack); len(frames) > 0 && frames[0] != s.run.Stacks[g.Origin].Top() {
			for _, at := range frames {
				add(at, proof.Entry, nil)
			}
			return
		}
	}
}

// beforeLaterAccess returns the spots that hold up a race's second access, and if possible not its first.
func (s *story) beforeLaterAccess() (spots []proof.Spot) {
	later, earlier := s.run.Stacks[s.run.Race[0].Stack], s.run.Stacks[s.run.Race[1].Stack]
	inBoth := func(at trace.Frame) bool {
		return slices.ContainsFunc(earlier, func(f trace.Frame) bool { return f.Func == at.Func })
	}
	frames := later.Program()
	if own := slices.IndexFunc(frames, func(at trace.Frame) bool { return !inBoth(at) }); own >= 0 {
		frames = frames[own:]
	}
	for _, at := range frames {
		spots = append(spots, s.spot(at, proof.Before))
	}
	return spots
}

// editable returns the frames that are not Go's own, the outermost first.
func editable(stack trace.Stack) trace.Stack {
	frames := slices.DeleteFunc(slices.Clone(stack), func(f trace.Frame) bool { return f.Std })
	slices.Reverse(frames)
	return frames
}

func (s *story) line(at trace.Frame) proof.Line {
	line := proof.Line{Path: s.source.Path(at), N: at.Line}
	if !at.Own {
		line.Package = path.Dir(at.File)
	}
	return line
}

func (s *story) spot(at trace.Frame, side proof.Side) proof.Spot {
	_, numbers, literal := strings.Cut(trace.ShortFunc(at.Func), ".func")
	spot := proof.Spot{Line: s.line(at), Side: side, Literal: literal, Visits: 1, Nth: 1}
	for number := range strings.SplitSeq(numbers, ".") {
		n, _ := strconv.Atoi(number) // with 0, it goes by its line alone
		spot.Nesting = append(spot.Nesting, n)
	}
	return spot
}

// callAt returns the call by which a line leads to a step, and how often its goroutine has just made that call there.
func (s *story) callAt(at trace.Frame, step *trace.Step) (call string, earlier int) {
	call = s.callOn(at, step)
	for _, other := range stepsOf(s.run, step.Goroutine, step.N-1, -1) {
		if !slices.Contains(s.run.Stacks[other.Stack], at) || other.Op == sched.OpStart {
			break
		}
		// One call can take several steps, but seldom the very same one twice.
		same := other.Op == step.Operation() && slices.Equal(s.run.Stacks[other.Stack], s.run.Stacks[step.Stack])
		earlier += count(same)
	}
	if step.Op == sched.OpResume { // its own operation was among those
		earlier = max(earlier-1, 0)
	}
	return call, earlier
}

// callOn returns how a line spells the call that leads to a step.
func (s *story) callOn(at trace.Frame, step *trace.Step) string {
	stack := s.run.Stacks[step.Stack]
	if callee := slices.Index(stack, at) - 1; callee >= 0 && !strings.HasPrefix(stack[callee].Func, "runtime.") {
		return stack[callee].Call()
	}
	switch step.Operation() {
	case sched.OpGo:
		return "go"
	case sched.OpClose:
		return "close"
	case sched.OpLen:
		return "len"
	case sched.OpSelect, sched.OpTrySelect, sched.OpTrySend, sched.OpTryRecv:
		return "select"
	}
	return "<-"
}

// visits counts how often the run does at a line what a step does, and which of those
// is the pause's. With no step, it counts the goroutines that start as the pause's does.
func (s *story) visits(at trace.Frame, like *trace.Step, p shrink.Pause) (visits, nth int) {
	if like == nil {
		origin := s.run.Goroutines[p.Goroutine].Origin
		for i, g := range s.run.Goroutines {
			visits, nth = visits+count(g.Origin == origin), nth+count(g.Origin == origin && i <= p.Goroutine)
		}
		return visits, nth
	}
	fits := make([]bool, len(s.run.Stacks))
	for id, stack := range s.run.Stacks {
		fits[id] = slices.Contains(stack, at) && stack.Top() == s.run.Top(like)
	}
	// A goroutine comes to a step's line as soon as it has taken the step before.
	came := make([]int, len(s.run.Goroutines))
	for i := range s.run.Steps {
		step := &s.run.Steps[i]
		if fits[step.Stack] && step.Op == like.Operation() && s.callOn(at, step) == s.callOn(at, like) {
			visits++
			nth += count(came[step.Goroutine] <= p.After && (step.N <= like.N || like.N > p.After))
		}
		came[step.Goroutine] = step.N
	}
	return visits, max(nth, 1)
}
