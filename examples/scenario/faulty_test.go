//go:build faulty

package watchdog

import (
	"testing"

	"github.com/racehunt/racehunt/harness"
)

// TestFaulty is meant to fail, so it sits behind a build tag.
func TestFaulty(t *testing.T) { harness.Explore(t, toolAgainstWatchdog((*Session).AnswerAsReported)) }
