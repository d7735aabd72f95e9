//go:build linux

package speed

import (
	"bufio"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// A use prepares an input of some size, and returns what to time.
type use func(b *testing.B, racehunt string, size int) (timed func())

// BenchmarkInterfaces times each command as a user calls it, with its build cached,
// on an input and on a tenth of it.
func BenchmarkInterfaces(b *testing.B) {
	racehunt := build(b)
	for _, c := range []struct {
		name, unit string
		size       int
		use        use
	}{
		{"test", "tests", 1000, useTest},
		{"repro", "passing tests in the log", 500_000, useRepro},
		{"methods", "types", 30, useMethods},
		{"replay", "steps", 200_000, useReplay},
		{"check", "calls", 200_000, useCheck},
		{"serve", "calls", 5000, useServe},
		{"merge", "shards", 40, useMerge},
		{"Explore", "schedules", 100_000, useExplore},
	} {
		b.Run(c.name, func(b *testing.B) {
			seconds := func(size int) float64 {
				timed := c.use(b, racehunt, size)
				timed() // builds
				start := time.Now()
				timed()
				return time.Since(start).Seconds()
			}
			for b.Loop() {
				tenth, whole := seconds(c.size/10), seconds(c.size)
				b.Logf("%d %s: %.2fs; a tenth: %.2fs", c.size, c.unit, whole, tenth)
				b.ReportMetric(whole/tenth, "time/tenth")
			}
		})
	}
}

// numbered returns n copies of text, each with its number for #.
func numbered(text string, n int) string {
	var all strings.Builder
	for i := range n {
		all.WriteString(strings.ReplaceAll(text, "#", fmt.Sprint(i)))
	}
	return all.String()
}

func module(b *testing.B, files map[string]string) string {
	dir := b.TempDir()
	files["go.mod"] = "module app\n\ngo 1.26\n"
	for name, text := range files {
		require.NoError(b, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o666))
	}
	return dir
}

// exits returns a function that runs a command, which must end with that status.
func exits(b *testing.B, status int, dir string, words ...string) func() {
	return func() {
		cmd := command(b, dir, nil, words...)
		out, _ := cmd.CombinedOutput()
		require.Equal(b, status, cmd.ProcessState.ExitCode(), "%s", out)
	}
}

const adders = `package app

import ("sync"; "sync/atomic"; "testing")

func add(t *testing.T, noise int, bump func(*atomic.Int32)) {
	var n, other atomic.Int32
	var wg sync.WaitGroup
	for range 2 {
		wg.Go(func() { bump(&n); for range noise / 2 { other.Add(1) } })
	}
	if wg.Wait(); n.Load() != 2 { t.Error("lost") }
}
`

func lostUpdate(noise int) string {
	return adders + fmt.Sprintf("func TestLost(t *testing.T) { add(t, %d, func(n *atomic.Int32) { n.Store(n.Load() + 1) }) }\n", noise)
}

func useTest(b *testing.B, racehunt string, tests int) func() {
	source := adders + numbered("func Test#(t *testing.T) { add(t, 4, func(n *atomic.Int32) { n.Add(1) }) }\n", tests)
	return exits(b, 0, module(b, map[string]string{"app_test.go": source}), racehunt, "test", "-seed", "1", "-runs", "100")
}

func useRepro(b *testing.B, racehunt string, tests int) func() {
	log := numbered("=== RUN   Test#\n--- PASS: Test# (0.00s)\n", tests) +
		"=== RUN   TestLost\n    app_test.go:11: lost\n--- FAIL: TestLost (0.00s)\nFAIL\nFAIL\tapp\t1.0s\n"
	return exits(b, 1, module(b, map[string]string{"app_test.go": lostUpdate(4), "log": log}), racehunt, "repro", "-seed", "1", "log")
}

func useMethods(b *testing.B, racehunt string, types int) func() {
	source := "package app\n\nimport \"sync\"\n" + numbered(`
type Set# struct { mu sync.Mutex; has map[string]bool }
func NewSet#() *Set# { return &Set#{has: map[string]bool{}} }
func (s *Set#) Add(key string) { s.mu.Lock(); defer s.mu.Unlock(); s.has[key] = true }
func (s *Set#) Has(key string) bool { s.mu.Lock(); defer s.mu.Unlock(); return s.has[key] }
`, types)
	return exits(b, 0, module(b, map[string]string{"app.go": source}), racehunt, "methods", "-seed", "1", "-runs", "300")
}

func useReplay(b *testing.B, racehunt string, steps int) func() {
	dir := module(b, map[string]string{"app_test.go": lostUpdate(steps)})
	exits(b, 1, dir, racehunt, "test", "-seed", "1", "-prove", "0", "-out", "out")()
	replays, err := filepath.Glob(filepath.Join(dir, "out/findings/*/replay.json"))
	require.NoError(b, err)
	require.Len(b, replays, 1)
	return exits(b, 1, dir, racehunt, "replay", replays[0])
}

func request(calls int) string {
	return `{"model":"m","max_tokens":9,"messages":[{"role":"user","content":"go"}` + numbered(
		`,{"role":"assistant","content":[{"type":"tool_use","id":"toolu_#","name":"read","input":{}}]}`+
			`,{"role":"user","content":[{"type":"tool_result","tool_use_id":"toolu_#","content":"done"}]}`, calls) + "]}\n"
}

func useCheck(b *testing.B, racehunt string, calls int) func() {
	return exits(b, 0, module(b, map[string]string{"log.jsonl": strings.Repeat(request(100), calls/100)}), racehunt, "check", "log.jsonl")
}

func useServe(b *testing.B, racehunt string, calls int) func() {
	server := command(b, "", nil, racehunt, "serve", "-replies", "call")
	out, err := server.StdoutPipe()
	require.NoError(b, err)
	server.Stderr = server.Stdout
	require.NoError(b, server.Start())
	b.Cleanup(func() { _ = server.Wait() }) // the end of b's context has killed it
	first, err := bufio.NewReader(out).ReadString('\n')
	require.NoError(b, err)
	address, body := regexp.MustCompile(`http://[\d.:]+`).FindString(first), request(calls)
	return func() {
		for range 20 {
			reply, err := http.Post(address+"/v1/messages", "application/json", strings.NewReader(body))
			require.NoError(b, err)
			text, err := io.ReadAll(reply.Body)
			require.NoError(b, err)
			require.NoError(b, reply.Body.Close())
			require.Equal(b, http.StatusOK, reply.StatusCode, "%s", text)
		}
	}
}

func useMerge(b *testing.B, racehunt string, shards int) func() {
	dir := b.TempDir()
	var folders []string
	for i := range shards {
		folders = append(folders, fmt.Sprint("shard", i))
		exits(b, 0, dir, racehunt, "-scenario", "subagent", "-seed", "1", "-iters", fmt.Sprint(100_000*shards), "-shard", fmt.Sprint(i, "/", shards), "-out", folders[i])()
	}
	return func() { exits(b, 0, dir, append([]string{racehunt, "merge", "-out", b.TempDir()}, folders...)...)() }
}

func useExplore(b *testing.B, _ string, schedules int) func() {
	return func() {
		must(b, "testdata/explore", []string{"RACEHUNT_SEED=1", fmt.Sprint("RACEHUNT_RUNS=", schedules)}, "go", "test", "-count", "1")
	}
}
