package campaign

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/racehunt/racehunt/internal/search"

	"golang.org/x/sync/errgroup"

	"github.com/racehunt/racehunt/internal/finding"
	"github.com/racehunt/racehunt/internal/runfolder/report"
	"github.com/racehunt/racehunt/internal/runfolder/summary"
	"github.com/racehunt/racehunt/internal/runner"
	"github.com/racehunt/racehunt/internal/runner/build"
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
	if done(); err != nil {
		return err
	}
	g := r.addGroup(scenario(r.Variants[0].Scenario, r.Variants[0].Name), nil, options)
	for _, v := range r.Variants {
		t := scenario(v.Scenario, v.Name)
		j := r.addJob(g, t, &search.Search{Options: options, Test: t.Test})
		if r.Matrix {
			j.expect = summary.Expectation(v.Fails)
			r.show(j)
		}
	}
	return nil
}

func (r *run) addPackages(ctx context.Context) error {
	if len(r.Packages) == 0 {
		return nil
	}
	toolchain, err := build.Find(ctx, r.Dir)
	if err == nil {
		err = toolchain.NeedCompiler()
	}
	if err != nil {
		return err
	}
	r.toolchain = toolchain
	packages, err := toolchain.List(ctx, r.Flags.Options, r.Packages...)
	if err != nil {
		return err
	}
	if len(packages) == 0 {
		return fmt.Errorf("%s matches no package", strings.Join(r.Packages, " "))
	}

	for _, pkg := range packages {
		r.imports = append(r.imports, pkg.ImportPath)
		r.say(pkg.ImportPath, "") // as events, it starts here
	}

	if err := r.loadBaseline(packages[0]); err != nil {
		return err
	}

	if r.Methods != nil {
		return r.addMethods(ctx, packages)
	}

	suites, failures := make([]*runner.Suite, len(packages)), make([]error, len(packages))
	compile := func(i int) {
		if pkg := packages[i]; pkg.Error != nil {
			failures[i] = errors.New(pkg.Error.Err)
		} else if pkg.HasTests() {
			suites[i], failures[i] = r.builder.Suite(ctx, toolchain, pkg)
		}
	}
	// The first build makes the hooked standard library for all the others.
	first := max(slices.IndexFunc(packages, build.Package.HasTests), 0)
	compile(first)
	var group errgroup.Group
	group.SetLimit(r.Workers)
	for i := range packages {
		if i != first {
			group.Go(func() error { compile(i); return ctx.Err() })
		}
	}
	if err := errors.Join(group.Wait(), ctx.Err()); err != nil {
		return err
	}

	options := r.Search
	options.Workload = nil
	if options.Runs == 0 && r.Time == 0 && !options.Exhaustive {
		options.Runs = DefaultRuns
	}
	for i, pkg := range packages {
		switch {
		case failures[i] != nil:
			r.buildFailed(pkg, failures[i])
		case !pkg.HasTests():
			r.tellEnd(report.Outcome{Package: pkg.ImportPath, Closing: fmt.Sprintf("?   \t%s\t[no test files]\n", pkg.ImportPath)})
		case len(suites[i].Tests) == 0 && !suites[i].Broken && (!suites[i].HasMain || r.Flags.Run != ""):
			r.tellEnd(report.Outcome{Package: pkg.ImportPath, Closing: report.PackageEnd(summary.Package{Name: pkg.ImportPath}, nil, false, false, "")})
		default:
			options.Accepts = r.accepts(suites[i])
			g := r.addGroup(suites[i].Target, &search.Package{Suite: suites[i]}, options)
			var lapsed []string
			if g.saved, lapsed, err = finding.Saved(ctx, suites[i]); err != nil {
				return err
			}
			r.problems = append(r.problems, lapsed...)
		}
	}
	return nil
}
