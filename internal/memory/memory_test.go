package memory

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"
)

func effort(n int) Record { return Record{Efforts: map[string]Effort{"TestA": {Schedules: n}}} }

func TestAnyDamageForgetsARecord(t *testing.T) {
	dir := t.TempDir()
	Open(dir).Keep("key", effort(1000))
	require.Equal(t, effort(1000), Open(dir).Record("key"))
	assert.Zero(t, Open(dir).Record("other"))

	file := filepath.Join(dir, Digest("key")+".memory")
	data, err := os.ReadFile(file)
	require.NoError(t, err)
	for i := range data {
		data[i] ^= 1
		require.NoError(t, os.WriteFile(file, data, 0o666))
		require.Zero(t, Open(dir).Record("key"), "byte %d", i)
		data[i] ^= 1
	}
}

func TestWritersAtOnceLeaveOneRecordOrNone(t *testing.T) {
	dir := t.TempDir()
	var group errgroup.Group
	for n := range 8 {
		group.Go(func() error { Open(dir).Keep("key", effort(n)); return nil })
	}
	require.NoError(t, group.Wait())
	assert.Less(t, Open(dir).Record("key").Schedules(), 8)
}

func TestOnlyTheLatestReplaysAreTried(t *testing.T) {
	dir := t.TempDir()
	store := Open(dir)
	for n := range maxReplays + 1 {
		store.KeepReplay("key", fmt.Sprint(n), fmt.Append(nil, n))
	}
	store.KeepReplay("key", "1", []byte("again"))
	require.NoError(t, os.Chtimes(filepath.Join(dir, Digest("key")+"-"+Digest("0")+".memory"), time.Time{}, time.Now().Add(-time.Hour)))
	replays := Open(dir).Replays("key")
	assert.Len(t, replays, maxReplays)
	assert.Contains(t, replays, []byte("again"))
	assert.NotContains(t, replays, []byte("0"))
	assert.Empty(t, Open(dir).Replays("other"))
}

func TestOnlyItsOwnOldFilesAreRemoved(t *testing.T) {
	dir := t.TempDir()
	Open(dir).Keep("key", effort(1))
	own, foreign := filepath.Join(dir, Digest("key")+".memory"), filepath.Join(dir, "notes.memory")
	require.NoError(t, os.WriteFile(foreign, nil, 0o666))
	for _, file := range []string{own, foreign} {
		require.NoError(t, os.Chtimes(file, time.Time{}, time.Now().Add(-2*unusedFor)))
	}
	Open(dir)
	assert.NoFileExists(t, own)
	assert.FileExists(t, foreign)
}
