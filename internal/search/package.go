package search

import (
	"cmp"
	"slices"
	"sync"

	"github.com/racehunt/racehunt/internal/judge"
	"github.com/racehunt/racehunt/internal/runner"
	"github.com/racehunt/racehunt/internal/worker/wire"
)

// A Package is what the searches of one package's tests share. It implements judge.Package.
type Package struct {
	Suite  *runner.Suite
	Ledger *judge.Ledger
	// Plain, if set, gives the plain run's verdict on a test, or for "" on the package.
	Plain func(test string) (passed, known bool)
	// Saved holds schedules to try first, by top-level test; those of the whole package are under "".
	Saved map[string][]runner.Schedule

	census     *Census // set by Searches
	stepsAfter map[string]int64

	mu      sync.Mutex
	started []string // the subprocesses that were let through
}

// briefSteps is about a second's work.
const briefSteps = 1_000_000

// Earlier implements judge.Package.
func (p *Package) Earlier(test string, brief bool) (tests []string) {
	e := p.census.Entry(test)
	for _, other := range p.census.Entries {
		if other == e && !e.Parallel { // a parallel test waits for all the others that are not
			break
		}
		if other != e && other.parent == nil && !other.Parallel && other.State.Over() && !other.any((*Entry).stops) {
			tests = append(tests, other.Name)
		}
	}
	if !brief {
		return tests
	}
	steps := func(test string) int64 { return p.census.Entry(test).Steps }
	kept, total := map[string]bool{}, int64(0)
	for _, test := range slices.SortedStableFunc(slices.Values(tests), func(a, b string) int { return cmp.Compare(steps(a), steps(b)) }) {
		total += steps(test)
		kept[test] = total <= briefSteps
	}
	return slices.DeleteFunc(tests, func(test string) bool { return !kept[test] })
}

// Lacks implements judge.Package.
func (p *Package) Lacks(test string) bool {
	top := p.census.Entry(wire.TopLevel(test))
	reached := false
	for _, e := range p.census.Entries {
		reached = reached || e == top && !e.Parallel
		before := !reached || runner.Within(e.Name, wire.TopLevel(test))
		if before && e.Name != test && (e.Stop == Escapes || e.Stop == KeepsBusy) {
			return true
		}
	}
	return false
}

// PassedPlainly implements judge.Package.
func (p *Package) PassedPlainly(test string) (passed, known bool) {
	if p.Plain == nil {
		return false, false
	}
	return p.Plain(test)
}

// BootVaries implements judge.Package.
func (p *Package) BootVaries() bool { return p.Suite.BootVaries }
