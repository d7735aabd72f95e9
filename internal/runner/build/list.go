package build

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// A Package is one that a worker can be built for.
type Package struct {
	ImportPath string
	Dir        string
	Module     Module // empty for the standard library

	GoFiles, TestGoFiles, XTestGoFiles []string
	IgnoredGoFiles                     []string // by build constraints
	TestImports, XTestImports          []string
	Error                              *struct{ Err string }

	overlay replacements
}

// HasTests reports whether p has test files.
func (p Package) HasTests() bool { return len(p.TestGoFiles)+len(p.XTestGoFiles) > 0 }

// TestsImport reports whether p's test files import a package whose path begins so.
func (p Package) TestsImport(prefix string) bool {
	return slices.ContainsFunc(slices.Concat(p.TestImports, p.XTestImports), func(path string) bool { return strings.HasPrefix(path, prefix) })
}

// ReadFile reads a source file as the build saw it.
func (p Package) ReadFile(path string) ([]byte, error) { return os.ReadFile(p.overlay.actual(path)) }

// Declares reports whether one of the test files in p's folder has a function of
// that name, even if build constraints or -run leave it out.
func (p Package) Declares(test string) bool {
	entries, _ := os.ReadDir(p.Dir) // what cannot be read declares nothing
	return slices.ContainsFunc(entries, func(entry os.DirEntry) bool {
		if !strings.HasSuffix(entry.Name(), "_test.go") {
			return false
		}
		data, _ := p.ReadFile(filepath.Join(p.Dir, entry.Name()))
		return bytes.Contains(data, []byte("\nfunc "+test+"("))
	})
}

// List returns the packages that the patterns name, as go test would.
func (t *Toolchain) List(ctx context.Context, opts Options, patterns ...string) ([]Package, error) {
	replaced, err := t.usersOverlay(opts)
	if err != nil {
		return nil, err
	}
	packages, err := list[Package](ctx, t, opts, patterns, "-e", "-json=ImportPath,Dir,Module,GoFiles,TestGoFiles,XTestGoFiles,IgnoredGoFiles,TestImports,XTestImports,Error")
	for i, p := range packages {
		packages[i].overlay = replaced
		if p.ImportPath == Loose { // go gives files no module, but their folder has one
			if folders, _ := t.List(ctx, opts, p.Dir); len(folders) == 1 {
				packages[i].Module = folders[0].Module
			}
		}
	}
	return packages, err
}

// A Module is one in the build.
type Module struct {
	Path, Dir string
	Main      bool
}

// MainModules returns the module of the toolchain's folder, or those of its workspace.
func (t *Toolchain) MainModules(ctx context.Context, opts Options) ([]Module, error) {
	return list[Module](ctx, t, opts, nil, "-m", "-json=Path,Dir")
}

func (o Options) forList() Options {
	o.GoFlags = slices.DeleteFunc(slices.Clone(o.GoFlags), func(f Flag) bool { return f.Name == "vet" }) // go test alone has it
	return o
}

// ListFlags returns the user's flags as go list takes them.
func (o Options) ListFlags() []string { return words(o.forList().GoFlags) }

// list runs go list, whose flags must ask for JSON.
func list[T any](ctx context.Context, t *Toolchain, opts Options, patterns []string, flags ...string) (items []T, err error) {
	opts = opts.forList()
	out, err := t.run(ctx, slices.Concat([]string{"list"}, t.workerFlags(opts), flags, []string{"--"}, opts.operands(patterns...))...)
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
