package runner

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strconv"

	"github.com/racehunt/racehunt/internal/runner/build"
)

// Invented builds tests that racehunt has made up for pkg. They are in main, one of
// the files, which are given by where they seem to be: nothing is written there.
func (b *Builder) Invented(ctx context.Context, toolchain *build.Toolchain, pkg build.Package, main string, files map[string]string) (*Suite, error) {
	dir, err := os.MkdirTemp(b.scratch.Dir, "invented")
	if err != nil {
		return nil, err
	}
	defer b.watch(toolchain, pkg)()
	options := b.Options
	options.Files, options.Added = []string{main}, map[string]string{}
	for path, code := range files {
		options.Added[path] = filepath.Join(dir, strconv.Itoa(len(options.Added))+".go")
		if err := os.WriteFile(options.Added[path], []byte(code), 0o600); err != nil {
			return nil, err
		}
	}
	binary, err := toolchain.Compile(ctx, options, build.Package{ImportPath: build.Loose}, dir)
	if err != nil {
		return nil, err
	}
	program := b.program(ctx, pkg, binary)
	program.Invented = true
	suite := &Suite{Target: &Target{Package: pkg, Test: Test{Program: program}, Flags: b.Flags}}
	if err := suite.Greet(ctx); err != nil {
		return nil, err
	}
	if suite.Broken {
		return nil, errors.New(suite.Uncontrolled)
	}
	return suite, nil
}
