//go:build replays

package finding_test

import (
	"cmp"
	"encoding/json"
	"errors"
	"flag"
	"io"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/racehunt/racehunt/internal/finding"
	"github.com/racehunt/racehunt/internal/judge"
	"github.com/racehunt/racehunt/internal/runner"
	"github.com/racehunt/racehunt/internal/runner/build"
	"github.com/racehunt/racehunt/internal/search"
	"github.com/racehunt/racehunt/internal/worker/wire"
)

var (
	copiesDir   = flag.String("copies", "../../bin/published", "where the published modules are copied to, and kept")
	skipProving = flag.Bool("explain-only", false, "do not prove the published findings")
)

// A published finding is one in other people's code, whose cause is known from its source.
type published struct {
	Module  string   // with its version
	Require []string // for a module that has no go.mod
	Package string
	Tests   []string
	Count   int
	Shuffle string

	Fault string   // a pattern for its signature, since a test can have several faults
	Cause string   // from the source or a public report
	Names []string // patterns for what an explanation must say to name that cause
}

func allPublished(t *testing.T) (all []published) {
	data, err := os.ReadFile("testdata/published.json")
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(data, &all))
	return all
}

func goCommand(t *testing.T, dir string, args ...string) []byte {
	var stderr strings.Builder
	cmd := exec.CommandContext(t.Context(), "go", args...)
	cmd.Dir, cmd.Stderr = dir, &stderr
	output, err := cmd.Output()
	require.NoError(t, err, "%s%s", output, &stderr)
	return output
}

// fetch returns the package's folder, in a copy of its module.
func (p published) fetch(t *testing.T) string {
	// With an @ in its path, the copy would pass for a dependency.
	root, err := filepath.Abs(filepath.Join(*copiesDir, strings.NewReplacer("/", "_", "@", "_").Replace(p.Module)))
	require.NoError(t, err)
	if _, err := os.Stat(root); errors.Is(err, os.ErrNotExist) {
		var cached struct{ Path, Dir string }
		require.NoError(t, json.Unmarshal(goCommand(t, t.TempDir(), "mod", "download", "-json", p.Module), &cached))
		require.NoError(t, os.CopyFS(root, os.DirFS(cached.Dir)))
		if len(p.Require) > 0 {
			require.NoError(t, os.WriteFile(filepath.Join(root, "go.mod"), []byte("module "+cached.Path+"\n"), 0o666))
			goCommand(t, root, append([]string{"get"}, p.Require...)...)
		}
	}
	dir := filepath.Join(root, p.Package)
	goCommand(t, dir, "list", "-mod=mod", "-deps", "-test")
	return dir
}

// TestFetchPublished lets TestPublished run with no network.
func TestFetchPublished(t *testing.T) {
	for _, p := range allPublished(t) {
		assert.DirExists(t, p.fetch(t))
	}
}

// find searches as racehunt test does, and passes over the tests' other faults.
func (p published) find(t *testing.T) (*runner.Target, *judge.Finding) {
	toolchain, err := build.Find(t.Context(), p.fetch(t))
	require.NoError(t, err)
	packages, err := toolchain.List(t.Context(), build.Options{}, ".")
	require.NoError(t, err)
	builder, err := runner.NewBuilder(runner.Flags{Run: "^(" + strings.Join(p.Tests, "|") + ")$", Count: p.Count, Shuffle: p.Shuffle}, io.Discard)
	require.NoError(t, err)
	t.Cleanup(builder.Close)
	suite, err := builder.Suite(t.Context(), toolchain, packages[0])
	require.NoError(t, err)

	wanted := func(f *judge.Finding) bool { return regexp.MustCompile(p.Fault).MatchString(f.Fault.Signature()) }
	options := search.Options{Seed: 1, Runs: 1000, Slack: 50 * time.Millisecond, Leaks: search.VaryingLeaks, Excuses: func(f *judge.Finding) bool { return !wanted(f) }}
	budget, pkg := search.Budget{Workers: 1}, &search.Package{Suite: suite, Ledger: &judge.Ledger{}}
	for !pkg.Done {
		require.NoError(t, pkg.TakeCensus(t.Context(), options, time.Time{}))
	}
	var others []string
	for _, s := range pkg.Searches(options) {
		err := s.Advance(t.Context(), budget)
		s.Close()
		require.NoError(t, err)
		for _, f := range s.Findings() {
			if wanted(f) {
				return suite.Named(wire.TopLevel(cmp.Or(f.Fault.Test, s.Root))), f
			}
			others = append(others, f.Fault.Signature())
		}
	}
	require.FailNow(t, "the fault was not found", "only these were: %q", others)
	return nil, nil
}

func (p published) isNamedIn(cause string) bool {
	return !slices.ContainsFunc(p.Names, func(name string) bool { return !regexp.MustCompile(name).MatchString(cause) })
}

// TestPublished holds explanations and proofs to their targets. Whether an
// explanation also says something false is for the reader of its log to judge.
func TestPublished(t *testing.T) {
	finding.WithRealCaps(t)
	var times []time.Duration
	var named, provable, proved int
	for _, p := range allPublished(t) {
		t.Run(path.Base(p.Module)+"-"+p.Tests[0], func(t *testing.T) {
			test, f := p.find(t)
			start := time.Now()
			e, folder := explained(t, test, f)
			took := time.Since(start)
			times = append(times, took)
			if p.isNamedIn(e.Summary.Cause) {
				named++
			}
			t.Logf("%s\nnamed: %t; explained in %.2f s\n\n%s", p.Cause, p.isNamedIn(e.Summary.Cause), took.Seconds(), e.Text)
			assert.NotRegexp(t, "Shrinking stopped|met their cap", e.Text)
			if e.Case == nil || *skipProving {
				return
			}
			_, err := e.Prove(t.Context(), test, folder)
			require.NoError(t, err)
			provable++
			if reliably.MatchString(e.Summary.Proof) {
				proved++
			}
			t.Log(e.Summary.Proof)
		})
	}
	require.NotEmpty(t, times)
	slices.Sort(times)
	median := times[len(times)/2]
	t.Logf("named %d of %d; proved %d of %d; median %v, longest %v", named, len(times), proved, provable, median, slices.Max(times))
	assert.GreaterOrEqual(t, 10*named, 9*len(times))
	assert.GreaterOrEqual(t, 10*proved, 8*provable)
}
