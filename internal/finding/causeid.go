package finding

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"github.com/racehunt/racehunt/internal/finding/identity"
	"github.com/racehunt/racehunt/internal/finding/trace"
	"github.com/racehunt/racehunt/internal/worker/wire"
)

// causeID is equal for the findings of one package that have one cause, or empty if that is not known.
func (s *story) causeID() string {
	var parts []string
	for _, at := range s.causePlaces() {
		parts = append(parts, fmt.Sprint(at.File, ":", at.Line))
	}
	if len(parts) == 0 {
		return ""
	}
	slices.Sort(parts)
	stall := s.result.Stall > 0 && len(s.run.Race) != 2
	return fmt.Sprintf("%x", sha256.Sum256(fmt.Append(nil, s.kind(), stall, parts)))[:8]
}

// meet reports whether the pivot touches the object of a step in one of the two runs.
func (s *story) meet(pivot, other *trace.Step, run *trace.Trace) bool {
	if other == nil {
		return false
	}
	goroutine := run.Find(s.run.Goroutines[pivot.Goroutine].Key)
	return slices.ContainsFunc(operationsOf(run, goroutine), func(step *trace.Step) bool {
		return step.Shares(other) && run.Top(step) == s.run.Top(pivot)
	})
}

// causeLines quotes the same places, in words that outlast edits elsewhere. Two steps that
// share nothing only lead up to the conflict, and another schedule would name others.
func (s *story) causeLines() []string {
	if !s.meets && s.pair[1].File != "" {
		return nil
	}
	var where []wire.Frame
	for _, at := range s.causePlaces() {
		where = append(where, wire.Frame{Func: at.Func, File: s.source.Path(at), Line: at.Line})
	}
	return slices.Compact(slices.Sorted(slices.Values(identity.Lines(s.target.Package, &wire.Fault{Where: where}))))
}

// causePlaces returns the lines that conflict, or nil if they are not known.
func (s *story) causePlaces() []trace.Frame {
	inTest := func(f trace.Frame) bool { return strings.HasSuffix(f.File, "_test.go") }
	places := s.pair[:]
	switch {
	case s.target.Scenario != "":
		return nil
	case len(s.run.Race) == 2: // however it was come by, even in the plain run
		places = []trace.Frame{s.run.Stacks[s.run.Race[0].Stack].Top(), s.run.Stacks[s.run.Race[1].Stack].Top()}
	case s.cause == "" || s.caveat != "":
		return nil
	// Whatever a function still has to do once it has let the other side go, it has let go too soon.
	case s.released && !inTest(s.opened) && !inTest(s.pair[1]) && s.opened.File != "":
		places = []trace.Frame{s.opened, s.opened}
	// Two lines of the program are one cause only as the ends of a window. Else it may be each test that fails to wait.
	case s.opened.File == "" || inTest(s.opened) || slices.ContainsFunc(places, inTest):
		places = append(places, s.failedAt())
	default:
		places = append(places, s.opened)
	}
	places = slices.DeleteFunc(slices.Clone(places), func(at trace.Frame) bool { return at.File == "" })
	if len(places) < 2 {
		return nil
	}
	return places
}
