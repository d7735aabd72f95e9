package build

import (
	"context"
	"os"
	"path/filepath"
	"slices"

	"github.com/racehunt/racehunt/internal/overlay"
)

// Tag is the build tag that is set in every worker.
const Tag = "racehunt"

// Compile builds the worker for one package into dir and returns its path.
// If the package does not compile, the error is the compiler's message.
func (t *Toolchain) Compile(ctx context.Context, opts Options, pkg Package, dir string) (string, error) {
	spec := filepath.Join(dir, "overlay.json")
	if err := t.writeOverlay(opts, spec); err != nil {
		return "", err
	}
	defer os.Remove(spec)
	binary := t.binaryIn(dir)
	args := []string{"test", "-c", "-o", binary}
	if t.flag(opts, "vet") == "" {
		args = append(args, "-vet=off")
	}
	// The last flag counts. Steps and explanations go by the paths that -trimpath
	// drops, and coverage counters would be steps.
	args = append(append(args, t.workerFlags(opts)...), "-overlay", spec, "-trimpath=false", "-cover=false", "-json=false")
	if opts.Debug {
		args = append(args, "-gcflags=-N -l")
	} else if t.flag(opts, "ldflags") == "" {
		args = append(args, "-ldflags=-w") // halves the time to link
	}
	args = append(args, "-gcflags="+overlay.Packages+"...=-race=false")
	_, err := t.run(ctx, append(args, opts.operands(pkg.ImportPath)...)...)
	return binary, err
}

func (t *Toolchain) binaryIn(dir string) string {
	return filepath.Join(dir, "worker.test"+t.goEnv.GOEXE)
}

// GoTest runs plain go test -race, with nothing hooked, and returns what it prints.
// The flags come before the packages, and args go to the tests.
func (t *Toolchain) GoTest(ctx context.Context, opts Options, flags []Flag, packages, args []string) ([]byte, error) {
	return t.run(ctx, slices.Concat([]string{"test"}, words(opts.GoFlags), words(flags), []string{"-race", "-json=false"},
		opts.operands(packages...), []string{"-args"}, args)...)
}
