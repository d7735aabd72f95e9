//go:build unix

package corpus

import (
	"context"
	"flag"
	"io"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/racehunt/racehunt/internal/campaign"
	"github.com/racehunt/racehunt/internal/runfolder/summary"
)

var cutOffs = flag.Int("cutoffs", 6, "at how many moments TestARunMayEndAtAnyMoment ends one")

// The package is correct, but its hunt meets many failures that the judge has to close.
func TestARunMayEndAtAnyMoment(t *testing.T) {
	t.Parallel()
	const dir = "testdata/unrepeatable"
	started := time.Now()
	whole, printed := hunt(t, dir, func(*campaign.Config) {})
	require.Equal(t, summary.Pass, whole.Verdict, printed)
	searching := time.Duration(whole.Seconds * float64(time.Second))
	building := time.Since(started) - searching

	random, ends := rand.New(rand.NewPCG(1, 2)), map[string]int{}
	for i := range *cutOffs {
		cfg := usualConfig(t, dir, io.Discard)
		cfg.Search.Seed = random.Uint64()
		moment, limit := time.Duration(1+random.Int64N(int64(searching))), time.Hour
		if i%2 == 0 {
			cfg.Time = moment
		} else {
			limit = building + moment // as by a signal
		}
		ctx, cancel := context.WithTimeout(t.Context(), limit)
		s, err := campaign.Run(ctx, cfg)
		cancel()
		switch {
		case err != nil:
			require.ErrorContains(t, err, "interrupted")
			ends["before the hunt"]++
			continue
		case len(s.Open) > 0:
			assert.Equal(t, summary.Incomplete, s.Verdict)
			assert.NotEmpty(t, s.Open[0].Replay)
			ends["with an open failure"]++
		default:
			ends[string(s.Verdict)]++
		}
		assert.NotEqual(t, summary.Fail, s.Verdict, "seed %d, ended after %v: %v", cfg.Search.Seed, moment, told(s))
	}
	t.Log(ends)
	if *cutOffs >= 100 {
		assert.Positive(t, ends["with an open failure"], "no run ended while the judge was at work")
	}
}
