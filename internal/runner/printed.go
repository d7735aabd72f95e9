package runner

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/racehunt/racehunt/internal/sched"
	"github.com/racehunt/racehunt/internal/worker/wire"
)

// printedFailure matches a test's FAIL line, and the indented lines up to the next verdict.
var printedFailure = regexp.MustCompile(`(?m)^ *--- FAIL: (\S+) \(.*\n((?: {4,}[^ \n-].*\n)*)`)

// PrintedFailures returns a fault for each test that go test's output says has
// failed, unless a subtest of it has. That is all that a killed worker leaves.
func PrintedFailures(output string) (faults []*wire.Fault) {
	for _, m := range printedFailure.FindAllStringSubmatch(output, -1) {
		if last := len(faults) - 1; last >= 0 && Within(m[1], faults[last].Test) {
			faults = slices.Delete(faults, last, last+1)
		}
		fault := &wire.Fault{Kind: sched.Assert, Test: m[1], Message: cmp.Or(strings.TrimSpace(m[2]), "the test failed")}
		if strings.Contains(fault.Message, RaceEcho) {
			fault.Kind = sched.Race
		}
		faults = append(faults, fault)
	}
	return faults
}
