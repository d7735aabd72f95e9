//go:build replays

package finding_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/racehunt/racehunt/internal/finding"
	"github.com/racehunt/racehunt/internal/runner"
	"github.com/racehunt/racehunt/scenarios"
)

const (
	processes = 100
	corpus    = "../corpus/testdata"
)

func alwaysReplays(t *testing.T, test *runner.Target) *finding.Explained {
	e, folder := explained(t, test, find(t, test, 1))
	require.True(t, e.Summary.Replayable, e.Text)
	replays(t, test, e, folder, processes)
	t.Logf("%d of %d; preemptions: %d; lines: %d; %s", processes, processes, e.Summary.Preemptions, strings.Count(e.Text, "\n"), e.Summary.Cause)
	return e
}

func TestReplaysOfScenarios(t *testing.T) {
	scenario, err := newBuilder(t).Scenarios(t.Context())
	require.NoError(t, err)
	for _, s := range scenarios.All() {
		t.Run(s.Name, func(t *testing.T) {
			t.Parallel()
			assert.LessOrEqual(t, strings.Count(alwaysReplays(t, scenario(s.Name, "faulty")).Text, "\n"), 40)
		})
	}
}

// wanted finds each faulty test of the corpus, with its kind and, if known, its fewest preemptions.
var wanted = regexp.MustCompile(`(?m)^// want: (invariant|assert|panic|race|deadlock|leak|livelock) ?(\d*)\r?\n(?://.*\n)*func (Test\w+)`)

func TestReplaysOfCorpus(t *testing.T) {
	files, err := filepath.Glob(corpus + "/*/*_test.go")
	require.NoError(t, err)
	built := map[string]map[string]*runner.Target{}
	for _, file := range files {
		source, err := os.ReadFile(file)
		require.NoError(t, err)
		dir := filepath.Dir(file)
		for _, m := range wanted.FindAllStringSubmatch(string(source), -1) {
			if built[dir] == nil {
				built[dir] = targets(t, dir)
			}
			test := built[dir][m[3]]
			t.Run(m[3], func(t *testing.T) {
				t.Parallel()
				e := alwaysReplays(t, test)
				assert.Equal(t, m[1], e.Summary.Kind)
				if m[2] != "" {
					assert.Equal(t, m[2], strconv.Itoa(e.Summary.Preemptions), "the fewest preemptions")
				}
			})
		}
	}
	require.NotEmpty(t, built)
}
