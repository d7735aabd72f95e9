package corpus

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/racehunt/racehunt/internal/campaign"
	"github.com/racehunt/racehunt/internal/finding"
	"github.com/racehunt/racehunt/internal/runfolder"
	"github.com/racehunt/racehunt/internal/runner"
	"github.com/racehunt/racehunt/internal/runner/build"
	"github.com/racehunt/racehunt/internal/runner/build/buildtest"
	"github.com/racehunt/racehunt/internal/search"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(buildtest.Sharing{M: m}) }

const (
	passingRuns = 150
	findingRuns = 1000
)

// An expectation is what a test's comments say.
type expectation struct {
	want, detail string
	runs         int
}

func (e expectation) finding() bool {
	return !slices.Contains([]string{"pass", "note", "uncontrolled", "skip"}, e.want)
}

func expectations(t *testing.T, dir string) map[string]expectation {
	files, err := filepath.Glob(filepath.Join(dir, "*_test.go"))
	require.NoError(t, err)
	all := map[string]expectation{}
	for _, name := range files {
		file, err := parser.ParseFile(token.NewFileSet(), name, nil, parser.ParseComments)
		require.NoError(t, err)
		for _, decl := range file.Decls {
			fn, ok := decl.(*ast.FuncDecl)
			if !ok {
				continue
			}
			e := expectation{want: "pass"}
			for line := range strings.SplitSeq(fn.Doc.Text(), "\n") {
				if want, ok := strings.CutPrefix(line, "want: "); ok {
					e.want, e.detail, _ = strings.Cut(want, " ")
				} else if runs, ok := strings.CutPrefix(line, "runs: "); ok {
					e.runs, err = strconv.Atoi(runs)
					require.NoError(t, err)
				}
			}
			if e.finding() {
				e.runs = cmp.Or(e.runs, findingRuns)
			}
			e.runs = cmp.Or(e.runs, passingRuns)
			all[fn.Name.Name] = e
		}
	}
	return all
}

// compile builds one package of the corpus, without the hooks named.
func compile(t *testing.T, dir string, omit ...string) ([]*runner.Target, error) {
	toolchain, err := build.Find(t.Context(), dir)
	require.NoError(t, err)
	for _, hook := range omit {
		toolchain.Omit(hook)
	}
	packages, err := toolchain.List(t.Context(), build.Options{}, ".")
	require.NoError(t, err)
	builder, err := runner.NewBuilder(runner.Flags{Timeout: time.Minute}, io.Discard)
	require.NoError(t, err)
	t.Cleanup(builder.Close)
	suite, err := builder.Suite(t.Context(), toolchain, packages[0])
	if err != nil {
		return nil, err
	}
	if suite.Broken {
		return nil, errors.New(suite.Uncontrolled)
	}
	return suite.Targets(), nil
}

func explore(ctx context.Context, tt *runner.Target, runs, workers int) (*search.Search, error) {
	s := &search.Search{Test: tt.Test, Unit: search.Unit{Root: tt.Name()}, Options: search.Options{Seed: 1, Runs: runs, Slack: campaign.DefaultSlack, Leaks: search.VaryingLeaks}}
	defer s.Close()
	return s, s.Advance(ctx, search.Budget{Workers: workers})
}

// verify explores a test, and says how it went otherwise than expected.
func verify(ctx context.Context, tt *runner.Target, e expectation, replays int) (*search.Search, error) {
	s, err := explore(ctx, tt, e.runs, 1)
	if err != nil {
		return nil, err
	}
	got, text := "pass", ""
	switch notes := s.AllNotes(); {
	case len(s.Findings()) > 0:
		got, text = string(s.Findings()[0].Fault.Kind), s.Findings()[0].Fault.Message
		if hints := s.Findings()[0].First.Hints; e.want == "hint" && len(hints) > 0 && strings.Contains(fmt.Sprint(hints), e.detail) {
			got = "hint"
		}
		if e.want == "stall" && s.Findings()[0].Stall > 0 {
			got = "stall"
		}
	case len(s.Uncontrolled) > 0:
		got, text = "uncontrolled", s.Uncontrolled[0].Why
	case s.Totals.Skipped > 0:
		got = "skip"
	case len(notes) > 0:
		got, text = "note", strings.Join(notes, "; ")
	}
	if got != e.want || !e.finding() && !strings.Contains(text, e.detail) {
		return nil, fmt.Errorf("got %s (%s), want %s %s", got, text, e.want, e.detail)
	}
	if !e.finding() {
		return s, nil
	}
	f := s.Findings()[0]
	if f.Flaky || f.Unreplayable != "" || f.First.Crashed {
		return nil, errors.New("the finding is not one that plainly repeats")
	}
	lab := &runner.Runner{Test: tt.Test}
	defer lab.Close()
	for range replays {
		again, err := lab.Fresh(ctx, f.Schedule, runner.Verdict)
		if err != nil {
			return nil, err
		}
		if !again.Fault.Same(&f.Fault) || again.Digest != f.First.Digest {
			return nil, fmt.Errorf("a replay went otherwise: %+v", again.Fault)
		}
	}
	return s, nil
}

// replays is how many new processes each finding must repeat in.
func replays() int {
	n, _ := strconv.Atoi(os.Getenv("CORPUS_REPLAYS")) // unset is 0
	return max(n, 2)
}

func TestCorpus(t *testing.T) {
	for _, name := range []string{"pairs", "planted", "traps", "boot"} {
		t.Run(name, func(t *testing.T) {
			dir := filepath.Join("testdata", name)
			targets, err := compile(t, dir)
			require.NoError(t, err)
			expected := expectations(t, dir)
			for _, tt := range targets {
				t.Run(tt.Name(), func(t *testing.T) {
					t.Parallel()
					e := expected[tt.Name()]
					s, err := verify(t.Context(), tt, e, replays())
					require.NoError(t, err)
					if e.finding() && e.detail != "" {
						explained, err := finding.Explain(t.Context(), tt, s.Findings()[0], &runfolder.Folder{Dir: t.TempDir()}, false)
						require.NoError(t, err)
						assert.Equal(t, e.detail, strconv.Itoa(explained.Summary.Preemptions), "preemptions after shrinking\n%s", explained.Text)
					}
				})
			}
		})
	}
}

func TestWorkersDoNotShow(t *testing.T) {
	sensitive := []string{"TestRandomKeys", "TestEventually", "TestLazyWorker", "TestSynctestIsExact", "TestShortTimeout",
		"TestAlwaysLeaks", "TestPoolFixed", "TestBackgroundTicks"}
	var compared []string
	for _, name := range []string{"traps", "boot"} {
		targets, err := compile(t, filepath.Join("testdata", name))
		require.NoError(t, err)
		for _, tt := range targets {
			if slices.Contains(sensitive, tt.Name()) {
				one, err := explore(t.Context(), tt, 60, 1)
				require.NoError(t, err)
				three, err := explore(t.Context(), tt, 60, 3)
				require.NoError(t, err)
				assert.Equal(t, 60, one.Totals.Schedules, tt.Name())
				assert.Equal(t, one.Totals, three.Totals, tt.Name())
				assert.Equal(t, one.Coverage, three.Coverage, tt.Name())
				compared = append(compared, tt.Name())
			}
		}
	}
	assert.ElementsMatch(t, sensitive, compared)
}

func TestANewProcessTakesTheStepsOfAWarmOne(t *testing.T) {
	targets, err := compile(t, filepath.Join("testdata", "traps"))
	require.NoError(t, err)
	long := slices.IndexFunc(targets, func(tt *runner.Target) bool { return tt.Name() == "TestLongBusyStretch" })
	s, err := explore(t.Context(), targets[long], 1, 1)
	require.NoError(t, err)
	assert.Greater(t, s.Totals.Steps, int64(runner.FairFrom))
	assert.False(t, s.FirstUse.Differs)
}
