//go:build unix

package buildtest

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestMain(m *testing.M) { os.Exit(Sharing{m}.Run()) }

func TestOnlyNewCodeIsLinked(t *testing.T) {
	t.Chdir(t.TempDir())
	require.NoError(t, os.WriteFile("go.mod", []byte("module app\n"), 0o666))
	for _, c := range []struct {
		word   string
		linked bool
	}{{"one", true}, {"one", false}, {"two", true}} {
		require.NoError(t, os.WriteFile("app_test.go", []byte("package app\nfunc init() { println(`"+c.word+"`) }"), 0o666))
		binary := filepath.Join(t.TempDir(), "app.test")
		steps, err := exec.Command("go", "test", "-c", "-o", binary, "-x", "-vet=off", "-ldflags=-w", ".").CombinedOutput()
		require.NoError(t, err, "%s", steps)
		assert.Equal(t, c.linked, regexp.MustCompile(`/link"? -o`).Match(steps), c)
		printed, err := exec.Command(binary).CombinedOutput()
		require.NoError(t, err)
		assert.Contains(t, string(printed), c.word)
	}
}
