package baseline

import (
	"slices"

	"github.com/racehunt/racehunt/internal/runfolder/summary"
	"github.com/racehunt/racehunt/internal/sched"
	"github.com/racehunt/racehunt/internal/worker/wire"
)

// A Run is what a run has looked for, and its result.
type Run struct {
	*summary.Summary
	Whole     []string // the packages of which it had every test
	PartsOnly bool     // of a test, or of its schedules
	Leaks     bool
	Stalls    bool
}

// Stale returns the entries that a run has looked for and not met.
func (f File) Stale(run Run) (stale []Entry) {
	type test struct{ pkg, name string }
	searched, unfinished, unaffected := map[test]bool{}, map[string]bool{}, map[string]bool{}
	for _, t := range run.Tests {
		clean := t.Verdict == summary.Pass || t.Verdict == summary.Uncontrolled
		searched[test{t.Package, t.Name}] = t.Reason == summary.Elsewhere || clean && t.Checked != summary.Unsearched
		if t.Verdict == summary.Incomplete || t.Verdict == summary.Fail || t.Checked == summary.Unsearched {
			unfinished[t.Package] = true
		}
	}
	for _, pkg := range run.Packages {
		unaffected[pkg.Name] = pkg.Unaffected
	}
	met := run.met()
	for _, e := range f.Entries {
		lookedFor, listed := searched[test{e.Package, wire.TopLevel(e.Test)}]
		if !listed { // its test is gone, or it has none, so it takes all of its package to tell
			lookedFor = slices.Contains(run.Whole, e.Package) && !unfinished[e.Package] && run.Reason == ""
		}
		if lookedFor && !unaffected[e.Package] && run.couldShow(e) && !slices.ContainsFunc(met, e.Accepts) {
			stale = append(stale, e)
		}
	}
	return stale
}

// couldShow reports whether the flags left e a chance, given that its test has run.
func (run Run) couldShow(e Entry) bool {
	switch {
	case run.PartsOnly, e.Plain && !run.Plain, e.Kind == sched.Leak && !run.Leaks:
		return false
	}
	return !e.Stall || run.Stalls
}

func (run Run) met() (met []Entry) {
	for _, line := range run.Accepted {
		if e, err := Parse(line); err == nil { // racehunt wrote it
			met = append(met, e)
		}
	}
	return met
}

// Update drops the stale entries, and adds those that a run has met. It returns the new ones.
func (f *File) Update(run Run) (added []Entry) {
	stale := f.Stale(run)
	f.Entries = slices.DeleteFunc(slices.Clone(f.Entries), func(e Entry) bool { return slices.Contains(stale, e) })
	// One that needs no stall comes first, since it covers the one that does.
	for _, found := range run.met() {
		if !slices.ContainsFunc(f.Entries, func(e Entry) bool { return e.Accepts(found) }) {
			f.Entries, added = append(f.Entries, found), append(added, found)
		}
	}
	return added
}
