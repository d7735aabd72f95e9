package runner

import (
	"context"
	"fmt"
	"slices"

	"github.com/racehunt/racehunt/internal/runner/build"
	"github.com/racehunt/racehunt/internal/runner/view"
)

// Preserve notes how the packages' files are now. The workers of each program that
// b makes from then on see them so, whatever a plain run does to them meanwhile.
func (b *Builder) Preserve(ctx context.Context, pkgs []build.Package) (err error) {
	if !view.Available() {
		return ctx.Err()
	}
	var folders, modules []string
	for _, pkg := range pkgs {
		if pkg.HasTests() {
			folders = append(folders, pkg.Dir)
		}
		if pkg.Module.Dir != "" && !slices.Contains(modules, pkg.Module.Dir) {
			modules = append(modules, pkg.Module.Dir)
		}
	}
	if b.files, err = view.Preserve(b.scratch.Dir, append(folders, modules...)); err != nil {
		return fmt.Errorf("noting the files that the tests start from: %w", err)
	}
	return ctx.Err()
}
