package testlog

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/racehunt/racehunt/internal/runner"
	"github.com/racehunt/racehunt/internal/runner/build"
	"github.com/racehunt/racehunt/internal/sched"
	"github.com/racehunt/racehunt/internal/text"
	"github.com/racehunt/racehunt/internal/worker/wire"
)

// Locate returns the package that a failure is in. The log's words are only
// compared with what the go command has listed: none becomes a path or an argument.
func (f *Failure) Locate(packages []build.Package) (build.Package, error) {
	test := wire.TopLevel(f.Test)
	var best []build.Package
	// A test's name alone is no evidence if the log offers more: many modules have a TestNew.
	most := 1
	if test != "" && f.Package == "" && len(framesOf(f)) == 0 {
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
	case len(best) == 1:
		return best[0], nil
	case len(best) > 1:
		var names []string
		for _, pkg := range best {
			names = append(names, pkg.ImportPath)
		}
		return build.Package{}, fmt.Errorf("it fits %s alike; name one of them after the log", text.List(names, 3))
	case f.Package == "" && test == "":
		return build.Package{}, errors.New("none of its stacks is in this code")
	case slices.ContainsFunc(packages, func(pkg build.Package) bool { return pkg.ImportPath == f.Package }):
		return build.Package{}, fmt.Errorf("%s has no test %s: the log is of another version", f.Package, test)
	case f.Package != "" && f.Package != ".":
		return build.Package{}, fmt.Errorf("it is of other code: there is no package %s here", f.Package)
	}
	return build.Package{}, fmt.Errorf("it is of other code: no package here has a test %s and the files that the log names", test)
}

// fitOf weighs the evidence that f is in pkg. Each kind outweighs all that come after it.
func fitOf(f *Failure, pkg build.Package) (fit int) {
	frames := framesOf(f)
	inTests := func(frame wire.Frame) bool {
		return slices.Contains(slices.Concat(pkg.TestGoFiles, pkg.XTestGoFiles), baseOf(frame))
	}
	inPackage := func(frame wire.Frame) bool { return packageOf(frame) == pkg.ImportPath }
	// A fork or a new major version keeps the last parts of its packages' paths.
	kin := f.Package == "" || f.Package == "." || path.Base(unversioned(f.Package)) == path.Base(unversioned(pkg.ImportPath))
	for _, holds := range []bool{
		f.Package == pkg.ImportPath || f.Package == "." && pkg.ImportPath == pkg.Module.Path,
		f.Package != "" && f.Package != "." && Names(f.Package, pkg.ImportPath),
		slices.ContainsFunc(frames, func(frame wire.Frame) bool { return inPackage(frame) && inTests(frame) }),
		kin && slices.ContainsFunc(frames, inTests),
		kin && slices.ContainsFunc(frames, inPackage),
	} {
		if fit *= 2; holds {
			fit++
		}
	}
	return fit
}

func unversioned(importPath string) string {
	if dir, last := path.Split(importPath); len(last) > 1 && last[0] == 'v' && strings.Trim(last[1:], "0123456789") == "" {
		return dir
	}
	return importPath
}

func framesOf(f *Failure) (frames []wire.Frame) {
	for _, sign := range f.Signs {
		frames = append(frames, slices.Concat(sign.Stacks()...)...)
	}
	return frames
}

func baseOf(f wire.Frame) string { return f.File[strings.LastIndexAny(f.File, `/\`)+1:] }

// packageOf returns the import path of a frame's function. An external test counts as its package.
func packageOf(f wire.Frame) string {
	name, _, _ := strings.Cut(f.Func, "[")
	dir, last := path.Split(name)
	last, _, _ = strings.Cut(last, ".")
	return dir + strings.ReplaceAll(strings.TrimSuffix(last, "_test"), "%2e", ".")
}

// MarkStd marks the frames that are Go's own. They cannot be told by another
// machine's paths, but only Go's import paths, and at most the module's, lack a domain.
func (f *Failure) MarkStd(pkg build.Package) {
	for _, sign := range f.Signs {
		for _, stack := range sign.Stacks() {
			for i, frame := range stack {
				first := wire.TopLevel(packageOf(frame))
				stack[i].Std = frame.Func != "" && !strings.Contains(first, ".") && first != wire.TopLevel(pkg.ImportPath) && !strings.HasSuffix(frame.File, "_test.go")
			}
		}
	}
}

// gistWidth keeps what is quoted of a log to about a line.
const gistWidth = 160

// String says in a line what the log reports.
func (f *Failure) String() string {
	if len(f.Signs) == 0 {
		return "a failure without a message"
	}
	// A crash or a race says more than a message. Of messages, the last is the likeliest to be an error.
	sign := f.Signs[len(f.Signs)-1]
	if i := slices.IndexFunc(f.Signs, func(s Sign) bool { return s.Kind != sched.Assert }); i >= 0 {
		sign = f.Signs[i]
	}
	var words string
	switch at := where(sign.Stack); sign.Kind {
	case sched.Race:
		var accesses []string
		for _, access := range sign.Race {
			accesses = append(accesses, access.Kind+where(access.Stack))
		}
		words = strings.TrimSuffix("a data race: "+strings.Join(accesses, " and "), ": ")
	case sched.Deadlock:
		words = "a hang" + at
	case sched.Panic:
		words = "a panic" + at + ": " + Gist(sign.Message)
	default:
		words = "a failed check" + at + ": " + Gist(sign.Message)
	}
	return strings.TrimSuffix(words, ": ")
}

func where(stack []wire.Frame) string {
	if place := runner.Place(stack); place != "" {
		return " at " + place
	}
	return ""
}

// Gist returns about a line of a message, without what an assertion library adds.
func Gist(message string) string {
	return text.ClipLine(text.Squeeze(essence(message)), gistWidth)
}
