package calls

import (
	"cmp"
	"slices"

	"github.com/racehunt/racehunt/internal/probe"
)

// A Promise says whether a caller could rely on what a finding breaks. The empty one leaves that to the run.
type Promise string

// The promises. Only a finding that breaks one which is made fails a run.
const (
	Made       Promise = "made"
	Unknown    Promise = "unknown"
	Disclaimed Promise = "disclaimed"
)

// PromiseFile is the attachment in which a generated test gives a finding's Promise.
const PromiseFile = "promise"

// A Rank is what a method's docs and source suggest. It decides how the method's
// findings are listed, and how often it is tried, but never what is a finding.
type Rank struct {
	Overlap Promise // that it may overlap other calls
	Atomic  Promise // that it is one step
	// Looks says that it changes nothing.
	Looks bool
	// Counts says that it only reads a number, which may lag while other calls are under way.
	Counts bool
	// Tallies says that it gives statistics, which tell how calls overlapped even once those are over.
	Tallies bool
	// Apart says that it is likely to fail with others, as set-up does. So that this hides
	// nothing else, it is a use's first call, or else overlaps just one other.
	Apart bool
	// Serves says that it runs the value's main loop. That may overlap any call but a second such.
	Serves bool
	// Unlocks says that it turns the value's locks off, or does without them. Even as the first call it voids a promise.
	Unlocks bool
}

// promiseOf returns the weakest word on the calls that a fault may be due to.
func (t *trial) promiseOf(f *fault) Promise {
	var words []Promise
	serving := false
	for _, c := range t.calls {
		if c.Serves && serving {
			words = append(words, Unknown)
		}
		serving = serving || c.Serves
		if c.concurrent() || c.Unlocks || f.kind == race && !t.raced {
			words = append(words, c.Overlap)
		}
	}
	for _, weak := range []Promise{Disclaimed, Unknown} {
		if f.promise == weak || slices.Contains(words, weak) {
			return weak
		}
	}
	if f.kind == race && slices.Contains(words, "") {
		return ""
	}
	return Made
}

// excuse lowers the promise of results that no serial order gives, if they may be
// due to a method that is not meant to be one step. That method is then the one to blame.
func (t *trial) excuse(f *fault) {
	blame := func(c call) {
		f.promise, f.rule, f.avoid = cmp.Or(c.Atomic, Unknown), probe.AtomicRule+c.Name, c.resultsParam()
	}
	if i := slices.IndexFunc(t.calls, call.takesSteps); i >= 0 {
		blame(t.calls[i])
		return
	}
	varies := slices.Clone(f.varies)
	for i, c := range t.calls {
		varies[i] = varies[i] || c.mayBeOff()
		if slices.ContainsFunc(f.serial, func(serial *trial) bool { return t.agrees(serial, varies, t.begun()) }) {
			blame(c)
			return
		}
	}
	if t.sawHalfway(f) {
		f.promise = Unknown
	}
}

// sawHalfway reports whether all that is wrong is that different looks saw a change half done:
// each has a result of some serial order, though no one order has them all, and nothing of it lasts.
func (t *trial) sawHalfway(f *fault) bool {
	varies := slices.Clone(f.varies)
	var looks []string
	for i, c := range t.calls {
		if !c.Looks || !c.concurrent() || c.Overlap == Made || slices.Contains(looks, c.String()) {
			continue
		}
		looks = append(looks, c.String())
		varies[i] = varies[i] || slices.ContainsFunc(f.serial, func(serial *trial) bool { return t.results[i].same(&serial.results[i]) })
	}
	return len(looks) > 1 && slices.ContainsFunc(f.serial, func(serial *trial) bool { return t.agrees(serial, varies, t.begun()) })
}

// takesSteps reports whether any result of the use may show that c is more than one step.
func (c call) takesSteps() bool { return c.concurrent() && (c.Loose || c.Atomic != "") }

// mayBeOff reports whether c's own result may fit no serial order.
func (c call) mayBeOff() bool {
	return c.Loose || c.Atomic == Disclaimed || c.Tallies || c.Counts && c.concurrent()
}

// excused reports whether nothing is to be gained from blaming c: the user has said
// that it is not one step, or the search has shown that already.
func (c call) excused() bool { return c.Loose || probe.Current.Param(c.resultsParam()) == 1 }

func (c call) resultsParam() string { return "results of " + c.Name }

func (c call) firstParam() string { return "first " + c.Name }

// toAvoid returns the parameter that keeps later uses from repeating f, if there is one.
func (t *trial) toAvoid(f *fault) string {
	switch pairs := t.overlaps(); {
	case f.avoid != "":
		return f.avoid
	case f.kind == race && !t.raced:
		if first := t.calls[0]; first.Apart && first.lane == before {
			return first.firstParam()
		}
	case f.kind == race && slices.ContainsFunc(t.calls, func(c call) bool { return c.concurrent() && slices.Contains(t.aim, c.Name) }):
		return "" // what is sought may lie behind it
	case len(pairs) == 1:
		return pairs[0]
	}
	return ""
}
