package build

import (
	"cmp"
	"context"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/racehunt/racehunt/internal/overlay"
)

// Tag is the build tag that is set in every worker.
const Tag = "racehunt"

// Compile builds the worker for one package into dir and returns its path.
// If the package does not compile, the error is the compiler's message.
func (t *Toolchain) Compile(ctx context.Context, opts Options, pkg Package, dir string) (string, error) {
	var vetting errgroup.Group
	vetting.Go(func() error { return t.vet(ctx, opts, pkg) })
	binary, err := t.compile(ctx, opts, pkg, dir)
	return binary, cmp.Or(err, vetting.Wait())
}

func (t *Toolchain) compile(ctx context.Context, opts Options, pkg Package, dir string) (string, error) {
	spec := filepath.Join(dir, "overlay.json")
	if err := t.writeOverlay(opts, spec); err != nil {
		return "", err
	}
	defer os.Remove(spec)
	binary := t.binaryIn(dir, pkg)
	// The last flag counts. Steps and explanations go by the paths that -trimpath drops.
	args := slices.Concat([]string{"test", "-c", "-o", binary}, t.workerFlags(opts),
		[]string{"-overlay", spec, "-vet=off", "-trimpath=false", "-json=false"})
	if opts.Debug {
		args = append(args, "-gcflags=-N -l")
	} else if t.flag(opts, "ldflags") == "" {
		args = append(args, "-ldflags=-w") // halves the time to link
	}
	args = append(args, "-gcflags="+overlay.Packages+"...=-race=false")
	_, err := t.run(ctx, append(args, opts.operands(pkg.ImportPath)...)...)
	return binary, err
}

// vet runs go test's checks, in a build of its own: vet cannot read
// the packages that exist only in racehunt's overlay.
func (t *Toolchain) vet(ctx context.Context, opts Options, pkg Package) error {
	if checks := t.flag(opts, "vet"); checks == "off" || checks == "" && !opts.Vet {
		return nil
	}
	flags := []Flag{{"c", "true"}, {"race", "true"}, {"ldflags", "-s -w"}, {"o", os.DevNull}}
	_, err := t.GoTest(ctx, opts, flags, []string{pkg.ImportPath}, nil)
	return err
}

var majorVersion = regexp.MustCompile(`/v([2-9]|[1-9]\d+)$`)

// binaryIn gives the worker the name that go test would, since tests print it in their usage lines.
func (t *Toolchain) binaryIn(dir string, pkg Package) string {
	name := path.Base(majorVersion.ReplaceAllString(pkg.ImportPath, ""))
	return filepath.Join(dir, name+".test"+t.goEnv.GOEXE)
}

// GoTest runs plain go test, with nothing hooked, and returns what it prints.
// The flags come before the packages, and args go to the tests.
func (t *Toolchain) GoTest(ctx context.Context, opts Options, flags []Flag, packages, args []string) ([]byte, error) {
	return t.run(ctx, slices.Concat([]string{"test"}, words(opts.GoFlags), words(flags), []string{"-json=false"},
		opts.operands(packages...), []string{"-args"}, args)...)
}
