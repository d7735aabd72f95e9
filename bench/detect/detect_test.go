package main

import (
	"io"
	"regexp"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAutoFindsDeepBugsWithAlmostEverySeed(t *testing.T) {
	if testing.Short() {
		t.Skip("it runs 20 searches for each bug")
	}
	c := config{root: "../..", pattern: regexp.MustCompile(""), columns: []string{"auto"},
		seeds: 20, runs: 1000, cellTime: time.Hour, jobs: runtime.NumCPU(), progress: io.Discard}
	rows, err := measure(t.Context(), c, []string{"deep"})
	require.NoError(t, err)
	for _, r := range rows {
		least := 19
		if r.name == "deep/HandoversWithOneTimerOfMany" { // two profiles in five never fire that timer
			least = 10
		}
		assert.GreaterOrEqual(t, summarize(r.attempts["auto"]).found, least, r.name)
	}
}

func TestMissesCountTowardsTheMedian(t *testing.T) {
	quick, slow, miss := attempt{found: true, runs: 2, took: time.Second}, attempt{found: true, runs: 90, took: 3 * time.Second}, attempt{}
	assert.Equal(t, "2/3 · 90 · 3.00s", summarize([]attempt{slow, miss, quick}).String())
	assert.Equal(t, "1/3", summarize([]attempt{miss, quick, miss}).String())
}

func TestAKernelLosesItsProfileAndOuterLoop(t *testing.T) {
	name, text, err := unwrapKernel("kernel1.go", `package main
import ("os"; "runtime/pprof"; "time")
func init() { register("Kernel1", Kernel1) }
func Kernel1() {
	prof := pprof.Lookup("goroutineleak")
	defer func() { prof.WriteTo(os.Stdout, 2) }()
	for i := 0; i <= 500; i++ {
		go func() { for j := 0; j < 7; j++ { time.Sleep(1) } }()
	}
}`)
	require.NoError(t, err)
	assert.Equal(t, "Kernel1", name)
	assert.NotRegexp(t, `prof|"os"|register|500`, text)
	assert.Regexp(t, `(?s)"time".*i < 1;.*j < 7;`, text)
}

func TestOnlyABlockingFailureCountsForAKernel(t *testing.T) {
	const output = "=== RUN   TestX\n--- FAIL: TestX\n=== RUN   TestX\n=== RUN   TestX/sub\n  x.go:1: found unexpected goroutines:\n"
	for blocking, runs := range map[bool]int{false: 1, true: 2} {
		a, _, err := (&bug{blocking: blocking}).watch(strings.NewReader(output), "TestX", func() bool { return true })
		require.NoError(t, err)
		assert.Equal(t, attempt{found: true, runs: runs}, a)
	}
}
