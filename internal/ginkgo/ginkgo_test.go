package ginkgo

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
	faults := BySpec([]*wire.Fault{own, {Kind: sched.Assert, Test: "TestSuite"}}, output)
	require.Len(t, faults, 3)
	assert.Same(t, own, faults[0])
	assert.Equal(t, "the spec \"the shop knows prices\" failed\nExpected 6\n  to equal 7", faults[1].Message)
	assert.Equal(t, 25, faults[1].Where[0].Line)
	assert.Equal(t, "the shop opens", faults[2].Spec)
	assert.False(t, faults[1].Same(faults[2]))
	assert.Empty(t, Faults("TestA", "  [FAIL] a line of the test's own\n  a.go:1\n"))
}

const suite = `package shop

var _ = Describe("the shop", func() {
	It("counts (all) visits", func() {
		go visit()
	})
	When("open", func() {
		BeforeEach(func() { go serve() })
		It("sells", func() {})
		g.It(name, func() {})
	})
	Context("stock", Ordered, func() {
		It("fills", func() {})
		It("empties", func() { go empty() })
	})
})

var _ = BeforeSuite(func() { go serve() })
`

func TestAGoroutineBelongsToTheSpecsThatStartIt(t *testing.T) {
	specs := &Specs{Read: func(string) ([]byte, error) { return []byte(suite), nil }}
	from := func(line int) []wire.Frame {
		return []wire.Frame{{Func: "shop.helper", Line: 99}, {Func: "shop.init.func1", Line: line}, {Func: ImportPath + "/v2/internal.run"}}
	}
	assert.Equal(t, []string{`the shop.*counts \(all\) visits$`}, specs.Starting(from(5)))
	assert.Equal(t, []string{"the shop.*open.*sells$", "the shop.*open"}, specs.Starting(from(8)))
	assert.Equal(t, []string{"the shop.*stock"}, specs.Starting(from(14)), "ordered specs need each other")
	assert.Empty(t, specs.Starting(from(18)))
	assert.Empty(t, specs.Starting(from(5)[:2]), "Ginkgo has not called it")
	assert.Empty(t, specs.Starting(from(5)[2:]), "it is Ginkgo's own")
}
