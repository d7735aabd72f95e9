package finding

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/racehunt/racehunt/internal/finding/trace"
	"github.com/racehunt/racehunt/internal/runner"
	"github.com/racehunt/racehunt/internal/runner/build"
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
		{"TestD", []string{"TestC"}, 3, "TestD fails after TestC"}, // whose goroutine has ended before it
	} {
		s := &story{with: c.with, result: &runner.Result{}, key: []int{1}}
		s.run = &trace.Trace{Goroutines: []trace.Goroutine{{}, {Name: "flush"}, {}}, Steps: []trace.Step{{N: 1, Goroutine: 1}, {N: 2, Goroutine: 2}}}
		s.result.Tests = []*sched.Test{{Name: "TestA"}, {Name: "TestB"}, {Name: "TestC", Task: 2}, {Name: "TestD"}}
		s.result.Goroutines = []wire.Goroutine{{}, {Test: c.owner}}
		sentence, _ := s.meeting(c.victim)
		assert.Equal(t, c.want, sentence)
	}
}

func TestOnlyGlobalsThatAreWrittenAreNamed(t *testing.T) {
	pkg := build.Package{ImportPath: "example.com/p", Dir: t.TempDir(), GoFiles: []string{"p.go"}, XTestGoFiles: []string{"p_test.go"}}
	for name, source := range map[string]string{
		"p.go": `package p
			import ("sync/atomic"; "time")
			var (Mode, count int; Hits atomic.Int32; Start time.Time; Config struct{ Addr string })
			func Shadow() { count := 0; count++ }
			func Use() { println(Mode, count, Hits.Load(), Start.Unix(), Config.Addr) }`,
		"p_test.go": `package p_test
			import "example.com/p"
			func TestWriter() { p.Mode = 1; p.Hits.Add(1); p.Shadow(); println(p.Start.Add(1).Unix(), p.Config.Addr) }
			func TestReader() { p.Use() }`,
	} {
		require.NoError(t, os.WriteFile(filepath.Join(pkg.Dir, name), []byte(source), 0o600))
	}
	assert.Equal(t, []string{"Hits", "Mode"}, readGlobals(pkg).shared([]string{"TestWriter"}, "TestReader"))
}
