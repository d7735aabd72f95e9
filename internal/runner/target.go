package runner

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/racehunt/racehunt/internal/probe"
	"github.com/racehunt/racehunt/internal/runner/build"
	"github.com/racehunt/racehunt/internal/runner/host"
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
	return t.Test.Name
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
}

// A Builder builds targets, which can be run until it is closed.
type Builder struct {
	Flags
	Progress io.Writer
	scratch  *host.Scratch
}

// NewBuilder returns a Builder that reports slow builds to progress.
func NewBuilder(flags Flags, progress io.Writer) (*Builder, error) {
	scratch, err := host.NewScratch()
	return &Builder{Flags: flags, Progress: progress, scratch: scratch}, err
}

// Close removes the binaries and whatever their workers left behind.
func (b *Builder) Close() { b.scratch.Close() }

func (b *Builder) program(pkg build.Package, binary string, args ...string) Program {
	p := Program{Binary: binary, Dir: pkg.Dir, ImportPath: pkg.ImportPath,
		Mode: wire.Controlled, Scratch: b.scratch.Dir, Timeout: b.Timeout, Args: args}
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
		program := b.program(pkg, binary, "-scenario="+name, "-variant="+variant)
		return &Target{Package: pkg, Scenario: name, Variant: variant, Flags: b.Flags,
			Test: Test{Program: program, Name: probe.ScenarioTest}}
	}, nil
}

// slowBuild is how long a build may take without a word.
const slowBuild = 3 * time.Second

// Tests builds a package and returns the tests that the flags select.
func (b *Builder) Tests(ctx context.Context, toolchain *build.Toolchain, pkg build.Package) ([]*Target, error) {
	dir, err := os.MkdirTemp(b.scratch.Dir, "bin")
	if err != nil {
		return nil, err
	}
	slow := time.AfterFunc(slowBuild, func() {
		fmt.Fprintf(b.Progress, "racehunt: building the worker for %s with %s\n", pkg.ImportPath, toolchain.Version())
	})
	binary, err := toolchain.Compile(ctx, b.Options, pkg, dir)
	if slow.Stop(); err != nil {
		return nil, err
	}
	args := []string{"-test.paniconexit0", "-test.run=" + b.Run, "-test.skip=" + b.Skip, fmt.Sprint("-test.short=", b.Short)}
	if b.Verbose {
		args = append(args, "-test.v=true")
	}
	program := b.program(pkg, binary, append(args, b.Args...)...)

	hello, uncontrolled, err := greet(ctx, &program)
	if err != nil {
		return nil, err
	}
	var targets []*Target
	suite := &Suite{Std: hello.Std, Solo: hello.Solo}
	for _, name := range hello.Tests {
		targets = append(targets, &Target{Package: pkg, Test: Test{Program: program, Name: name, Suite: suite},
			Uncontrolled: uncontrolled, Flags: b.Flags})
	}
	return targets, nil
}

// greet starts a worker to learn its tests. If init or TestMain cannot run under
// control, it changes the program to take control only after them.
func greet(ctx context.Context, program *Program) (hello wire.Hello, uncontrolled string, err error) {
	w, err := Start(ctx, *program)
	crash, crashed := errors.AsType[*Crash](err)
	if crashed && crash.Clean() { // TestMain chose to run nothing
		return hello, "", nil
	}
	if crashed && program.Mode != wire.Native {
		why, ok := crash.GaveUp()
		if !ok {
			why = "fails under control"
		}
		uncontrolled, program.Mode = "init or TestMain "+why+", and leaves goroutines running", wire.Late
		w, err = Start(ctx, *program)
		crash, crashed = errors.AsType[*Crash](err)
	}
	if crashed {
		return hello, "", errors.New(strings.TrimSpace(crash.Output + "the test binary ended before it ran any test: " + crash.Cause))
	}
	if err != nil {
		return hello, "", err
	}
	defer w.Close()
	if w.Finish(); strings.Contains(w.Output(), "\n"+wire.RanAgain) {
		uncontrolled = "TestMain runs the tests more than once"
	} else if w.Strays == 0 {
		uncontrolled = ""
	}
	return w.Hello, uncontrolled, nil
}
