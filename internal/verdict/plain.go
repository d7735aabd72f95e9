package verdict

import (
	"slices"

	"github.com/racehunt/racehunt/internal/judge"
	"github.com/racehunt/racehunt/internal/plain"
	"github.com/racehunt/racehunt/internal/runner"
	"github.com/racehunt/racehunt/internal/worker/wire"
)

// This file takes the plain run's failures into the ledger, and knows them again in the hunt.

// PlainRun is the name of the search under which they are entered.
const PlainRun = "the plain run"

// OnlyPlain reports whether f is the plain run's own entry.
func (f Failure) OnlyPlain() bool { return f.Entry.Search == PlainRun }

// EnterPlain enters what go test printed for one test, and returns the new findings.
func (fs *Failures) EnterPlain(t *runner.Target, failed plain.Failure) (entered []Failure) {
	fs.mu.Lock()
	defer fs.mu.Unlock()
	sure, possible := failed.Findings(t)
	if failed.Besides {
		sure, possible = nil, append(sure, possible...)
	}
	for i, found := range slices.Concat(sure, possible) {
		// One that is only possible must count if all before it is accepted, or it would pass.
		hides := func(e *judge.Entry) bool { return fs.failure(e).Accepted == "" || e.Fault.Same(&found.Fault) }
		if i < len(sure) || !slices.ContainsFunc(fs.plainEntries(), hides) {
			entered = append(entered, fs.failure(fs.Ledger.EnterReal(PlainRun, found)))
		}
	}
	return entered
}

// Plain returns all that the plain run has failed.
func (fs *Failures) Plain() (all []Failure) {
	fs.mu.Lock()
	defer fs.mu.Unlock()
	for _, e := range fs.plainEntries() {
		all = append(all, fs.failure(e))
	}
	return all
}

// PlainOutput returns what go test printed for a failure that it had too, or "".
func (fs *Failures) PlainOutput(f Failure) string {
	for _, e := range fs.plainEntries() {
		if e.ID == f.Twin || e.ID == f.Entry.ID {
			return e.Output
		}
	}
	return ""
}

// Suspects returns what tells the steps in code that a test's failures in the plain run point to.
func (fs *Failures) Suspects(test string) func(stack []wire.Frame) bool {
	entries := fs.plainEntriesIn(test)
	return func(stack []wire.Frame) bool {
		fs.mu.Lock()
		defer fs.mu.Unlock()
		return slices.ContainsFunc(entries, func(e *judge.Entry) bool { return fs.matcher(e).Suspects(stack) })
	}
}

// plainEntries returns the plain run's, which do not change.
func (fs *Failures) plainEntries() []*judge.Entry { return fs.Ledger.Of(PlainRun, judge.Found) }

// plainEntriesIn returns those in a top-level test, and those of no test.
func (fs *Failures) plainEntriesIn(test string) []*judge.Entry {
	return slices.DeleteFunc(fs.plainEntries(), func(e *judge.Entry) bool {
		return e.Fault.Test != "" && wire.TopLevel(e.Fault.Test) != wire.TopLevel(test)
	})
}

func (fs *Failures) matcher(e *judge.Entry) *plain.Matcher {
	if fs.matchers[e.ID] == nil {
		fs.matchers[e.ID] = plain.NewMatcher(&e.Finding, fs.targetOf(e))
	}
	return fs.matchers[e.ID]
}

// twinOf returns the entry of the plain run that is the very failure that the hunt has found, or nil.
func (fs *Failures) twinOf(hunted *judge.Entry) *judge.Entry {
	if hunted.Search == PlainRun || hunted.IsAdvice() {
		return nil
	}
	for _, e := range fs.plainEntriesIn(hunted.Fault.Test) {
		if fs.matcher(e).Matches(&hunted.Finding) {
			return e
		}
	}
	return nil
}

// awaitsTwin reports whether the plain run has failed a test in a way that the hunt has not
// found yet. That is the failure to explain, even if another comes first.
func (fs *Failures) awaitsTwin(test string) bool {
	inTest := func(e *judge.Entry) bool { return test != "" && runner.Within(e.Fault.Test, test) }
	isTwin := func(e judge.Entry) bool { return e.Fault.Test == test && fs.states[e.ID].Twin != 0 }
	return slices.ContainsFunc(fs.plainEntries(), inTest) && !slices.ContainsFunc(fs.Ledger.Entries(), isTwin)
}
