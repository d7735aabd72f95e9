//go:build unix

package overlay_test

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"io"
	"maps"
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

	"github.com/racehunt/racehunt/internal/finding/shrink"
	"github.com/racehunt/racehunt/internal/runner"
	"github.com/racehunt/racehunt/internal/runner/build"
	"github.com/racehunt/racehunt/internal/sched"
	"github.com/racehunt/racehunt/internal/search"
)

const (
	worldPassingRuns = 20
	worldFindingRuns = 500
	nativeRuns       = 100
	worldSlack       = 50 * time.Millisecond
)

// A wish is what the comment above a test in testdata/world says.
type wish struct {
	want, detail string
	runs         int
}

func worldDir(pkg string) string { return filepath.Join("testdata", "world", pkg) }

func wishes(t *testing.T, pkg string) map[string]wish {
	files, err := filepath.Glob(filepath.Join(worldDir(pkg), "*_test.go"))
	require.NoError(t, err)
	all := map[string]wish{}
	for _, name := range files {
		file, err := parser.ParseFile(token.NewFileSet(), name, nil, parser.ParseComments)
		require.NoError(t, err)
		for _, decl := range file.Decls {
			fn, ok := decl.(*ast.FuncDecl)
			if !ok {
				continue
			}
			w := wish{runs: worldFindingRuns}
			for line := range strings.Lines(fn.Doc.Text()) {
				switch key, value, _ := strings.Cut(strings.TrimSpace(line), ": "); key {
				case "want":
					if w.want, w.detail, _ = strings.Cut(value, " "); w.want == "pass" {
						w.runs = worldPassingRuns
					}
				case "runs":
					w.runs, err = strconv.Atoi(value)
					require.NoError(t, err)
				}
			}
			if w.want != "" {
				all[fn.Name.Name] = w
			}
		}
	}
	return all
}

func buildWorld(t *testing.T, pkg string, args ...string) map[string]*runner.Target {
	return buildWorldWith(t, pkg, runner.Flags{Timeout: time.Minute, Args: args})
}

func buildWorldWith(t *testing.T, pkg string, flags runner.Flags) map[string]*runner.Target {
	toolchain, err := build.Find(t.Context(), worldDir(pkg))
	require.NoError(t, err)
	packages, err := toolchain.List(t.Context(), build.Options{}, ".")
	require.NoError(t, err)
	builder, err := runner.NewBuilder(flags, io.Discard)
	require.NoError(t, err)
	t.Cleanup(builder.Close)
	suite, err := builder.Suite(t.Context(), toolchain, packages[0])
	require.NoError(t, err)
	targets := map[string]*runner.Target{}
	for _, tt := range suite.Targets() {
		targets[tt.Name()] = tt
	}
	return targets
}

func searchWorld(t *testing.T, tt *runner.Target, runs, workers int) *search.Search {
	return advance(t, tt, workers, search.Options{Runs: runs})
}

func advance(t *testing.T, tt *runner.Target, workers int, o search.Options) *search.Search {
	o.Seed, o.Slack, o.Leaks = 1, worldSlack, search.VaryingLeaks
	s := &search.Search{Test: tt.Test, Unit: search.Unit{Root: tt.Name()}, Options: o}
	defer s.Close()
	require.NoError(t, s.Advance(t.Context(), search.Budget{Workers: workers}))
	return s
}

// runUsual runs one controlled schedule. Unlike a search, it never goes on natively.
func runUsual(t *testing.T, tt *runner.Target) *runner.Result {
	lab := &runner.Runner{Test: tt.Test}
	defer lab.Close()
	result, err := lab.Run(t.Context(), runner.Schedule{Plan: runner.WarmUp(0)}, runner.Stacks)
	require.NoError(t, err)
	return result
}

func checkWish(t *testing.T, tt *runner.Target, w wish) {
	switch w.want {
	case "uncontrolled":
		result := runUsual(t, tt)
		require.Equal(t, sched.Escaped, result.End, result.Output)
		assert.Contains(t, result.Escape.Text, w.detail)
		assert.Nil(t, result.Fault)
		assert.NotEmpty(t, runner.Place(result.Stacks[result.Escape.Stack]))
	case "deadlock": // a search would wait for the native run to hang too
		fault := runUsual(t, tt).Fault
		require.NotNil(t, fault)
		assert.Equal(t, sched.Deadlock, fault.Kind)
	case "pass":
		s := searchWorld(t, tt, w.runs, 1)
		for _, f := range s.Findings() {
			assert.Positive(t, f.Stall, f.Fault.Message) // some have short deadlines
		}
		assert.Empty(t, s.Uncontrolled)
		assert.False(t, s.Isolated || s.Totals.Skipped > 0, s.Notes)
	case "outcomes":
		checkOutcomes(t, tt, w)
	default:
		checkFinding(t, tt, w)
	}
}

var outcomeLine = regexp.MustCompile(`(?m)^outcome of (\w+): (.*)$`)

// checkOutcomes wants every outcome that Go allows, and no other. TestWorldNatively
// holds the list against what Go really does.
func checkOutcomes(t *testing.T, tt *runner.Target, w wish) {
	const leastRuns = 30
	lab := &runner.Runner{Test: tt.Test}
	defer lab.Close()
	want, seen := strings.Fields(w.detail), map[string]bool{}
	for i := 0; i < leastRuns || i < w.runs && len(seen) < len(want); i++ {
		plan := sched.Search{Seed: 1}.Plan(sched.Plan{Limits: runner.WarmUp(0).Limits}, i)
		result, err := lab.Run(t.Context(), runner.Schedule{Plan: plan}, runner.Steps)
		require.NoError(t, err)
		require.True(t, result.Passed(), result.Output)
		seen[outcomeLine.FindStringSubmatch(result.Output)[2]] = true
	}
	assert.ElementsMatch(t, want, slices.Collect(maps.Keys(seen)))
}

func checkFinding(t *testing.T, tt *runner.Target, w wish) {
	s := searchWorld(t, tt, w.runs, 1)
	require.NotEmpty(t, s.Findings(), s.Uncontrolled)
	f := s.Findings()[0]
	for _, other := range s.Findings() { // it may be found again with less of a stall
		require.True(t, other.Fault.Same(&f.Fault), other.Fault.Message)
	}
	if w.want == "hint" {
		hints := fmt.Sprint(f.First.Hints)
		assert.Contains(t, hints, "reads a process id", f.Fault.Message)
		assert.Contains(t, hints, "reads a file that it did not write")
	} else {
		assert.EqualValues(t, w.want, f.Fault.Kind, f.Fault.Message)
		assert.Empty(t, f.First.Hints)
	}
	lab := &runner.Runner{Test: tt.Test}
	defer lab.Close()
	again, err := lab.Fresh(t.Context(), f.Schedule, runner.Verdict)
	require.NoError(t, err)
	assert.True(t, again.Fault.Same(&f.Fault), "the replay ended in %+v", again.Fault)
	assert.Equal(t, f.First.Digest, again.Digest)
}

// checkRepeats compares one process with three. Each has another history when it runs a given schedule.
func checkRepeats(t *testing.T, tt *runner.Target) {
	one, three := searchWorld(t, tt, worldPassingRuns, 1), searchWorld(t, tt, worldPassingRuns, 3)
	assert.Equal(t, worldPassingRuns, one.Totals.Schedules)
	assert.Equal(t, one.Totals, three.Totals)
}

func TestWorld(t *testing.T) {
	t.Setenv("WORLD_SHARED", t.TempDir())
	targets, wished := buildWorld(t, "planted"), wishes(t, "planted")
	require.ElementsMatch(t, slices.Collect(maps.Keys(wished)), slices.Collect(maps.Keys(targets)))
	for name, w := range wished {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			checkWish(t, targets[name], w)
		})
	}
	for _, name := range []string{"TestHTTP", "TestTLS", "TestHTTP2", "TestSharedServer", "TestLazyServer", "TestServerLeftOpen", "TestFIFO"} {
		t.Run("repeats/"+name, func(t *testing.T) {
			t.Parallel()
			checkRepeats(t, targets[name])
		})
	}
	t.Run("bookkeeping takes no steps", func(t *testing.T) {
		onFiles := func(name string) bool {
			return slices.ContainsFunc(runUsual(t, targets[name]).Records, func(r sched.Record) bool {
				return r.Op == sched.OpFileRead || r.Op == sched.OpFileWrite
			})
		}
		assert.True(t, onFiles("TestMkdirAll"))
		assert.False(t, onFiles("TestBookkeeping"))
	})
	t.Run("any read may be short on request", func(t *testing.T) {
		s := advance(t, targets["TestSmallReadIsWhole"], 1, search.Options{Runs: worldFindingRuns, ShortReads: true})
		require.Len(t, s.Findings(), 1)
		smallest, _ := shrink.Smallest(t.Context(), s.Test, s.Findings()[0].First)
		assert.Len(t, smallest.Choices, 1)
	})
	for _, name := range []string{"TestPoolUsedAfterPut", "TestPoolNotReset", "TestRangeMisses", "TestStampAfterUnlock", "TestStampsInOrder",
		"TestLogAfterUnlock", "TestSetenvClobbered", "TestExpvarLostUpdate", "TestWriterOutlivesTempDir", "TestLargeReadIsShort"} {
		t.Run("exhaustively/"+name, func(t *testing.T) {
			t.Parallel()
			assert.NotEmpty(t, advance(t, targets[name], 1, search.Options{Runs: 2000, Exhaustive: true}).Findings())
		})
	}
}

// TestWorldNatively holds the same tests against the real kernel and plain -race.
func TestWorldNatively(t *testing.T) {
	binary := filepath.Join(t.TempDir(), "planted.test")
	compile := exec.CommandContext(t.Context(), "go", "test", "-c", "-race", "-vet=off", "-o", binary)
	compile.Dir = worldDir("planted")
	out, err := compile.CombinedOutput()
	require.NoError(t, err, "%s", out)
	run := func(count int, names ...string) (string, error) {
		cmd := exec.CommandContext(t.Context(), binary, "-test.timeout=2m", fmt.Sprint("-test.count=", count), "-test.run=^("+strings.Join(names, "|")+")$")
		cmd.Dir, cmd.Env = compile.Dir, append(os.Environ(), "WORLD_NATIVE=1", "WORLD_SHARED="+t.TempDir(), "GORACE=atexit_sleep_ms=0")
		out, err := cmd.CombinedOutput()
		return string(out), err
	}
	var correct []string
	for name, w := range wishes(t, "planted") {
		switch w.want {
		case "pass", "uncontrolled":
			correct = append(correct, name)
		case "outcomes":
			out, err := run(nativeRuns, name)
			require.NoError(t, err, out)
			seen := outcomeLine.FindAllStringSubmatch(out, -1)
			assert.Len(t, seen, nativeRuns)
			for _, match := range seen {
				require.Contains(t, strings.Fields(w.detail), match[2], name)
			}
		case "race":
			out, _ := run(1, name) // it is meant to fail
			assert.Contains(t, out, "DATA RACE", name)
		}
	}
	output, err := run(1, correct...)
	assert.NoError(t, err, output)
}

func TestWorldConfined(t *testing.T) {
	server, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer server.Close()
	datagrams, err := net.ListenPacket("udp", "127.0.0.1:0")
	require.NoError(t, err)
	defer datagrams.Close()
	unix, err := net.Listen("unix", filepath.Join(t.TempDir(), "s"))
	require.NoError(t, err)
	defer unix.Close()
	targets := buildWorld(t, "confined", "-server="+server.Addr().String(), "-datagrams="+datagrams.LocalAddr().String(), "-unix="+unix.Addr().String())
	for name, why := range map[string]string{
		"TestOtherHost":            "dials 192.0.2.1:",
		"TestOtherIPv6Host":        "dials [2001:db8::1]:",
		"TestMappedHost":           "dials 192.0.2.1:",
		"TestOtherName":            "looks up the host localhost.invalid",
		"TestUnknownPort":          server.Addr().String() + ", where a real server may listen",
		"TestNobodyListens":        "where a real server may listen",
		"TestDatagramToOtherHost":  "sends to 192.0.2.1:9",
		"TestDatagramToRealServer": datagrams.LocalAddr().String() + ", where a real server may listen",
		"TestRealUnixServer":       unix.Addr().String() + ", where a real server may listen",
		"TestOtherInterface":       "binds 192.0.2.1:0",
	} {
		t.Run(name, func(t *testing.T) { checkWish(t, targets[name], wish{want: "uncontrolled", detail: why}) })
	}
	t.Run("TestServerFromInit", func(t *testing.T) {
		lab := &runner.Runner{Test: targets["TestServerFromInit"].Test}
		defer lab.Close()
		warm := runner.WarmUp(0)
		warm.Cold = false
		for range 3 {
			result, err := lab.Run(t.Context(), runner.Schedule{Plan: warm}, runner.Verdict)
			require.NoError(t, err)
			require.Equal(t, sched.Finished, result.End, result.Escape.Text)
			require.Nil(t, result.Fault)
			require.Zero(t, result.Totals.Skipped)
		}
	})
}

func TestWorldExhaustedBesideIdleGoroutine(t *testing.T) {
	targets, exhaustively := buildWorld(t, "idle"), search.Options{Runs: 600, Exhaustive: true}
	s := advance(t, targets["TestLockedAdds"], 1, exhaustively)
	assert.True(t, s.Exhausted, s.Covered)
	assert.NotEmpty(t, advance(t, targets["TestFlusherInterferes"], 1, exhaustively).Findings())
}

func TestWorldSubprocessInSetup(t *testing.T) {
	assert.Empty(t, buildWorld(t, "late"), "its set-up may not be repeated unasked")

	repeat := runner.Flags{Timeout: time.Minute, RepeatSetup: true}
	late := buildWorldWith(t, "late", repeat)["TestAfterSubprocess"]
	assert.Empty(t, late.Uncontrolled)
	checkWish(t, late, wishes(t, "late")[late.Name()])

	assert.Contains(t, buildWorldWith(t, "stray", repeat)["TestAnswer"].Uncontrolled, "init or TestMain starts a subprocess")
}
