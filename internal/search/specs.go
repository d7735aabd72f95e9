package search

import (
	"slices"
	"strings"

	"github.com/racehunt/racehunt/internal/ginkgo"
	"github.com/racehunt/racehunt/internal/runner"
	"github.com/racehunt/racehunt/internal/worker/wire"
)

// Ginkgo runs a whole suite as one test. A spec that starts goroutines gets a search of its own.

// hasSpecs reports whether the package uses Ginkgo, and leaves the choice of specs to racehunt.
func (p *Package) hasSpecs() bool {
	chosen := slices.ContainsFunc(p.Suite.Flags.Args, func(arg string) bool { return strings.Contains(arg, ginkgo.FocusFlag) })
	return p.Suite.Package.TestsImport(ginkgo.ImportPath) && !chosen
}

// addSpecs notes those that have started goroutines in a run with whole stacks.
func (c *Census) addSpecs(r *runner.Result, specs *ginkgo.Specs) {
	for _, g := range r.Goroutines {
		e := c.Entry(wire.TopLevel(r.TestOf(g)))
		for _, pattern := range specs.Starting(r.Stacks[g.Origin]) {
			if e != nil && !slices.Contains(e.Specs, pattern) {
				e.Specs = append(e.Specs, pattern)
			}
		}
	}
}

func (p *Package) searchesOfSpecs(e *Entry, options Options) (searches []*Search) {
	if e == nil || options.Exhaustive || options.once() {
		return nil
	}
	for _, pattern := range e.Specs {
		s := p.newSearch(options, Unit{Role: Spec, Root: e.Name, Scope: p.alone(e.Name), Entry: e}, e.Name)
		s.Scope.Specs, s.Isolated = pattern, true // Ginkgo refuses to run twice in a process
		searches = append(searches, s)
	}
	return searches
}
