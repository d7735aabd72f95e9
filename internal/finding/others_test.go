package finding

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/racehunt/racehunt/internal/finding/trace"
	"github.com/racehunt/racehunt/internal/runner"
	"github.com/racehunt/racehunt/internal/sched"
	"github.com/racehunt/racehunt/internal/worker/wire"
)

func TestOtherTestsAreToldInTheirOrder(t *testing.T) {
	for _, c := range []struct {
		victim string
		with   []string
		owner  int32 // the test, from 1, whose goroutine takes part
		want   string
	}{
		{"TestB", []string{"TestA"}, 0, "TestB fails after TestA"},
		{"TestB", []string{"TestA"}, 1, "TestB fails after TestA: TestA leaves flush running"},
		{"TestA", []string{"TestB"}, 0, "TestA fails if it is followed by TestB"},
		{"TestA", []string{"TestB"}, 1, "TestA leaves flush running into TestB"},
		{"TestB", []string{"TestA", "TestC"}, 2, "After TestA, TestB leaves flush running into TestC"},
	} {
		s := &story{with: c.with, result: &runner.Result{}, key: []int{1}}
		s.run = &trace.Trace{Goroutines: []trace.Goroutine{{}, {Name: "flush"}}, Steps: []trace.Step{{Goroutine: 1}}}
		s.result.Tests = []*sched.Test{{Name: "TestA"}, {Name: "TestB"}, {Name: "TestC"}}
		s.result.Goroutines = []wire.Goroutine{{}, {Test: c.owner}}
		sentence, _ := s.meeting(c.victim)
		assert.Equal(t, c.want, sentence)
	}
}
