package testlog

import (
	"cmp"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/racehunt/racehunt/internal/runner"
	"github.com/racehunt/racehunt/internal/runner/build"
	"github.com/racehunt/racehunt/internal/sched"
	"github.com/racehunt/racehunt/internal/worker/wire"
)

// This file finds the user's code in stacks, which may be of a program that only imports it.

// InTests reports whether the failure happened under go test, as against in a program.
func (f *Failure) InTests() bool {
	inTest := func(frame wire.Frame) bool { return strings.HasSuffix(frame.File, "_test.go") }
	return f.Test != "" || f.Package != "" || slices.ContainsFunc(f.Frames(), inTest)
}

// In reports whether a logged frame is of a package's own code. A fork or a new major
// version has another import path, a command has none, and a closure that was inlined is
// named after its caller's package. So those go by their source.
func In(frame wire.Frame, pkg build.Package) bool {
	logged := packageOf(frame)
	if logged == pkg.ImportPath {
		return true
	}
	kin := strings.Contains(wire.TopLevel(logged), ".") && path.Base(unversioned(logged)) == path.Base(unversioned(pkg.ImportPath))
	kin = kin || inlinedClosure.MatchString(typeArguments.ReplaceAllString(path.Base(frame.Func), "")) && sharedFolders(frame, pkg) > 0
	if !kin && logged != "main" || !slices.Contains(pkg.GoFiles, baseOf(frame)) {
		return false
	}
	code, _ := pkg.ReadFile(filepath.Join(pkg.Dir, baseOf(frame))) // what cannot be read declares nothing
	declared := regexp.MustCompile(`(?m)^func (\(.*\) )?` + regexp.QuoteMeta(functionOf(frame)) + `[(\[]`)
	return declared.Match(code) && (kin || mainClause.Match(code))
}

var (
	mainClause     = regexp.MustCompile(`(?m)^package main\b`)
	inlinedClosure = regexp.MustCompile(`^[^.]+\..+\.[A-Z]\w*(\.(func)?\d+)+$`)
)

// Fork returns the import path under which the log has a package's code, if that is another.
func (f *Failure) Fork(pkg build.Package) (logged string) {
	for _, frame := range f.Frames() {
		switch name := packageOf(frame); {
		case name == pkg.ImportPath:
			return ""
		case name != "main" && In(frame, pkg):
			logged = name
		}
	}
	return logged
}

// Outsider returns the frame in which a program has panicked, if that is neither the
// user's nor Go's own, after MarkStd. The user's code has then only called it.
func (f *Failure) Outsider() (wire.Frame, bool) {
	for _, sign := range f.Signs {
		for _, frame := range sign.Stack {
			if !frame.Std || sign.Kind != sched.Panic || f.InTests() {
				break
			}
			if name := packageOf(frame); name == "main" || strings.Contains(wire.TopLevel(name), ".") {
				return frame, true
			}
		}
	}
	return wire.Frame{}, false
}

// Packages returns those that the failure's stacks go through, the likeliest to be at fault first.
func (f *Failure) Packages(all []build.Package) (on []build.Package) {
	for _, stack := range f.stacks() {
		for _, frame := range stack {
			at := slices.IndexFunc(all, func(pkg build.Package) bool { return packageOf(frame) == pkg.ImportPath })
			if at < 0 {
				at = slices.IndexFunc(all, func(pkg build.Package) bool { return In(frame, pkg) })
			}
			if at >= 0 && !slices.ContainsFunc(on, func(pkg build.Package) bool { return pkg.ImportPath == all[at].ImportPath }) {
				on = append(on, all[at])
			}
		}
	}
	return on
}

// stacks returns those in which the failure itself shows. Of a dump, the goroutines
// that wait for a lock come first, since the others may just be idle.
func (f *Failure) stacks() (stacks [][]wire.Frame) {
	for _, sign := range f.Signs {
		if sign.Kind == sched.Assert {
			continue
		}
		for _, access := range sign.Race {
			stacks = append(stacks, access.Stack)
		}
		dump := slices.Clone(sign.Dump)
		slices.SortStableFunc(dump, func(a, b []wire.Frame) int { return cmp.Compare(idleness(a), idleness(b)) })
		stacks = append(append(stacks, sign.Stack), dump...)
	}
	return stacks
}

func idleness(stack []wire.Frame) int {
	if slices.ContainsFunc(stack, func(f wire.Frame) bool { return strings.Contains(f.Func, "Mutex).") }) {
		return 0
	}
	return 1
}

// Scenes returns the user's frames in each stack in which the failure shows, after MarkStd.
// No two begin at the same line. Where some goroutines of a dump wait for locks, it has only those.
func (f *Failure) Scenes() (scenes [][]wire.Frame) {
	locked := false
	for _, stack := range f.stacks() {
		own := runner.Own(stack)
		if len(own) == 0 || locked && idleness(stack) > 0 && len(scenes) > 1 {
			continue
		}
		locked = locked || idleness(stack) == 0
		if !slices.ContainsFunc(scenes, func(known []wire.Frame) bool { return known[0] == own[0] }) {
			scenes = append(scenes, own)
		}
	}
	return scenes
}

// MarkStd marks the frames that are not the user's. Another machine's paths do not tell: the
// module may have been in its cache. A stack with none of the module's has only Go's own marked.
func (f *Failure) MarkStd(pkg build.Package) {
	known := map[wire.Frame]bool{}
	isOwn := func(frame wire.Frame) bool {
		frame.Line, frame.Std = 0, false
		own, ok := known[frame]
		if !ok {
			inModule := pkg.Module.Path != "" && runner.Within(packageOf(frame), pkg.Module.Path)
			own = frame.Func == "" || strings.HasSuffix(frame.File, "_test.go") || inModule || In(frame, pkg)
			known[frame] = own
		}
		return own
	}
	for _, sign := range f.Signs {
		for _, stack := range sign.Stacks() {
			some := len(sign.Dump) > 0 || slices.ContainsFunc(stack, isOwn)
			for i, frame := range stack {
				stack[i].Std = !isOwn(frame) && (some || !strings.Contains(wire.TopLevel(packageOf(frame)), "."))
			}
		}
	}
}

var receiverName = regexp.MustCompile(`(?:\.\(\*(\w+)\)|^[^.]+\.(\w+))\.\w+$`)

// Receiver returns the type whose method a frame is in, or "".
func Receiver(frame wire.Frame) string {
	function := closureSuffix.ReplaceAllString(typeArguments.ReplaceAllString(frame.Func, ""), "")
	if m := receiverName.FindStringSubmatch(path.Base(function)); m != nil {
		return m[1] + m[2]
	}
	return ""
}

// Function returns "file.go:name" for the declared function that a frame is in. That is the same on any machine.
func Function(frame wire.Frame) string { return baseOf(frame) + ":" + functionOf(frame) }

// WithoutTests returns the failure as a program would have had it, for a log of tests that are not here.
func (f *Failure) WithoutTests() *Failure {
	program := &Failure{}
	outside := func(stack []wire.Frame) []wire.Frame {
		return slices.DeleteFunc(slices.Clone(stack), func(frame wire.Frame) bool { return strings.HasSuffix(frame.File, "_test.go") })
	}
	for _, sign := range f.Signs {
		sign.Stack, sign.Race = outside(sign.Stack), slices.Clone(sign.Race)
		for i, access := range sign.Race {
			sign.Race[i] = runner.Access{Kind: access.Kind, Stack: outside(access.Stack)}
		}
		if sign.Kind == sched.Panic || len(sign.Race) > 0 {
			program.Signs = append(program.Signs, sign)
		}
	}
	return program
}
