package verdict

import (
	"cmp"
	"slices"

	"github.com/racehunt/racehunt/internal/census"
	"github.com/racehunt/racehunt/internal/plain"
	"github.com/racehunt/racehunt/internal/runfolder/summary"
	"github.com/racehunt/racehunt/internal/runner"
	"github.com/racehunt/racehunt/internal/sched"
	"github.com/racehunt/racehunt/internal/search"
	"github.com/racehunt/racehunt/internal/worker/wire"
)

// A Run is what bears on the verdicts of all packages.
type Run struct {
	Plain     bool // it has a plain run, if only in another shard
	Shard     summary.Shard
	Going     string // why the searches that are not closed have no verdict yet
	StoppedBy string // what ended it early
}

// A Package is what has been run of one package, or of the scenarios.
type Package struct {
	Target *runner.Target // it has a worker once the package is built
	Plain  *plain.Package // once it has ended
	Census *census.Census // once it is done
	Tests  []string       // the top-level ones that the hunt knows of
	Notes  []string

	Planned    bool // it has all the searches that it will get
	Unbuilt    bool
	Unaffected bool // the change that -since names cannot bear on it
}

// A Search is how far one has come.
type Search struct {
	search.Unit
	Test         summary.Test // its own part in its test's result
	Totals       wire.Totals
	Uncontrolled []runner.Uncontrolled
	Done         bool
	EndedEarly   bool // it is done, before it had a few schedules
	Closed       bool // it gets no more turns
	Unmatched    bool
	Trouble      string // why it could not go on
}

// A Result is all that a package has shown.
type Result struct {
	Report  // whose findings that fail and need no stall come first, and advice last
	Package summary.Package
	Tests   []summary.Test
	Totals  wire.Totals
	Trouble string // that belongs to no one test
}

// FailedPlainly reports whether the plain run failed a test, or for "" anything in the package.
func (p *Package) FailedPlainly(test string) bool {
	passed, known := p.Plain.Passed(test)
	return known && !passed
}

// Result adds up the package. Each test's own search comes before those of its parts.
func (p *Package) Result(run Run, report Report, searches []Search) Result {
	r := Result{Report: report}
	r.Package = summary.Package{Name: p.Target.PackageName(), Notes: slices.Clip(p.Notes), Unaffected: p.Unaffected}
	if p.Plain != nil {
		r.Package.Native, r.Package.Shared = p.Plain.Unbuilt == "", p.Plain.Seconds
	}
	byTest := map[string][]Search{}
	for _, s := range searches {
		if s.Root == "" {
			r.addShared(s, run)
			continue
		}
		byTest[s.Test.Name] = append(byTest[s.Test.Name], s)
		r.Totals.Add(s.Totals)
	}
	subtests, places := p.subtests(), map[string]int{}
	for i, name := range p.testNames(run) {
		t := test{p, run, report, name, byTest[name]}
		result := t.result()
		if len(t.searches) == 0 || !t.searches[0].Unmatched || result.Verdict == summary.Fail {
			r.Tests = append(r.Tests, t.withSubtests(result, subtests[name]))
		}
		places[name] = i - len(p.Tests) // before TestMain, which has none
	}
	// This order does not depend on which was seen first.
	slices.SortStableFunc(r.Findings, func(a, b Failure) int {
		return cmp.Or(falseFirst(!a.Fails(), !b.Fails()), cmp.Compare(a.StallNS, b.StallNS), cmp.Compare(places[a.Test], places[b.Test]))
	})
	return r
}

// addShared takes in a search of several tests.
func (r *Result) addShared(s Search, run Run) {
	r.Package.Shared += s.Test.Seconds
	r.Trouble = cmp.Or(r.Trouble, s.Trouble)
	if s.Role != search.WholePackage {
		return
	}
	r.Package.Schedules = s.Totals.Schedules
	r.Package.Notes = append(r.Package.Notes, s.Test.Notes...)
	if s.Totals.Schedules == 0 && !s.Done && !run.Plain {
		r.Package.Notes = append(r.Package.Notes, "there was no time to search the package as a whole")
	}
}

// testNames returns the top-level tests that the hunt or the plain run knows of.
func (p *Package) testNames(run Run) []string {
	names, known := slices.Clone(p.Tests), map[string]bool{}
	for _, name := range names {
		known[name] = true
	}
	if p.Plain != nil {
		for _, t := range p.Plain.Tests {
			if t.Name == wire.TopLevel(t.Name) && !known[t.Name] {
				names = append(names, t.Name)
			}
		}
	}
	if len(names) == 0 && p.Target.Uncontrolled != "" && !run.Plain { // something has to say why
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
func (p *Package) subtests() map[string][]subtest {
	byTest := map[string][]subtest{}
	add := func(name string, state sched.TestState) {
		if top := wire.TopLevel(name); top != name {
			byTest[top] = append(byTest[top], subtest{name, state})
		}
	}
	if p.Plain != nil {
		for _, t := range p.Plain.Tests {
			add(t.Name, t.State)
		}
	}
	if p.Census != nil {
		for _, t := range p.Census.Tests {
			if p.Plain.Test(wire.TopLevel(t.Name)) == nil {
				add(t.Name, t.State)
			}
		}
	}
	return byTest
}
