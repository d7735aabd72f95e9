package runner

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/racehunt/racehunt/internal/sched"
	"github.com/racehunt/racehunt/internal/worker/wire"
)

func TestEachSpecIsAFaultOfItsOwn(t *testing.T) {
	output := "• [FAILED] [0.001 seconds]\nthe shop [It] knows prices\n/shop/a_test.go:24\n\n  [FAILED] Expected 6\n  to equal 7\n  In [It] at: /shop/a_test.go:25\n\n" +
		"\x1b[1mSummarizing 2 Failures:\x1b[0m\n  \x1b[38;5;9m[FAIL]\x1b[0m the shop [It] knows prices\n  /shop/a_test.go:25\n" +
		"  [PANICKED!] the shop [It] opens\n  /shop/a_test.go:25\n\nRan 4 of 4 Specs\n"
	own := &wire.Fault{Kind: sched.Assert, Test: "TestOther", Message: "no"}
	faults := bySpec([]*wire.Fault{own, {Kind: sched.Assert, Test: "TestSuite"}}, output)
	require.Len(t, faults, 3)
	assert.Same(t, own, faults[0])
	assert.Equal(t, "the spec \"the shop knows prices\" failed\nExpected 6\n  to equal 7", faults[1].Message)
	assert.Equal(t, 25, faults[1].Where[0].Line)
	assert.Equal(t, "the shop opens", faults[2].Spec)
	assert.False(t, faults[1].Same(faults[2]))
	assert.Empty(t, SpecFaults("TestA", "  [FAIL] a line of the test's own\n  a.go:1\n"))
}
