//go:build deploy

package deploy

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"

	"github.com/racehunt/racehunt/internal/runfolder"
	"github.com/racehunt/racehunt/internal/runfolder/summary"
)

// A machine stands in for a runner or a container: a folder, and a place to install to.
type machine struct {
	*testing.T
	dir, bin string
	env      []string
}

func newMachine(t *testing.T, tools ...string) machine {
	for _, tool := range tools {
		_, err := exec.LookPath(tool)
		require.NoError(t, err, "run make test-deploy")
	}
	return machine{T: t, dir: t.TempDir(), bin: t.TempDir()}
}

func (m machine) command(env []string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(m.Context(), "env", args...) // so that the new PATH applies
	cmd.Dir = m.dir
	cmd.Env = append(os.Environ(), "GOBIN="+m.bin, "PATH="+m.bin+string(filepath.ListSeparator)+os.Getenv("PATH"),
		"GITHUB_ACTIONS=", "GITHUB_STEP_SUMMARY=")
	cmd.Env = slices.Concat(cmd.Env, m.env, env)
	return cmd
}

func (m machine) must(args ...string) string {
	out, err := m.command(nil, args...).CombinedOutput()
	require.NoError(m, err, "%s\n%s", strings.Join(args, " "), out)
	return string(out)
}

func repository(t *testing.T) string {
	root, err := filepath.Abs("..")
	require.NoError(t, err)
	return root
}

// checkOut copies what racehunt is built from into dir.
func checkOut(t *testing.T, dir string) {
	require.NoError(t, os.MkdirAll(dir, 0o777))
	for _, name := range []string{"agenttest", "cmd", "fakeapi", "harness", "internal", "pairing", "registry", "scenarios"} {
		require.NoError(t, os.CopyFS(filepath.Join(dir, name), os.DirFS(filepath.Join("..", name))))
	}
	for _, name := range []string{"go.mod", "go.sum", "source.go"} {
		text, err := os.ReadFile(filepath.Join("..", name))
		require.NoError(t, err)
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), text, 0o666))
	}
}

// checkOutProject puts a user's module, which loses an update and asks for a later Go than the examples install, into dir.
func checkOutProject(t *testing.T, dir string) {
	require.NoError(t, os.CopyFS(dir, os.DirFS("testdata/project")))
	require.NoError(t, os.MkdirAll(filepath.Join(dir, ".git"), 0o777))
}

func readYAML(t *testing.T, file string, value any) {
	text, err := os.ReadFile(file)
	require.NoError(t, err)
	require.NoError(t, yaml.Unmarshal(text, value))
}

func readSummary(t *testing.T, dir string) *summary.Summary {
	s, err := (&runfolder.Folder{Dir: dir}).Summary()
	require.NoError(t, err)
	return s
}
