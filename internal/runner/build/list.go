package build

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
)

// A Package is one that a worker can be built for.
type Package struct {
	ImportPath string
	Dir        string
	Module     Module // empty for the standard library

	TestGoFiles, XTestGoFiles []string
	Error                     *struct{ Err string }
}

// HasTests reports whether p has test files.
func (p Package) HasTests() bool { return len(p.TestGoFiles)+len(p.XTestGoFiles) > 0 }

// List returns the packages that the patterns name, as go test would.
func (t *Toolchain) List(ctx context.Context, opts Options, patterns ...string) ([]Package, error) {
	return list[Package](ctx, t, patterns, "-e", "-race", t.tags(opts), "-json=ImportPath,Dir,Module,TestGoFiles,XTestGoFiles,Error")
}

// A Module is one in the build.
type Module struct{ Path, Dir string }

// MainModules returns the module of the toolchain's folder, or those of its workspace.
func (t *Toolchain) MainModules(ctx context.Context) ([]Module, error) {
	return list[Module](ctx, t, nil, "-m", "-json=Path,Dir")
}

// EachSource visits the files, other than Go's own, that the packages' tests are built from.
func (t *Toolchain) EachSource(ctx context.Context, opts Options, packages []string, visit func(name string, text []byte)) error {
	type sources struct {
		ImportPath, Dir                               string
		Standard                                      bool
		GoFiles, CgoFiles, IgnoredGoFiles, EmbedFiles []string
	}
	all, err := list[sources](ctx, t, packages, "-e", "-deps", "-test", t.tags(opts),
		"-json=ImportPath,Dir,Standard,GoFiles,CgoFiles,IgnoredGoFiles,EmbedFiles")
	if err != nil {
		return fmt.Errorf("listing the packages' sources: %w", err)
	}
	for _, p := range all {
		for _, name := range slices.Concat(p.GoFiles, p.CgoFiles, p.IgnoredGoFiles, p.EmbedFiles) {
			if p.Standard || filepath.IsAbs(name) { // the latter is a generated main
				continue
			}
			text, _ := os.ReadFile(filepath.Join(p.Dir, name)) // if it matters, the build has said so
			visit(p.ImportPath+"/"+name, text)
		}
	}
	return nil
}

// list runs go list, whose flags must ask for JSON.
func list[T any](ctx context.Context, t *Toolchain, patterns []string, flags ...string) (items []T, err error) {
	out, err := t.run(ctx, slices.Concat([]string{"list"}, flags, []string{"--"}, patterns)...)
	if err != nil {
		return nil, err
	}
	for d := json.NewDecoder(bytes.NewReader(out)); d.More(); {
		var item T
		if err := d.Decode(&item); err != nil {
			return nil, fmt.Errorf("reading go list: %w", err)
		}
		items = append(items, item)
	}
	return items, nil
}
