package sched

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestOrderHoldsAGoroutineUntilNoOtherCanRun(t *testing.T) {
	prog := program{touch(1, 3), touch(1, 2), touch(1, 2)}
	var usual, ordered, replayed Scheduler
	assert.Equal(t, []int{0, 0, 0, 1, 1, 2, 2}, prog.run(&usual, plan(Scripted, 0)))

	p := plan(Scripted, 0)
	p.Order = &Order{Patience: 100, Holds: []Hold{{Visit: Visit{Key: usual.Tasks[1].Key, Site: 1, Nth: 2}}}}
	want := []int{0, 0, 1, 1, 2, 2, 0}
	assert.Equal(t, want, prog.run(&ordered, p))
	assert.Equal(t, want, prog.run(&replayed, script(ordered.Choices)))
}
