package search

import (
	"slices"
	"strings"
	"time"

	"github.com/racehunt/racehunt/internal/sched"
)

// A Role says what a search is for.
type Role int

// The roles.
const (
	OwnTest      Role = iota // one top-level test, whose verdict rests on it
	Subtest                  // a closer look at one part of a large test
	Parallels                // the top-level parallel tests together
	WholePackage             // all that go test does
	Surveyor                 // takes the census
	NativeRunner             // runs what cannot be controlled
)

// A Unit is what one search covers.
type Unit struct {
	Role  Role
	Root  string // the test or subtest that it is about, if it is about one
	Scope sched.Scope
	Steps int64 // that it took in the census
	Entry *Entry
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
	// Each schedule of a whole package takes a new process, which costs as much as
	// processSteps. Past wholeRuns, it gets a tenth of the work and not of the schedules.
	wholeRuns    = 100
	processSteps = 10_000
	// What a schedule of one test costs besides its steps.
	scheduleSteps = 30
)

// Begin returns a package's first searches: the census, unless nothing of it can
// be controlled, and the one that waits for tests to run natively.
func (p *Package) Begin(options Options) (surveyor, native *Search) {
	surveyor = p.newSearch(options, Unit{Role: Surveyor, Scope: p.Suite.Flags.Scope()}, "")
	native = p.newSearch(options, Unit{Role: NativeRunner, Scope: p.Suite.Flags.Scope()}, "")
	if p.Suite.Uncontrolled != "" || surveyor.native() {
		surveyor.Census, surveyor.Done = &Census{}, true
	}
	return surveyor, native
}

// Searches returns the searches that a finished census calls for, each top-level test's first.
func (p *Package) Searches(census *Census, options Options) (searches []*Search) {
	census.Entry("") // builds its index, before searches share it
	p.census, p.stepsAfter = census, census.stepsAfter()
	if p.Suite.Uncontrolled != "" || p.Suite.Flags.Native || census.Outside != "" || len(p.beyondControl()) > 0 && !census.Passed {
		p.wantNativeRun()
	}
	for _, name := range p.Suite.Tests {
		searches = append(searches, p.searchesOf(name, OwnTest, options)...)
	}
	if p.Suite.Uncontrolled != "" || p.Suite.Flags.Native || p.Suite.Test.Invented {
		return searches
	}
	if s := p.parallels(options); s != nil {
		searches = append(searches, s)
	}
	return append(searches, p.whole(options))
}

func (p *Package) newSearch(options Options, unit Unit, test string) *Search {
	return &Search{Options: options, Unit: unit, Test: p.Suite.Named(test).Test, Package: p}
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
		s.leaveOut(Outsider{Name: name, Why: p.Suite.Uncontrolled})
		return []*Search{s}
	case e == nil:
		return []*Search{s}
	}
	s.Steps, s.Solo, s.Scope.Followed = e.Steps, e.Solo, p.after(top) > options.Slack
	escapes := func(e *Entry) bool { return e.Stop == Escapes && e.State != sched.Failed }
	if escapes(e) {
		s.leaveOut(*e.Outsider)
		return []*Search{s}
	}
	for _, sub := range e.below(escapes) {
		s.leaveOut(*sub.Outsider)
	}
	parts := slices.DeleteFunc(slices.Clone(e.subtests), func(sub *Entry) bool { return escapes(sub) || s.settledBy(sub) })
	if options.Exhaustive || len(parts) < 2 || e.Steps < splitSteps {
		return []*Search{s}
	}
	tiny := func(sub *Entry) bool { return sub.Steps < partSteps && sub.sound() }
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

// settledBy reports whether the census's run of a test is all that there is to do for it.
func (s *Search) settledBy(e *Entry) bool {
	flags := s.Package.Suite.Flags
	mayMatchNothing := e.parent == nil && len(e.subtests) == 0 && strings.Contains(flags.Run+flags.Skip, "/")
	return e.sound() && !s.Exhaustive && !mayMatchNothing && (!e.Varies || s.once())
}

// parallels returns the search of the top-level parallel tests, if there are several.
func (p *Package) parallels(options Options) *Search {
	var names []string
	var steps int64
	solo := false
	for _, e := range p.census.Entries {
		if e.parent == nil && e.Parallel && e.State == sched.Passed && e.Stop == GoesOn {
			names, steps, solo = append(names, e.Name), steps+e.Steps, solo || e.Solo
		}
	}
	if len(names) < 2 || options.Runs == 1 || options.Exhaustive {
		return nil
	}
	options.Leaks = NoLeaks // each test's own search looks for those
	s := p.newSearch(options, Unit{Role: Parallels, Scope: p.alone(names...), Steps: steps}, "")
	s.Scope.Without, s.Solo = p.census.names(func(e *Entry) bool { return e.Stop != GoesOn }), solo
	if steps >= splitSteps {
		s.coarsen()
	}
	return s
}

// whole returns the search of the package as go test runs it. A test that has
// failed in the census is left to its own search.
func (p *Package) whole(options Options) *Search {
	c := p.census
	if options.Exhaustive {
		options.Exhaustive, options.Runs = false, 1
	}
	options.Leaks = NoLeaks
	s := p.newSearch(options, Unit{Role: WholePackage, Scope: p.Suite.Flags.Scope()}, "")
	s.coarsen()
	s.Isolated, s.Solo = true, c.Solo
	s.Scope.Without = append(p.beyondControl(), c.names(func(e *Entry) bool {
		return e.State == sched.Failed && e.InFirstPiece && len(e.below(func(sub *Entry) bool { return sub.State == sched.Failed })) == 0
	})...)
	for _, e := range c.Entries {
		if e.parent == nil {
			s.Steps += e.Steps
		}
	}
	tests := len(p.Suite.Tests)
	work := float64(s.Steps + int64(tests)*scheduleSteps)
	s.Runs = min(s.Runs, max(int(float64(s.Runs)*work/(work+processSteps)), min(tests*coarseRuns, wholeRuns), coarseRuns))
	if c.Busy > time.Duration(minHurry) {
		s.Runs = min(s.Runs, sched.ProfileRuns) // busy loops are not hurried here, so each schedule is slow
	}
	oneTest := tests == 1 && !p.Suite.HasMain && s.Scope.Count <= 2
	if c.Passed && (!c.Varies || options.Runs == 1 || oneTest) {
		s.Entry = &Entry{State: sched.Passed, Steps: s.Steps}
	}
	// The one run that was asked for is then the census or the native one, which alone have all the tests.
	s.Done = options.Runs == 1 && len(p.beyondControl()) > 0 && len(c.Failures) == 0
	return s
}

// stepTime is about what a step takes under the race detector.
const stepTime = time.Microsecond

// after returns how long go test would go on once a top-level test has ended.
func (p *Package) after(test string) time.Duration {
	return p.census.Slept - p.census.Entry(test).Ended + time.Duration(p.stepsAfter[test])*stepTime
}

// Cost guesses how long one schedule of the unit takes.
func (u Unit) Cost() time.Duration { return time.Duration(u.Steps) * stepTime }
