package main

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// The modules of the two releases.
const (
	first  = "testdata/released"
	second = "testdata/released2"
)

// released copies a module whose stored files an earlier release wrote, and
// returns a way to run racehunt in it.
func released(t *testing.T, module string) (dir string, racehunt func(status int, args ...string) string) {
	dir = t.TempDir()
	require.NoError(t, os.CopyFS(dir, os.DirFS(module)))
	return dir, racehuntIn(t, dir)
}

func racehuntIn(t *testing.T, dir string) func(status int, args ...string) string {
	return func(status int, args ...string) string {
		t.Helper()
		cmd := exec.Command("racehunt", args...)
		cmd.Dir = dir
		out, _ := cmd.CombinedOutput() // the status is checked below
		require.Equal(t, status, cmd.ProcessState.ExitCode(), "%s", out)
		return string(out)
	}
}

func TestReleasedReplaysStillFail(t *testing.T) {
	files, err := filepath.Glob("testdata/released*/replays/*.json")
	require.NoError(t, err)
	require.Len(t, files, 9+7)
	copies := t.TempDir() // one for each module, so that its replays share a worker
	for _, module := range []string{first, second} {
		require.NoError(t, os.CopyFS(filepath.Join(copies, module), os.DirFS(module)))
	}
	for _, file := range files {
		t.Run(filepath.Base(file), func(t *testing.T) {
			t.Parallel()
			racehunt := racehuntIn(t, filepath.Join(copies, filepath.Dir(filepath.Dir(file))))
			out := racehunt(1, "replay", filepath.Join("replays", filepath.Base(file)))
			assert.Regexp(t, "the failure came back|still fails, in another order", out)
		})
	}
}

func TestReleasedRegressionIsTriedFirst(t *testing.T) {
	t.Parallel()
	dir, racehunt := released(t, first)
	assert.Contains(t, racehunt(1, "test", "-prove", "0", "-runs", "1", "-run", "LostUpdate"), "an update was lost")
	require.NoError(t, os.RemoveAll(filepath.Join(dir, "testdata")))
	racehunt(0, "test", "-plain=false", "-seed", "1", "-runs", "1", "-run", "LostUpdate")
}

func TestReleasedBaselineStillAccepts(t *testing.T) {
	t.Parallel()
	_, racehunt := released(t, second)
	out := racehunt(0, "test", "-plain=false", "-seed", "2", "-runs", "300", "-run", "LostUpdate|Sleep|Lottery|Race")
	assert.Contains(t, out, "the baseline accepted 4 findings")
	out = racehunt(1, "test", "-plain=false", "-prove", "0", "-seed", "2", "-run", "Behind")
	assert.Contains(t, out, "fail, 1 finding")
	assert.Contains(t, out, "the second check")
	assert.Contains(t, racehunt(2, "test", "-time", "1h", "-run", "Sleep", "-resume", "-out", "runs/interrupted"), "cannot resume")
	assert.Contains(t, racehunt(2, "merge", "-out", "opened", "runs/interrupted"), "1 test")
}

func TestReleasedShardsMerge(t *testing.T) {
	t.Parallel()
	mergeReleased(t, first)
	mergeReleased(t, second)
}

func mergeReleased(t *testing.T, module string) {
	dir, racehunt := released(t, module)
	racehunt(1, "merge", "-out", "merged", "runs/shard0", "runs/shard1")
	data, err := os.ReadFile(filepath.Join(dir, "merged", "summary.json"))
	require.NoError(t, err)
	var merged struct {
		Reason   string
		Findings []struct{ Replay, Trace string }
	}
	require.NoError(t, json.Unmarshal(data, &merged))
	assert.Empty(t, merged.Reason)
	require.Len(t, merged.Findings, 1)
	assert.FileExists(t, filepath.Join(dir, "merged", merged.Findings[0].Trace))
	racehunt(1, "replay", filepath.Join("merged", merged.Findings[0].Replay))
}

func TestReleasedInterruptedRunOpensAndStaysIntact(t *testing.T) {
	t.Parallel()
	dir, racehunt := released(t, first)
	out := racehunt(2, "-scenario", "subagent", "-iters", "40M", "-seed", "1", "-resume", "-out", "runs/interrupted")
	assert.Contains(t, out, "cannot resume")
	files, err := filepath.Glob("testdata/released/runs/interrupted/*")
	require.NoError(t, err)
	for _, file := range files {
		want, err := os.ReadFile(file)
		require.NoError(t, err)
		got, err := os.ReadFile(filepath.Join(dir, "runs/interrupted", filepath.Base(file)))
		require.NoError(t, err)
		assert.Equal(t, want, got, file)
	}
	assert.Contains(t, racehunt(2, "merge", "-out", "opened", "runs/interrupted"), "79,646 tool calls")
}
