package replay

import (
	"regexp"
	"slices"
	"strings"

	"github.com/racehunt/racehunt/internal/finding/identity"
	"github.com/racehunt/racehunt/internal/runner"
	"github.com/racehunt/racehunt/internal/runner/build"
	"github.com/racehunt/racehunt/internal/sched"
	"github.com/racehunt/racehunt/internal/worker/wire"
)

// A Likeness says how a fault compares with the one that a file records.
type Likeness int

// The degrees.
const (
	Unlike Likeness = iota // it is another, or there is none
	Akin                   // the recorded lines are gone, and this may be what became of them
	Same
)

// Compare says whether a fault in pkg, which may be nil, is the one that f records.
func (f *File) Compare(pkg build.Package, fault *wire.Fault) Likeness {
	was := f.Failure
	if fault == nil || fault.Kind != was.Kind || fault.Rule != was.Rule {
		return Unlike
	}
	// Lines have no order: that of a race's two follows the names of their functions.
	now := identity.Lines(pkg, fault)
	sameLines := slices.Equal(slices.Sorted(slices.Values(now)), slices.Sorted(slices.Values(was.Lines)))
	if f.very != nil {
		very := *f.very
		if runner.Within(fault.Test, very.Test) { // that of a subtest whose name changes is told under its parent
			very.Test = fault.Test
		}
		if sameLines && fault.SameCheck(&very) {
			return Same
		}
		return Unlike
	}
	sameFunctions := alike(fault.Identity(), was.Identity)
	switch {
	case len(was.Lines) == 0: // version 1 has none
	case sameLines:
		return Same
	case identity.Remain(pkg, was.Lines, fault):
		return Unlike
	}
	switch said := says(fault.Message, was.Message); {
	case sameFunctions && (said || fault.Kind != sched.Assert), said && fault.Kind == sched.Assert:
		return Same
	case sameFunctions || len(was.Lines) > 0:
		return Akin
	}
	return Unlike
}

// Strict returns f, taking nothing for its failure but the very same lines, in the subtest and spec of that fault.
func (f *File) Strict(fault *wire.Fault) *File {
	strict := *f
	strict.very = fault
	return &strict
}

// likest returns a run as one about the fault that is most like the recorded one.
func (f *File) likest(pkg build.Package, r *runner.Result) (*runner.Result, Likeness) {
	for _, likeness := range []Likeness{Same, Akin} {
		if like := r.Seek(func(fault *wire.Fault) bool { return f.Compare(pkg, fault) == likeness }); like != nil {
			return like, likeness
		}
	}
	// What another test's checks say is not for this file to tell.
	return r.Ignoring(func(fault *wire.Fault) bool {
		return f.Scenario == "" && fault.Kind == sched.Assert && fault.Test != "" && wire.TopLevel(fault.Test) != f.Test
	}), Unlike
}

var closureName = regexp.MustCompile(`\S*\.func\d+(\.\d+)*`)

// anonymous takes the names of closures out of text. One changes whenever another
// closure is written above it, or the compiler inlines otherwise.
func anonymous(text string) string { return closureName.ReplaceAllString(text, "func") }

func alike(a, b string) bool { return anonymous(a) == anonymous(b) }

var word = regexp.MustCompile(`[\pL\pN_]+…?`)

// says reports whether a message has the words of a recorded one, which is its gist. Numbers
// may differ, and its last word may have been cut.
func says(message, recorded string) bool {
	words := word.FindAllString(message, -1)
	return !slices.ContainsFunc(word.FindAllString(recorded, -1), func(w string) bool {
		return !strings.ContainsAny(w, "0123456789…") && !slices.Contains(words, w)
	})
}
