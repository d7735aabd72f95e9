package sdks

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var racehunt string

func TestMain(m *testing.M) {
	folder, err := os.MkdirTemp("", "racehunt-sdks")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(folder)
	racehunt = filepath.Join(folder, "racehunt.exe")
	if out, err := exec.Command("go", "build", "-C", "../..", "-o", racehunt, "./cmd/racehunt").CombinedOutput(); err != nil {
		panic(fmt.Sprintf("%v\n%s", err, out))
	}
	m.Run()
}

// serve starts racehunt serve and returns its URL. When the test ends, it must
// have rejected that many requests.
func serve(t *testing.T, rejected int) string {
	cmd := exec.Command(racehunt, "serve")
	pipe, err := cmd.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, cmd.Start())
	out := bufio.NewReader(pipe)
	t.Cleanup(func() {
		require.NoError(t, cmd.Process.Signal(os.Interrupt))
		summary, _ := io.ReadAll(out)
		_ = cmd.Wait()
		assert.Contains(t, string(summary), fmt.Sprintf("rejected: %d\n", rejected))
		assert.NotContains(t, string(summary), "not checked")
		assert.Equal(t, min(rejected, 1), cmd.ProcessState.ExitCode())
	})
	first, err := out.ReadString('\n')
	require.NoError(t, err)
	return strings.TrimSpace(strings.TrimPrefix(first, "listening on "))
}

// conversations is enough for every kind of awkward reply to come up.
const conversations = 40

// A loop holds one conversation to its end, noting in seen what it met. With
// drop, it leaves out the first result that it owes.
type loop func(t *testing.T, url string, stream, drop bool, seen map[string]bool) error

// exercise holds sound conversations, plain and streamed, which must meet all of
// expected. Then it drops a result, and gives the errors to checkError.
func exercise(t *testing.T, converse loop, expected []string, checkError func(*testing.T, error)) {
	for name, stream := range map[string]bool{"plain": false, "streamed": true} {
		t.Run(name, func(t *testing.T) {
			url, seen := serve(t, 0), map[string]bool{}
			for range conversations {
				require.NoError(t, converse(t, url, stream, false, seen))
			}
			for _, what := range expected {
				assert.Contains(t, seen, what)
			}
			assert.Equal(t, stream, seen["cut"])
			assert.Equal(t, stream, seen["error event"])
		})
		t.Run(name+", result dropped", func(t *testing.T) {
			checkError(t, converse(t, serve(t, 1), stream, true, map[string]bool{}))
		})
	}
}

// brokeOff reports whether a stream ended early, so that its request is to be sent again.
func brokeOff(seen map[string]bool, err error) bool {
	switch {
	case errors.Is(err, io.ErrUnexpectedEOF):
		seen["cut"] = true
	case err != nil && (strings.Contains(err.Error(), "overloaded_error") || strings.Contains(err.Error(), "server_error")):
		seen["error event"] = true
	default:
		return false
	}
	return true
}

var readSchema = map[string]any{
	"type": "object", "required": []string{"path"},
	"properties": map[string]any{"path": map[string]any{"type": "string"}},
}

// noteCall checks that a call's arguments arrived whole.
func noteCall(t *testing.T, seen map[string]bool, name, arguments string) {
	seen[name] = true
	if name == "read" {
		assert.JSONEq(t, `{"path":"example"}`, arguments)
	}
}

func TestTypeScript(t *testing.T) {
	require.DirExists(t, "node/node_modules", "run npm install in examples/sdks/node, or use make test-examples")
	for _, c := range []struct {
		script   string
		args     []string
		rejected int
	}{
		{"converse.mjs", nil, 1},
		{"runner.mjs", []string{"plain"}, 0},
		{"runner.mjs", []string{"streamed"}, 0},
		{"runner.mjs", []string{"drop"}, 1},
		{"parse.mjs", nil, 0},
	} {
		t.Run(fmt.Sprint(c.script, c.args), func(t *testing.T) {
			out, err := exec.Command("node", append([]string{"node/" + c.script, serve(t, c.rejected)}, c.args...)...).CombinedOutput()
			require.NoError(t, err, "%s", out)
			t.Logf("%s", out)
		})
	}
}
