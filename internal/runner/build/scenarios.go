package build

import (
	"context"
	"fmt"
	"io/fs"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/racehunt/racehunt"
)

const scenarioDir = "internal/worker/scenario"

// Unraced compiles the harness's own part of a scenario without the race
// detector's checks, which would take most of its time.
var Unraced = []Flag{
	{"gcflags", racehunt.Module + "/pairing=-race=false"},
	{"gcflags", racehunt.Module + "/scenarios/internal/...=-race=false"},
}

// downloadFailure finds go's complaint about a module that it could not fetch.
var downloadFailure = regexp.MustCompile(`(?m)\S+@v\S+: .*$|module lookup disabled.*$`)

// Scenarios returns the worker for the built-in scenarios, and its package. It
// calls building first if that is not in the cache.
func Scenarios(ctx context.Context, opts Options, building func(goVersion string)) (Package, string, error) {
	pkg := Package{ImportPath: racehunt.Module + "/" + scenarioDir}
	files, err := scenarioSource()
	if err != nil {
		return pkg, "", err
	}
	module, err := cached("source", digest(files), func(dir string) error { return writeFiles(dir, files) })
	if err != nil {
		return pkg, "", err
	}
	pkg.Dir, pkg.Module.Path, pkg.Module.Dir = filepath.Join(module, scenarioDir), racehunt.Module, module
	// The user's workspace and flags are meant for the user's own module.
	opts = Options{Debug: opts.Debug, GoFlags: Unraced}
	t, err := Find(ctx, module, "GOWORK=off", "GOFLAGS=-buildvcs=false", "GO111MODULE=on")
	if err != nil {
		return pkg, "", err
	}
	std, _, err := t.hookedStd()
	if err != nil {
		return pkg, "", err
	}
	entry, err := cached("worker", digest(nil, module, std, t.goEnv, fmt.Sprint(opts)), func(dir string) error {
		if err := t.NeedCompiler(); err != nil {
			return err
		}
		// This fetches any modules, so that a failure to is the only line printed.
		if _, err := t.run(ctx, "list", "-deps", "-test", "-tags="+Tag, pkg.ImportPath); err != nil {
			if cause := downloadFailure.FindString(err.Error()); cause != "" {
				return fmt.Errorf("cannot download the Go modules that the scenarios need; check the network and GOPROXY (%s)", cause)
			}
			return err
		}
		building(t.Version())
		_, err := t.Compile(ctx, opts, pkg, dir)
		return err
	})
	return pkg, t.binaryIn(entry, pkg), err
}

// scenarioSource returns the embedded module without the tests of its parts.
func scenarioSource() (map[string][]byte, error) {
	files := map[string][]byte{}
	return files, fs.WalkDir(racehunt.Source, ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
		case entry.Name() == "testdata":
			return fs.SkipDir
		case !entry.IsDir() && (!strings.HasSuffix(name, "_test.go") || strings.HasPrefix(name, scenarioDir)):
			files[name], err = racehunt.Source.ReadFile(name)
		}
		return err
	})
}
