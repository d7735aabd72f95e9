package finding

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/racehunt/racehunt/internal/finding/shrink"
	"github.com/racehunt/racehunt/internal/finding/trace"
)

func TestNoPauseLiesPastTheTrace(t *testing.T) {
	within := shrink.Pause{After: 1, Before: 3}
	s := &story{run: &trace.Trace{Steps: make([]trace.Step, 3)}}
	s.contrast.Pauses = []shrink.Pause{within, {After: 2, Before: 9, Waking: true}, {After: 7}}
	assert.Equal(t, []shrink.Pause{within}, s.pauses())
}
