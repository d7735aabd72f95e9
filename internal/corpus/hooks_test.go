package corpus

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/racehunt/racehunt/internal/overlay"
	"github.com/racehunt/racehunt/internal/runner"
)

var plantedDirs = []string{filepath.Join("testdata", "planted"), filepath.Join("..", "overlay", "testdata", "world", "planted"),
	filepath.Join("..", "overlay", "testdata", "guard")}

func proofOf(t *testing.T, hook overlay.Hook) (dir string, e expectation) {
	for _, dir := range plantedDirs {
		if e, ok := expectations(t, dir)[hook.Proof]; ok {
			return dir, e
		}
	}
	require.Failf(t, "no proof", "hook %s names %q, which is not a planted test", hook.Name, hook.Proof)
	return "", e
}

// unprovable says why one test's search goes alike without some hooks.
var unprovable = map[string]string{
	"blind": "it only saves time, which make bench shows",
	"alarm": "it bears only on the whole package's schedules",
}

func TestEveryHookHasAProof(t *testing.T) {
	for _, hook := range overlay.Hooks() {
		proofOf(t, hook)
		assert.NotEmpty(t, hook.Why, hook.Name)
	}
}

// TestEveryHookIsNeeded builds the standard library once for each hook, without it.
func TestEveryHookIsNeeded(t *testing.T) {
	if os.Getenv("CORPUS_HOOKS") == "" {
		t.Skip("slow: run make test-hooks")
	}
	for _, hook := range overlay.Hooks() {
		t.Run(hook.Name, func(t *testing.T) {
			if why := unprovable[hook.Name]; why != "" {
				t.Skip(why)
			}
			dir, e := proofOf(t, hook)
			targets, err := compile(t, dir, hook.Name)
			if err != nil {
				require.Contains(t, []string{"fields", "baton", "tcp"}, hook.Name, "only without these can no worker start: %v", err)
				return
			}
			proof := targets[slices.IndexFunc(targets, func(tt *runner.Target) bool { return tt.Name() == hook.Proof })]
			if hook.Name == "subprocess" { // which a private view stops too
				proof.Test.NoView = true
			}
			ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
			defer cancel()
			_, err = verify(ctx, proof, e, 20)
			require.Error(t, err, "%s goes as expected without the hook", hook.Proof)
			require.NoError(t, ctx.Err(), "%s was too slow to show anything", hook.Proof)
			t.Logf("without it: %.150v", err)
		})
	}
}
