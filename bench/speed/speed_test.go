//go:build linux

package speed

import (
	"cmp"
	"encoding/json"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/racehunt/racehunt/internal/runfolder/summary"
)

const small = "testdata/small"

func command(t testing.TB, dir string, env []string, words ...string) *exec.Cmd {
	cmd := exec.CommandContext(t.Context(), words[0], words[1:]...)
	cmd.Dir = dir
	cmd.Env = append(cmd.Environ(), env...)
	return cmd
}

func must(t testing.TB, dir string, env []string, words ...string) time.Duration {
	start := time.Now()
	out, err := command(t, dir, env, words...).CombinedOutput()
	require.NoError(t, err, "%s", out)
	return time.Since(start)
}

func build(t testing.TB) string {
	binary := filepath.Join(t.TempDir(), "racehunt")
	must(t, "../..", nil, "go", "build", "-o", binary, "./cmd/racehunt")
	return binary
}

type run struct {
	summary.Summary
	folder string
	wall   time.Duration
	cpu    time.Duration // of all its processes
	peakKB int64         // of the largest process
}

// hunt runs a racehunt that must pass.
func hunt(t testing.TB, dir string, env []string, words ...string) run {
	r := run{folder: t.TempDir()}
	cmd, start := command(t, dir, env, append(words, "-json", "-out", r.folder)...), time.Now()
	out, err := cmd.Output()
	require.NoError(t, err, "%s", out)
	r.wall, r.peakKB = time.Since(start), cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss
	r.cpu = cpuOf(cmd)
	require.NoError(t, json.Unmarshal(out, &r.Summary))
	return r
}

func BenchmarkFirstResult(b *testing.B) {
	racehunt := build(b)
	stock := func() time.Duration { return must(b, small, nil, "go", "test", "-race", "-count", "1") }
	controlled := func() time.Duration { return must(b, small, nil, racehunt, "test", "-count", "1") }
	stock() // both builds are warm from here on
	controlled()
	for b.Loop() {
		plain, ours := stock(), controlled()
		b.Logf("go test %.2fs, racehunt %.2fs", plain.Seconds(), ours.Seconds())
		b.ReportMetric(ours.Seconds()/plain.Seconds(), "wall/go-test")
	}
}

func cpuOf(cmd *exec.Cmd) time.Duration {
	return cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()
}

// typical takes a pair of times again and again, for two minutes at most, and returns the pair
// with the median ratio. A shared host's speed can halve, but seldom does within one pair.
func typical(rounds int, take func() (a, b time.Duration)) (a, b float64) {
	var pairs [][2]float64
	for start := time.Now(); len(pairs) < rounds && time.Since(start) < 2*time.Minute; {
		a, b := take()
		pairs = append(pairs, [2]float64{a.Seconds(), b.Seconds()})
	}
	slices.SortFunc(pairs, func(p, q [2]float64) int { return cmp.Compare(p[0]/p[1], q[0]/q[1]) })
	return pairs[len(pairs)/2][0], pairs[len(pairs)/2][1]
}
