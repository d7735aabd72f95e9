package finding

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/racehunt/racehunt/internal/finding/shrink"
	"github.com/racehunt/racehunt/internal/finding/trace"
	"github.com/racehunt/racehunt/internal/runner"
	"github.com/racehunt/racehunt/internal/sched"
	"github.com/racehunt/racehunt/internal/worker/wire"
)

func TestAProofOfCountlessPausesIsNotPrepared(t *testing.T) {
	s := &story{run: &trace.Trace{Steps: make([]trace.Step, 3)}, target: &runner.Target{}, result: &runner.Result{}}
	s.run.Stacks = []trace.Stack{nil}
	s.result.Fault = &wire.Fault{Kind: sched.Livelock}
	s.contrast.Passing = &runner.Result{}
	s.contrast.Pauses = slices.Repeat([]shrink.Pause{{After: 1, Before: 3}}, 50_000)
	c := s.proofCase()
	assert.Contains(t, c.Obstacle, "50000 pauses")
	assert.Empty(t, c.Pauses)
}

func TestNoPauseLiesPastTheTrace(t *testing.T) {
	within := shrink.Pause{After: 1, Before: 3}
	s := &story{run: &trace.Trace{Steps: make([]trace.Step, 3)}}
	s.contrast.Pauses = []shrink.Pause{within, {After: 2, Before: 9, Waking: true}, {After: 7}}
	assert.Equal(t, []shrink.Pause{within}, s.pauses())
}
