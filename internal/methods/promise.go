package methods

import (
	"regexp"
	"slices"
	"strings"

	"github.com/racehunt/racehunt/internal/methods/calls"
	"github.com/racehunt/racehunt/internal/runner"
	"github.com/racehunt/racehunt/internal/sched"
	"github.com/racehunt/racehunt/internal/text"
	"github.com/racehunt/racehunt/internal/worker/wire"
)

// Promise returns the promise that a fault of a generated test breaks, and the fault's rule without
// it. It is part of the rule so that a fault which breaks none is never taken for one that does.
func Promise(rule string) (promise calls.Promise, rest string) {
	word, rest, _ := strings.Cut(rule, " ")
	if promise = calls.Promise(word); promise == calls.Unknown || promise == calls.Disclaimed {
		return promise, rest
	}
	return calls.Made, rule
}

// Advice tells in a line a fault that breaks no promise.
func Advice(fault *wire.Fault) string {
	why := "nothing promises otherwise"
	if promise, _ := Promise(fault.Rule); promise == calls.Disclaimed {
		why = "its docs allow for this"
	}
	return text.ClipLine(fault.Message, adviceWidth) + " (" + why + ")"
}

const adviceWidth = 200

// guards has, for each function that was seen to shut other callers out, the first line at which it did.
type guards map[string]int

// rank gives a run's fault its promise.
func (g guards) rank(r *runner.Result) {
	promise := takePromise(r)
	if r.Fault == nil {
		return
	}
	if promise == "" && r.Fault.Kind == sched.Race {
		race := runner.ReadRace(r.Output, r.Std)
		if !g.onGuardedState(race) || slices.ContainsFunc(race, makesArgument) {
			promise = calls.Unknown
		}
	}
	if promise != "" && promise != calls.Made {
		r.Fault.Rule = strings.TrimSpace(string(promise) + " " + r.Fault.Rule)
	}
}

func takePromise(r *runner.Result) (promise calls.Promise) {
	if i := slices.IndexFunc(r.Files, func(f sched.File) bool { return f.Name == calls.PromiseFile }); i >= 0 {
		promise = calls.Promise(r.Files[i].Data)
		if r.Fault == nil || r.Fault == r.Faults[len(r.Faults)-1] { // it holds for each of the run's faults
			r.Files = slices.Delete(slices.Clone(r.Files), i, i+1)
		}
	}
	return promise
}

func isInventedCall(f wire.Frame) bool { return strings.HasSuffix(f.Func, "calls.(*trial).perform") }

// makesArgument tells a race that only follows from another, by which the argument was handed over.
// The argument's own lock says nothing of whether that one breaks a promise.
func makesArgument(access runner.Access) bool {
	return slices.ContainsFunc(access.Stack, func(f wire.Frame) bool { return strings.HasSuffix(f.Func, "calls.call.on") })
}

// onGuardedState reports whether a race is on state that is meant to be shared. One side shows that if it
// is a guarded write. A read under a lock does not, since what set-up has written is often read so.
// Nor does a write after the unlock, which is how one caller's own state is kept. Together they do.
func (g guards) onGuardedState(race []runner.Access) bool {
	shows := func(a runner.Access) bool {
		own := len(a.Stack) > 0 && !slices.ContainsFunc(a.Stack, isInventedCall) // no caller can keep out of the way of the value's own goroutines
		return strings.HasPrefix(a.Kind, "atomic") || a.Kind == "write" && (own || g.holds(a))
	}
	if slices.ContainsFunc(race, shows) {
		return true
	}
	writesLate := func(a runner.Access) bool { return a.Kind == "write" && slices.ContainsFunc(a.Stack, g.precedes) }
	return slices.ContainsFunc(race, writesLate) && slices.ContainsFunc(race, g.holds)
}

// holds reports whether an access is under a lock, or follows a change of an atomic.
func (g guards) holds(access runner.Access) bool {
	return slices.ContainsFunc(access.Stack, func(f wire.Frame) bool {
		if f.Std {
			return synchronising.MatchString(f.Func)
		}
		takes, holds := locksAt(f)
		return holds || !takes && g.precedes(f)
	})
}

// precedes reports whether a frame's function has shut others out before that line.
func (g guards) precedes(f wire.Frame) bool {
	line, known := g[functionOf(f)]
	return known && line < f.Line
}

var (
	synchronising = regexp.MustCompile(`^(runtime\.closechan|sync\.\(\*Once\)\.|sync/atomic\.)`)
	typeArguments = regexp.MustCompile(`\[.*\]`)
)

// functionOf returns a name that is the same in a race report and in a trace.
func functionOf(f wire.Frame) string { return typeArguments.ReplaceAllString(f.Func, "") }

// learn notes where a run, which has whole stacks, took a lock or changed an atomic.
func (g guards) learn(r *runner.Result) {
	type hold struct {
		task   int32
		object uint64
	}
	held, seen := map[hold]uint32{}, map[[2]uint32]bool{}
	for _, record := range r.Records {
		key := hold{record.Task, record.Object}
		switch record.Op {
		case sched.OpLock, sched.OpRLock, sched.OpTryLock, sched.OpTryRLock:
			held[key] = record.Stack
		case sched.OpUnlock, sched.OpRUnlock:
			if pair := [2]uint32{held[key], record.Stack}; !seen[pair] {
				seen[pair] = true
				g.note(holder(r.Stacks[pair[0]], r.Stacks[pair[1]]))
			}
		case sched.OpCAS, sched.OpStore, sched.OpUpdate:
			if pair := [2]uint32{record.Stack}; !seen[pair] {
				seen[pair] = true
				g.note(changer(r.Stacks[record.Stack]))
			}
		}
	}
}

// holder returns the frame of the function that held a lock: that in which the
// stacks of locking and unlocking part. To its callers the lock came and went.
func holder(locked, unlocked []wire.Frame) []wire.Frame {
	for len(locked) > 0 && len(unlocked) > 0 && locked[len(locked)-1] == unlocked[len(unlocked)-1] {
		locked, unlocked = locked[:len(locked)-1], unlocked[:len(unlocked)-1]
	}
	return locked[max(len(locked)-1, 0):]
}

// changer returns the frames that changed an atomic, unless that was the standard library's own business, or only a count.
func changer(stack []wire.Frame) []wire.Frame {
	stack = slices.DeleteFunc(slices.Clone(stack), func(f wire.Frame) bool { return strings.HasPrefix(f.Func, "sync/atomic.") })
	if len(stack) == 0 || stack[0].Std || onlyCounts(stack[0]) {
		return nil
	}
	return stack
}

func (g guards) note(frames []wire.Frame) {
	for _, f := range frames {
		if line, known := g[functionOf(f)]; !f.Std && (!known || f.Line < line) {
			g[functionOf(f)] = f.Line
		}
	}
}
