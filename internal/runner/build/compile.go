package build

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/racehunt/racehunt/internal/overlay"
)

// Tag is the build tag that is set in every worker.
const Tag = "racehunt"

// Options are the user's say in a build.
type Options struct {
	Tags  string
	Debug bool // keep debugging information, and do not optimise the package
}

// Compile builds the worker for one package into dir and returns its path.
// If the package does not compile, the error is the compiler's message.
func (t *Toolchain) Compile(ctx context.Context, opts Options, pkg Package, dir string) (string, error) {
	spec, err := t.overlayFile()
	if err != nil {
		return "", err
	}
	binary := t.binaryIn(dir)
	args := []string{"test", "-c", "-o", binary, "-race", "-vet=off", "-trimpath=false", "-overlay", spec, t.tags(opts)}
	if opts.Debug {
		args = append(args, "-gcflags=-N -l")
	} else if t.flag("ldflags") == "" {
		args = append(args, "-ldflags=-w") // halves the time to link
	}
	args = append(args, "-gcflags="+overlay.Packages+"...=-race=false")
	if pkg.ImportPath == "command-line-arguments" {
		return "", fmt.Errorf("name packages, not files: try racehunt test %s", pkg.Dir)
	}
	_, err = t.run(ctx, append(args, pkg.ImportPath)...)
	return binary, err
}

func (t *Toolchain) binaryIn(dir string) string {
	return filepath.Join(dir, "worker.test"+t.goEnv.GOEXE)
}

func (t *Toolchain) tags(opts Options) string {
	tags := opts.Tags
	if tags == "" {
		tags = t.flag("tags")
	}
	return "-tags=" + strings.Join(append(strings.Fields(strings.ReplaceAll(tags, ",", " ")), Tag), ",")
}

// flag returns the value that GOFLAGS gives a flag.
func (t *Toolchain) flag(name string) (value string) {
	for _, f := range strings.Fields(t.goEnv.GOFLAGS) {
		if v, ok := strings.CutPrefix(strings.TrimLeft(f, "-"), name+"="); ok {
			value = v
		}
	}
	return value
}

// overlayFile returns the file to pass to go's -overlay flag.
func (t *Toolchain) overlayFile() (string, error) {
	files, err := t.HookedFiles()
	if err != nil {
		return "", fmt.Errorf("racehunt does not fit this copy of %s; try another release of %s (%w)", t.Version(), Supported, err)
	}
	content, err := cached("std", digest(files), func(dir string) error { return writeFiles(dir, files) })
	if err != nil {
		return "", err
	}
	const name = "overlay.json"
	entry, err := cached("overlay", digest(nil, content, t.goEnv.GOROOT), func(dir string) error {
		replace := map[string]string{}
		for file := range files {
			replace[filepath.Join(t.goEnv.GOROOT, "src", file)] = filepath.Join(content, file)
		}
		spec, err := json.Marshal(map[string]any{"Replace": replace})
		if err != nil {
			return err
		}
		return os.WriteFile(filepath.Join(dir, name), spec, 0o666)
	})
	return filepath.Join(entry, name), err
}
