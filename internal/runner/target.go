package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"slices"
	"time"

	"github.com/racehunt/racehunt/internal/probe"
	"github.com/racehunt/racehunt/internal/runner/build"
	"github.com/racehunt/racehunt/internal/runner/host"
	"github.com/racehunt/racehunt/internal/runner/view"
	"github.com/racehunt/racehunt/internal/sched"
	"github.com/racehunt/racehunt/internal/worker/wire"
)

// A Target is one test, ready to run.
type Target struct {
	Package build.Package
	Test    Test
	// Scenario and Variant are set for a built-in scenario.
	Scenario, Variant string
	// Uncontrolled says why no test of the package can be controlled.
	Uncontrolled string
	// Flags are those that the test was built and selected with.
	Flags Flags
}

// Name returns the test's name, or "scenario/variant".
func (t *Target) Name() string {
	if t.Scenario != "" {
		return t.Scenario + "/" + t.Variant
	}
	return cmp.Or(t.Test.Name, MainName)
}

// MainName stands for a test's name in a failure that belongs to no one test.
const MainName = "TestMain"

// Named returns another test of t's package.
func (t *Target) Named(name string) *Target {
	other := *t
	other.Test.Name = name
	return &other
}

// A Suite is a package's tests. Its Target has no name.
type Suite struct {
	*Target
	wire.Hello
	// Broken says that no worker gets as far as naming the tests. Uncontrolled says why.
	Broken bool
}

// PackageName returns the import path, or "scenarios".
func (t *Target) PackageName() string {
	if t.Scenario != "" {
		return "scenarios"
	}
	return t.Package.ImportPath
}

// Flags are those that go test has too.
type Flags struct {
	build.Options
	Run, Skip      string
	Short, Verbose bool
	Timeout        time.Duration
	Args           []string
	Native         bool
	// RepeatSetup lets an init or TestMain with real effects run many times.
	RepeatSetup bool
	// RealProofs lets a proof run unguarded, if it cannot run in a private view.
	RealProofs bool `json:"-"`
	Date       Date // not go test's; zero for today

	Count, Parallel int
	CPU, Shuffle    string
}

// Scope returns the whole package, as the flags have go test run it.
func (f Flags) Scope() sched.Scope {
	return sched.Scope{Whole: true, Count: f.Count, CPU: f.CPU, Parallel: f.Parallel, Shuffle: f.Shuffle}
}

// A Builder builds targets, which can be run until it is closed.
type Builder struct {
	Flags
	Progress io.Writer
	// Watch, if set, is told of each package's build, in place of Progress.
	Watch   func(importPath string) (done func())
	scratch *host.Scratch
	files   *view.Snapshot
}

// NewBuilder returns a Builder that reports slow builds to progress.
func NewBuilder(flags Flags, progress io.Writer) (*Builder, error) {
	flags.Date = cmp.Or(flags.Date, DateFor(time.Now()))
	scratch, err := host.NewScratch()
	return &Builder{Flags: flags, Progress: progress, scratch: scratch}, err
}

// Scratch returns a folder that lasts until Close.
func (b *Builder) Scratch() string { return b.scratch.Dir }

// Close removes the binaries and whatever their workers left behind.
func (b *Builder) Close() { b.scratch.Close() }

// program's workers get little time for their teardown once ctx has ended.
func (b *Builder) program(ctx context.Context, pkg build.Package, binary string, args ...string) Program {
	abandoned := make(chan struct{})
	context.AfterFunc(ctx, func() { time.AfterFunc(lastTeardowns, func() { close(abandoned) }) })
	p := Program{Binary: binary, Dir: pkg.Dir, ImportPath: pkg.ImportPath, ModuleDir: pkg.Module.Dir,
		Mode: wire.Controlled, Date: b.Date, Scratch: b.scratch.Dir, Timeout: b.Timeout, Args: args, files: b.files, abandoned: abandoned}
	p.Model.Procs = procs()
	if b.Native {
		p.Mode = wire.Native
	} else if b.Debug {
		p.Mode = wire.Debug
	}
	return p
}

// Scenarios builds the built-in scenarios, and returns a function that selects
// a variant of one. Its names must be real.
func (b *Builder) Scenarios(ctx context.Context) (func(name, variant string) *Target, error) {
	pkg, binary, err := build.Scenarios(ctx, b.Options, func(goVersion string) {
		fmt.Fprintf(b.Progress, "racehunt: building the worker with %s; only the first run has to wait for this\n", goVersion)
	})
	if err != nil {
		return nil, err
	}
	return func(name, variant string) *Target {
		program := b.program(ctx, pkg, binary, "-scenario="+name, "-variant="+variant)
		return &Target{Package: pkg, Scenario: name, Variant: variant, Flags: b.Flags,
			Test: Test{Program: program, Name: probe.ScenarioTest}}
	}, nil
}

// slowBuild is how long a build may take without a word.
const slowBuild = 3 * time.Second

func (b *Builder) watch(toolchain *build.Toolchain, pkg build.Package) (done func()) {
	if b.Watch != nil {
		return b.Watch(pkg.ImportPath)
	}
	slow := time.AfterFunc(slowBuild, func() {
		fmt.Fprintf(b.Progress, "racehunt: building the worker for %s with %s\n", pkg.ImportPath, toolchain.Version())
	})
	return func() { slow.Stop() }
}

// Suite builds a package. Its tests are those that the flags select.
func (b *Builder) Suite(ctx context.Context, toolchain *build.Toolchain, pkg build.Package) (*Suite, error) {
	suite, err := b.Compile(ctx, toolchain, pkg)
	if err != nil {
		return nil, err
	}
	return suite, suite.Greet(ctx)
}

// Compile is the half of Suite that runs none of the package's code. Greet is the other.
func (b *Builder) Compile(ctx context.Context, toolchain *build.Toolchain, pkg build.Package) (*Suite, error) {
	dir, err := os.MkdirTemp(b.scratch.Dir, "bin")
	if err != nil {
		return nil, err
	}
	defer b.watch(toolchain, pkg)()
	binary, err := toolchain.Compile(ctx, b.Options, pkg, dir)
	if err != nil {
		return nil, err
	}
	args := []string{"-test.paniconexit0", "-test.run=" + b.Run, "-test.skip=" + b.Skip, fmt.Sprint("-test.short=", b.Short)}
	if b.Verbose {
		args = append(args, "-test.v=true")
	}
	program := b.program(ctx, pkg, binary, append(args, b.Args...)...)
	program.Model.Timeout = b.Timeout
	return &Suite{Target: &Target{Package: pkg, Test: Test{Program: program}, Flags: b.Flags}}, nil
}

var refusedFlag = regexp.MustCompile(`(?m)^(flag provided but not defined|flag needs an argument|invalid (boolean )?value ".*" for|bad flag syntax|testing: invalid).*`)

// RefusedFlag returns an error if a test binary's output says that it does not take one of its flags.
func RefusedFlag(output string) error {
	if complaint := refusedFlag.FindString(output); complaint != "" {
		return errors.New(complaint + "; neither racehunt nor this package's tests take that")
	}
	return nil
}

// Greet starts a worker to learn its tests. If init or TestMain cannot run under
// control, and may be repeated, it changes the program to take control only after them.
func (s *Suite) Greet(ctx context.Context) error {
	program, uncontrolled := &s.Test.Program, ""
	program.lists = true
	defer func() { program.lists = false }()
	w, err := Start(ctx, *program)
	crash, crashed := errors.AsType[*Crash](err)
	if crashed && crash.Clean() { // TestMain chose to run nothing
		return nil
	}
	if crashed && RefusedFlag(crash.Output) != nil {
		return RefusedFlag(crash.Output)
	}
	if crashed {
		why, ok := crash.GaveUp()
		if !ok {
			why = "fails under control"
		}
		if !s.Flags.RepeatSetup || program.Mode == wire.Native {
			s.Uncontrolled = "init or TestMain " + why + "; -repeat-setup lets the hunt run them for real, many times"
			s.Broken = true
			return nil
		}
		uncontrolled = "init or TestMain " + why + ", and leaves goroutines running"
		program.Mode, program.setUp = wire.Late, &realSetUp{}
		ctx = context.WithoutCancel(ctx) // a set-up that has begun gets its teardown
		w, err = Start(ctx, *program)
		crash, crashed = errors.AsType[*Crash](err)
	}
	switch {
	case crashed && crash.Clean():
		return nil
	case crashed:
		s.Broken, s.Uncontrolled = true, "the test binary ends before it runs any test"
		return nil
	case err != nil:
		return err
	}
	w.Close()
	s.Hello = w.Hello
	if w.Strays > 0 {
		s.Uncontrolled = uncontrolled
	}
	return program.findLooseSeeds(ctx, w.Seeds)
}

// findLooseSeeds tells the seeds that come from the clock or from chance, by starting once more.
func (p *Program) findLooseSeeds(ctx context.Context, seeds []int64) error {
	if len(seeds) == 0 {
		return nil
	}
	other := *p
	other.Date, other.bootData = p.Date+1, 1
	w, err := Start(ctx, other)
	if err != nil {
		return ctx.Err() // with other chances init fails, and then tells nothing of its seeds
	}
	defer w.Close()
	for i := range min(len(seeds), len(w.Seeds)) {
		// Generators that share a seed must go on giving the same numbers.
		shared := slices.Contains(seeds[:i], seeds[i]) || slices.Contains(seeds[i+1:], seeds[i])
		if seeds[i] != w.Seeds[i] && !shared {
			p.looseSeeds |= 1 << i
		}
	}
	return nil
}

// Targets returns each of the suite's tests.
func (s *Suite) Targets() (targets []*Target) {
	for _, name := range s.Tests {
		targets = append(targets, s.Named(name))
	}
	return targets
}
