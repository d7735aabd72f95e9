package host

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAScratchForAKeyKeepsItsPathButIsNeverShared(t *testing.T) {
	t.Setenv("GOTMPDIR", t.TempDir())
	open := func() *Scratch {
		s, err := NewScratchFor("shop")
		require.NoError(t, err)
		t.Cleanup(s.Close)
		return s
	}
	first := open()
	assert.NotEqual(t, first.Dir, open().Dir)
	first.Close()
	assert.Equal(t, first.Dir, open().Dir)
}
