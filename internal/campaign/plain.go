package campaign

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/racehunt/racehunt/internal/judge"
	"github.com/racehunt/racehunt/internal/plain"
	"github.com/racehunt/racehunt/internal/runfolder/report"
	"github.com/racehunt/racehunt/internal/runner"
	"github.com/racehunt/racehunt/internal/runner/build"
	"github.com/racehunt/racehunt/internal/search"
	"github.com/racehunt/racehunt/internal/text"
	"github.com/racehunt/racehunt/internal/worker/wire"
)

// This file takes the plain run's failures into the ledger, and knows them again in the hunt.

// plainSearch is the name under which they are entered.
const plainSearch = "the plain run"

// runPlainly runs go test -race on all the packages. It calls waits for a test that may be hanging.
func (r *run) runPlainly(ctx context.Context, groups []*group, waits func(g *group, test string, since time.Duration)) error {
	byName := map[string]*group{}
	for _, g := range groups {
		byName[g.target.PackageName()] = g
	}
	groupOf := func(p *plain.Package) *group {
		if byName[p.Name] == nil { // one that the tag racehunt leaves out
			byName[p.Name] = r.addPackage(build.Package{ImportPath: p.Name})
		}
		return byName[p.Name]
	}
	defer r.watch("running go test -race")()
	cmd := r.toolchain.UsersGoTest(ctx, r.Flags.Options, r.PlainFlags, r.Packages, r.Flags.Args)
	return plain.Run(ctx, cmd, plain.Watcher{
		Printed: func(p *plain.Package, line string) {
			if r.Flags.Verbose && r.Events == nil && !strings.HasPrefix(line, "--- ") { // a test's verdict comes after the hunt
				r.say(p.Name, text.Text(line))
			}
		},
		Failed: func(p *plain.Package, f plain.Failure) { r.enterPlain(groupOf(p), f) },
		Waits:  func(p *plain.Package, test string, since time.Duration) { waits(groupOf(p), test, since) },
		Ended:  func(p *plain.Package) { r.endPlain(groupOf(p), p) },
	})
}

func (r *run) enterPlain(g *group, failure plain.Failure) {
	if err := runner.RefusedFlag(failure.Output); err != nil && failure.Test == "" {
		r.buildFailed(g, err)
		return
	}
	sure, possible := failure.Findings(g.target)
	if failure.Besides {
		sure, possible = nil, append(sure, possible...)
	}
	for _, f := range sure {
		r.printPlain(g, g.ledger.EnterReal(plainSearch, f))
	}
	for _, f := range possible {
		if r.wouldGoUnreported(g, f) {
			r.printPlain(g, g.ledger.EnterReal(plainSearch, f))
		}
	}
}

// wouldGoUnreported reports whether a possible failure is news, and all that failed before it is accepted. It must then count, or it would pass.
func (r *run) wouldGoUnreported(g *group, f *judge.Finding) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return !slices.ContainsFunc(g.ledger.Of(plainSearch, judge.Found), func(e *judge.Entry) bool {
		return r.stateOf(g, e).Accepted == "" || e.Fault.Same(&f.Fault)
	})
}

// printPlain shows a failure of the plain run in go test's own words, unless the baseline accepts it.
func (r *run) printPlain(g *group, e *judge.Entry) {
	r.mu.Lock()
	key := plainSearch + " " + e.Fault.Test
	silent := r.stateOf(g, e).Accepted != "" || g.printed[key]
	g.printed[key] = g.printed[key] || !silent
	r.mu.Unlock()
	if silent {
		return
	}
	r.failFast(true)
	if r.Events == nil { // events come with the package's end
		r.progress.Print(r.Stdout, report.PlainFailure(cmp.Or(e.Fault.Test, runner.MainName), plain.Failure{Output: e.Output}.Words()))
	}
}

func (r *run) endPlain(g *group, p *plain.Package) {
	if p.Unbuilt != "" {
		r.buildFailed(g, errors.New(p.Unbuilt))
	}
	if p.Coverage != "" && r.Events != nil {
		r.say(p.Name, text.Line(p.Coverage)+"\n")
	} else if p.Coverage != "" {
		r.say(p.Name, fmt.Sprintf("cover\t%s\t%s\n", text.Line(p.Name), text.Line(p.Coverage)))
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	g.plain = p
}

// failedPlainly reports whether the plain run failed a test, or for "" anything in the package.
func (g *group) failedPlainly(test string) bool {
	passed, known := g.plain.Passed(test)
	return known && !passed
}

// plainEntries returns the plain run's failures in a top-level test, and those of no test. They no longer change.
func (g *group) plainEntries(test string) []*judge.Entry {
	return slices.DeleteFunc(g.ledger.Of(plainSearch, judge.Found), func(e *judge.Entry) bool {
		return e.Fault.Test != "" && wire.TopLevel(e.Fault.Test) != wire.TopLevel(test)
	})
}

// matcher returns what tells an entry of the plain run from other failures. The caller holds the lock.
func (g *group) matcher(e *judge.Entry) *plain.Matcher {
	if g.matchers[e.ID] == nil {
		g.matchers[e.ID] = plain.NewMatcher(&e.Finding, g.target)
	}
	return g.matchers[e.ID]
}

// plainTwin returns the entry of the plain run that is the very failure that the hunt has found, or nil. The caller holds the lock.
func (g *group) plainTwin(f *judge.Finding) *judge.Entry {
	for _, e := range g.plainEntries(f.Fault.Test) {
		if g.matcher(e).Matches(f) {
			return e
		}
	}
	return nil
}

// suspects returns what points a test's search at the lines of its failures in the plain run, or nil if it had none.
func (r *run) suspects(g *group, test string) []search.Suspect {
	if test == "" || !g.failedPlainly(test) {
		return nil
	}
	entries := g.plainEntries(test)
	return []search.Suspect{func(stack []wire.Frame) bool {
		r.mu.Lock()
		defer r.mu.Unlock()
		return slices.ContainsFunc(entries, func(e *judge.Entry) bool { return g.matcher(e).Suspects(stack) })
	}}
}
