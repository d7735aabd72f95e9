//go:build unix

package main

import (
	"bytes"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/racehunt/racehunt/internal/runfolder"
	"github.com/racehunt/racehunt/internal/runfolder/summary"
)

// stop signals a run, and returns how long that took to end it.
func (r soakRun) stop(cmd *exec.Cmd, ended chan struct{}, signal os.Signal) time.Duration {
	sent := time.Now()
	_ = cmd.Process.Signal(signal) // it may have finished
	<-ended
	took := time.Since(sent)
	left, err := os.ReadDir(filepath.Join(r.dir, "tmp"))
	require.NoError(r, err)
	for _, file := range left { // the user's own go test leaves its folder if it is interrupted while it builds
		require.Regexp(r, `^go-build\d+$`, file.Name())
	}
	return took
}

// failing returns the tests that have a finding, in a folder that need not exist.
func (r soakRun) failing(out string) (tests []string) {
	if s, err := r.folder(out).Summary(); err == nil {
		for _, f := range s.Failures() {
			tests = append(tests, f.Test)
		}
	}
	slices.Sort(tests)
	return slices.Compact(tests)
}

// newPhasedRun is of testdata/phases. The function that it returns holds the tests in one phase, or in none.
func newPhasedRun(t *testing.T, args ...string) (r soakRun, holdIn func(phase string)) {
	r = newSoakRun(t, append([]string{"test", "-prove", "0", "-runs", "30", "-workers", "1", "-resume"}, args...))
	source, err := os.ReadFile("testdata/phases/phases_test.go")
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(filepath.Join(r.dir, "small_test.go"), source, 0o666))
	gates := t.TempDir()
	t.Setenv("GATES", gates)
	return r, func(phase string) {
		require.NoError(t, os.RemoveAll(gates))
		require.NoError(t, os.Mkdir(gates, 0o777))
		require.NoError(t, os.WriteFile(filepath.Join(gates, phase), nil, 0o666))
	}
}

// workerSays looks at what the workers print, since they can change no file.
func (r soakRun) workerSays(text string) bool {
	outputs, _ := filepath.Glob(filepath.Join(r.dir, "tmp", "*", "*", "output"))
	return slices.ContainsFunc(outputs, func(name string) bool {
		printed, _ := os.ReadFile(name) // the worker may have ended
		return bytes.Contains(printed, []byte(text))
	})
}

func isFile(name string) bool {
	_, err := os.Stat(name)
	return err == nil
}

func TestSignalLosesNoFailure(t *testing.T) {
	r, holdIn := newPhasedRun(t)
	for _, phase := range []string{"plain", "census", "teardown", "judging"} {
		holdIn(phase)
		cmd, output, ended := r.start("out", r.with(), false)
		for !r.workerSays("is held") && !isFile(filepath.Join(os.Getenv("GATES"), "held")) {
			select {
			case <-ended:
				t.Fatalf("the run never came to %s:\n%s", phase, output)
			case <-time.After(10 * time.Millisecond):
			}
		}
		require.Less(t, r.stop(cmd, ended, os.Interrupt), 4*time.Second, "a teardown's usual five seconds, in %s", phase)
		require.Equal(t, []string{"TestAlways", "TestOutside"}, r.failing("out"), "in %s:\n%s", phase, output)
		require.Contains(t, output.String(), "racehunt: building small\n")
		resumed := phase == "teardown" || phase == "judging"
		require.Equal(t, resumed, !strings.Contains(output.String(), "running go test -race"), "the plain run is not repeated")
	}
	interrupted, err := r.folder("out").Summary()
	require.NoError(t, err)
	require.Len(t, interrupted.Open, 1, "what was being judged is no finding yet")
	require.FileExists(t, r.folder("out").Path(interrupted.Open[0].Replay))
	holdIn("none")

	saved, err := r.folder("out").Read(runfolder.CheckpointFile)
	require.NoError(t, err)
	require.NoError(t, r.folder("out").Write(runfolder.CheckpointFile, bytes.Replace(saved, []byte(`"Next":`), []byte(`"Next":-5,"Was":`), 1)))
	cmd, output := r.command(t.Context(), r.with("-out", "out")...)
	require.Error(t, cmd.Run())
	require.Contains(t, output.String(), "checkpoint.json is damaged: it has been changed")
	require.NoError(t, r.folder("out").Write(runfolder.CheckpointFile, saved))

	s := r.complete("out", r.with())
	require.Len(t, s.Findings, 3)
	for _, f := range s.Findings {
		require.Equal(t, f.Test != "TestOutside", f.Replayable, f)
	}
}

func TestResumeWithALargerTimeout(t *testing.T) {
	r, holdIn := newPhasedRun(t, "-run", "TestSlow", "-plain=false")
	holdIn("census")
	cmd, output := r.command(t.Context(), r.with("-timeout", "1s", "-out", "out")...)
	require.Error(t, cmd.Run())
	require.Contains(t, output.String(), "raise -timeout")
	holdIn("none")
	require.Equal(t, summary.Pass, r.complete("out", r.with("-timeout", "10m")).Verdict)
}

// moreSoakTests add a failure in the census, subtests, a stall and a native run to soakTests.
const moreSoakTests = `package small

import (
	"os/exec"
	"sync/atomic"
	"testing"
	"time"
)

func TestAlways(t *testing.T) {
	t.Run("sound", TestSound)
	t.Run("broken", func(t *testing.T) { t.Error("it always fails") })
}

func TestAccepted(t *testing.T) { t.Error("known") }

func TestSleep(t *testing.T) {
	var done atomic.Bool
	go done.Store(true)
	if time.Sleep(time.Millisecond); !done.Load() {
		t.Error("not done")
	}
}

func TestOutside(t *testing.T) { _ = exec.Command("true").Run() }
`

func TestRandomSignals(t *testing.T) {
	if !*soakFull {
		t.Skip("make test-soak runs this")
	}
	r := newSoakRun(t, []string{"test", "-prove", "0", "-runs", "500", "-resume"})
	require.NoError(t, r.folder(".").Write("more_test.go", []byte(moreSoakTests)))
	require.NoError(t, r.folder(".").Write("racehunt.baseline", []byte(`small TestAccepted assert+plain TestAccepted: func TestAccepted(t *testing.T) { t.Error("known") }`)))
	r.complete("built", r.with("-run", "OneSchedule")) // so that the standard library's build does not count
	began := time.Now()
	require.Len(t, r.complete("whole", r.with()).Accepted, 1)
	length, random := time.Since(began), rand.New(rand.NewPCG(3, 4))

	var times []time.Duration
	building, finished := 0, 0
	for len(times) < 50 {
		before := r.failing("out")
		cmd, output, ended := r.start("out", r.with(), false)
		select {
		case <-time.After(time.Duration(random.Int64N(int64(length) * 2 / 3))):
			times = append(times, r.stop(cmd, ended, []os.Signal{os.Interrupt, syscall.SIGTERM}[len(times)%2]))
			t.Logf("signal %d took %v", len(times), times[len(times)-1])
		case <-ended:
		}
		require.NotContains(t, output.String(), "goroutine 1 [")
		require.Subset(t, r.failing("out"), before, output.String())
		require.Subset(t, r.failing("whole"), r.failing("out"), output.String())
		if !bytes.Contains(output.Bytes(), []byte("schedule")) {
			building++
		}
		if s, err := r.folder("out").Summary(); err == nil && !s.Unfinished {
			r.requireSameResult("whole", "out")
			require.NoError(t, os.RemoveAll(r.folder("out").Dir))
			finished++
		}
	}
	r.complete("out", r.with())
	r.requireSameResult("whole", "out")
	slices.Sort(times)
	t.Logf("%d signals, %d before the search; %d resumed runs equal the whole one; stopping took %v at the median and %v at most",
		len(times), building, finished+1, times[len(times)/2], times[len(times)-1])
	require.Less(t, times[len(times)-1], 2*time.Second)
}
