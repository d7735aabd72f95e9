package search

import (
	"cmp"
	"slices"
	"sync"

	"github.com/racehunt/racehunt/internal/runner"
	"github.com/racehunt/racehunt/internal/sched"
	"github.com/racehunt/racehunt/internal/worker/wire"
)

// A Package is what the searches of one package's tests share.
type Package struct {
	Suite      *runner.Suite
	census     *Census // set before any but the first two searches exist
	stepsAfter map[string]int64

	mu        sync.Mutex
	wanted    bool // a native run of the whole package is
	outsiders []Outsider
	native    *runner.NativeRun
}

// earlier returns the top-level tests that can run before one, under control and in good health.
func (p *Package) earlier(test string) (tests []string) {
	e := p.census.Entry(test)
	for _, other := range p.census.Entries {
		if other == e && !e.Parallel { // a parallel test waits for all the others that are not
			break
		}
		if other != e && other.parent == nil && !other.Parallel && other.Stop == GoesOn && other.State.Over() &&
			len(other.below(func(sub *Entry) bool { return sub.Stop != GoesOn })) == 0 {
			tests = append(tests, other.Name)
		}
	}
	return tests
}

// briefSteps is about a second's work.
const briefSteps = 1_000_000

// brief returns the cheapest of some tests, as many as fit into briefSteps, in their order.
func (p *Package) brief(tests []string) []string {
	steps := func(test string) int64 { return p.census.Entry(test).Steps }
	kept, total := map[string]bool{}, int64(0)
	for _, test := range slices.SortedStableFunc(slices.Values(tests), func(a, b string) int { return cmp.Compare(steps(a), steps(b)) }) {
		total += steps(test)
		kept[test] = total <= briefSteps
	}
	return slices.DeleteFunc(slices.Clone(tests), func(test string) bool { return !kept[test] })
}

// beyondControl returns the tests that no schedule of the whole package can hold.
func (p *Package) beyondControl() []string {
	return p.census.names((*Entry).unschedulable)
}

// fullest returns the most of the package that can run under control, up to a test and beyond.
func (p *Package) fullest(test string) sched.Scope {
	scope := p.Suite.Flags.Scope()
	scope.Without = p.census.names(func(e *Entry) bool {
		return e.Stop != GoesOn && !runner.Within(test, e.Name) && (!runner.Within(e.Name, test) || e.Stop == Escapes)
	})
	return scope
}

// upTo is fullest, less the tests that begin only after this one has ended.
func (p *Package) upTo(test string) sched.Scope {
	scope, top := p.fullest(test), p.census.Entry(wire.TopLevel(test))
	if top != nil && !top.Parallel && scope.Count <= 1 && scope.CPU == "" && scope.Shuffle == "" {
		scope.Only = p.Suite.Tests[:slices.Index(p.Suite.Tests, top.Name)+1]
	}
	return scope
}

// missesSome reports whether a test that cannot be controlled runs before this one ends.
func (p *Package) missesSome(test string) bool {
	return p.meets(test, func(e *Entry) bool { return e.unschedulable() && e.Name != test })
}

// meets reports whether a test that fits runs before this one ends.
func (p *Package) meets(test string, fits func(*Entry) bool) bool {
	victim := p.census.Entry(test)
	reached := false
	for _, e := range p.census.Entries {
		reached = reached || e == victim && !e.Parallel
		if fits(e) && (!reached || runner.Within(e.Name, test)) {
			return true
		}
	}
	return false
}

func (p *Package) wantNativeRun(outsiders ...Outsider) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.wanted = true
	for _, o := range outsiders {
		if !slices.ContainsFunc(p.outsiders, func(known Outsider) bool { return known.Name == o.Name }) {
			p.outsiders = append(p.outsiders, o)
		}
	}
}

// nativeRun returns the native run of the whole package, or nil until there is one.
func (p *Package) nativeRun() *runner.NativeRun {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.native
}

// Restored tells p what a search knows that has been read from a checkpoint.
func (p *Package) Restored(s *Search) {
	if len(s.Outsiders)+len(s.Doubts) > 0 || s.WantsNative {
		p.wantNativeRun(s.Outsiders...)
	}
	if s.Native != nil {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.native = s.Native.Whole
	}
}
