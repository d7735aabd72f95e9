package testlog

import (
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/racehunt/racehunt/internal/runner/build"
	"github.com/racehunt/racehunt/internal/worker/wire"
)

// Locate returns the package that a failure is in, or all that fit it alike. The log's words
// are only compared with what the go command has listed: none becomes a path or an argument.
func (f *Failure) Locate(packages []build.Package) ([]build.Package, error) {
	if !f.InTests() {
		if on := f.Packages(packages); len(on) > 0 {
			return on[:1], nil
		}
	}
	test := wire.TopLevel(f.Test)
	var best []build.Package
	// A test's name alone is no evidence if the log offers more: many modules have a TestNew.
	most := 1
	named := func(frame wire.Frame) bool { return frame.Func != "" || strings.HasSuffix(frame.File, "_test.go") }
	if test != "" && f.Package == "" && !slices.ContainsFunc(f.Frames(), named) {
		most = 0
	}
	for _, pkg := range packages {
		fit := fitOf(f, pkg)
		if fit < most || !pkg.HasTests() || test != "" && !pkg.Declares(test) {
			continue
		}
		if fit > most {
			best, most = nil, fit
		}
		best = append(best, pkg)
	}
	switch {
	case len(best) > 0:
		return best, nil
	case f.Package == "" && test == "":
		return nil, errors.New("none of its stacks is in this code")
	case slices.ContainsFunc(packages, func(pkg build.Package) bool { return pkg.ImportPath == f.Package && pkg.Declares(test) }):
		return nil, errors.New("it is left out of this build: it needs -tags or another system")
	case slices.ContainsFunc(packages, func(pkg build.Package) bool { return pkg.ImportPath == f.Package }):
		return nil, fmt.Errorf("%s has no test %s: the log is of another version", f.Package, test)
	case f.Package != "" && f.Package != ".":
		return nil, fmt.Errorf("it is of other code: there is no package %s here", f.Package)
	}
	return nil, fmt.Errorf("it is of other code: no package here has a test %s and the files that the log names", test)
}

// fitOf weighs the evidence that f is in pkg. Each kind outweighs all that come after it.
func fitOf(f *Failure, pkg build.Package) (fit int) {
	frames := append(f.Frames(), f.mentioned()...)
	files := slices.Concat(pkg.TestGoFiles, pkg.XTestGoFiles, pkg.IgnoredGoFiles)
	inTests := func(frame wire.Frame) bool {
		return slices.Contains(files, baseOf(frame)) && strings.HasSuffix(frame.File, "_test.go")
	}
	inPackage := func(frame wire.Frame) bool { return packageOf(frame) == pkg.ImportPath }
	// A fork or a new major version keeps the last parts of its packages' paths.
	kin := f.Package == "" || f.Package == "." || path.Base(unversioned(f.Package)) == path.Base(unversioned(pkg.ImportPath))
	evidence := []bool{
		f.Package == pkg.ImportPath || f.Package == "." && pkg.ImportPath == pkg.Module.Path,
		f.Package != "" && f.Package != "." && Names(f.Package, pkg.ImportPath),
		slices.ContainsFunc(frames, func(frame wire.Frame) bool { return inPackage(frame) && inTests(frame) }),
		kin && slices.ContainsFunc(frames, inTests),
		kin && slices.ContainsFunc(frames, inPackage),
	}
	printed := f.printedIn(pkg)
	if !printed && !slices.Contains(evidence, true) {
		return 0
	}
	// The folders only tell packages apart that have files of the same name.
	for depth := maxFolders; depth > 0; depth-- {
		inFolder := func(frame wire.Frame) bool { return inTests(frame) && sharedFolders(frame, pkg) >= depth }
		evidence = append(evidence, slices.ContainsFunc(frames, inFolder))
	}
	for _, holds := range append(evidence, printed, f.reportsIn(pkg)) {
		if fit *= 2; holds {
			fit++
		}
	}
	return fit
}

var testPath = regexp.MustCompile(`\S+_test\.go\b`)

// mentioned returns the test files that the messages name. A mock prints its own line, and the test's within that.
func (f *Failure) mentioned() (files []wire.Frame) {
	for _, sign := range f.Signs {
		for _, file := range testPath.FindAllString(sign.Message, maxSigns) {
			files = append(files, wire.Frame{File: file})
		}
	}
	return files
}

const maxFolders = 8

var moduleVersion = regexp.MustCompile(`(/v\d+)?@v\d[^/]*`)

// sharedFolders counts the folders in which a frame's path ends as a package's does.
func sharedFolders(frame wire.Frame, pkg build.Package) (n int) {
	there, here := path.Dir(strings.ReplaceAll(frame.File, `\`, "/")), unversioned(pkg.ImportPath)
	there = moduleVersion.ReplaceAllString(there, "")
	for ; n < maxFolders && path.Base(there) == path.Base(here) && path.Base(here) != "."; n++ {
		there, here = path.Dir(there), path.Dir(strings.TrimSuffix(here, "/"))
	}
	return n
}

func unversioned(importPath string) string {
	if dir, last := path.Split(importPath); len(last) > 1 && last[0] == 'v' && strings.Trim(last[1:], "0123456789") == "" {
		return dir
	}
	return importPath
}

// Frames returns those of all its stacks.
func (f *Failure) Frames() (frames []wire.Frame) {
	for _, sign := range f.Signs {
		frames = append(frames, slices.Concat(sign.Stacks()...)...)
	}
	return frames
}

func baseOf(f wire.Frame) string { return f.File[strings.LastIndexAny(f.File, `/\`)+1:] }

// packageOf returns the import path of a frame's function. An external test counts as its package.
func packageOf(f wire.Frame) string {
	name, _, _ := strings.Cut(f.Func, "[")
	if at := strings.LastIndex("/"+name, "/vendor/"); at >= 0 {
		name = name[at+len("vendor/"):]
	}
	dir, last := path.Split(name)
	last, _, _ = strings.Cut(last, ".")
	return dir + strings.ReplaceAll(strings.TrimSuffix(last, "_test"), "%2e", ".")
}
