package runner

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestDateIsTodayAndNeverPast(t *testing.T) {
	for now, want := range map[string]string{
		"2027-03-04T00:00:01Z":      "2027-03-04",
		"2027-03-04T11:59:59Z":      "2027-03-04",
		"2027-03-04T15:20:00Z":      "2027-03-04T16:00:00Z",
		"2027-03-05T01:20:00+09:00": "2027-03-04T17:00:00Z",
	} {
		at, err := time.Parse(time.RFC3339, now)
		require.NoError(t, err)
		assert.Equal(t, want, DateFor(at).String())
		assert.Equal(t, "2027-03-04", NoonOf(at).String())
		var read Date
		require.NoError(t, read.Set(want))
		assert.Equal(t, DateFor(at), read)
	}
	for _, bad := range []string{"", "today", "2027-02-30", "1969-01-01", "9999-01-01"} {
		assert.Error(t, new(Date).Set(bad), bad)
	}
}
