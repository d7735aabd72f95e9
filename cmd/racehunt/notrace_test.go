//go:build linux

package main

import (
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/racehunt/racehunt/internal/runner/view"
)

// fileStates tells apart any two states of the files in a folder, but for those of racehunt's own.
func fileStates(t *testing.T, dir string) (all []string) {
	require.NoError(t, filepath.Walk(dir, func(path string, info fs.FileInfo, err error) error {
		if name := strings.TrimPrefix(path, dir); name == "/tmp" {
			return fs.SkipDir
		} else if err == nil {
			all = append(all, fmt.Sprint(name, info.Sys().(*syscall.Stat_t).Ctim))
		}
		return err
	}))
	return all
}

func TestKillsLeaveNoTrace(t *testing.T) {
	if !view.Available() {
		t.Skip("this system gives no private views")
	}
	r, elsewhere, out := newSoakRun(t, []string{"test", "-vet=off", "-time", "1h", "-workers", "2"}), t.TempDir(), t.TempDir()
	source, err := os.ReadFile("testdata/careless/careless_test.go")
	require.NoError(t, err)
	require.NoError(t, r.folder(".").Write("careless_test.go", source))
	require.NoError(t, r.folder(".").Write("small_test.go", []byte("package small\n")))
	require.NoError(t, r.folder(".").Write("ledger", []byte("dear")))
	for _, name := range []string{"TestEdit", "TestRename", "TestRemove"} {
		require.NoError(t, r.folder(".").Write("data/"+name, []byte("dear")))
		require.NoError(t, os.WriteFile(filepath.Join(elsewhere, name), []byte("dear"), 0o666))
	}
	t.Setenv("ELSEWHERE", elsewhere)
	state := func() []string { return append(fileStates(t, r.dir), fileStates(t, elsewhere)...) }
	before, random := state(), rand.New(rand.NewPCG(5, 6))

	for i := range sized(2, 200) {
		left, _ := filepath.Glob(filepath.Join(r.dir, "tmp", "*", "*", "output")) // by the run that was killed
		for _, output := range left {
			require.NoError(t, os.Remove(output))
		}
		cmd, output, ended := r.start(filepath.Join(out, fmt.Sprint(i)), r.with(), false)
		for !r.workerSays("has changed files") {
			select {
			case <-ended:
				t.Fatalf("the tests were not searched:\n%s", output)
			case <-time.After(5 * time.Millisecond):
			}
		}
		time.Sleep(time.Duration(random.Int64N(int64(500 * time.Millisecond))))
		require.NoError(t, cmd.Process.Signal([]os.Signal{syscall.SIGKILL, os.Interrupt, syscall.SIGKILL, syscall.SIGTERM}[i%4]))
		<-ended
		require.NotRegexp(t, "--- (FAIL|UNCONTROLLED)", output.String())
		require.Equal(t, before, state(), "after kill %d", i+1)
	}
}
