package finding

import (
	"testing"
	"time"
)

var realShrinkTime, realExperimentTime = shrinkTime, experimentTime

// What the tests expect must not depend on how busy the machine is.
func init() { liftCaps() }

func liftCaps() { shrinkTime, experimentTime = time.Hour, time.Hour }

// WithRealCaps is for a test that measures, and runs alone.
func WithRealCaps(t *testing.T) {
	shrinkTime, experimentTime = realShrinkTime, realExperimentTime
	t.Cleanup(liftCaps)
}
