package build

import (
	"context"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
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

var majorVersion = regexp.MustCompile(`/v([2-9]|[1-9]\d+)$`)

// binaryIn gives the worker the name that go test would, since tests print it in their usage lines.
func (t *Toolchain) binaryIn(dir string, pkg Package) string {
	name := path.Base(majorVersion.ReplaceAllString(pkg.ImportPath, ""))
	return filepath.Join(dir, name+".test"+t.goEnv.GOEXE)
}

// GoTest runs plain go test, with nothing hooked, and returns what it prints.
// The flags come before the packages, and args go to the tests.
func (t *Toolchain) GoTest(ctx context.Context, opts Options, flags []Flag, packages, args []string) ([]byte, error) {
	return t.run(ctx, testWords(opts, append(slices.Clip(flags), Flag{"json", "false"}), packages, args)...)
}

// UsersGoTest returns the command go test -race -json, as the user would run it: with
// their go command, environment and temporary folder.
func (t *Toolchain) UsersGoTest(ctx context.Context, opts Options, flags []Flag, packages, args []string) *exec.Cmd {
	flags = append(slices.Clip(flags), Flag{"race", "true"}, Flag{"json", "true"})
	cmd := exec.CommandContext(ctx, "go", testWords(opts, flags, packages, args)...)
	cmd.Dir = t.dir
	cmd.Env = append(cmd.Environ(), "CGO_ENABLED=1")
	return cmd
}

func testWords(opts Options, flags []Flag, packages, args []string) []string {
	return slices.Concat([]string{"test"}, words(opts.GoFlags), words(flags), opts.operands(packages...), []string{"-args"}, args)
}
