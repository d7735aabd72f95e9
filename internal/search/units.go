package search

import (
	"slices"
	"strings"
	"time"

	"github.com/racehunt/racehunt/internal/census"
	"github.com/racehunt/racehunt/internal/runner"
	"github.com/racehunt/racehunt/internal/sched"
	"github.com/racehunt/racehunt/internal/worker/wire"
)

// A Role says what a search is for.
type Role int

// The roles.
const (
	OwnTest      Role = iota // one top-level test, whose verdict rests on it
	Subtest                  // a closer look at one part of a large test
	Spec                     // a closer look at one spec of a Ginkgo suite
	Parallels                // the top-level parallel tests together
	WholePackage             // all that go test does
)

// A Unit is what one search covers.
type Unit struct {
	Role   Role
	Root   string // the test or subtest that it is about, if it is about one
	Scope  sched.Scope
	Census *census.Test // nil if that did not reach it
	Hurry  int64        // as in sched.Limits, if the census has shown the need
}

// Name tells the units of a package apart.
func (u Unit) Name() string {
	switch u.Role {
	case Spec:
		return u.Root + " " + u.Scope.Specs
	case Parallels:
		return "the parallel tests"
	case WholePackage:
		return "the whole package"
	}
	return u.Root
}

const (
	// A test is split into its subtests from this many steps on. A strategy
	// places only a few switches in each schedule, so more steps dilute it.
	splitSteps = 2000
	// A subtest with fewer steps is not worth the processes of a search of its own.
	partSteps = 100
	// A unit whose parts have searches of their own gets a tenth of the schedules,
	// and at least enough for a profile and a few rounds of the strategies.
	coarseShare = 10
	coarseRuns  = 32
	// The whole package gets at least so many if its init or TestMain can go in several ways.
	bootRuns = 128
	// What a schedule of one test costs besides its steps.
	scheduleSteps = 30
)

// Searches returns the searches that a finished census calls for, each top-level test's first.
func (p *Package) Searches(options Options) (searches []*Search) {
	p.timeAfter = p.TimeAfter()
	for _, name := range p.Suite.Tests {
		searches = append(searches, p.searchesOf(name, OwnTest, options)...)
		searches = append(searches, p.searchesOfSpecs(p.Test(name), options)...)
	}
	if p.Suite.Uncontrolled != "" || p.Suite.Flags.Native {
		return searches
	}
	if s := p.parallels(options); s != nil {
		searches = append(searches, s)
	}
	return append(searches, p.whole(options))
}

func (p *Package) newSearch(options Options, unit Unit, test string) *Search {
	s := &Search{Options: options, Unit: unit, Test: p.Suite.Named(test).Test, Package: p, Ledger: p.Ledger}
	if unit.Role == OwnTest || unit.Role == WholePackage {
		s.Saved = p.Saved[test]
	}
	return s
}

// alone returns the scope of a few tests in a process that is used again and
// again. Two runs of them are enough to show what one leaves for the next.
func (p *Package) alone(tests ...string) sched.Scope {
	scope := p.Suite.Flags.Scope()
	scope.Whole, scope.Only, scope.Shuffle, scope.Count = false, tests, "", min(scope.Count, 2)
	return scope
}

// searchesOf returns the search of one test or subtest, and those of its parts.
func (p *Package) searchesOf(name string, role Role, options Options) []*Search {
	top, _, _ := strings.Cut(name, "/")
	t := p.Test(name)
	s := p.newSearch(options, Unit{Role: role, Root: name, Scope: p.alone(name), Census: t}, top)
	switch {
	case p.Suite.Uncontrolled != "":
		s.leaveOut(runner.Uncontrolled{Name: name, Why: p.Suite.Uncontrolled})
		return []*Search{s}
	case t == nil:
		return []*Search{s}
	}
	s.Scope.Followed = p.timeAfter[top] > options.Slack
	s.Isolated = len(t.Specs) > 0
	escapes := func(t *census.Test) bool { return t.Stop == census.Escapes && t.State != sched.Failed }
	if escapes(t) {
		s.leaveOut(runner.Uncontrolled{Name: name, Why: t.Why})
		return []*Search{s}
	}
	for _, sub := range t.Below(escapes) {
		s.leaveOut(runner.Uncontrolled{Name: sub.Name, Why: sub.Why})
	}
	if s.needsNoMore(t) && len(s.Saved) == 0 {
		totals := wire.Totals{Schedules: 1, Steps: t.Steps}
		if t.State == sched.Skipped {
			totals.Skipped = 1
		}
		s.countCensus(totals, !t.Varies)
		return []*Search{s}
	}
	parts := slices.DeleteFunc(slices.Clone(t.Subtests), func(sub *census.Test) bool { return escapes(sub) || s.needsNoMore(sub) })
	if options.Exhaustive || len(parts) == 0 || t.Steps < splitSteps {
		return []*Search{s}
	}
	if len(parts) == 1 { // s is as good as its search, but it may have parts in turn
		inner := p.searchesOf(parts[0].Name, Subtest, options)
		s.Runs = inner[0].Runs
		return append([]*Search{s}, inner[1:]...)
	}
	tiny := func(sub *census.Test) bool { return sub.Steps < partSteps && sub.Sound() }
	if !slices.ContainsFunc(parts, tiny) {
		s.coarsen()
	}
	parts = slices.DeleteFunc(parts, tiny)
	searches := []*Search{s}
	for _, sub := range parts {
		searches = append(searches, p.searchesOf(sub.Name, Subtest, options)...)
	}
	return searches
}

// searchesOfSpecs returns one for each spec that starts goroutines, since Ginkgo runs a whole suite as one test.
func (p *Package) searchesOfSpecs(t *census.Test, options Options) (searches []*Search) {
	if t == nil || options.Exhaustive || options.once() {
		return nil
	}
	for _, pattern := range t.Specs {
		s := p.newSearch(options, Unit{Role: Spec, Root: t.Name, Scope: p.alone(t.Name), Census: t}, t.Name)
		s.Scope.Specs, s.Isolated = pattern, true // Ginkgo refuses to run twice in a process
		searches = append(searches, s)
	}
	return searches
}

func (s *Search) coarsen() { s.Runs = min(s.Runs, max(s.Runs/coarseShare, coarseRuns)) }

// once reports whether the usual schedule's own verdict is all that is asked for.
func (o Options) once() bool { return o.Runs == 1 && o.Leaks != AllLeaks && !o.Exhaustive }

// needsNoMore reports whether the census's run of a test is all that there is to do for it.
func (s *Search) needsNoMore(t *census.Test) bool {
	flags := s.Package.Suite.Flags
	mayMatchNothing := t.Parent == nil && len(t.Subtests) == 0 && strings.Contains(flags.Run+flags.Skip, "/")
	if !t.Sound() || s.Exhaustive || mayMatchNothing {
		return false
	}
	return !t.Varies || s.once()
}

// countCensus ends a search with the census's run as its only schedule.
func (s *Search) countCensus(totals wire.Totals, oneOrder bool) {
	s.Done, s.OneOrder, s.Next = true, oneOrder, 1
	if s.owns(0) {
		s.Totals = totals
	}
}

// parallels returns the search of the top-level parallel tests, if there are several.
func (p *Package) parallels(options Options) *Search {
	var names []string
	var steps int64
	for _, t := range p.Tests {
		if t.Parent == nil && t.Parallel && t.State == sched.Passed && t.Stop == census.GoesOn {
			names, steps = append(names, t.Name), steps+t.Steps
		}
	}
	if len(names) < 2 || options.Runs == 1 || options.Exhaustive || p.Suite.Test.Invented {
		return nil
	}
	options.Leaks = NoLeaks // each test's own search looks for those
	s := p.newSearch(options, Unit{Role: Parallels, Scope: p.alone(names...)}, "")
	s.Scope.Without = p.Names((*census.Test).Stops)
	if steps >= splitSteps {
		s.coarsen()
	}
	return s
}

// whole returns the search of the package as go test runs it. A test that has
// failed in the census is left to its own search.
func (p *Package) whole(options Options) *Search {
	if options.Exhaustive || p.Suite.Test.Invented {
		options.Exhaustive, options.Runs = false, 1
	}
	options.Leaks = NoLeaks
	s := p.newSearch(options, Unit{Role: WholePackage, Scope: p.Suite.Flags.Scope()}, "")
	s.Isolated, s.Scope.Without = true, p.Names(leavesWhole)
	var steps int64
	for _, t := range p.Tests {
		if t.Parent == nil {
			steps += t.Steps
		}
	}
	// Each schedule takes a new process, and all of them get a tenth of the work.
	work := float64(steps + int64(len(p.Suite.Tests))*scheduleSteps)
	runs := max(int(float64(s.Runs)/coarseShare*work/(work+runner.ProcessSteps)), coarseRuns)
	if p.Suite.BootDraws { // no other search varies what init and TestMain do
		runs = max(runs, drawRuns)
	} else if p.BootVaries() {
		runs = max(runs, bootRuns)
	}
	s.Runs = min(s.Runs, runs)
	if slices.ContainsFunc(p.Tests, func(t *census.Test) bool { return t.Stop == census.NeedsHurry }) {
		s.Hurry = hurryFor(int64(p.Busy))
	}
	if p.Busy > time.Duration(minHurry) {
		s.Runs = min(s.Runs, sched.ProfileRuns) // each schedule is slow
	}
	oneTest := len(p.Suite.Tests) == 1 && !p.Suite.HasMain && s.Scope.Count <= 2
	coveredElsewhere := p.Passed && (!p.Varies || oneTest) && !p.BootVaries()
	if len(s.Saved) == 0 && (coveredElsewhere || options.Runs == 1) {
		s.countCensus(wire.Totals{Schedules: 1, Steps: steps}, !p.Varies)
	}
	return s
}

// leavesWhole reports whether schedules of the whole package have to do without t.
func leavesWhole(t *census.Test) bool {
	failed := func(t *census.Test) bool { return t.State == sched.Failed }
	return t.Stop == census.Escapes || t.Stop == census.KeepsBusy || failed(t) && len(t.Below(failed)) == 0
}
