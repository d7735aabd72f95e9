//go:build !racehunt

package harness

import (
	"context"
	"flag"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"runtime/debug"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/racehunt/racehunt/internal/hunt"
	"github.com/racehunt/racehunt/internal/search"
	"github.com/racehunt/racehunt/internal/summary"
)

var (
	// packageDir is taken before any test can change directory.
	packageDir, _ = os.Getwd()
	// explored holds the tests that have been rerun, since one rerun covers all their calls.
	explored sync.Map
)

// Explore runs f under many schedules, as racehunt test would, and fails t with
// the explanation if one of them goes wrong. It needs Go and a C compiler, but
// no racehunt binary: it builds a worker for the package and reruns the calling
// test there. If it cannot, or the test cannot be controlled, it fails t too.
//
// Code outside f also runs in every schedule, and once more in this process.
// Set RACEHUNT_SEED to repeat a search, and RACEHUNT_RUNS to change its length.
func Explore(t *testing.T, f func(t *testing.T)) {
	t.Helper()
	if _, again := explored.LoadOrStore(t, true); again {
		return
	}
	t.Cleanup(func() { explored.Delete(t) })
	var out strings.Builder
	shared := &lockedWriter{w: &out}
	cfg := hunt.Config{Packages: []string{"."}, Dir: packageDir, Stdout: shared, Stderr: shared,
		Results: filepath.Join(os.TempDir(), "racehunt-results-"+strconv.Itoa(os.Getuid()))}
	cfg.Search = search.Options{Slack: hunt.DefaultSlack, Leaks: search.VaryingLeaks,
		Seed: setting(t, "RACEHUNT_SEED", uint64(rand.Uint32())), Runs: int(setting(t, "RACEHUNT_RUNS", 0))}
	cfg.Flags.Run, cfg.Flags.Short, cfg.Flags.Tags, cfg.Flags.Timeout = exactly(t.Name()), testing.Short(), buildTags(), hunt.DefaultTimeout

	flag.Visit(func(f *flag.Flag) { // the package's own, such as -integration
		if !strings.HasPrefix(f.Name, "test.") {
			cfg.Flags.Args = append(cfg.Flags.Args, "-"+f.Name+"="+f.Value.String())
		}
	})

	ctx := t.Context()
	if deadline, ok := t.Deadline(); ok { // leave time to say so before go test panics
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, time.Until(deadline)*9/10)
		defer cancel()
	}
	result, err := hunt.Run(ctx, cfg)
	switch {
	case err != nil:
		t.Fatalf("racehunt could not explore this test: %v\n%s", err, &out)
	case len(result.Tests) == 1 && result.Tests[0].Verdict == summary.Skip:
		t.Skip("the test skipped itself under racehunt")
	case result.Verdict == summary.Fail:
		t.Fatalf("racehunt found a fault:\n%s", &out)
	case result.Verdict != summary.Pass:
		t.Fatalf("racehunt could not explore this test:\n%s", &out)
	}
	t.Log(strings.TrimSpace(out.String()))
}

func setting(t *testing.T, name string, fallback uint64) uint64 {
	t.Helper()
	text := os.Getenv(name)
	if text == "" {
		return fallback
	}
	n, err := strconv.ParseUint(text, 10, 63)
	if err != nil {
		t.Fatalf("%s must be a whole number, not %q", name, text)
	}
	return n
}

// exactly returns the -run pattern for one test or subtest.
func exactly(name string) string {
	return "^" + strings.ReplaceAll(regexp.QuoteMeta(name), "/", "$/^") + "$"
}

func buildTags() string {
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, s := range info.Settings {
			if s.Key == "-tags" {
				return s.Value
			}
		}
	}
	return ""
}

type lockedWriter struct {
	mu sync.Mutex
	w  io.Writer
}

func (l *lockedWriter) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.w.Write(p)
}
