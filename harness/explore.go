//go:build !racehunt

package harness

import (
	"context"
	"encoding/json"
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime/debug"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/racehunt/racehunt/internal/probe"
)

var (
	// packageDir is taken before any test can change directory.
	packageDir, _ = os.Getwd()
	// explored holds the tests that have been rerun, since one rerun covers all their calls.
	explored sync.Map
)

// Explore runs f under many schedules, as racehunt test would, and fails t with
// the explanation if one of them goes wrong. It needs Go and a C compiler, but
// no racehunt binary: it builds the command from this module, which reruns the
// calling test. If it cannot, or the test cannot be controlled, it fails t too.
//
// Code outside f also runs in every schedule, and once more in this process.
// Set RACEHUNT_SEED to repeat a search, and RACEHUNT_RUNS to change its length.
func Explore(t *testing.T, f func(t *testing.T)) {
	t.Helper()
	if os.Getenv(probe.PlainEnv) != "" {
		f(t)
		return
	}
	if _, again := explored.LoadOrStore(t, true); again {
		return
	}
	t.Cleanup(func() { explored.Delete(t) })
	results := filepath.Join(os.TempDir(), "racehunt-results-"+strconv.Itoa(os.Getuid()))
	if err := os.MkdirAll(results, 0o700); err != nil {
		t.Fatalf("racehunt could not explore this test: %v", err)
	}
	folder, err := os.MkdirTemp(results, "")
	if err != nil {
		t.Fatalf("racehunt could not explore this test: %v", err)
	}
	out, err := rerun(t, folder)
	verdict := verdictIn(folder)
	if verdict != "fail" {
		_ = os.RemoveAll(folder) // only a finding's files are of use
	}
	switch {
	case verdict == "skip":
		t.Skip("the test skipped itself under racehunt")
	case verdict == "fail":
		t.Fatalf("racehunt found a fault:\n%s", out)
	case verdict != "pass" || err != nil:
		t.Fatalf("racehunt could not explore this test: %v\n%s", err, out)
	}
	t.Log(strings.TrimSpace(string(out)))
}

// command is built by go run, so that importing harness does not compile it.
const command = "github.com/racehunt/racehunt/cmd/racehunt"

// rerun runs racehunt test on t alone.
func rerun(t *testing.T, folder string) (output []byte, err error) {
	args := []string{"run", command, "test", "-out", folder, "-prove", "0", "-plain=false", "-run", exactly(t.Name()),
		"-tags", buildTags(), "-short=" + strconv.FormatBool(testing.Short()),
		"-cover=false"} // coverage needs the plain run, and GOFLAGS may ask for it
	for _, setting := range [][2]string{{"-seed", "RACEHUNT_SEED"}, {"-runs", "RACEHUNT_RUNS"}} {
		if value := os.Getenv(setting[1]); value != "" {
			args = append(args, setting[0], value)
		}
	}
	args = append(args, ".", "-args")
	flag.Visit(func(f *flag.Flag) { // the package's own, such as -integration
		if !strings.HasPrefix(f.Name, "test.") {
			args = append(args, "-"+f.Name+"="+f.Value.String())
		}
	})
	ctx := t.Context()
	if deadline, ok := t.Deadline(); ok { // leave time to say so before go test panics
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, time.Until(deadline)*9/10)
		defer cancel()
	}
	cmd := exec.CommandContext(ctx, "go", args...)
	// Once its pipe is closed, a command that outlives go run ends at its next line of progress.
	cmd.Dir, cmd.WaitDelay = packageDir, time.Second
	cmd.Env = append(cmd.Environ(), "GITHUB_ACTIONS=", "GITHUB_STEP_SUMMARY=") // go test does the reporting
	return cmd.CombinedOutput()
}

// verdictIn returns what a run of one test made of it, or "" if it did not get that far.
func verdictIn(folder string) string {
	var run struct {
		Verdict string
		Tests   []struct{ Verdict string }
	}
	data, err := os.ReadFile(filepath.Join(folder, "summary.json"))
	if err != nil || json.Unmarshal(data, &run) != nil {
		return ""
	}
	if len(run.Tests) == 1 && run.Verdict != "fail" {
		return run.Tests[0].Verdict
	}
	return run.Verdict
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
