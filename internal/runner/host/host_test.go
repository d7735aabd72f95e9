package host

import (
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestOnlyAbandonedScratchIsSwept(t *testing.T) {
	parent := t.TempDir()
	t.Setenv("GOTMPDIR", parent)
	var made [3]*Scratch
	users := filepath.Join(parent, scratchPrefix+"notes")
	require.NoError(t, os.Mkdir(users, 0o777))
	for i := range made {
		if i == 2 {
			require.NoError(t, made[1].lock.Close()) // as the system does for a process that is killed
		}
		var err error
		made[i], err = NewScratch()
		require.NoError(t, err)
		defer made[i].Close()
	}
	assert.DirExists(t, made[0].Dir)
	assert.NoDirExists(t, made[1].Dir)
	left, err := os.ReadDir(users)
	require.NoError(t, err)
	assert.Empty(t, left)
}

// metered returns workers whose sizes, in MiB, follow the slice.
func metered(limit uint64, sizes []uint64) (meters []*Meter) {
	b := &budget{bytes: func() uint64 { return limit << 20 }, resident: func(pid int) uint64 { return sizes[pid] << 20 }, meters: map[*Meter]bool{}}
	for pid := range sizes {
		meters = append(meters, b.add(pid))
	}
	return meters
}

func TestWorkersShareTheLimit(t *testing.T) {
	sizes := []uint64{600, 50, 50, 50}
	m := metered(768, sizes)
	assert.Empty(t, m[0].Excess(), "the others leave room")
	sizes[1] = 150
	assert.Contains(t, m[0].Excess(), "took 600 MiB of the 768 MiB of memory that workers may use here together (lower -workers)")
	assert.Empty(t, m[1].Excess(), "it is within its share")
	m[1].Close()
	assert.Empty(t, m[0].Excess())
	assert.Regexp(t, "800 MiB.*here$", metered(768, []uint64{800})[0].Excess())
}

func TestOnlyGrowthBloats(t *testing.T) {
	for _, c := range []struct{ limit, size, allowed uint64 }{{768, 300, 96}, {64_000, 30, 256}, {64_000, 900, 900}} {
		sizes := []uint64{c.size, 0}
		m := metered(c.limit, sizes)[0]
		assert.False(t, m.Bloated())
		sizes[0] += c.allowed
		assert.False(t, m.Bloated())
		sizes[0]++
		assert.True(t, m.Bloated())
	}
}

func TestResidentFollowsTheProcess(t *testing.T) {
	m := NewMeter(os.Getpid())
	defer m.Close()
	before, held := m.Resident(), make([]byte, 32<<20)
	for i := range held {
		held[i] = 1
	}
	assert.Greater(t, m.Resident(), before+24<<20)
	assert.Empty(t, m.Excess())
	runtime.KeepAlive(held)
}
