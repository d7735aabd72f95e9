//go:build linux

package overlay_test

import (
	"io"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/racehunt/racehunt/internal/runner"
	"github.com/racehunt/racehunt/internal/runner/build"
)

func TestGuard(t *testing.T) {
	builder, err := runner.NewBuilder(runner.Flags{}, io.Discard)
	require.NoError(t, err)
	defer builder.Close()
	toolchain, err := build.Find(t.Context(), filepath.Join("testdata", "guard"))
	require.NoError(t, err)
	packages, err := toolchain.List(t.Context(), builder.Options, ".")
	require.NoError(t, err)
	suite, err := builder.Suite(t.Context(), toolchain, packages[0])
	require.NoError(t, err)
	require.NotEmpty(t, suite.Tests)
	for _, target := range suite.Targets() {
		lab := &runner.Runner{Test: target.Test}
		result, err := lab.Fresh(t.Context(), runner.Schedule{Plan: runner.WarmUp(0)}, runner.Verdict)
		lab.Close()
		require.NoError(t, err)
		assert.True(t, result.Passed(), "%s: %s%s", target.Name(), result.Output, result.Escape.Text)
	}
}
