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
	"github.com/racehunt/racehunt/internal/summary"
)

var soakFull = flag.Bool("soak.full", false, "use the counts of make test-soak, and 20 kills")

// sized picks a count for make test or for make test-soak.
func sized(quick, full string) string {
	if *soakFull {
		return full
	}
	return quick
}

// soakCases are runs with a fixed seed and count, to be done in parts.
func soakCases() map[string][]string {
	return map[string][]string{
		"passing": {"-scenario", "subagent", "-iters", sized("60k", "3M")},
		"faulty":  {"-scenario", "subagent", "-variant", "faulty", "-keep-going", "-runs", sized("60", "6k")},
		"tests":   {"test", "-keep-going", "-runs", sized("300", "40k"), "."},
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
	r := soakRun{t, t.TempDir(), append(slices.Clip(args), "-seed", "7")}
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

// start returns once the run has a checkpoint, newer than any before, or has ended.
func (r soakRun) start(out string, args []string) (cmd *exec.Cmd, output *bytes.Buffer, ended chan struct{}) {
	file, begun := r.folder(out).Path(runfolder.CheckpointFile), time.Now()
	cmd, output = r.command(r.Context(), append(args, "-out", out)...)
	require.NoError(r, cmd.Start())
	ended = make(chan struct{})
	go func() { _ = cmd.Wait(); close(ended) }()
	for {
		if info, err := os.Stat(file); err == nil && info.ModTime().After(begun) {
			return cmd, output, ended
		}
		select {
		case <-ended:
			return cmd, output, ended
		case <-time.After(10 * time.Millisecond):
		}
	}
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
			_, err := os.Stat(r.folder(out).Path(f.Replay))
			require.NoError(r, err)
			s.Findings[i] = summary.Finding{Test: f.Test, Kind: f.Kind, Signature: f.Signature, Schedule: f.Schedule, Repeats: f.Repeats}
		}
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

func TestShardsMergeIntoOneRun(t *testing.T) {
	for name, args := range soakCases() {
		t.Run(name, func(t *testing.T) {
			r := newSoakRun(t, args)
			r.complete("whole", r.with())
			merge := []string{"merge"}
			for i := range 4 {
				out := fmt.Sprint("shard", i)
				r.complete(out, r.with("-shard", fmt.Sprint(i, "/4"), "-workers", "1"))
				merge = append(merge, out)
			}
			r.complete("merged", merge)
			r.requireSameResult("whole", "merged")
		})
	}
}

func TestKilledRunResumes(t *testing.T) {
	cases, kills := soakCases(), 20
	if !*soakFull {
		cases, kills = map[string][]string{"passing": {"-scenario", "subagent", "-iters", "400k"}}, 3
	}
	for name, args := range cases {
		t.Run(name, func(t *testing.T) {
			r, random := newSoakRun(t, args), rand.New(rand.NewPCG(1, 2))
			started := time.Now()
			r.complete("whole", r.with())
			// Half the kills come at any time from the start, and half after a checkpoint.
			span, landed, reached := time.Since(started)/time.Duration(kills), 0, 0
			for i := range kills {
				var cmd *exec.Cmd
				ended := make(chan struct{})
				if i%2 == 0 {
					cmd, _, ended = r.start("killed", r.with("-resume"))
				} else {
					cmd, _ = r.command(t.Context(), r.with("-resume", "-out", "killed")...)
					require.NoError(t, cmd.Start())
					go func() { _ = cmd.Wait(); close(ended) }()
				}
				time.Sleep(time.Duration(random.Int64N(int64(span))))
				_ = cmd.Process.Kill() // it may have finished
				<-ended
				s, err := r.folder("killed").Summary()
				require.NoError(t, err)
				if s.Unfinished {
					require.NotEqual(t, summary.Pass, s.Verdict)
					landed++
				}
				require.GreaterOrEqual(t, s.Schedules, reached, "work was lost")
				reached = s.Schedules
			}
			t.Logf("%d of %d kills came before the end; the last after %d schedules", landed, kills, reached)
			r.complete("killed", r.with("-resume"))
			r.requireSameResult("whole", "killed")
			require.NoFileExists(t, r.folder("killed").Path(runfolder.CheckpointFile))
		})
	}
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

	cmd, output, ended := r.start("out", r.with())
	refused("still going in another process", r.with("-resume")...)
	first := stop(cmd, output, ended)
	refused("add -resume", r.with()...)
	refused("it has -seed 7 instead of -seed 8", r.with("-resume", "-seed", "8")...)
	refused("it has no -keep-going instead of -keep-going", r.with("-resume", "-keep-going")...)
	refused("it has no -shard instead of -shard 0/2", r.with("-resume", "-shard", "0/2")...)

	second := stop(r.start("out", strings.Fields("-scenario subagent -time 1h -resume -workers 1")))
	require.EqualValues(t, 7, second.Seed)
	require.Greater(t, second.Seconds, first.Seconds+0.9, "the time before counts")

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
