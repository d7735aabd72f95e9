// Package change says how a Git checkout differs from its merge base with a revision,
// and tries failures there. It writes neither to the checkout nor to its repository.
//
// A change can affect a package's tests through a file that they are built from, a go.mod, go.work
// or vendor/modules.txt, a testdata folder at or above them, or a file in or below their folder
// that belongs to no other package.
package change

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/racehunt/racehunt/internal/runner/build"
	"github.com/racehunt/racehunt/internal/runner/host"
)

// A Change is all that differs, whether it is committed or not.
type Change struct {
	Base string // the merge base

	root      string
	scratch   *host.Scratch
	files     []string
	functions map[string][]function // those that are new or differ, by their file with slashes
}

// Since compares the checkout that holds dir with ref. The change must be closed.
func Since(ctx context.Context, dir, ref string) (_ *Change, err error) {
	c := &Change{root: dir, functions: map[string][]function{}}
	if c.scratch, err = host.NewScratchFor(dir); err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			c.Close()
		}
	}()
	if err := c.findRoot(ctx); err != nil {
		return nil, fmt.Errorf("-since needs git and a Git checkout: %w", err)
	}
	if c.Base, err = c.mergeBase(ctx, ref); err == nil {
		err = c.compare(ctx)
	}
	if err != nil {
		return nil, fmt.Errorf("-since: %w", err)
	}
	return c, nil
}

// Close removes the files of the merge base.
func (c *Change) Close() { c.scratch.Close() }

// findRoot spells the root as the go command does, which may be through a link.
func (c *Change) findRoot(ctx context.Context) error {
	root, err := c.gitLine(ctx, "rev-parse", "--show-toplevel")
	if err != nil {
		return err
	}
	want, err := os.Stat(root)
	if err != nil {
		return err
	}
	for dir := c.root; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if info, err := os.Stat(dir); err == nil && os.SameFile(info, want) {
			root = dir
			break
		}
	}
	c.root = root
	return nil
}

func (c *Change) index() string { return filepath.Join(c.scratch.Dir, "index") }

// compare holds the files against an index of the base, to which those added since are untracked.
func (c *Change) compare(ctx context.Context) error {
	if _, err := c.git(ctx, "read-tree", c.Base); err != nil {
		return err
	}
	edited, err := c.git(ctx, "diff", "--name-only", "--no-renames", "--no-ext-diff", "-z")
	if err != nil {
		return err
	}
	added, err := c.git(ctx, "ls-files", "--others", "--exclude-standard", "-z")
	if err != nil {
		return err
	}
	committed, err := c.git(ctx, "diff-tree", "-r", "--name-only", "--diff-filter=A", "-z", c.Base, "HEAD") // even if it is ignored
	if err != nil {
		return err
	}
	names := strings.FieldsFunc(edited+added+committed, func(r rune) bool { return r == 0 })
	for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
		file := filepath.Join(c.root, name)
		c.files = append(c.files, file)
		if filepath.Ext(name) == ".go" {
			before, _ := c.git(ctx, "cat-file", "blob", c.Base+":"+name) // a new file has none
			now, _ := os.ReadFile(file)                                  // nor has one that is gone
			c.functions[filepath.ToSlash(file)] = changedFunctions(before, string(now))
		}
	}
	return ctx.Err()
}

// Affects reports whether the change may bear on a package's tests, which are built from those sources.
func (c *Change) Affects(pkg build.Package, sources []*build.Source) bool {
	if !within(pkg.Dir, c.root) || len(sources) == 0 { // nothing can be said of it
		return true
	}
	return slices.ContainsFunc(c.files, func(file string) bool {
		return choosesModules(file) || isDataOf(file, pkg) || slices.ContainsFunc(sources, func(s *build.Source) bool { return isPartOf(file, s) })
	})
}

func choosesModules(file string) bool {
	return slices.Contains([]string{"go.mod", "go.work", "modules.txt"}, filepath.Base(file))
}

func isPartOf(file string, s *build.Source) bool {
	switch {
	case within(s.Dir, file): // a submodule
		return true
	case !within(file, s.Dir):
		return false
	case slices.Contains(s.Files, file):
		return true
	case strings.HasSuffix(file, "_test.go"):
		return false
	}
	// The base may have been built from it.
	_, err := os.Lstat(file)
	gone := err != nil
	if filepath.Dir(file) == s.Dir {
		return gone || filepath.Ext(file) == ".go"
	}
	return gone && s.Embeds
}

// isDataOf reports whether a file is in a testdata folder at or above a package, or else belongs to no nearer package.
func isDataOf(file string, pkg build.Package) bool {
	const testdata = string(filepath.Separator) + "testdata" + string(filepath.Separator)
	below := strings.TrimPrefix(file, pkg.Module.Dir)
	if above, _, ok := strings.Cut(below, testdata); ok {
		return within(pkg.Dir, file[:len(file)-len(below)]+above)
	}
	if !within(file, pkg.Dir) {
		return false
	}
	for dir := filepath.Dir(file); len(dir) > len(pkg.Dir); dir = filepath.Dir(dir) {
		entries, _ := os.ReadDir(dir) // one that is gone holds no package
		if slices.ContainsFunc(entries, func(e os.DirEntry) bool { return filepath.Ext(e.Name()) == ".go" }) {
			return false
		}
	}
	return true
}

func within(path, dir string) bool {
	return path == dir || strings.HasPrefix(path, dir+string(filepath.Separator))
}

// checkOut writes the merge base's files into the scratch folder.
func (c *Change) checkOut(ctx context.Context) error {
	_, err := c.git(ctx, "checkout-index", "--all", "--force", "--prefix="+filepath.ToSlash(c.inBase(c.root))+"/")
	return err
}

// inBase returns where checkOut puts a folder of the checkout, or "" for one outside it.
func (c *Change) inBase(dir string) string {
	if !within(dir, c.root) {
		return ""
	}
	return filepath.Join(c.scratch.Dir, "base", filepath.Base(c.root), strings.TrimPrefix(dir, c.root))
}
