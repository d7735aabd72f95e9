//go:build linux

package speed

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

const published = "testdata/published"

// A subject is one package, built for go test -race too. Its costs are in CPU
// time, so they are per core, and leave out both sleeps and builds.
type subject struct {
	testing.TB
	racehunt, stock string
	dir, pkg        string
	env             []string
}

func newSubject(t testing.TB, racehunt, dir, pkg string) subject {
	s := subject{TB: t, racehunt: racehunt, stock: filepath.Join(t.TempDir(), "stock.test"), dir: dir, pkg: pkg}
	must(t, dir, nil, "go", "test", "-race", "-vet=off", "-c", "-o", s.stock, pkg)
	s.building()
	return s
}

// building returns what racehunt spends before its first schedule.
func (s subject) building() time.Duration {
	cmd := command(s, s.dir, s.env, s.racehunt, "test", "-vet=off", "-out", s.TempDir(), "-run", "^$", s.pkg)
	out, _ := cmd.CombinedOutput() // it is refused, once built
	require.Contains(s, string(out), "no test matches")
	return cpuOf(cmd)
}

// plain returns the cost under go test -race, on one processor, where that is cheapest.
func (s subject) plain(flags ...string) time.Duration {
	dir, err := command(s, s.dir, nil, "go", "list", "-f", "{{.Dir}}", s.pkg).Output()
	require.NoError(s, err)
	cmd := command(s, strings.TrimSpace(string(dir)), []string{"GORACE=atexit_sleep_ms=0", "GOMAXPROCS=1"}, append([]string{s.stock}, flags...)...)
	out, err := cmd.CombinedOutput()
	require.NoError(s, err, "%s", out)
	return cpuOf(cmd)
}

// hunted runs racehunt. Findings are accepted, so that the search goes on.
func (s subject) hunted(flags ...string) run {
	words := []string{s.racehunt, "test", "-vet=off", "-seed", "1", "-workers", "1", "-update-baseline", "-baseline", filepath.Join(s.TempDir(), "baseline"), s.pkg}
	return hunt(s, s.dir, s.env, append(words, flags...)...)
}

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
				costs := medians(3, s.building,
					func() time.Duration { return s.plain("-test.run", only, "-test.count", fmt.Sprint(c.runs/2)) },
					func() time.Duration { r = s.hunted("-run", only, "-runs", fmt.Sprint(c.runs)); return r.cpu })
				require.Equal(b, c.runs, r.Schedules)
				plain, ours := costs[1]/float64(c.runs/2), (costs[2]-costs[0])/float64(c.runs)
				b.Logf("a run: go test %.0f µs, racehunt %.0f µs; %d of %d without -race", plain*1e6, ours*1e6, r.Unraced, c.runs)
				b.ReportMetric(plain/ours, "rate/go-test")
			}
		})
	}
}

func BenchmarkOnePass(b *testing.B) {
	racehunt, empty := build(b), b.TempDir()
	source := "package empty\n\nimport \"testing\"\n"
	for i := range 5000 {
		source += fmt.Sprintf("func Test%d(*testing.T) {}\n", i)
	}
	require.NoError(b, os.WriteFile(filepath.Join(empty, "empty_test.go"), []byte(source), 0o666))
	require.NoError(b, os.WriteFile(filepath.Join(empty, "go.mod"), []byte("module empty\n"), 0o666))
	for _, c := range [][3]string{{"empty", empty, "."}, {"chi", published, "github.com/go-chi/chi/v5/middleware"}, {"conc", published, "github.com/sourcegraph/conc/pool"}} {
		b.Run(c[0], func(b *testing.B) {
			s := newSubject(b, racehunt, c[1], c[2])
			for b.Loop() {
				// The build's cost varies by as much as a pass takes.
				costs := medians(21, s.building, func() time.Duration { return s.plain() }, func() time.Duration { return s.hunted("-runs", "1").cpu })
				plain, ours := costs[1], costs[2]-costs[0]
				b.Logf("a pass: go test %.3fs, racehunt %.3fs", plain, ours)
				b.ReportMetric(ours/plain, "cpu/go-test")
			}
		})
	}
}

// BenchmarkGrowth compares the cost of a test with that of a tenth of it.
func BenchmarkGrowth(b *testing.B) {
	s := newSubject(b, build(b), small, "./grow")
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
					s.TB, s.env = b, []string{fmt.Sprint("SIZE=", size)}
					r := hunt(b, s.dir, s.env, s.racehunt, "test", "-seed", "1", "-workers", "1", "-runs", "14", "-strategy", strategy, "-run", c.test, s.pkg)
					return time.Duration(r.Seconds * float64(time.Second))
				}
				for b.Loop() {
					times := medians(3, func() time.Duration { return took(c.size) }, func() time.Duration { return took(c.size / 10) })
					b.ReportMetric(times[0]/times[1], "time/tenth")
				}
			})
		}
	}
}
