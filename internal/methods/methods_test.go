//go:build linux

package methods_test

import (
	"cmp"
	"go/format"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/racehunt/racehunt/internal/judge"
	"github.com/racehunt/racehunt/internal/methods"
	"github.com/racehunt/racehunt/internal/methods/calls"
	"github.com/racehunt/racehunt/internal/runner"
	"github.com/racehunt/racehunt/internal/runner/build"
	"github.com/racehunt/racehunt/internal/sched"
	"github.com/racehunt/racehunt/internal/search"
)

const (
	findingRuns = 5000
	passingRuns = 150 // make test-verdicts raises it
)

func suiteOf(t *testing.T, name string) *methods.Suite {
	t.Chdir(filepath.Join("testdata", "types"))
	builder, err := runner.NewBuilder(runner.Flags{}, io.Discard)
	require.NoError(t, err)
	t.Cleanup(builder.Close)
	toolchain, err := build.Find(t.Context(), "")
	require.NoError(t, err)
	packages, err := toolchain.List(t.Context(), builder.Options, name)
	require.NoError(t, err)
	suite, err := methods.Build(t.Context(), builder, toolchain, packages[0], methods.Options{})
	require.NoError(t, err)
	return suite
}

func explore(t *testing.T, target *runner.Target, runs int) *search.Search {
	return exploreWith(t, target, search.Options{Seed: 1, Runs: runs, Leaks: search.AllLeaks}, 1)
}

func exploreWith(t *testing.T, target *runner.Target, options search.Options, workers int) *search.Search {
	if options.Excuses == nil {
		options.Excuses = func(f *judge.Finding) bool { return promiseOf(f) != calls.Made }
	}
	s := &search.Search{Test: target.Test, Unit: search.Unit{Root: target.Name()}, Options: options}
	defer s.Close()
	require.NoError(t, s.Advance(t.Context(), search.Budget{Workers: workers}))
	return s
}

func promiseOf(f *judge.Finding) calls.Promise {
	promise, _ := methods.Promise(f.Fault.Rule)
	return promise
}

// broken returns the findings that break a promise.
func broken(s *search.Search) []*judge.Finding {
	return slices.DeleteFunc(slices.Clone(s.Findings()), func(f *judge.Finding) bool { return promiseOf(f) != calls.Made })
}

// mustPass returns the promises of what it found.
func mustPass(t *testing.T, target *runner.Target) (promises []calls.Promise) {
	asked, _ := strconv.Atoi(os.Getenv("METHODS_RUNS")) // unset is 0
	runs := cmp.Or(asked, passingRuns)
	s := explore(t, target, runs)
	for _, f := range s.Findings() {
		assert.NotEqual(t, calls.Made, promiseOf(f), "%s: %s", target.Name(), f.Fault.Message)
		promises = append(promises, promiseOf(f))
	}
	assert.Equal(t, runs, s.Totals.Schedules, target.Name())
	return promises
}

var want = regexp.MustCompile(`// want: (\w+)\ntype (\w+)`)

func TestPlantedFaultsAreFound(t *testing.T) {
	suite := suiteOf(t, "./planted")
	source, err := os.ReadFile("planted/planted.go")
	require.NoError(t, err)
	wanted := want.FindAllStringSubmatch(string(source), -1)
	require.Len(t, suite.Tests, len(wanted))
	plain := map[string]*judge.Finding{}
	for _, match := range wanted {
		s := explore(t, suite.Named("TestMethods_"+match[2]), findingRuns)
		if assert.NotEmpty(t, broken(s), match[2]) {
			f := broken(s)[0]
			assert.EqualValues(t, match[1], f.Fault.Kind, match[2])
			assert.False(t, f.Flaky, match[2])
			t.Logf("%s: schedule %d", match[2], f.Number)
			plain[match[2]] = f
		}
	}

	require.Len(t, plain, len(wanted))
	vetPlainTests(t, "planted", plain)
}

// vetPlainTests checks that the findings' plain tests can be pasted as they are.
func vetPlainTests(t *testing.T, pkg string, findings map[string]*judge.Finding) {
	dir := t.TempDir()
	require.NoError(t, os.CopyFS(dir, os.DirFS(".")))
	for name, f := range findings {
		at := slices.IndexFunc(f.First.Files, func(file sched.File) bool { return file.Name == calls.TestFile })
		require.GreaterOrEqual(t, at, 0, name)
		code := f.First.Files[at].Data
		formatted, err := format.Source(code)
		require.NoError(t, err, name)
		assert.Equal(t, string(formatted), string(code), name)
		require.NoError(t, os.WriteFile(filepath.Join(dir, pkg, name+"_test.go"), code, 0o600))
	}
	out, err := exec.Command("go", "-C", dir, "vet", "./"+pkg).CombinedOutput()
	assert.NoError(t, err, string(out))
}

func TestOneFaultDoesNotHideAnother(t *testing.T) {
	suite := suiteOf(t, "./awkward")

	t.Run("a frequent race", func(t *testing.T) {
		options := search.Options{Seed: 1, Runs: 600, Leaks: search.NoLeaks, KeepGoing: true}
		s := exploreWith(t, suite.Named("TestMethods_Tally"), options, 1)
		var kinds []sched.Kind
		for _, f := range s.Findings() {
			kinds = append(kinds, f.Fault.Kind)
			assert.Empty(t, f.Schedule.Params, "a finding does not depend on what the search avoided")
		}
		assert.ElementsMatch(t, []sched.Kind{sched.Race, sched.Invariant}, kinds, "one unlocked read is one finding")
		assert.Contains(t, s.Steering.Avoided, "Add Peek")
		assert.Equal(t, options.Runs, s.Totals.Schedules)
		assert.Equal(t, s.Steering.Avoided, exploreWith(t, suite.Named("TestMethods_Tally"), options, 2).Steering.Avoided)
	})

	t.Run("a loop that takes input from a stub", func(t *testing.T) {
		require.Contains(t, suite.Tests, "TestMethods_Door", suite.Notes)
		assert.NotEmpty(t, broken(explore(t, suite.Named("TestMethods_Door"), findingRuns)))
	})

	t.Run("two values", func(t *testing.T) {
		plain := map[string]*judge.Finding{}
		for _, pair := range []string{"Account_Account", "Club_Member"} {
			require.Contains(t, suite.Tests, "TestMethods_"+pair, suite.Notes)
			found := broken(explore(t, suite.Named("TestMethods_"+pair), findingRuns))
			require.NotEmpty(t, found, pair)
			assert.Equal(t, sched.Deadlock, found[0].Fault.Kind, pair)
			plain[pair] = found[0]
		}
		vetPlainTests(t, "awkward", plain)
	})

	t.Run("a large or endless constructor", func(t *testing.T) {
		assert.Contains(t, suite.Notes, "Hoard is left out: awkward.NewHoard() takes over 8 MB")
		require.Contains(t, suite.Tests, "TestMethods_Table", suite.Notes)
		assert.NotEmpty(t, explore(t, suite.Named("TestMethods_Table"), findingRuns).Findings())
	})
}

func TestFixedTwinsPass(t *testing.T) {
	suite := suiteOf(t, "./fixed")
	assert.Empty(t, suite.Notes, "every method is judged in full")
	for _, target := range suite.Targets() {
		assert.Empty(t, mustPass(t, target), target.Name())
	}
}

func TestInnocentTypesPass(t *testing.T) {
	suite := suiteOf(t, "./innocent")
	assert.Empty(t, suite.Notes, "every method is called")
	assert.NotContains(t, suite.Tests, "TestMethods_Line")
	advice := map[string]calls.Promise{
		"Agenda": calls.Unknown, "Server": calls.Unknown, "Quota": calls.Unknown, "Lonely": calls.Disclaimed,
		"Depot": calls.Unknown, "Cursor": calls.Unknown, "Kiosk": calls.Unknown,
		"Ranking": calls.Unknown, "Relay": calls.Unknown, "Board": calls.Unknown, "Script": calls.Unknown, "Errand": calls.Unknown,
		"Compactor": calls.Unknown, "Spool": calls.Unknown, "Packer": calls.Unknown,
	}
	for _, target := range suite.Targets() {
		promises := mustPass(t, target)
		if want, ok := advice[strings.TrimPrefix(target.Name(), "TestMethods_")]; ok {
			assert.Contains(t, promises, want, target.Name())
		}
	}
	untilAdvice := search.Options{Seed: 1, Runs: findingRuns, Leaks: search.AllLeaks, Excuses: func(*judge.Finding) bool { return false }}
	halfway := exploreWith(t, suite.Named("TestMethods_Signal"), untilAdvice, 1)
	assert.NotEmpty(t, halfway.Findings())
	assert.Empty(t, broken(halfway))
}

func TestSyncMapPasses(t *testing.T) {
	mustPass(t, suiteOf(t, "sync").Named("TestMethods_Map"))
}

func TestInventedCallsDoNoHarm(t *testing.T) {
	server, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	require.NoError(t, err)
	defer server.Close()
	dir := t.TempDir()
	file := filepath.Join(dir, "file")
	require.NoError(t, os.WriteFile(file, nil, 0o600))
	t.Setenv("HARMFUL_DIR", dir)
	t.Setenv("HARMFUL_SERVER", server.Addr().String())

	suite := suiteOf(t, "./harmful")
	notes := strings.Join(suite.Notes, "\n")
	for _, named := range []string{"FlushAll (", "Wipe (changes " + file, "Shell (starts a subprocess)", "Raw, Resize (makes a raw system call)",
		"Shredder is left out: no method that changes it can be called",
		"Journal is left out: no method that changes it can be called",
		"Eager is left out: harmful.NewEager() changes " + file} {
		assert.Contains(t, notes, named)
	}
	assert.NotContains(t, notes, "never called Note", "a file in its own folder is no harm")
	assert.NotContains(t, notes, "Width", "nor is a question to the terminal")

	client := suite.Named("TestMethods_Client")
	s := explore(t, client, 12)
	assert.Empty(t, s.Findings())
	assert.Contains(t, strings.Join(s.Notes, "\n"), "given up, because it starts a subprocess")
	native, err := client.Test.Natively(t.Context(), runner.Native{})
	require.NoError(t, err)
	assert.Empty(t, native.Tests)

	assert.FileExists(t, file)
	assert.NoFileExists(t, "harmful/note")
	require.NoError(t, server.SetDeadline(time.Now().Add(10*time.Millisecond)))
	_, err = server.Accept()
	assert.ErrorIs(t, err, os.ErrDeadlineExceeded, "nothing has connected")
}
