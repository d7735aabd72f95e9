package build

import (
	"os"
	"path/filepath"
	"testing"
	"testing/fstest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/racehunt/racehunt/internal"
)

var oneFile = map[string][]byte{"a/b.go": []byte("package b")}

func entry(t *testing.T, key string) (dir string, filled bool) {
	dir, err := cached("std", key, func(dir string) error {
		filled = true
		return writeFiles(dir, oneFile)
	})
	require.NoError(t, err)
	return dir, filled
}

func TestDamagedEntryIsMadeAgain(t *testing.T) {
	t.Setenv("RACEHUNT_CACHE", t.TempDir())
	dir, _ := entry(t, "key")
	file := filepath.Join(dir, "a/b.go")
	for name, damage := range map[string]func() error{
		"truncated": func() error { return os.Truncate(file, 3) },
		"changed":   func() error { return os.WriteFile(file, []byte("package c"), 0o666) },
		"removed":   func() error { return os.Remove(file) },
		"unsealed":  func() error { return os.Remove(filepath.Join(dir, sealFile)) },
	} {
		_, filled := entry(t, "key")
		assert.False(t, filled)
		require.NoError(t, damage())
		_, filled = entry(t, "key")
		assert.True(t, filled, name)
		text, err := os.ReadFile(file)
		require.NoError(t, err)
		assert.Equal(t, "package b", string(text))
	}
}

func TestTrimRemovesOnlyOldEntries(t *testing.T) {
	root := t.TempDir()
	t.Setenv("RACEHUNT_CACHE", root)
	old, _ := entry(t, "old")
	recent, _ := entry(t, "recent")
	users := filepath.Join(root, "std-notes")
	require.NoError(t, writeFiles(users, oneFile))
	for _, dir := range []string{old, users} {
		require.NoError(t, os.Chtimes(dir, time.Time{}, time.Now().Add(-2*unusedFor)))
	}
	entry(t, "new")
	assert.NoDirExists(t, old)
	assert.DirExists(t, recent)
	assert.DirExists(t, users)
}

func TestSplitGOFLAGS(t *testing.T) {
	flags, err := splitGOFLAGS(` "-ldflags=-X 'a.b=c d'" --short	'-tags=a b' -run=it's` + "\n")
	require.NoError(t, err)
	assert.Equal(t, []Flag{{"ldflags", "-X 'a.b=c d'"}, {"short", "true"}, {"tags", "a b"}, {"run", "it's"}}, flags)
	for _, bad := range []string{`-tags="a b"`, `'-short`, `''`} {
		_, err := splitGOFLAGS(bad)
		assert.ErrorContains(t, err, "which is no flag", bad)
	}
}

func FuzzSplitGOFLAGS(f *testing.F) {
	f.Add(`'-ldflags=-s -w' -v`)
	f.Fuzz(func(t *testing.T, text string) {
		flags, _ := splitGOFLAGS(text)
		for _, flag := range flags {
			again, _ := ParseFlag(flag.String())
			require.Equal(t, flag, again)
		}
	})
}

func TestShapingKeepsWhatAReplayNeeds(t *testing.T) {
	o := Options{GoFlags: []Flag{{"tags", "a"}, {"gcflags", "x=-l"}, {"p", "1"}, {"mod", "mod"}, {"tags", "b"}, {"gcflags", "y=-N"}, {"mod", ""}}}
	assert.Equal(t, []string{"-gcflags=x=-l", "-tags=b", "-gcflags=y=-N"}, words(o.Shaping()))
}

func TestSumCoversTheEngine(t *testing.T) {
	sum := func(changed string) string {
		tree, s := fstest.MapFS{}, NewSum()
		for _, name := range []string{"overlay/hooks.go", "overlay/_std/sync/racehunt.go", "search/search.go", "overlay/overlay_test.go"} {
			text, err := internal.Source.ReadFile(name)
			require.NoError(t, err)
			if name == changed {
				text = append(text, '\n')
			}
			tree[name] = &fstest.MapFile{Data: text}
		}
		require.NoError(t, s.AddProgram(tree))
		return s.String()
	}
	assert.NotEqual(t, sum(""), sum("overlay/hooks.go"))
	assert.NotEqual(t, sum(""), sum("overlay/_std/sync/racehunt.go"))
	assert.NotEqual(t, sum(""), sum("search/search.go"))
	assert.Equal(t, sum(""), sum("overlay/overlay_test.go"))
}

func TestAnErrorBeginsWithItsCause(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "go.mod"), []byte("module app\ngo 1.26\nrequire example.com/absent v1.0.0\n"), 0o666))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "app.go"), []byte(`package app; import _ "example.com/absent"`), 0o666))
	toolchain, err := Find(t.Context(), dir, "GOPROXY=off", "GOFLAGS=-mod=mod")
	require.NoError(t, err)
	_, err = toolchain.run(t.Context(), "build")
	require.ErrorContains(t, err, "GOPROXY=off")
	assert.NotContains(t, err.Error(), "downloading")
}
