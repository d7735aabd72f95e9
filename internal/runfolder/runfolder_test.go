package runfolder

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestOneHolderAtATime(t *testing.T) {
	dir := t.TempDir()
	first, err := Hold(dir)
	require.NoError(t, err)
	first.Reserve()
	_, err = Hold(dir)
	require.ErrorIs(t, err, ErrTaken)

	first.Close()
	left, err := os.ReadDir(dir)
	require.NoError(t, err)
	require.Empty(t, left)
	_, err = Claim(dir)
	require.NoError(t, err)
	_, err = Claim(dir)
	require.ErrorIs(t, err, ErrTaken)
}

func TestOthersFilesAreLeftAlone(t *testing.T) {
	for _, name := range append([]string{lockFile, reserveFile}, runFiles...) {
		const mine = `{"version": 1}`
		f := &Folder{Dir: t.TempDir()}
		require.NoError(t, f.Write(name, []byte(mine)))
		_, err := Claim(f.Dir)
		require.ErrorContains(t, err, name+" is in the way")
		left, err := os.ReadDir(f.Dir)
		require.NoError(t, err)
		require.Len(t, left, 1)
		text, err := f.Read(name)
		require.NoError(t, err)
		require.Equal(t, mine, string(text))
	}
}

func TestReleaseLeavesWhatItFound(t *testing.T) {
	empty := t.TempDir()
	for _, dir := range []string{filepath.Join(empty, "new"), empty} {
		f, err := Claim(dir)
		require.NoError(t, err)
		f.Release()
		left, err := os.ReadDir(empty)
		require.NoError(t, err)
		require.Empty(t, left)
	}
}

func TestSummaryOfAnotherVersion(t *testing.T) {
	f := &Folder{Dir: t.TempDir()}
	require.NoError(t, f.Write(SummaryFile, []byte(`{"version": 2, "tests": "changed"}`)))
	_, err := f.Summary()
	require.ErrorContains(t, err, "format version 2")
	require.NoError(t, f.Write(SummaryFile, []byte(`{"version": 1, "tes`)))
	_, err = f.Summary()
	require.ErrorContains(t, err, "damaged")
}

func windows(from, to int) (lines []byte) {
	for i := from; i < to; i++ {
		lines = fmt.Appendf(lines, `{"tool":"t%d","lookups":1,"schedule":%d,"padding":"%0900d"}`+"\n", i%3, i, i)
	}
	return lines
}

func TestResumedLogHasTheSameBytes(t *testing.T) {
	const total = 700 // three members
	whole, resumed := &Folder{Dir: t.TempDir()}, &Folder{Dir: t.TempDir()}
	want, err := whole.NewTransientLog()
	require.NoError(t, err)
	require.NoError(t, want.Add(windows(0, total)))
	require.NoError(t, want.Close())
	wantBytes, err := os.ReadFile(whole.Path(TransientsFile))
	require.NoError(t, err)

	for marked, killed := range map[int]int{0: 300, 1: 1, 100: total, 276: 277, 277: 600, 400: 450, total: total} {
		log, err := resumed.NewTransientLog()
		require.NoError(t, err)
		require.NoError(t, log.Add(windows(0, marked)))
		mark, err := log.Mark()
		require.NoError(t, err)
		require.NoError(t, log.Add(windows(marked, killed)))
		require.NoError(t, log.file.Close())

		text, err := json.Marshal(mark)
		require.NoError(t, err)
		mark = nil
		require.NoError(t, json.Unmarshal(text, &mark))
		log, err = resumed.ResumeTransientLog(mark)
		require.NoError(t, err)
		require.NoError(t, log.Add(windows(marked, total)))
		require.NoError(t, log.flush())
		require.NoError(t, log.file.Close())
		got, err := os.ReadFile(resumed.Path(TransientsFile))
		require.NoError(t, err)
		require.Equal(t, wantBytes, got)
		require.Equal(t, want.Misses(), log.Misses())
	}
}

func TestLogThatLostItsEndIsRefused(t *testing.T) {
	f := &Folder{Dir: t.TempDir()}
	log, err := f.NewTransientLog()
	require.NoError(t, err)
	require.NoError(t, log.Add(windows(0, 400)))
	mark, err := log.Mark()
	require.NoError(t, err)
	require.NoError(t, log.Close())
	require.NoError(t, os.Truncate(f.Path(TransientsFile), mark.Size-1))
	_, err = f.ResumeTransientLog(mark)
	require.ErrorContains(t, err, "lost its end")
}

func TestFailedLogGivesNoMark(t *testing.T) {
	log, err := (&Folder{Dir: t.TempDir()}).NewTransientLog()
	require.NoError(t, err)
	require.NoError(t, log.file.Close()) // so that writes fail
	require.Error(t, log.Add(windows(0, 400)))
	_, err = log.Mark()
	require.Error(t, err, "a checkpoint would count lines that were lost")
}
