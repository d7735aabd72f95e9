package replay

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/racehunt/racehunt/internal/methods"
	"github.com/racehunt/racehunt/internal/runner"
	"github.com/racehunt/racehunt/internal/runner/build"
)

// Target builds what f selects. A scenario's names must have been checked. A
// test's package must be in the module or workspace of dir, unless the user
// has named it as pkg.
func (f *File) Target(ctx context.Context, b *runner.Builder, dir, pkg string) (*runner.Target, error) {
	if f.Scenario != "" {
		scenario, err := b.Scenarios(ctx)
		if err != nil {
			return nil, err
		}
		return scenario(f.Scenario, f.Variant), nil
	}
	toolchain, err := build.Find(ctx, dir)
	if err == nil {
		err = toolchain.NeedCompiler()
	}
	if err == nil && pkg == "" {
		pkg, err = f.folder(ctx, toolchain, b.Options)
	}
	if err != nil {
		return nil, err
	}
	packages, err := toolchain.List(ctx, b.Options, pkg)
	switch {
	case err != nil:
		return nil, err
	case len(packages) != 1:
		return nil, fmt.Errorf("%s names %d packages, and a replay needs one", pkg, len(packages))
	case packages[0].Error != nil:
		return nil, errors.New(packages[0].Error.Err)
	}
	if f.Methods {
		return methods.Target(ctx, b, toolchain, packages[0], f.Test)
	}
	if packages[0].HasTests() {
		b.Run, b.Skip = f.Run, f.Skip
		suite, err := b.Suite(ctx, toolchain, packages[0])
		if err != nil {
			return nil, err
		}
		if t := f.In(suite); t != nil {
			return t, nil
		}
		if suite.Broken {
			return nil, fmt.Errorf("%s cannot be controlled: %s", f.Test, suite.Uncontrolled)
		}
	}
	return nil, fmt.Errorf("%s has no test %s: it is gone or renamed, or needs -tags", packages[0].ImportPath, f.Test)
}

// In returns f's test among a package's, or nil.
func (f *File) In(suite *runner.Suite) *runner.Target {
	switch {
	case slices.Contains(suite.Tests, f.Test):
		return suite.Named(f.Test)
	case f.Whole && f.Test == runner.MainName:
		return suite.Named("")
	}
	return nil
}

// folder finds f's package among the main modules. The go command never sees
// the file's own words, so that they cannot make it fetch anything.
func (f *File) folder(ctx context.Context, toolchain *build.Toolchain, opts build.Options) (string, error) {
	modules, _ := toolchain.MainModules(ctx, opts) // outside a module there are none, which is said below
	inModule := false
	for _, module := range modules {
		rest, ok := strings.CutPrefix(f.Package+"/", module.Path+"/")
		if !ok || module.Dir == "" {
			continue
		}
		inModule = true
		if within(module.Dir, rest+".") {
			return filepath.Join(module.Dir, rest), nil
		}
	}
	if inModule {
		return "", fmt.Errorf("this module has no package %s: it is gone or moved; name its new place with -package", f.Package)
	}
	return "", errors.Join(ctx.Err(), fmt.Errorf("%s is not in the module of this folder: replay it from its own module, or name the package with -package", f.Package))
}

// within reports whether name is a folder under root, with no link that leads out.
func within(root, name string) bool {
	r, err := os.OpenRoot(root)
	if err != nil {
		return false
	}
	defer r.Close()
	info, err := r.Stat(name)
	return err == nil && info.IsDir()
}
