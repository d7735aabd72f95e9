//go:build linux

package speed

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/racehunt/racehunt"
	"github.com/racehunt/racehunt/internal/runfolder"
)

func TestOneSeedIsOneRun(t *testing.T) {
	binary := build(t)
	job := func(seed string, workers int, gogc string) (digest string, log []byte) {
		r := hunt(t, "", []string{"GOGC=" + gogc}, binary, "-scenario", "subagent", "-iters", "20k", "-seed", seed, "-workers", fmt.Sprint(workers))
		log, err := os.ReadFile(filepath.Join(r.folder, runfolder.TransientsFile))
		require.NoError(t, err)
		require.Positive(t, r.Transients)
		return r.Digest, log
	}
	digest, log := job("7", 1, "100")
	var load errgroup.Group
	loaded, stop := context.WithCancel(t.Context())
	defer func() { stop(); _ = load.Wait() }()
	for i := range 100 {
		if i == 70 { // the rest run with every core busy
			for range runtime.NumCPU() {
				load.Go(func() error {
					for loaded.Err() == nil {
					}
					return nil
				})
			}
		}
		again, logAgain := job("7", 1+i%3, []string{"100", "1", "25", "off"}[i%4])
		require.Equal(t, digest, again, "process %d", i)
		require.True(t, string(log) == string(logAgain), "process %d wrote another log", i)
	}
	other, _ := job("8", 1, "100")
	require.NotEqual(t, digest, other)
}

// TestInstalledBinaryNeedsNoCheckout installs what is committed, in both ways.
func TestInstalledBinaryNeedsNoCheckout(t *testing.T) {
	clone, bin := filepath.Join(t.TempDir(), "clone"), t.TempDir()
	must(t, "../..", nil, "git", "clone", "--quiet", ".", clone)
	commit, err := command(t, clone, nil, "git", "rev-parse", "HEAD").Output()
	require.NoError(t, err)
	must(t, clone, []string{"GOBIN=" + bin + "/folder"}, "go", "install", "./cmd/racehunt")
	must(t, bin, []string{"GOBIN=" + bin + "/module", "GOPRIVATE=" + racehunt.Module, "GIT_ALLOW_PROTOCOL=file", "GIT_CONFIG_COUNT=1",
		"GIT_CONFIG_KEY_0=url.file://" + clone + ".insteadOf", "GIT_CONFIG_VALUE_0=https://" + racehunt.Module},
		"go", "install", racehunt.Module+"/cmd/racehunt@"+strings.TrimSpace(string(commit)))
	require.NoError(t, os.RemoveAll(clone))

	// Both start at once on one empty cache.
	env := []string{"RACEHUNT_CACHE=" + t.TempDir()}
	for _, way := range []string{"folder", "module"} {
		t.Run(way, func(t *testing.T) {
			t.Parallel()
			r := hunt(t, t.TempDir(), env, filepath.Join(bin, way, "racehunt"), "-scenario", "subagent", "-iters", "10k")
			require.EqualValues(t, 10_000, r.Iters)
		})
	}
}
