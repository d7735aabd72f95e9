package unraced

import (
	"os/exec"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/racehunt/racehunt/internal/runner/build"
)

func TestRacesOnWhatTheHarnessSharesAreReported(t *testing.T) {
	program := filepath.Join(t.TempDir(), "races.exe")
	compile := exec.CommandContext(t.Context(), "go", "build", "-race", "-ldflags=-w", "-o", program)
	for _, flag := range build.Unraced {
		compile.Args = append(compile.Args, flag.String())
	}
	compile.Args = append(compile.Args, "../../testdata/races") // out of the flags' reach
	out, err := compile.CombinedOutput()
	require.NoError(t, err, "%s", out)

	t.Setenv("GORACE", "atexit_sleep_ms=0")
	for _, shared := range []string{"message", "result", "tools", "call", "model", "progress", "window", "miss", "report"} {
		out, _ := exec.CommandContext(t.Context(), program, shared).CombinedOutput()
		assert.Contains(t, string(out), "DATA RACE", shared)
		out, err := exec.CommandContext(t.Context(), program, shared, "in turn").CombinedOutput()
		assert.NoError(t, err, "%s: %s", shared, out)
	}
}

func TestAppendIntAgreesWithStrconv(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		n := rapid.IntMin(0).Draw(t, "n")
		require.Equal(t, "n="+strconv.Itoa(n), string(AppendInt([]byte("n="), n)))
	})
}
