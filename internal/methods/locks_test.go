package methods

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/racehunt/racehunt/internal/worker/wire"
)

func TestPlainLockingIsReadFromTheSource(t *testing.T) {
	const code = `package p
func a() {
	x.mu.Lock()
	if early {
		x.mu.Unlock()
		return // released
	}
	y.mu.RLock()
	y.mu.RUnlock()
	n++ // held
	x.mu.Unlock()
	n++ // released
	x.mu.Lock()
	defer x.mu.Unlock()
	n++ // held
	go func() {
		n++ // unknown
	}()
}
func c() { x.mu.Lock(); n++; x.mu.Unlock() } // held
func b() {
	if shared {
		x.Lock()
	}
	x.Block()
	n++ // unknown
}`
	file := filepath.Join(t.TempDir(), "p.go")
	require.NoError(t, os.WriteFile(file, []byte(code), 0o600))
	for i, line := range strings.Split(code, "\n") {
		if _, want, marked := strings.Cut(line, "// "); marked {
			takes, holds := locksAt(wire.Frame{File: file, Line: i + 1})
			assert.Equal(t, []bool{want != "unknown", want == "held"}, []bool{takes, holds}, "line %d", i+1)
		}
	}
}
