package methods

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/racehunt/racehunt/internal/methods/calls"
)

func TestSlowMethodsAreNotTriedWithEveryConstructor(t *testing.T) {
	for budget, want := range map[*Budget]time.Duration{
		nil:                       3 * surveyTime,
		{Total: 16 * time.Second}: 16 * time.Second,
		{Total: time.Second}:      leastSurveyTime,
	} {
		synctest.Test(t, func(t *testing.T) {
			start := time.Now()
			plan, err := withUsable(16, budget, func(_ int, limit time.Duration) (calls.Plan, bool, error) {
				defer budget.charge(time.Now())
				time.Sleep(limit)
				return calls.Plan{Trouble: "too slow"}, false, nil
			})
			require.NoError(t, err)
			assert.Equal(t, "too slow", plan.Trouble)
			assert.Equal(t, want, time.Since(start))
		})
	}
}
