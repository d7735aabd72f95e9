//go:build linux

package speed

import (
	"flag"
	"fmt"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

var iters = flag.Int("iters", 40_000_000, "the size of the main job")

// released is the commit that the main job is timed against.
const released = "701e32f"

func buildReleased(t testing.TB) string {
	dir := t.TempDir()
	archive, binary := filepath.Join(dir, "source.tar"), filepath.Join(dir, "released")
	must(t, "../..", nil, "git", "archive", "-o", archive, released)
	must(t, dir, nil, "tar", "-xf", archive)
	must(t, dir, nil, "go", "build", "-buildvcs=false", "-o", binary, "./cmd/racehunt")
	return binary
}

func BenchmarkMainJob(b *testing.B) {
	racehunt, old := build(b), buildReleased(b)
	job := func(binary string, iters int, flags ...string) run {
		r := hunt(b, "", nil, append([]string{binary, "-scenario", "subagent", "-seed", "1", "-iters", fmt.Sprint(iters)}, flags...)...)
		b.Logf("%s %d %v: %.1fs, %d MB, %d transients, digest %s",
			filepath.Base(binary), r.Iters, flags, r.wall.Seconds(), r.peakKB>>10, r.Transients, r.Digest)
		require.EqualValues(b, iters, r.Iters)
		return r
	}
	job(racehunt, 1000) // these build the workers
	job(old, 1000)
	for b.Loop() {
		before, whole, native := job(old, *iters), job(racehunt, *iters), job(racehunt, *iters, "-native")
		one, two := job(racehunt, *iters/10, "-workers", "1"), job(racehunt, *iters/10, "-workers", "2")
		require.InEpsilon(b, before.Transients, whole.Transients, 0.05, "the two must do the same work")
		b.ReportMetric(whole.wall.Seconds()/before.wall.Seconds(), "wall/"+released)
		b.ReportMetric(whole.wall.Seconds()/native.wall.Seconds(), "wall/native")
		b.ReportMetric(one.wall.Seconds()/two.wall.Seconds(), "two-workers/one")
		b.ReportMetric(float64(whole.peakKB)/float64(two.peakKB), "memory/tenth")
	}
}
