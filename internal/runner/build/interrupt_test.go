//go:build unix

package build

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestInterruptedBuildLeavesNothing(t *testing.T) {
	dir, temp := t.TempDir(), t.TempDir()
	t.Setenv("TMPDIR", temp)
	t.Setenv("GOTMPDIR", "")
	// A compiler that never ends, and holds a pipe open for as long as it lives.
	require.NoError(t, writeFiles(dir, map[string][]byte{"go.mod": []byte("module slow\n"), "a_test.go": []byte("package slow\n"),
		"slow.sh": []byte(`mktemp >/dev/null; exec sleep 3600 3>"$(dirname "$0")/pipe"`)}))
	require.NoError(t, syscall.Mkfifo(filepath.Join(dir, "pipe"), 0o600))
	toolchain, err := Find(t.Context(), dir)
	require.NoError(t, err)

	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	ended := make(chan error)
	go func() {
		_, err := toolchain.GoTest(ctx, Options{GoFlags: []Flag{{"toolexec", "sh " + filepath.Join(dir, "slow.sh")}}}, nil, []string{"."}, nil)
		ended <- err
	}()
	pipe, err := os.Open(filepath.Join(dir, "pipe"))
	require.NoError(t, err)
	defer pipe.Close()
	interrupt()
	require.ErrorIs(t, <-ended, context.Canceled)
	_, err = io.ReadAll(pipe)
	require.NoError(t, err)
	left, err := os.ReadDir(temp)
	require.NoError(t, err)
	assert.Empty(t, left)
}
