// Package methods makes tests for a package that need not have any: one for each
// type that is built for concurrent use. Package discover finds the types, and
// package calls is what the tests run. They exist only in an overlay.
package methods

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/racehunt/racehunt/internal/methods/calls"
	"github.com/racehunt/racehunt/internal/methods/discover"
	"github.com/racehunt/racehunt/internal/runner"
	"github.com/racehunt/racehunt/internal/runner/build"
	"github.com/racehunt/racehunt/internal/testlog"
	"github.com/racehunt/racehunt/internal/text"
	"github.com/racehunt/racehunt/internal/worker/wire"
)

// Options narrow a run. Each may be empty.
type Options struct {
	Type   string // matches the types to check
	Skip   string // matches the methods not to call
	Budget *Budget

	aim Aim
}

// A Suite is the generated tests of one package.
type Suite struct {
	*runner.Suite              // nil if there are none
	Notes         []string     // on what is left out, and why
	Methods       int          // how many the largest type has
	Reached       []string     // of an aimed suite: the functions that its first calls were seen to run, as testlog names them
	Seen          []wire.Frame // and the lines at which they took steps
}

// Build makes the tests for pkg, which the toolchain has listed in the current folder.
func Build(ctx context.Context, b *runner.Builder, toolchain *build.Toolchain, pkg build.Package, o Options) (*Suite, error) {
	wanted, err1 := regexp.Compile(o.Type)
	skipped, err2 := regexp.Compile(cmp.Or(o.Skip, "^$"))
	dir, err3 := filepath.Abs(".")
	if err := errors.Join(err1, err2, err3); err != nil {
		return nil, err
	}
	if pkg.Module.Main {
		dir = pkg.Dir
	}
	found, err := load(ctx, b, pkg, append(strings.Split(o.aim.Type, "_"), o.aim.Type)...)
	if err != nil {
		return nil, err
	}
	types := slices.DeleteFunc(found.Types, func(t discover.Type) bool { return !wanted.MatchString(t.Name) })
	callable := slices.DeleteFunc(slices.Clone(types), func(t discover.Type) bool { return len(t.Methods) == 0 })
	suite, plans, seen := &Suite{}, map[string]calls.Plan{}, &surveyor{budget: o.Budget, guards: guards{}, reached: map[wire.Frame]bool{}}
	if len(callable) > 0 {
		if suite.Suite, err = compile(ctx, b, toolchain, pkg, found, callable, o.aim.Methods, dir); err != nil {
			return nil, err
		}
	}
	for _, t := range types {
		if len(t.Methods) > 0 {
			name := testName(t.Name, o.aim.Methods)
			plan, err := seen.survey(ctx, suite.Named(name).Test, len(t.Makers))
			if err != nil {
				return nil, err
			}
			if t.LeftOut = follow(&t, &plan, skipped, o.aim.Methods); t.LeftOut == "" {
				plans[name], suite.Methods = plan, max(suite.Methods, len(t.Methods))
			}
		}
		if t.Second == "" || o.aim.Methods != nil { // each of the two has its own
			suite.Notes = append(suite.Notes, notes(t)...)
		}
	}
	if len(plans) == 0 {
		suite.Suite = nil
		return suite, nil
	}
	suite.Test.Completes = func(r *runner.Result) { formatPlainTest(r); seen.guards.rank(r) }
	if o.aim.Methods != nil {
		suite.Test.Completes = func(r *runner.Result) { formatPlainTest(r); takePromise(r) } // the log decides what counts
		suite.Seen = slices.Collect(maps.Keys(seen.reached))
		for _, frame := range suite.Seen {
			suite.Reached = append(suite.Reached, testlog.Function(frame))
		}
		for _, m := range types[0].Methods {
			if types[0].Without[m.Name] == "" {
				suite.Reached = append(suite.Reached, slices.DeleteFunc(m.Reaches, func(f string) bool { return !strings.HasSuffix(f, ":"+m.Selector()) })...)
			}
		}
	}
	encoded, err := json.Marshal(plans)
	suite.Tests = slices.Sorted(maps.Keys(plans))
	suite.Test.Args = append(suite.Test.Args, "-test.run=^("+strings.Join(suite.Tests, "|")+")$", "-"+plansFlag+"="+string(encoded))
	return suite, err
}

// load reads pkg for tests that lie beside it if it is the user's, where its internal packages can be imported.
func load(ctx context.Context, b *runner.Builder, pkg build.Package, sought ...string) (*discover.Package, error) {
	importer := ""
	if pkg.Module.Main {
		importer = pkg.ImportPath
	}
	return discover.Load(ctx, b.ListFlags(), pkg.ImportPath, importer, sought...)
}

// Target makes just one of those tests again, for a replay.
func Target(ctx context.Context, b *runner.Builder, toolchain *build.Toolchain, pkg build.Package, test string) (*runner.Target, error) {
	name, aimed, isAimed := strings.Cut(strings.TrimPrefix(test, testPrefix), aimMark)
	options := Options{Type: "^" + regexp.QuoteMeta(name) + "$"}
	if isAimed {
		options = Aim{Type: name, Methods: strings.Split(aimed, aimMark)}.Options()
	}
	suite, err := Build(ctx, b, toolchain, pkg, options)
	switch {
	case err != nil:
		return nil, err
	case suite.Suite != nil:
		return suite.Named(test), nil
	case len(suite.Notes) > 0:
		return nil, errors.New(suite.Notes[0])
	}
	return nil, fmt.Errorf("%s has no type %s that holds a lock or the like: it is gone or renamed", pkg.ImportPath, name)
}

func compile(ctx context.Context, b *runner.Builder, toolchain *build.Toolchain, pkg build.Package, found *discover.Package, types []discover.Type, aim []string, dir string) (*runner.Suite, error) {
	std, err := libraryFiles()
	if err != nil {
		return nil, err
	}
	files := map[string]string{}
	for name, code := range std {
		files[filepath.Join(toolchain.Root(), "src", name)] = code
	}
	show := std[library+"calls/show.go"]
	main := filepath.Join(dir, "racehunt_methods_test.go")
	files[main] = generate(found, types, aim, show[strings.Index(show, "// show describes"):])
	return b.Invented(ctx, toolchain, pkg, main, files)
}

// follow adds to t the methods that the plan leaves out, and to the plan those that
// the user does. It returns why nothing is left to check, if so.
func follow(t *discover.Type, plan *calls.Plan, skipped *regexp.Regexp, aim []string) (leftOut string) {
	if len(plan.Makers) == 0 {
		return plan.Trouble
	}
	maps.Copy(t.Without, plan.Without)
	for name, why := range plan.Without {
		if strings.HasPrefix(why, "changes ") { // a file, which the source does not show
			t.Changing = append(t.Changing, name)
		}
	}
	for _, m := range t.Methods {
		if skipped.MatchString(m.Selector()) && plan.Without[m.Name] == "" {
			plan.Skipped = append(plan.Skipped, m.Name)
		}
	}
	for _, name := range plan.Skipped {
		t.Without[name] = "-skip"
	}
	called := func(name string) bool {
		return t.Without[name] == "" && slices.ContainsFunc(t.Methods, func(m discover.Method) bool { return m.Name == name })
	}
	callsOn := func(second bool) bool {
		return slices.ContainsFunc(t.Methods, func(m discover.Method) bool { return called(m.Name) && (m.OnSecond != "") == second })
	}
	switch {
	case !callsOn(false), t.Second != "" && (!callsOn(true) || t.Givers != nil && !slices.ContainsFunc(t.Givers, called)):
		return noMethod
	case aim != nil && !slices.ContainsFunc(aim, called):
		return strings.Join(aim, " and ") + " cannot be called"
	case len(t.Changing) > 0 && !slices.ContainsFunc(t.Changing, called): // to pass on the others would mean nothing
		return "no method that changes it can be called"
	}
	return ""
}

const noMethod = "no method is left to call"

// notes says what of a type is not checked.
func notes(t discover.Type) (lines []string) {
	if t.LeftOut != "" || len(t.Methods) == 0 {
		lines = append(lines, t.Name+" is left out: "+cmp.Or(t.LeftOut, noMethod))
	}
	byReason := map[string][]string{}
	for _, name := range slices.Sorted(maps.Keys(t.Without)) {
		byReason[t.Without[name]] = append(byReason[t.Without[name]], name)
	}
	for _, reason := range slices.Sorted(maps.Keys(byReason)) {
		lines = append(lines, fmt.Sprintf("%s: never called %s (%s)", t.Name, strings.Join(byReason[reason], ", "), text.Line(reason)))
	}
	return lines
}
