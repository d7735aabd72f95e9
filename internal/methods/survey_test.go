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
	synctest.Test(t, func(t *testing.T) {
		start := time.Now()
		plan, err := withUsable(16, func(int) (calls.Plan, bool, error) {
			time.Sleep(surveyTime)
			return calls.Plan{Trouble: "too slow"}, false, nil
		})
		require.NoError(t, err)
		assert.Equal(t, "too slow", plan.Trouble)
		assert.Equal(t, 3*surveyTime, time.Since(start))
	})
}
