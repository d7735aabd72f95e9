package census

import (
	"cmp"
	"slices"
	"time"

	"github.com/racehunt/racehunt/internal/runner"
	"github.com/racehunt/racehunt/internal/worker/wire"
)

// This file says what go test runs before a test, and after it.

const (
	// stepTime is about what a step takes under the race detector.
	stepTime = time.Microsecond
	// briefSteps is about a second's work.
	briefSteps = 1_000_000
)

// Earlier returns the top-level tests that go test runs before one, as far as
// they can be controlled. With brief, it leaves out those that take long.
func (c *Census) Earlier(test string, brief bool) (tests []string) {
	t := c.Test(test)
	for _, other := range c.Tests {
		if other == t && !t.Parallel { // a parallel test waits for all the others that are not
			break
		}
		if other != t && other.Parent == nil && !other.Parallel && other.State.Over() && !other.any((*Test).Stops) {
			tests = append(tests, other.Name)
		}
	}
	if !brief {
		return tests
	}
	shorter := func(a, b string) int { return cmp.Compare(c.Test(a).Steps, c.Test(b).Steps) }
	kept, total := map[string]bool{}, int64(0)
	for _, test := range slices.SortedStableFunc(slices.Values(tests), shorter) {
		total += c.Test(test).Steps
		kept[test] = total <= briefSteps
	}
	return slices.DeleteFunc(tests, func(test string) bool { return !kept[test] })
}

// Lacks reports whether something that runs before the test ends cannot be controlled.
func (c *Census) Lacks(test string) bool {
	top := c.Test(wire.TopLevel(test))
	reached := false
	for _, t := range c.Tests {
		reached = reached || t == top && !t.Parallel
		before := !reached || runner.Within(t.Name, wire.TopLevel(test))
		if before && t.Name != test && (t.Stop == Escapes || t.Stop == KeepsBusy) {
			return true
		}
	}
	return false
}

// TimeAfter returns, for each top-level test, how long go test would go on once that has ended.
func (c *Census) TimeAfter() map[string]time.Duration {
	after, work := map[string]time.Duration{}, time.Duration(0)
	for _, parallel := range []bool{true, false} {
		for _, t := range slices.Backward(c.Tests) {
			if t.Parent == nil && t.Parallel == parallel {
				after[t.Name] = c.Slept - t.Ended + work
				work += time.Duration(t.Steps) * stepTime
			}
		}
	}
	return after
}
