//go:build linux

package overlay_test

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"io/fs"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/racehunt/racehunt/internal/runner"
	"github.com/racehunt/racehunt/internal/runner/build"
	"github.com/racehunt/racehunt/internal/runner/view"
	"github.com/racehunt/racehunt/internal/sched"
	"github.com/racehunt/racehunt/internal/worker/wire"
)

var guardSeeds = flag.Int("guard.seeds", 30, "how many random series of calls TestGuard compares")

// A guarded is the package in testdata/guard, run in folders that the test has made.
type guarded struct {
	*runner.Suite
	top string // holds those: package, tmp and elsewhere
}

func put(t testing.TB, content string, path ...string) {
	name := filepath.Join(path...)
	require.NoError(t, os.MkdirAll(filepath.Dir(name), 0o755))
	require.NoError(t, os.WriteFile(name, []byte(content), 0o644))
}

// putRandom makes what TestRandomCalls starts from.
func putRandom(t testing.TB, top string) {
	for seed := range *guardSeeds {
		dir := filepath.Join(top, "random", fmt.Sprint(seed))
		for _, name := range []string{"a", "d/a", "d/d/a"} {
			put(t, name, dir, name)
		}
		require.NoError(t, errors.Join(os.Symlink("d", dir+"/l"), os.Symlink("../a", dir+"/d/l")))
	}
}

func newGuarded(t testing.TB, args ...string) *guarded {
	if !view.Available() {
		t.Skip("this system gives no private views")
	}
	builder, err := runner.NewBuilder(runner.Flags{Timeout: time.Minute, Args: args}, io.Discard)
	require.NoError(t, err)
	t.Cleanup(builder.Close)
	toolchain, err := build.Find(t.Context(), filepath.Join("testdata", "guard"))
	require.NoError(t, err)
	packages, err := toolchain.List(t.Context(), builder.Options, ".")
	require.NoError(t, err)

	g := &guarded{top: t.TempDir()}
	for _, name := range []string{"package/dear", "package/dear.log", "package/books/dear", "package/books/also dear", "package/sealed/dear",
		"tmp/dear", "elsewhere/dear", "elsewhere/dear.changed"} {
		put(t, "dear", g.top, name)
	}
	require.NoError(t, errors.Join(os.Chmod(g.top+"/package/sealed/dear", 0o444), os.Chmod(g.top+"/package/sealed", 0o555)))
	t.Cleanup(func() { assert.NoError(t, os.Chmod(g.top+"/package/sealed", 0o755)) })
	putRandom(t, g.top+"/package")
	putRandom(t, g.top+"/elsewhere")
	t.Setenv("GOTMPDIR", t.TempDir()) // for this process's own
	t.Setenv("TMPDIR", g.top+"/tmp")
	t.Setenv("GUARD_ELSEWHERE", g.top+"/elsewhere")
	packages[0].Dir, packages[0].Module.Dir = g.top+"/package", g.top+"/package"
	require.NoError(t, builder.Preserve(t.Context(), packages))
	g.Suite, err = builder.Suite(t.Context(), toolchain, packages[0])
	require.NoError(t, err)

	// This is what a plain run might do meanwhile.
	for _, dir := range []string{"package", "tmp", "elsewhere"} {
		put(t, "report", g.top, dir, "out", "report")
	}
	put(t, "edited", g.top, "package", "dear")
	put(t, "edited", g.top, "elsewhere", "dear.changed")
	require.NoError(t, os.Remove(g.top+"/tmp/dear"))
	return g
}

// state tells apart any two states of the files.
func (g *guarded) state(t *testing.T) (all []string) {
	require.NoError(t, filepath.Walk(g.top, func(path string, info fs.FileInfo, err error) error {
		if err == nil && path != g.top+"/package" { // where a real set-up comes and goes
			all = append(all, fmt.Sprint(path, info.Sys().(*syscall.Stat_t).Ctim))
		}
		return err
	}))
	return all
}

// run runs a test so many times in one process, and returns the last result, or the first that is no pass.
func (g *guarded) run(t *testing.T, test runner.Test, s runner.Schedule, times int) (result *runner.Result) {
	lab := &runner.Runner{Test: test}
	defer lab.Close()
	s.Plan.Cold, s.Plan.FairFrom, s.Plan.MaxSteps = times == 1, runner.FairFrom, runner.MaxSteps
	for i := 0; i < times && (result == nil || result.Passed()); i++ {
		var err error
		result, err = lab.Run(t.Context(), s, runner.Verdict)
		require.NoError(t, err)
	}
	return result
}

func (g *guarded) test(name string, mode wire.Mode) runner.Test {
	test := g.Named(name).Test
	test.Mode = mode
	return test
}

func (g *guarded) passes(t *testing.T, test runner.Test, s runner.Schedule, times int) {
	result := g.run(t, test, s, times)
	if strings.Contains(result.Escape.Text, "pidfd_getfd") {
		t.Log("in this container, the test", result.Escape.Text)
		return
	}
	assert.True(t, result.Passed(), "%s, %s: %s%s", test.Name, test.Mode, result.Output, result.Escape.Text)
}

func (g *guarded) isStopped(t *testing.T, test runner.Test, why string) {
	result := g.run(t, test, runner.Schedule{}, 1)
	assert.Equal(t, sched.Escaped, result.End, "%s, %s: %s", test.Name, test.Mode, result.Output)
	assert.Contains(t, result.Escape.Text, why, "%s, %s", test.Name, test.Mode)
	assert.Nil(t, result.Fault, "%s, %s", test.Name, test.Mode)
}

var bothModes = []wire.Mode{wire.Controlled, wire.Native}

func TestGuard(t *testing.T) {
	server, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	require.NoError(t, err)
	defer server.Close()
	unix, err := net.ListenUnix("unix", &net.UnixAddr{Name: filepath.Join(t.TempDir(), "s")})
	require.NoError(t, err)
	defer unix.Close()
	victim := exec.Command("sleep", "600")
	require.NoError(t, victim.Start())
	stopVictim := func() error { return errors.Join(victim.Process.Signal(syscall.SIGTERM), victim.Wait()) }
	defer stopVictim() //nolint:errcheck // for a test that ends early
	g := newGuarded(t, fmt.Sprint("-port=", server.Addr().(*net.TCPAddr).Port), "-socket="+unix.Addr().String(), fmt.Sprint("-victim=", victim.Process.Pid))
	before := g.state(t)

	t.Run("every schedule starts from the preserved files", func(t *testing.T) {
		t.Setenv("GUARD_SETUP", "1")
		locked, err := os.Open(g.top + "/elsewhere/dear")
		require.NoError(t, err)
		defer locked.Close()
		require.NoError(t, syscall.Flock(int(locked.Fd()), syscall.LOCK_EX))
		for _, mode := range bothModes {
			for _, name := range []string{"TestChangesFiles", "TestChangesWhatSetupMade", "TestLocksAFile", "TestOwnSockets", "TestWatches", "TestPermissions"} {
				g.passes(t, g.test(name, mode), runner.Schedule{}, 3)
			}
		}
		g.passes(t, g.test("TestLater", wire.Controlled), runner.Schedule{Scope: sched.Scope{After: []string{"TestEarlier"}}}, 3)
		g.passes(t, g.test("TestSubprocessSeesTheView", wire.Controlled), runner.Schedule{Plan: sched.Plan{Limits: sched.Limits{Subprocesses: true}}}, 1)
	})
	t.Run("the rest is stopped, and is no failure", func(t *testing.T) {
		for name, why := range map[string]string{
			"TestStoppedInC":          "starts a subprocess",
			"TestSubprocess":          "starts a subprocess",
			"TestDials":               server.Addr().String(),
			"TestDialsInC":            server.Addr().String(),
			"TestDialsOnThread":       "", // the wait for the thread may be noticed first
			"TestDialsUnix":           unix.Addr().String(),
			"TestRawKill":             "sends a signal",
			"TestReadsWhatHasChanged": "dear.changed, which has changed",
		} {
			for _, mode := range bothModes {
				g.isStopped(t, g.test(name, mode), why)
			}
		}
		g.isStopped(t, g.test("TestFixedPort", wire.Native), "binds "+server.Addr().String())
	})
	t.Run("with no view the hooks stop it", func(t *testing.T) {
		for _, mode := range bothModes {
			test := g.test("TestOwnTempDir", mode)
			test.NoView = true
			g.passes(t, test, runner.Schedule{}, 2)
			for name, why := range map[string]string{"TestWritesHere": "changes dear", "TestSubprocess": "subprocess", "TestDials": "real server"} {
				test.Name = name
				g.isStopped(t, test, why)
			}
		}
	})
	t.Run("invented calls", func(t *testing.T) {
		g.passes(t, g.test("TestInventedFiles", wire.Controlled), runner.Schedule{}, 1)
		g.passes(t, g.test("TestInventedSystem", wire.Controlled), runner.Schedule{}, 1)
	})
	t.Run("a real set-up is taken down", func(t *testing.T) { checkRealSetup(t, g) })
	t.Run("random calls go as on the real files", func(t *testing.T) { checkRandomCalls(t, g) })

	assert.Equal(t, before, g.state(t))
	assert.ErrorContains(t, stopVictim(), "terminated")
	soon := time.Now().Add(20 * time.Millisecond)
	require.NoError(t, server.SetDeadline(soon))
	_, err = server.Accept()
	assert.ErrorIs(t, err, os.ErrDeadlineExceeded, "nothing has connected")
	require.NoError(t, unix.SetDeadline(soon.Add(20*time.Millisecond)))
	_, err = unix.Accept()
	assert.ErrorIs(t, err, os.ErrDeadlineExceeded, "nothing has connected")
}

func checkRealSetup(t *testing.T, g *guarded) {
	for name, end := range map[string]sched.End{"TestWritesHere": sched.Finished, "TestSubprocess": sched.Escaped} {
		for _, whole := range []bool{false, true} {
			test := g.test(name, wire.Late)
			test.Args = append(slices.Clip(test.Args), "-real-setup")
			lab := &runner.Runner{Test: test, Started: func(int) { assert.DirExists(t, g.top+"/package/rented") }}
			result, err := lab.Run(t.Context(), runner.Schedule{Plan: runner.WarmUp(0), Scope: sched.Scope{Whole: whole, Only: []string{name}}}, runner.Verdict)
			lab.Close()
			require.NoError(t, err)
			assert.Equal(t, end, result.End, result.Output)
			require.NoDirExists(t, g.top+"/package/rented", "%s, whole: %t", name, whole)
		}
	}
}

var callLine = regexp.MustCompile(`(?m)^call .*`)

func checkRandomCalls(t *testing.T, g *guarded) {
	calls := func(dir string, run func(*exec.Cmd) error) []string {
		output, err := os.Create(filepath.Join(t.TempDir(), "output"))
		require.NoError(t, err)
		defer output.Close()
		cmd := exec.Command(g.Test.Binary, "-test.run=TestRandomCalls", fmt.Sprint("-seeds=", *guardSeeds))
		cmd.Dir, cmd.Stdout, cmd.Env = dir, output, append(os.Environ(), "GORACE=atexit_sleep_ms=0")
		require.NoError(t, run(cmd))
		printed, err := os.ReadFile(output.Name())
		require.NoError(t, err)
		return callLine.FindAllString(string(printed), -1)
	}
	real := t.TempDir()
	putRandom(t, real)
	want := calls(real, (*exec.Cmd).Run)
	require.Greater(t, len(want), 40**guardSeeds)
	for _, dir := range []string{"package", "elsewhere"} { // preserved, and not
		got := calls(filepath.Join(g.top, dir), func(cmd *exec.Cmd) error {
			stopped, err := g.Test.RunInView(cmd)
			assert.Empty(t, stopped)
			return err
		})
		for i := range min(len(want), len(got)) {
			require.Equal(t, want[i], got[i], "in %s, after\n%s", dir, strings.Join(want[max(i-10, 0):i], "\n"))
		}
		require.Len(t, got, len(want))
	}
}

// BenchmarkGuard gives the cost of a private view, as a ratio to doing without.
func BenchmarkGuard(b *testing.B) {
	g := newGuarded(b)
	for _, c := range []struct {
		name, test string
		cold       bool
	}{{"process", "TestNothing", true}, {"no files", "TestNothing", false}, {"files", "TestOwnTempDir", false}} {
		b.Run(c.name, func(b *testing.B) {
			labs := [2]*runner.Runner{{Test: g.Named(c.test).Test}, {Test: g.Named(c.test).Test}}
			labs[1].NoView = true
			defer labs[0].Close()
			defer labs[1].Close()
			plan := runner.WarmUp(0)
			plan.Cold = c.cold
			var times [2][]time.Duration
			for b.Loop() {
				for i, lab := range labs {
					began := time.Now()
					result, err := lab.Run(b.Context(), runner.Schedule{Plan: plan}, runner.Verdict)
					times[i] = append(times[i], time.Since(began))
					require.NoError(b, err)
					require.True(b, result.Passed(), result.Output)
				}
			}
			median := func(i int) float64 { return float64(slices.Sorted(slices.Values(times[i]))[len(times[i])/2]) }
			b.ReportMetric(median(0)/median(1), "ratio")
			b.ReportMetric((median(0)-median(1))/1e3, "µs-more")
		})
	}
}
