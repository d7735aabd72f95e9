package search

import (
	"slices"
	"strings"
	"time"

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
	Role  Role
	Root  string // the test or subtest that it is about, if it is about one
	Scope sched.Scope
	Steps int64 // that it took in the census
	Entry *Entry
	Hurry int64 // as in sched.Limits, if the census has shown the need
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
	// A new process costs as much as so many steps.
	processSteps = 10_000
	// What a schedule of one test costs besides its steps.
	scheduleSteps = 30
)

// Searches returns the searches that a finished census calls for, each top-level test's first.
func (p *Package) Searches(census *Census, options Options) (searches []*Search) {
	census.Entry("") // builds its index, before searches share it
	p.census, p.stepsAfter = census, census.stepsAfter()
	for _, name := range p.Suite.Tests {
		searches = append(searches, p.searchesOf(name, OwnTest, options)...)
		searches = append(searches, p.searchesOfSpecs(census.Entry(name), options)...)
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
	e := p.census.Entry(name)
	s := p.newSearch(options, Unit{Role: role, Root: name, Scope: p.alone(name), Entry: e}, top)
	switch {
	case p.Suite.Uncontrolled != "":
		s.leaveOut(Uncontrolled{name, p.Suite.Uncontrolled})
		return []*Search{s}
	case e == nil:
		return []*Search{s}
	}
	s.Steps, s.Scope.Followed, s.Isolated = e.Steps, p.after(top) > options.Slack, len(e.Specs) > 0
	escapes := func(e *Entry) bool { return e.Stop == Escapes && e.State != sched.Failed }
	if escapes(e) {
		s.leaveOut(Uncontrolled{name, e.Why})
		return []*Search{s}
	}
	for _, sub := range e.below(escapes) {
		s.leaveOut(Uncontrolled{sub.Name, sub.Why})
	}
	if s.needsNoMore(e) && len(s.Saved) == 0 {
		s.countCensus(e.totals(), !e.Varies)
		return []*Search{s}
	}
	parts := slices.DeleteFunc(slices.Clone(e.subtests), func(sub *Entry) bool { return escapes(sub) || s.needsNoMore(sub) })
	if options.Exhaustive || len(parts) == 0 || e.Steps < splitSteps {
		return []*Search{s}
	}
	if len(parts) == 1 { // s is as good as its search, but it may have parts in turn
		inner := p.searchesOf(parts[0].Name, Subtest, options)
		s.Runs = inner[0].Runs
		return append([]*Search{s}, inner[1:]...)
	}
	tiny := func(sub *Entry) bool { return sub.Steps < partSteps && sub.Sound() }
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

func (s *Search) coarsen() { s.Runs = min(s.Runs, max(s.Runs/coarseShare, coarseRuns)) }

// once reports whether the usual schedule's own verdict is all that is asked for.
func (o Options) once() bool { return o.Runs == 1 && o.Leaks != AllLeaks && !o.Exhaustive }

// needsNoMore reports whether the census's run of a test is all that there is to do for it.
func (s *Search) needsNoMore(e *Entry) bool {
	flags := s.Package.Suite.Flags
	mayMatchNothing := e.parent == nil && len(e.subtests) == 0 && strings.Contains(flags.Run+flags.Skip, "/")
	if !e.Sound() || s.Exhaustive || mayMatchNothing {
		return false
	}
	return !e.Varies || s.once()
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
	for _, e := range p.census.Entries {
		if e.parent == nil && e.Parallel && e.State == sched.Passed && e.Stop == GoesOn {
			names, steps = append(names, e.Name), steps+e.Steps
		}
	}
	if len(names) < 2 || options.Runs == 1 || options.Exhaustive || p.Suite.Test.Invented {
		return nil
	}
	options.Leaks = NoLeaks // each test's own search looks for those
	s := p.newSearch(options, Unit{Role: Parallels, Scope: p.alone(names...), Steps: steps}, "")
	s.Scope.Without = p.census.names((*Entry).stops)
	if steps >= splitSteps {
		s.coarsen()
	}
	return s
}

// whole returns the search of the package as go test runs it. A test that has
// failed in the census is left to its own search.
func (p *Package) whole(options Options) *Search {
	c := p.census
	if options.Exhaustive || p.Suite.Test.Invented {
		options.Exhaustive, options.Runs = false, 1
	}
	options.Leaks = NoLeaks
	s := p.newSearch(options, Unit{Role: WholePackage, Scope: p.Suite.Flags.Scope()}, "")
	s.Isolated, s.Scope.Without = true, c.names((*Entry).leavesWhole)
	for _, e := range c.Entries {
		if e.parent == nil {
			s.Steps += e.Steps
		}
	}
	// Each schedule takes a new process, and all of them get a tenth of the work.
	work := float64(s.Steps + int64(len(p.Suite.Tests))*scheduleSteps)
	s.Runs = min(s.Runs, max(int(float64(s.Runs)/coarseShare*work/(work+processSteps)), coarseRuns))
	if slices.ContainsFunc(c.Entries, func(e *Entry) bool { return e.Stop == NeedsHurry }) {
		s.Hurry = hurryFor(int64(c.Busy))
	}
	if c.Busy > time.Duration(minHurry) {
		s.Runs = min(s.Runs, sched.ProfileRuns) // each schedule is slow
	}
	oneTest := len(p.Suite.Tests) == 1 && !p.Suite.HasMain && s.Scope.Count <= 2
	coveredElsewhere := c.Passed && (!c.Varies || oneTest) && !p.BootVaries()
	if len(s.Saved) == 0 && (coveredElsewhere || options.Runs == 1) {
		s.countCensus(wire.Totals{Schedules: 1, Steps: s.Steps}, !c.Varies)
	}
	return s
}

// leavesWhole reports whether schedules of the whole package have to do without e.
func (e *Entry) leavesWhole() bool {
	failed := func(e *Entry) bool { return e.State == sched.Failed }
	return e.Stop == Escapes || e.Stop == KeepsBusy || failed(e) && len(e.below(failed)) == 0
}

// stepTime is about what a step takes under the race detector.
const stepTime = time.Microsecond

// after returns how long go test would go on once a top-level test has ended.
func (p *Package) after(test string) time.Duration {
	return p.census.Slept - p.census.Entry(test).Ended + time.Duration(p.stepsAfter[test])*stepTime
}
