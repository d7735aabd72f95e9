// Package proof shows a finding without racehunt. It writes a patch that only adds
// sleeps, or makes a select prefer one of its ready cases, and keeps it if plain
// go test -race then fails in the same way. The user's files are never touched.
//
// For a line in a dependency, the patch adds a copy of that module under _racehunt/.
//
// A long enough sleep fails any test, so these rules hold:
//
//   - The failure must be the same: its kind, its lines and the start of its message.
//   - The sleeps together are shorter than any pending timer. If the finding needs a stall,
//     each is a little longer than that, or else about 50 ms.
//   - A patch must fail at least 7 runs of 10, and more than the test does without it.
//     A test that fails so in 4 of 10 needs none.
//   - No sleep changes random numbers or harness.Choose, so a quick, repeatable test that
//     needs those is run with -count=10000.
//
// Failures of the plain run need no proof. There is none for leaks, scenarios, racehunt methods,
// findings that are not replayable or follow a subprocess, or tests that sleep for over 15 s.
// On Windows a patch cannot sleep in a synctest bubble.
//
// Nothing is confirmed if the unpatched test often fails in other ways. One that
// needs luck is repeated only if it sleeps for under 200 ms, and does not fail by hanging.
package proof

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/racehunt/racehunt/internal/runner"
	"github.com/racehunt/racehunt/internal/text"
)

// A Case is what is known of a failure that a proof needs.
type Case struct {
	// Obstacle says why there can be no proof, if so.
	Obstacle string `json:",omitempty"`

	Schedule  runner.Schedule
	Run, Skip string // as for go test
	Symptom   Symptom
	Pauses    []Pause // in the order in which they end
	Choices   []Choice

	Elapsed, Stall time.Duration
	Lucky          bool // it needs the program's randomness to fall in some way, and the test can be run again in its process
	Bubble         bool // it uses testing/synctest, where time.Sleep takes no time
}

// A Line is one of a source file.
type Line struct {
	Path    string // on this machine
	Package string // the import path, in a dependency
	N       int
}

func (l Line) String() string { return fmt.Sprint(path.Base(l.Path), ":", l.N) }

// A Pause is a goroutine's wait for others to go first.
type Pause struct {
	Spots    []Spot // where a sleep would do that, the best first
	From, To int    // the steps of the failing run that it lasts for
	Optional bool   // the goroutine may well wait there by itself
	Decides  bool   // it orders the cause's two operations, so it may do without the others
}

// A Spot is a place for a sleep.
type Spot struct {
	Line
	Side    Side
	Literal bool  // the line is in a function literal
	Nesting []int // the numbers in that literal's name, which count those of each function around it
	Since   int   // the line that the goroutine comes from, if that is in the same function
	// A line can have several statements. The spot's is that which makes the Call, for the
	// Earlier+1st time on the line. Call is a function's last name, "<-", "select" or "go".
	Call    string
	Earlier int
	// In the failing run, goroutines come here so many times, and the pause is at the Nth.
	Visits, Nth int
}

// A Side says where a sleep goes, seen from its line.
type Side string

// The sides.
const (
	Before Side = "before"
	After  Side = "after"
	Within Side = "within" // between two operations of one statement
	Entry  Side = "at the start of the function at"
	Launch Side = "in the goroutine from"
)

// A Choice is a select that must take one of its ready cases.
type Choice struct {
	Select Line
	Case   int  // its line
	Timer  bool // it receives from a timer that is due
}

// A Symptom is what go test prints of a failure.
type Symptom struct {
	Texts  []string // with single spaces
	Places []string // such as "cache.go:12"
	Hangs  bool
	Late   bool // it comes after the tests have ended
}

const timedOut = "panic: test timed out after"

// in reports whether the output of a run under some patch has the symptom.
func (s Symptom) in(output string, p *patch) bool {
	output = text.Uncoloured(output)
	hung := strings.Contains(output, timedOut) || strings.Contains(output, "all goroutines are asleep")
	words := text.Squeeze(output)
	return hung == s.Hangs &&
		!slices.ContainsFunc(s.Texts, func(text string) bool { return !strings.Contains(words, text) }) &&
		!slices.ContainsFunc(s.Places, func(place string) bool { return !mentions(output, place, p) })
}

// mentions reports whether the output names a place, wherever the patch has moved that to.
func mentions(output, place string, p *patch) bool {
	file := place[:strings.LastIndex(place, ":")]
	for _, m := range regexp.MustCompile(`(?:^|[^\w.-])`+regexp.QuoteMeta(file)+`:(\d+)`).FindAllStringSubmatch(output, -1) {
		n, _ := strconv.Atoi(m[1]) // one too large is no line of ours
		if fmt.Sprint(file, ":", p.originalLine(file, n)) == place {
			return true
		}
	}
	return false
}
