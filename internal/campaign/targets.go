package campaign

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/racehunt/racehunt/internal/change"
	"github.com/racehunt/racehunt/internal/finding"
	"github.com/racehunt/racehunt/internal/runfolder/summary"
	"github.com/racehunt/racehunt/internal/runner"
	"github.com/racehunt/racehunt/internal/runner/build"
	"github.com/racehunt/racehunt/internal/search"
)

func (r *run) addScenarios(ctx context.Context) error {
	if len(r.Variants) == 0 {
		return nil
	}
	options, workload := r.Search, *r.Search.Workload
	if workload.Iters == 0 && options.Exhaustive {
		workload.Iters = exhaustiveIters
	} else if workload.Iters == 0 && options.Runs == 0 && r.Time == 0 {
		workload.Iters = DefaultIters
		if r.Matrix {
			workload.Iters /= 5
		}
	}
	options.Workload = &workload
	done := r.watchBuild("the scenarios")
	scenario, err := r.builder.Scenarios(ctx)
	done()
	if err != nil {
		return err
	}
	g := r.addGroup(scenario(r.Variants[0].Scenario, r.Variants[0].Name))
	for _, v := range r.Variants {
		t := scenario(v.Scenario, v.Name)
		g.Tests = append(g.Tests, t.Name())
		j := r.addJob(g, t, &search.Search{Options: options, Unit: search.Unit{Root: t.Name()}, Test: t.Test, Ledger: g.failures.Ledger})
		if r.Matrix {
			j.expect = summary.Expectation(v.Fails)
			r.show(j)
		}
	}
	return nil
}

// addPackages lists the packages, gives them their plain run unless the run before has, and builds them.
func (r *run) addPackages(ctx context.Context, before *earlier) error {
	if len(r.Packages) == 0 {
		return nil
	}
	packages, err := r.listPackages(ctx)
	if err != nil {
		return err
	}
	if r.Methods != nil {
		return r.addMethods(ctx, packages)
	}
	var groups []*group
	for _, pkg := range packages {
		groups = append(groups, r.addPackage(pkg))
	}
	if err := r.findChange(ctx, groups); err != nil {
		return err
	}
	r.recall(groups)
	plainly := r.Plain && r.Search.Shard == 0 && before == nil
	if plainly {
		if err := r.builder.Preserve(ctx, packages); err != nil {
			return err
		}
	}
	builds := r.startBuilds(ctx, groups, plainly)
	defer builds.stop()
	if plainly {
		if err := r.runPlainly(ctx, groups, builds.seekHang); err != nil {
			return err
		}
	}
	for _, g := range groups {
		r.heedPlainRun(g)
	}
	if err := builds.finish(); err != nil {
		return err
	}
	for _, g := range groups {
		if err := r.addSuite(ctx, g, builds.of[g]); err != nil {
			return err
		}
	}
	r.addRemembered(ctx, groups)
	return nil
}

func (r *run) listPackages(ctx context.Context) (packages []build.Package, err error) {
	if r.toolchain, err = build.Find(ctx, r.Dir); err != nil {
		return nil, err
	}
	if err := r.toolchain.NeedCompiler(); err != nil {
		return nil, err
	}
	if packages, err = r.toolchain.List(ctx, r.Flags.Options, r.Packages...); err != nil {
		return nil, err
	}
	if len(packages) == 0 {
		return nil, fmt.Errorf("%s matches no package", strings.Join(r.Packages, " "))
	}
	for _, pkg := range packages {
		r.imports = append(r.imports, pkg.ImportPath)
		r.say(pkg.ImportPath, "") // as events, it starts here
	}
	if r.Methods == nil || r.hashesCode() {
		if r.sources, err = r.toolchain.Sources(ctx, r.Flags.Options, r.imports); err != nil {
			return nil, err
		}
	}
	return packages, r.loadBaseline(packages[0])
}

func (r *run) addPackage(pkg build.Package) *group {
	return r.addGroup(&runner.Target{Package: pkg, Flags: r.builder.Flags})
}

// addSuite has a group hunt in what was built, if there is anything to hunt in.
func (r *run) addSuite(ctx context.Context, g *group, b *compilation) (err error) {
	suite := b.suite
	g.Planned = true
	switch {
	case g.Unbuilt || g.cached || g.Unaffected:
		return nil
	case g.Target.Package.Error != nil:
		r.buildFailed(g, errors.New(g.Target.Package.Error.Err))
		return nil
	case b.err != nil:
		r.buildFailed(g, b.err)
		return nil
	case suite == nil || len(suite.Tests) == 0 && !suite.Broken && (!suite.HasMain || r.Flags.Run != ""):
		return nil
	}
	options := r.Search
	options.Workload = nil
	if r.Time == 0 && !options.Exhaustive {
		options.Runs = cmp.Or(options.Runs, DefaultRuns)
	}
	r.huntIn(g, suite, options)
	var lapsed []string
	if g.pkg.Saved, lapsed, err = finding.Saved(ctx, suite); err != nil {
		return err
	}
	r.problems, g.lapsed = slices.Concat(r.problems, lapsed), len(lapsed) > 0
	return nil
}

// findChange spares the packages that the change of -since cannot affect.
func (r *run) findChange(ctx context.Context, groups []*group) (err error) {
	if r.Since == "" {
		return nil
	}
	if r.change, err = change.Since(ctx, groups[0].Target.Package.Dir, r.Since); err != nil {
		return err
	}
	r.cleanups = append(r.cleanups, r.change.Close)
	builder, err := runner.NewBuilder(r.builder.Flags, r.progress)
	if err != nil {
		return err
	}
	r.cleanups = append(r.cleanups, builder.Close)
	builder.Watch = func(pkg string) func() { return r.watchBuild(pkg + " at the merge base") }
	r.base = change.NewTrial(ctx, r.change, builder)
	for _, g := range withTests(groups) {
		g.Unaffected = !r.change.Affects(g.Target.Package, r.sources[g.Target.PackageName()])
	}
	return nil
}
