package turns

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

type fake struct {
	place Place
	turns int
	run   func(context.Context, Turn) error
}

func (f *fake) Wants() (Place, bool) { return f.place, f.turns > 0 }

func (f *fake) Run(ctx context.Context, t Turn) error {
	f.turns--
	return f.run(ctx, t)
}

func share(t *testing.T, workers int, jobs ...Job) error {
	return Pool{Workers: workers, Jobs: func() []Job { return jobs }}.Share(t.Context())
}

func TestTheLowestPlaceGoesFirst(t *testing.T) {
	var order string
	job := func(name string, stage int, had time.Duration) Job {
		return &fake{Place{Stage: stage, Time: had}, 1, func(context.Context, Turn) error { order += name; return nil }}
	}
	require.NoError(t, share(t, 1, job("c", 1, time.Hour), job("b", 1, 0), job("a", 0, 2*time.Hour)))
	assert.Equal(t, "abc", order)
}

func TestALoneJobGetsAllWorkers(t *testing.T) {
	var got Turn
	require.NoError(t, share(t, 4, &fake{turns: 1, run: func(_ context.Context, turn Turn) error { got = turn; return nil }}))
	assert.Equal(t, Turn{Workers: 4, Length: longest}, got)
}

func TestJobsWithOneLockNeverOverlap(t *testing.T) {
	var inside atomic.Int32
	job := func() Job {
		return &fake{Place{Lock: "database"}, 20, func(context.Context, Turn) error {
			assert.EqualValues(t, 1, inside.Add(1))
			time.Sleep(100 * time.Microsecond)
			inside.Add(-1)
			return nil
		}}
	}
	require.NoError(t, share(t, 4, job(), job(), job()))
}

func TestAnErrorEndsTheOthers(t *testing.T) {
	broken := errors.New("the disk is full")
	waits := &fake{turns: 9, run: func(ctx context.Context, _ Turn) error { <-ctx.Done(); return ctx.Err() }}
	assert.Equal(t, broken, share(t, 2, waits, &fake{turns: 1, run: func(context.Context, Turn) error { return broken }}))
	assert.Equal(t, 8, waits.turns)
}
