package main

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/racehunt/racehunt/internal/runfolder"
	"github.com/racehunt/racehunt/internal/runfolder/summary"
)

var soakFull = flag.Bool("soak.full", false, "use the counts of make test-soak, and 20 kills")

// sized picks a count for make test or for make test-soak.
func sized[T any](quick, full T) T {
	if *soakFull {
		return full
	}
	return quick
}

// soakCases are runs with a fixed seed and count, to be done in parts.
func soakCases() map[string][]string {
	return map[string][]string{
		"passing": {"-scenario", "subagent", "-iters", sized("200k", "2M")},
		"faulty":  {"-scenario", "subagent", "-variant", "faulty", "-keep-going", "-runs", sized("60", "5k")},
		"tests":   {"test", "-prove", "0", "-keep-going", "-runs", sized("300", "50k"), "."},
	}
}

const soakTests = `package small

import (
	"sync"
	"sync/atomic"
	"testing"
)

func twice(f func()) {
	var wg sync.WaitGroup
	wg.Go(f)
	wg.Go(f)
	wg.Wait()
}

func TestLostUpdate(t *testing.T) {
	var n atomic.Int32
	twice(func() { n.Store(n.Load() + 1) })
	if n.Load() != 2 {
		t.Fatal("an update was lost")
	}
}

func TestSound(t *testing.T) {
	var n atomic.Int32
	twice(func() { n.Add(1) })
	if n.Load() != 2 {
		t.Fatal("an update was lost")
	}
}

func TestOneSchedule(t *testing.T) {}

func TestSkipped(t *testing.T) { t.Skip() }
`

// A soakRun starts racehunt, with one set of flags, in a module of its own.
type soakRun struct {
	*testing.T
	dir  string
	args []string
}

func newSoakRun(t *testing.T, args []string) soakRun {
	r := soakRun{t, t.TempDir(), append(slices.Clip(args), "-seed", "7", "-date", "2026-06-01")}
	require.NoError(t, os.WriteFile(filepath.Join(r.dir, "go.mod"), []byte("module small\n\ngo 1.26\n"), 0o666))
	require.NoError(t, os.WriteFile(filepath.Join(r.dir, "small_test.go"), []byte(soakTests), 0o666))
	require.NoError(t, os.Mkdir(filepath.Join(r.dir, "tmp"), 0o777))
	return r
}

func (r soakRun) command(ctx context.Context, args ...string) (*exec.Cmd, *bytes.Buffer) {
	cmd, output := exec.CommandContext(ctx, "racehunt", args...), new(bytes.Buffer)
	cmd.Dir, cmd.Stdout, cmd.Stderr = r.dir, output, output
	cmd.Env = append(os.Environ(), "GITHUB_ACTIONS=", "GITHUB_STEP_SUMMARY=", "TMPDIR="+filepath.Join(r.dir, "tmp"))
	return cmd, output
}

func (r soakRun) with(more ...string) []string { return slices.Concat(r.args, more) }

func (r soakRun) folder(out string) *runfolder.Folder {
	return &runfolder.Folder{Dir: filepath.Join(r.dir, out)}
}

// complete runs a command that must do all that it is asked.
func (r soakRun) complete(out string, args []string) *summary.Summary {
	cmd, output := r.command(r.Context(), append(args, "-out", out)...)
	_ = cmd.Run() // the status is checked below
	s, err := r.folder(out).Summary()
	require.NoError(r, err, output)
	require.Empty(r, s.Reason, output)
	require.Equal(r, s.ExitStatus(), cmd.ProcessState.ExitCode(), output)
	return s
}

// start starts a run, and if asked waits until it has saved more work or has ended.
func (r soakRun) start(out string, args []string, wait bool) (cmd *exec.Cmd, output *bytes.Buffer, ended chan struct{}) {
	saved := func() int {
		if s, err := r.folder(out).Summary(); err == nil {
			return s.Schedules
		}
		return 0
	}
	before := saved()
	cmd, output = r.command(r.Context(), append(args, "-out", out)...)
	require.NoError(r, cmd.Start())
	ended = make(chan struct{})
	go func() { _ = cmd.Wait(); close(ended) }()
	for wait && saved() <= before {
		select {
		case <-ended:
			wait = false
		case <-time.After(10 * time.Millisecond):
		}
	}
	return cmd, output, ended
}

// requireSameResult compares all that a seed and a count fix. A merge may keep
// a smaller replay than one run does.
func (r soakRun) requireSameResult(want, got string) {
	essence := func(out string) (*summary.Summary, []byte) {
		s, err := r.folder(out).Summary()
		require.NoError(r, err)
		s.Seconds, s.Command = 0, ""
		for i := range s.Tests {
			s.Tests[i].Seconds, s.Tests[i].Saturated = 0, false
		}
		for i, f := range s.Findings {
			require.True(r, f.Replayable)
			require.FileExists(r, r.folder(out).Path(f.Replay))
			s.Findings[i] = summary.Finding{Test: f.Test, Kind: f.Kind, Signature: f.Signature, Schedule: f.Schedule, Repeats: f.Repeats}
		}
		// A run that was stopped has also written the plain run's failure, which has no replay.
		replays, err := filepath.Glob(r.folder(out).Path("findings/*/replay.json"))
		require.NoError(r, err)
		require.Len(r, replays, len(s.Findings))
		log, err := os.ReadFile(r.folder(out).Path(runfolder.TransientsFile))
		require.Equal(r, s.Misses == nil, errors.Is(err, fs.ErrNotExist))
		return s, log
	}
	wanted, wantedLog := essence(want)
	gotten, gottenLog := essence(got)
	require.Equal(r, wanted, gotten)
	require.True(r, bytes.Equal(wantedLog, gottenLog), "the transient logs differ")
	require.Positive(r, wanted.Transients+int64(len(wanted.Findings)), "there was nothing to compare")
	r.Logf("digest %s, %d schedules, %d iterations, %d transients, %d findings",
		wanted.Digest, wanted.Schedules, wanted.Iters, wanted.Transients, len(wanted.Findings))
}

func TestPartsEqualOneRun(t *testing.T) {
	for name, args := range soakCases() {
		t.Run(name, func(t *testing.T) {
			r := newSoakRun(t, args)
			whole := r.complete("whole", r.with())
			t.Run("shards", func(t *testing.T) { soakRun{t, r.dir, r.args}.inShards() })
			t.Run("killed", func(t *testing.T) {
				soakRun{t, r.dir, r.args}.withKills(sized(2, 20), time.Duration(whole.Seconds*float64(time.Second)))
			})
		})
	}
}

func (r soakRun) inShards() {
	merge := []string{"merge"}
	for i := range 4 {
		out := fmt.Sprint("shard", i)
		r.complete(out, r.with("-shard", fmt.Sprint(i, "/4")))
		merge = append(merge, out)
	}
	r.complete("merged", merge)
	r.requireSameResult("whole", "merged")
}

// withKills has half of them come at any time from the start, and half after a checkpoint.
func (r soakRun) withKills(kills int, length time.Duration) {
	random, args := rand.New(rand.NewPCG(1, 2)), r.with("-resume", "-workers", "1")
	landed, reached := 0, 0
	for i := range kills {
		cmd, _, ended := r.start("killed", args, i%2 == 0)
		time.Sleep(time.Duration(random.Int64N(int64(length) / int64(kills))))
		_ = cmd.Process.Kill() // it may have finished
		<-ended
		s, err := r.folder("killed").Summary()
		require.NoError(r, err)
		if s.Unfinished {
			require.NotEqual(r, summary.Pass, s.Verdict)
			landed, reached = landed+1, s.Schedules
		}
	}
	r.Logf("%d of %d kills came before the end, the last after %d schedules", landed, kills, reached)
	r.complete("killed", r.with("-resume"))
	r.requireSameResult("whole", "killed")
	require.NoFileExists(r, r.folder("killed").Path(runfolder.CheckpointFile))
}

func TestInterruptedRunKeepsItsWork(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("there is no SIGTERM to send")
	}
	r := newSoakRun(t, []string{"-scenario", "subagent", "-time", "1h"})
	stop := func(cmd *exec.Cmd, output *bytes.Buffer, ended chan struct{}) *summary.Summary {
		require.NoError(t, cmd.Process.Signal(syscall.SIGTERM))
		<-ended
		require.Equal(t, 2, cmd.ProcessState.ExitCode(), output)
		require.Contains(t, output.String(), "INCOMPLETE")
		s, err := r.folder("out").Summary()
		require.NoError(t, err)
		require.Equal(t, "interrupted", s.Reason)
		return s
	}
	refused := func(why string, args ...string) {
		cmd, output := r.command(t.Context(), append(args, "-out", "out")...)
		require.Error(t, cmd.Run())
		require.Equal(t, 2, cmd.ProcessState.ExitCode())
		require.Contains(t, output.String(), why)
	}

	cmd, output, ended := r.start("out", r.with(), true)
	refused("still going in another process", r.with("-resume")...)
	first := stop(cmd, output, ended)
	refused("add -resume", r.with()...)
	refused("it has -seed 7 instead of -seed 8", r.with("-resume", "-seed", "8")...)
	refused("it has no -keep-going instead of -keep-going", r.with("-resume", "-keep-going")...)
	refused("it has no -shard instead of -shard 0/2", r.with("-resume", "-shard", "0/2")...)

	second := stop(r.start("out", strings.Fields("-scenario subagent -time 1h -resume -workers 1"), true))
	require.EqualValues(t, 7, second.Seed)
	require.Greater(t, second.Seconds, first.Seconds+0.9, "the time before counts")
	require.Greater(t, second.Transients, first.Transients)

	file, err := os.Open(r.folder("out").Path(runfolder.TransientsFile))
	require.NoError(t, err)
	defer file.Close()
	text, err := gzip.NewReader(file)
	require.NoError(t, err)
	lines, err := io.ReadAll(text)
	require.NoError(t, err)
	var lookups int64
	for line := range strings.Lines(string(lines)) {
		var n int64
		_, after, _ := strings.Cut(line, `"lookups":`)
		_, err := fmt.Sscanf(after, "%d", &n)
		require.NoError(t, err)
		lookups += n
	}
	require.Equal(t, second.Transients, lookups)

	left, err := os.ReadDir(filepath.Join(r.dir, "tmp"))
	require.NoError(t, err)
	require.Empty(t, left)
}
