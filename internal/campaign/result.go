package campaign

import (
	"cmp"
	"slices"

	"github.com/racehunt/racehunt/internal/runfolder/summary"
	"github.com/racehunt/racehunt/internal/runner"
	"github.com/racehunt/racehunt/internal/sched"
	"github.com/racehunt/racehunt/internal/search"
	"github.com/racehunt/racehunt/internal/worker/wire"
)

// This file adds up a group's ledger, its plain run and its jobs' snapshots. It runs under the run's lock.

// A result is all that a group has shown.
type result struct {
	ledgerReport
	pkg     summary.Package
	tests   []summary.Test
	totals  wire.Totals
	trouble string // that belongs to no one test
}

// resultOf adds up a group. The reason, if any, is why its open jobs have no verdict yet.
func (r *run) resultOf(g *group, reason string) result {
	if g.cached {
		return g.cachedResult()
	}
	all := result{ledgerReport: r.read(g)}
	all.pkg = summary.Package{Name: g.target.PackageName(), Notes: slices.Clip(g.notes), Native: g.plain != nil && g.plain.Unbuilt == "",
		Unaffected: g.unaffected, Earlier: g.past.record.Schedules()}
	if g.plain != nil {
		all.pkg.Shared = g.plain.Seconds
	}
	byTest := map[string][]*job{}
	for _, j := range g.jobs {
		if j.search.Root != "" {
			byTest[j.target.Name()] = append(byTest[j.target.Name()], j)
			all.totals.Add(j.shown.totals)
			continue
		}
		all.pkg.Shared += j.shown.test.Seconds
		all.trouble = cmp.Or(all.trouble, j.shown.trouble)
		if j.search.Role == search.WholePackage {
			all.addWhole(j.shown, r.Plain)
		}
	}
	subtests := g.subtests()
	for _, name := range r.testNames(g) {
		jobs := byTest[name]
		t := r.testOf(g, name, jobs, all.ledgerReport, reason)
		if len(jobs) > 0 && jobs[0].shown.unmatched && t.Verdict != summary.Fail {
			continue
		}
		g.addSubtests(&t, subtests[name], jobs, all.ledgerReport)
		all.tests = append(all.tests, t)
	}
	return all
}

func (all *result) addWhole(whole snapshot, plain bool) {
	all.pkg.Schedules = whole.totals.Schedules
	if whole.totals.Schedules == 0 && !whole.done && !plain {
		all.pkg.Notes = append(all.pkg.Notes, "there was no time to search the package as a whole")
	}
}

// testNames returns the top-level tests that the hunt or the plain run knows of.
func (r *run) testNames(g *group) (names []string) {
	if g.isScenarios() {
		for _, j := range g.jobs {
			names = append(names, j.target.Name())
		}
		return names
	}
	known := map[string]bool{}
	if g.pkg != nil {
		names = slices.Clone(g.pkg.Suite.Tests)
	}
	for _, name := range names {
		known[name] = true
	}
	if g.plain != nil {
		for _, t := range g.plain.Tests {
			if t.Name == wire.TopLevel(t.Name) && !known[t.Name] {
				names = append(names, t.Name)
			}
		}
	}
	if len(names) == 0 && g.target.Uncontrolled != "" && !r.Plain { // something has to say why
		return []string{runner.MainName}
	}
	return names
}

// A subtest is one at any depth, with how far it came.
type subtest struct {
	name  string
	state sched.TestState
}

// subtests returns them by top-level test. The plain run knows best, since nothing stopped it.
func (g *group) subtests() map[string][]subtest {
	byTest := map[string][]subtest{}
	add := func(name string, state sched.TestState) {
		if top := wire.TopLevel(name); top != name {
			byTest[top] = append(byTest[top], subtest{name, state})
		}
	}
	if g.plain != nil {
		for _, t := range g.plain.Tests {
			add(t.Name, t.State)
		}
	}
	if g.census != nil {
		for _, e := range g.census.Entries {
			if g.plain.Test(wire.TopLevel(e.Name)) == nil {
				add(e.Name, e.State)
			}
		}
	}
	return byTest
}
