//go:build linux

package speed

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

const published = "testdata/published"

// BenchmarkRate runs the two at once on one core, so that they meet the same machine.
func BenchmarkRate(b *testing.B) {
	racehunt := build(b)
	for _, c := range []struct {
		dir, pkg, test string
		runs           int
	}{
		{small, ".", "TestLookupBesideReload", 200_000},
		{published, "golang.org/x/sync/errgroup", "TestWithContext", 50_000},
		{published, "golang.org/x/time/rate", "TestSimultaneousRequests", 30_000},
		{published, "github.com/sourcegraph/conc/pool", "TestResultGroup/basic", 20_000},
		{published, "github.com/hashicorp/golang-lru/v2/expirable", "TestLRUConcurrency", 2000},
		{published, "github.com/go-chi/chi/v5/middleware", "TestStripSlashes", 10_000},
	} {
		b.Run(c.test, func(b *testing.B) {
			s, only := newSubject(b, racehunt, c.dir, c.pkg), "^"+c.test+"$"
			for b.Loop() {
				var r run
				plain, ours := typical(3, func() (plain, ours time.Duration) {
					var both sync.WaitGroup
					both.Go(func() { plain = s.plain("-test.run", only, "-test.count", fmt.Sprint(c.runs/2)) })
					both.Go(func() { r = s.hunted("-run", only, "-runs", fmt.Sprint(c.runs)) })
					both.Wait()
					require.Equal(b, c.runs, r.Schedules)
					return plain / time.Duration(c.runs/2), r.cpu / time.Duration(c.runs)
				})
				b.Logf("a run: go test %.0f µs, racehunt %.0f µs; %d of %d without -race", plain*1e6, ours*1e6, r.Unraced, c.runs)
				b.ReportMetric(plain/ours, "rate/go-test")
			}
		})
	}
}

// BenchmarkTinyTests has the worst case: each test needs processes of its own, and the detector sees all its schedules.
func BenchmarkTinyTests(b *testing.B) {
	const tests, runs = 30, 1000
	source := "package tiny\n\nimport (\n\"sync\"\n\"testing\"\n)\n"
	for i := range tests {
		source += fmt.Sprintf("func Test%d(*testing.T) { var mu sync.Mutex; var wg sync.WaitGroup; n := 0\n"+
			"for range 3 { wg.Go(func() { mu.Lock(); n++; mu.Unlock() }) }; wg.Wait() }\n", i)
	}
	s := newSubject(b, build(b), moduleOf(b, source), ".")
	for b.Loop() {
		plain, ours := typical(3, func() (plain, ours time.Duration) {
			var both sync.WaitGroup
			both.Go(func() { plain = s.plain("-test.count", fmt.Sprint(runs)) })
			both.Go(func() { ours = s.hunted("-runs", fmt.Sprint(runs)).cpu })
			both.Wait()
			return plain, ours
		})
		b.Logf("go test %.2fs, racehunt %.2fs", plain, ours)
		b.ReportMetric(plain/ours, "rate/go-test")
	}
}

func moduleOf(b *testing.B, source string) string {
	dir := b.TempDir()
	require.NoError(b, os.WriteFile(filepath.Join(dir, "a_test.go"), []byte(source), 0o666))
	require.NoError(b, os.WriteFile(filepath.Join(dir, "go.mod"), []byte("module generated\n\ngo 1.26\n"), 0o666))
	return dir
}

func BenchmarkOnePass(b *testing.B) {
	racehunt := build(b)
	source := "package empty\n\nimport \"testing\"\n"
	for i := range 5000 {
		source += fmt.Sprintf("func Test%d(*testing.T) {}\n", i)
	}
	empty := moduleOf(b, source)
	for _, c := range [][3]string{{"empty", empty, "."}, {"chi", published, "github.com/go-chi/chi/v5/middleware"}, {"conc", published, "github.com/sourcegraph/conc/pool"}} {
		b.Run(c[0], func(b *testing.B) {
			s := newSubject(b, racehunt, c[1], c[2])
			for b.Loop() {
				plain, hunt := typical(11, func() (plain, hunt time.Duration) { return s.plain(), s.hunted("-runs", "1").cpu })
				b.Logf("a pass: go test %.3fs, the hunt %.3fs", plain, hunt)
				b.ReportMetric((plain+hunt)/plain, "cpu/go-test") // racehunt test does both
			}
		})
	}
}

// BenchmarkGrowth compares the cost of a test with that of a tenth of it.
func BenchmarkGrowth(b *testing.B) {
	racehunt := build(b)
	for _, c := range []struct {
		test       string
		size       int
		strategies string
	}{
		{"TestGoroutines", 10_000, "random pct pos surw"}, {"TestSelects", 10_000, "surw"}, {"TestSleepers", 10_000, "auto"},
		{"TestSteps", 1_000_000, "random pct pos surw"}, {"TestSubtests", 10_000, "auto"},
	} {
		for strategy := range strings.FieldsSeq(c.strategies) {
			b.Run(c.test+"/"+strategy, func(b *testing.B) {
				took := func(size int) time.Duration {
					r := hunt(b, small, []string{fmt.Sprint("SIZE=", size)}, racehunt, "test", "-plain=false", "-seed", "1", "-workers", "1", "-runs", "14", "-strategy", strategy, "-run", c.test, "./grow")
					return time.Duration(r.Seconds * float64(time.Second))
				}
				for b.Loop() {
					whole, tenth := typical(5, func() (whole, tenth time.Duration) { return took(c.size), took(c.size / 10) })
					b.ReportMetric(whole/tenth, "time/tenth")
				}
			})
		}
	}
}
