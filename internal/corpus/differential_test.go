//go:build unix

package corpus

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/racehunt/racehunt/internal/campaign"
	"github.com/racehunt/racehunt/internal/runfolder/summary"
)

var (
	generated = flag.Int("generated", 6, "how many packages TestAgainstGoTest generates")
	firstSeed = flag.Int("generated.from", 0, "the seed of the first")
)

const (
	// nativeRuns is how often go test must fail a package for racehunt to have to.
	nativeRuns = 3
	// Each passing run sleeps for a second, so many can go at once.
	nativeAtOnce = 12
	// packagesAtOnce bounds the disk that the binaries take.
	packagesAtOnce = 50
)

// TestAgainstGoTest holds racehunt against go test -race on generated packages.
func TestAgainstGoTest(t *testing.T) {
	t.Parallel()
	correct, failing, rare := 0, 0, 0
	for from, end := *firstSeed, *firstSeed+*generated; from < end; from += packagesAtOnce {
		t.Run(fmt.Sprint("from ", from), func(t *testing.T) {
			dir, planted := writePackages(t, from, min(from+packagesAtOnce, end))
			failures := failNatively(t, dir, planted)
			s, printed := hunt(t, dir, func(cfg *campaign.Config) { cfg.Packages, cfg.Search.Runs, cfg.Plain = []string{"./..."}, 150, true })
			assert.NotContains(t, s.Reason, "could not be built", printed)
			for name, fault := range planted {
				found := slices.DeleteFunc(slices.Clone(s.Findings), func(f summary.Finding) bool { return f.Package != "generated/"+name })
				switch {
				case fault == "":
					correct++
					assert.Zero(t, *failures[name], "the generator's %s is not correct", name)
					assert.Empty(t, found, "a false alarm in %s", name)
				case isRare(fault):
					rare++
					assert.NotEmpty(t, found, "%s has a fault (%s)", name, fault)
				case *failures[name] == nativeRuns:
					failing++
					assert.NotEmpty(t, found, "go test always fails %s (%s)", name, fault)
				}
			}
			for _, test := range s.Tests {
				if planted[path.Base(test.Package)] == "" { // a fault can end the plain run before a test that only it can run
					assert.NotEqual(t, summary.Incomplete, test.Verdict, "%+v", test)
				}
			}
		})
	}
	t.Logf("%d correct packages, %d that go test always fails, and %d with a rare fault", correct, failing, rare)
	assert.Positive(t, min(correct, failing, rare))
}

// writePackages returns a module, and each of its packages' faults.
func writePackages(t *testing.T, from, to int) (dir string, planted map[string]string) {
	dir, planted = t.TempDir(), map[string]string{}
	require.NoError(t, os.WriteFile(filepath.Join(dir, "go.mod"), []byte("module generated\n\ngo 1.26\n"), 0o666))
	for seed := from; seed < to; seed++ {
		name := fmt.Sprint("p", seed)
		files, fault := generate(uint64(seed))
		planted[name] = fault
		require.NoError(t, os.Mkdir(filepath.Join(dir, name), 0o777))
		for file, source := range files {
			require.NoError(t, os.WriteFile(filepath.Join(dir, name, file), []byte(source), 0o666))
		}
	}
	return dir, planted
}

// failNatively counts, for each package, the runs under go test -race that fail.
func failNatively(t *testing.T, dir string, packages map[string]string) map[string]*int {
	binaries := t.TempDir()
	out, err := exec.CommandContext(t.Context(), "go", "test", "-C", dir, "-race", "-vet=off", "-ldflags=-w", "-c", "-o", binaries, "./...").CombinedOutput()
	require.NoError(t, err, "%s", out)
	failures := map[string]*int{}
	var runs errgroup.Group
	runs.SetLimit(nativeAtOnce)
	for name := range packages {
		failed := new(int)
		failures[name] = failed
		runs.Go(func() error {
			for range nativeRuns {
				if exec.CommandContext(t.Context(), filepath.Join(binaries, name+".test"), "-test.paniconexit0").Run() != nil {
					*failed++
				}
			}
			return nil
		})
	}
	require.NoError(t, runs.Wait())
	return failures
}
