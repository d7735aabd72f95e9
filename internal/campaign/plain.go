package campaign

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/racehunt/racehunt/internal/plain"
	"github.com/racehunt/racehunt/internal/runfolder/report"
	"github.com/racehunt/racehunt/internal/runner"
	"github.com/racehunt/racehunt/internal/runner/build"
	"github.com/racehunt/racehunt/internal/text"
	"github.com/racehunt/racehunt/internal/verdict"
)

// runPlainly runs go test -race on all the packages. It calls waits for a test that may be hanging.
func (r *run) runPlainly(ctx context.Context, groups []*group, waits func(g *group, test string, since time.Duration)) error {
	byName := map[string]*group{}
	for _, g := range groups {
		byName[g.Target.PackageName()] = g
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
	for _, f := range g.failures.EnterPlain(g.Target, failure) {
		r.printPlain(g, f)
	}
}

// printPlain shows a failure of the plain run in go test's own words, once for each test, unless the baseline accepts it.
func (r *run) printPlain(g *group, f verdict.Failure) {
	if f.Accepted != "" || !r.isFirst(g, verdict.PlainRun+" "+f.Entry.Fault.Test) {
		return
	}
	r.failFast(true)
	if r.Events == nil { // events come with the package's end
		words := plain.Failure{Output: f.Entry.Output}.Words()
		r.progress.Print(r.Stdout, report.PlainFailure(cmp.Or(f.Entry.Fault.Test, runner.MainName), words))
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
	g.Plain = p
}
