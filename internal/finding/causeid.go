package finding

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"github.com/racehunt/racehunt/internal/finding/trace"
)

// causeID is equal for the findings of one package that have one cause, or empty if that is not known.
func (s *story) causeID() string {
	inTest := func(f trace.Frame) bool { return strings.HasSuffix(f.File, "_test.go") }
	places, stall := s.pair[:], s.result.Stall > 0
	switch {
	case s.target.Scenario != "":
		return ""
	case len(s.run.Race) == 2: // however it was come by, even in the plain run
		places, stall = []trace.Frame{s.run.Stacks[s.run.Race[0].Stack].Top(), s.run.Stacks[s.run.Race[1].Stack].Top()}, false
	case s.cause == "" || s.caveat != "":
		return ""
	// Whatever a function still has to do once it has let the other side go, it has let go too soon.
	case s.released && !inTest(s.opened) && !inTest(s.pair[1]) && s.opened.File != "":
		places = []trace.Frame{s.opened, s.opened}
	// Two lines of the program are one cause only as the ends of a window. Else it may be each test that fails to wait.
	case s.opened.File == "" || inTest(s.opened) || slices.ContainsFunc(places, inTest):
		places = append(places, s.failedAt())
	default:
		places = append(places, s.opened)
	}
	var parts []string
	for _, at := range places {
		if at.File != "" {
			parts = append(parts, fmt.Sprint(at.File, ":", at.Line))
		}
	}
	if len(parts) < 2 {
		return ""
	}
	slices.Sort(parts)
	return fmt.Sprintf("%x", sha256.Sum256(fmt.Append(nil, s.kind(), stall, parts)))[:8]
}
