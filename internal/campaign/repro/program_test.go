//go:build linux

package repro

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// goroutine returns one that a program has in methods of package feed, the first at the line with its name.
func goroutine(t *testing.T, state string, methods ...string) string {
	code, err := os.ReadFile(filepath.Join("feed", "feed.go"))
	require.NoError(t, err)
	text := "\ngoroutine 7 [" + state + "]:\n"
	for _, method := range methods {
		line := slices.IndexFunc(strings.Split(string(code), "\n"), func(line string) bool {
			return strings.HasSuffix(line, "// "+method) || strings.Contains(line, ") "+method+"() {") && method != methods[0]
		})
		text += fmt.Sprintf("example.com/shop/feed.(*Feed).%s(0x1)\n\t/mod/example.com/shop@v1.0.0/feed/feed.go:%d +0x1\n", method, line+1)
	}
	return text + "example.org/app.serve()\n\t/app/serve.go:9 +0x1\n"
}

func TestAProgramsFailuresAreReproduced(t *testing.T) {
	t.Chdir(filepath.Join("testdata", "shop"))
	const (
		closed   = "panic: send on closed channel\n"
		callback = "example.org/app.show(0x1)\n\t/app/show.go:4 +0x1\n"
	)
	for name, c := range map[string]struct {
		log, test, says string
		status          int
	}{
		"by a test":     {"fatal error: concurrent map writes\n" + goroutine(t, "running", "Vote"), "TestTwoVoters race", "reproduced:", 1},
		"by calls":      {closed + goroutine(t, "running", "Publish"), "TestMethods_Feed__Publish panic", "calls_test.go.txt", 1},
		"one at a time": {closed + goroutine(t, "running", "send", "Ping"), "TestMethods_Feed__Ping panic", "needs no overlap", 1},
		"a hang":        {goroutine(t, "sync.RWMutex.RLock", "Size") + goroutine(t, "sync.RWMutex.Lock", "Pause"), "TestMethods_Feed__Pause__Size deadlock", "Empty", 1},
		"out of reach":  {"panic: close of closed channel\n" + goroutine(t, "running", "drain"), "", "no run reached feed.go:", 2},
		"in a branch":   {"panic: close of closed channel\n" + goroutine(t, "running", "Trim"), "", "no run reached feed.go:", 2},
		"in a callback": {"panic: boom\n" + strings.Replace(goroutine(t, "running", "Each"), ":\n", ":\n"+callback, 1), "", "the panic is in other code, example.org/app.show", 2},
	} {
		t.Run(name, func(t *testing.T) {
			var out bytes.Buffer
			cfg := config(t, &out)
			cfg.Dir, cfg.Packages, cfg.Search.Runs = "", []string{"./feed"}, 1000
			result, err := Run(t.Context(), cfg, strings.NewReader(c.log))
			require.NoError(t, err)
			assert.Equal(t, c.status, result.ExitStatus(), out.String())
			assert.Contains(t, out.String(), c.says)
			assert.NoFileExists(t, filepath.Join("feed", "note.txt"))
			assert.NotContains(t, out.String(), "TestFeedLeavesANote", "it reaches none of the lines")
			if c.test != "" {
				assert.True(t, matches(result)[c.test].Replayable, out.String())
			} else {
				assert.NotContains(t, out.String(), "--- PASS")
				assert.Contains(t, out.String(), "harness.Methods(t, func() *Feed {")
			}
		})
	}
}
