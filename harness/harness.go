// Package harness lets a Go test use racehunt directly.
//
// [Explore] runs a test under many schedules from plain go test. The other
// functions make findings easier to read or add checks; they also work under
// racehunt test, and are harmless outside it.
package harness

import (
	"fmt"
	"testing"

	"github.com/racehunt/racehunt/internal/probe"
)

// Name labels the calling goroutine in explanations, in place of its function.
func Name(name string) { probe.Current.Name(name) }

// Event marks what the calling goroutine has just done. Word it in the past
// tense, as in "cleared the registry": explanations quote it in a sentence.
// The text is only formatted when a finding is being explained.
func Event(format string, args ...any) {
	if probe.Current.Tracing() {
		text := format
		probe.Current.Aside(func() { text = fmt.Sprintf(format, args...) })
		probe.Current.Event(1, text)
	}
}

// Choose returns a number in [0, n) that the search varies, a replay repeats
// and shrinking moves to 0. Let 0 mean the simplest case. It panics if n < 1.
func Choose(n int) int {
	if n < 1 {
		panic("harness.Choose: n must be at least 1")
	}
	return probe.Current.Choose(n)
}

// ChooseNamed is [Choose] among options that have names. It returns the index of
// one, and explanations give its name in place of that number.
func ChooseNamed(names ...string) int {
	chosen := Choose(len(names))
	if probe.Current.Tracing() {
		probe.Current.Event(1, probe.ChoiceName+names[chosen])
	}
	return chosen
}

// Invariant calls check after every step of every goroutine until the test
// ends, and fails the schedule the first time it returns an error.
//
// Nothing else runs during check and the race detector ignores it, so it may
// read shared state freely. It must not change that state or wait on a channel.
// If it needs a mutex that is held, that one call is skipped. Where racehunt
// does not control the schedule, check runs once, when the test ends.
func Invariant(t testing.TB, name string, check func() error) {
	t.Helper()
	handle := probe.Current.Invariant(name, check)
	t.Cleanup(func() {
		probe.Current.Forget(handle)
		if err := check(); err != nil {
			Breach(t, name, err.Error())
		}
	})
}

// Breach fails the test because the named rule was broken. It is t.Error with
// the finding's kind set to "invariant".
func Breach(t testing.TB, rule, message string) {
	t.Helper()
	probe.Current.Breach(rule, message)
	t.Errorf("%s: %s", rule, message)
}

// Attach saves data beside the replay file if this schedule becomes a finding.
func Attach(name string, data []byte) { probe.Current.Attach(name, data) }
