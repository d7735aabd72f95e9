//go:build replays

package finding_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync/atomic"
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

// eachOfCorpus runs check on each faulty test of the corpus.
func eachOfCorpus(t *testing.T, check func(t *testing.T, test *runner.Target, kind, preemptions string)) {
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
				check(t, test, m[1], m[2])
			})
		}
	}
	require.NotEmpty(t, built)
}

func assertShrunk(t *testing.T, e *finding.Explained, kind, preemptions string) {
	assert.Equal(t, kind, e.Summary.Kind)
	if preemptions != "" {
		assert.Equal(t, preemptions, strconv.Itoa(e.Summary.Preemptions), "the fewest preemptions")
	}
}

func TestReplaysOfCorpus(t *testing.T) {
	eachOfCorpus(t, func(t *testing.T, test *runner.Target, kind, preemptions string) {
		assertShrunk(t, alwaysReplays(t, test), kind, preemptions)
	})
}

var reliably = regexp.MustCompile(`it fails (9|10) runs of 10`)

func TestProofsOfCorpus(t *testing.T) {
	var tried, proved, unpatched, repeated atomic.Int32
	t.Cleanup(func() {
		t.Logf("%d of %d fail in at least 9 runs of 10; %d of them with no patch, and %d of those with -count", proved.Load(), tried.Load(), unpatched.Load(), repeated.Load())
		assert.GreaterOrEqual(t, 10*proved.Load(), 8*tried.Load())
	})
	eachOfCorpus(t, func(t *testing.T, test *runner.Target, kind, preemptions string) {
		e, folder := explained(t, test, find(t, test, 1))
		if assertShrunk(t, e, kind, preemptions); e.Case == nil {
			t.Skip("go test does not look for it")
		}
		_, err := e.Prove(t.Context(), test, folder)
		require.NoError(t, err)
		tried.Add(1)
		if reliably.MatchString(e.Summary.Proof) {
			proved.Add(1)
			unpatched.Add(int32(strings.Count(e.Summary.Proof, "no patch")))
			repeated.Add(int32(strings.Count(e.Summary.Proof, "-count")))
		}
		t.Logf("%s: %s\n%s", kind, e.Summary.Cause, e.Summary.Proof)
	})
}

// Each of these needs its sleep between the right two statements of a line, or in real time.
func TestProofsWithinALine(t *testing.T) {
	for name, test := range targets(t, "testdata/oneline") {
		t.Run(name, func(t *testing.T) {
			e, folder := explained(t, test, find(t, test, 1))
			_, err := e.Prove(t.Context(), test, folder)
			require.NoError(t, err)
			assert.True(t, e.Summary.Confirmed, e.Summary.Proof)
			t.Log(e.Summary.Proof)
		})
	}
}
