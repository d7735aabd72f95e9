// Package repro searches for the very failures that a log reports.
//
// A log may come from a stranger. It selects tests of the user's packages and
// a seed for their order; nothing in it becomes a flag, a command or a path.
package repro

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"runtime"
	"strings"
	"time"

	"github.com/racehunt/racehunt/internal/campaign"
	"github.com/racehunt/racehunt/internal/runfolder"
	"github.com/racehunt/racehunt/internal/runfolder/summary"
	"github.com/racehunt/racehunt/internal/runner"
	"github.com/racehunt/racehunt/internal/runner/build"
	"github.com/racehunt/racehunt/internal/testlog"
	"github.com/racehunt/racehunt/internal/text"
)

// Without -time, each failure gets this long, and all of them at most defaultTotal.
const (
	defaultTime  = time.Minute
	defaultTotal = 5 * time.Minute
)

// A Result is a run's summary, and what it means for the log.
type Result struct {
	*summary.Summary
	Reproduced int // how many of the log's failures happened again
	Unchecked  int // and for how many that fit the code no test could run
}

// ExitStatus goes by the log's failures alone, whatever else was found.
func (r *Result) ExitStatus() int {
	switch {
	case r.Reproduced > 0:
		return 1
	case r.Unchecked > 0:
		return 2
	}
	return 0
}

// A located failure is one that fits a package.
type located struct {
	*testlog.Failure
	pkg build.Package
	// fits are pkg and any others that have such a test.
	fits []build.Package
	// on are all the packages in its stacks, if it is a program's.
	on []build.Package
}

type run struct {
	campaign.Config
	Result
	toolchain *build.Toolchain
	builder   *runner.Builder
	suites    map[string]*runner.Suite // by import path
	folder    *runfolder.Folder
	left      time.Duration // of the time for searching
	hunts     []*hunt
}

// Run reads a log, searches for each of its failures, and prints what it finds as it goes.
func Run(ctx context.Context, cfg campaign.Config, log io.Reader) (result *Result, err error) {
	r := &run{Config: cfg, suites: map[string]*runner.Suite{}}
	r.Workers = cmp.Or(r.Workers, runtime.GOMAXPROCS(0))
	reports, err := r.read(ctx, log)
	if err != nil {
		return nil, err
	}
	if r.builder, err = runner.NewBuilder(r.Flags, r.Stderr); err != nil {
		return nil, err
	}
	defer r.builder.Close()
	if r.Out != "" {
		if r.folder, err = runfolder.Claim(r.Out); err != nil {
			return nil, err
		}
	}
	start := time.Now()
	r.Summary = &summary.Summary{Version: summary.Version, Seed: r.Search.Seed, Race: true, Native: r.Flags.Native,
		Tests: []summary.Test{}, Findings: []summary.Finding{}, Command: cfg.Command}
	r.left = cmp.Or(r.Time, min(time.Duration(len(reports))*defaultTime, defaultTotal))
	for i, f := range reports {
		if err := r.seek(ctx, f, len(reports)-i); err != nil {
			return nil, err
		}
	}
	r.Seconds = time.Since(start).Seconds()
	return &r.Result, r.conclude(ctx, len(reports))
}

// read returns the failures that fit the user's packages, and says what it has understood.
func (r *run) read(ctx context.Context, in io.Reader) (reports []located, err error) {
	log, err := testlog.Read(in)
	switch {
	case err != nil:
		return nil, fmt.Errorf("cannot read the log: %w", err)
	case len(log.Failures) > 0:
	case len(log.Unbuilt) > 0:
		return nil, fmt.Errorf("the log holds no failed test: %s did not build", text.List(log.Unbuilt, 3))
	case log.Passed:
		return nil, errors.New("the log holds no failure: its tests passed")
	default:
		return nil, errors.New("the log holds no failure: no --- FAIL line, message of a test, panic, data race or dump of goroutines")
	}
	if r.toolchain, err = build.Find(ctx, r.Dir); err != nil {
		return nil, err
	}
	packages, err := r.packages(ctx)
	if err = cmp.Or(err, r.toolchain.NeedCompiler()); err != nil {
		return nil, err
	}
	var understood, misfits []string
	for _, f := range log.Failures {
		found, err := locate(f, packages)
		if err != nil {
			misfits = append(misfits, fmt.Sprintf("%s: %v", cmp.Or(f.Test, "a failure"), err))
			continue
		}
		reports, understood = append(reports, found), append(understood, found.String())
	}
	if len(reports) == 0 {
		return nil, fmt.Errorf("the log does not fit this code. %s", strings.Join(misfits[:min(len(misfits), 3)], "; "))
	}
	fmt.Fprintf(r.Stdout, "racehunt: the log reports %s\n", text.Counted(len(log.Failures)+log.Dropped, "failure"))
	for _, line := range understood {
		fmt.Fprint(r.Stdout, text.Indent(line, "    "))
	}
	if log.Dropped > 0 {
		misfits = append(misfits, fmt.Sprintf("all after the first %d", testlog.MaxFailures))
	}
	for _, line := range misfits {
		fmt.Fprintln(r.Stderr, "racehunt: left out", text.Line(line))
	}
	return reports, nil
}

// maxPackages is how many are searched for one failure.
const maxPackages = 3

// locate finds a failure's code. If its test is not here, as an importer's is not, its stacks may still be.
func locate(f *testlog.Failure, packages []build.Package) (located, error) {
	fits, err := f.Locate(packages)
	if len(fits) > maxPackages {
		fits, err = nil, fmt.Errorf("it fits %s alike; name one of them after the log", text.List(importPaths(fits), maxPackages))
	}
	if err != nil {
		f = f.WithoutTests()
	}
	found := located{Failure: f, fits: fits}
	if f.InTests() {
		found.pkg = fits[0]
	} else {
		on := f.Packages(packages)
		if len(on) == 0 {
			return found, cmp.Or(err, errors.New("none of its stacks is in this code"))
		}
		found.pkg, found.on = on[0], on[:min(len(on), maxPackages)]
	}
	f.MarkStd(found.pkg)
	if f.InTests() && f.Test == "" && len(fits) == 1 {
		if tests := f.Tests(found.pkg); len(tests) == 1 {
			f.Test = tests[0]
		}
	}
	return found, nil
}

func importPaths(packages []build.Package) (paths []string) {
	for _, pkg := range packages {
		paths = append(paths, pkg.ImportPath)
	}
	return paths
}

// packages returns those that the user has named, or else all of the module or workspace.
func (r *run) packages(ctx context.Context) ([]build.Package, error) {
	patterns := r.Packages
	if len(patterns) == 0 {
		patterns = []string{"work"}
	}
	return r.toolchain.List(ctx, r.Flags.Options, patterns...)
}

func (f located) String() string {
	words := cmp.Or(f.Test, "some test") + " in " + strings.Join(importPaths(f.fits), " or ")
	if f.on != nil {
		words = "a program that uses " + f.pkg.ImportPath
		if fork := f.Fork(f.pkg); fork != "" {
			words = "a program that uses " + fork + ", which is taken for a fork of " + f.pkg.ImportPath
		}
	}
	if f.Shuffle != "" {
		words += ", with -shuffle " + f.Shuffle
	}
	return text.Line(words + ": " + f.Failure.String())
}

// suite builds a failure's package, unless that has been done.
func (r *run) suite(ctx context.Context, f located) (suite *runner.Suite, err error) {
	if f.pkg.Error != nil {
		return nil, errors.New(f.pkg.Error.Err)
	}
	if suite = r.suites[f.pkg.ImportPath]; suite == nil {
		if suite, err = r.builder.Suite(ctx, r.toolchain, f.pkg); err != nil {
			return nil, err
		}
		r.suites[f.pkg.ImportPath] = suite
	}
	return suite, nil
}

// seek searches for one failure, with its share of the time that so many have left.
func (r *run) seek(ctx context.Context, f located, remaining int) error {
	share := r.left / time.Duration(remaining)
	s := &seeker{run: r, located: f, left: share}
	defer func() { r.left = max(r.left-share+s.left, turnTime*time.Duration(remaining)) }()
	if f.on != nil {
		return s.inProgram(ctx)
	}
	for i, pkg := range f.fits {
		if !s.over(ctx) {
			s.inPackage(ctx, located{Failure: f.Failure, pkg: pkg}, s.left/time.Duration(len(f.fits)-i))
		}
	}
	return s.tell(ctx)
}
