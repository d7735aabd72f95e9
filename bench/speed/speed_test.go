//go:build linux

package speed

import (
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
	controlled := func() time.Duration { return must(b, small, nil, racehunt, "test") }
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

// medians takes the measures in turn, so that a slow spell of the machine falls on all
// of them, and returns the median of each in seconds. One that has had a minute drops out.
func medians(rounds int, measures ...func() time.Duration) (seconds []float64) {
	taken, spent := make([][]time.Duration, len(measures)), make([]time.Duration, len(measures))
	for range rounds {
		for i, measure := range measures {
			if start := time.Now(); spent[i] < time.Minute {
				taken[i] = append(taken[i], measure())
				spent[i] += time.Since(start)
			}
		}
	}
	for _, all := range taken {
		slices.Sort(all)
		seconds = append(seconds, all[len(all)/2].Seconds())
	}
	return seconds
}
