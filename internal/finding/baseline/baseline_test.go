package baseline

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/racehunt/racehunt/internal/sched"
	"github.com/racehunt/racehunt/internal/worker/wire"
)

const sample = header + `# Ana is on this one.
shop  *  race  Add: c.n++; Len: return c.n
shop  TestCafé  assert+stall  TestCafé: t.Fatal("# not done")
shop  TestHang  deadlock
# The end.
`

func load(t *testing.T, text string) (File, error) {
	path := filepath.Join(t.TempDir(), Name)
	require.NoError(t, os.WriteFile(path, []byte(text), 0o666))
	return Load(path, false)
}

func TestFilesReadAlikeHoweverTheyAreSaved(t *testing.T) {
	windows := strings.ReplaceAll(sample, "\n", "\r\n")
	wide := func(order unicode.Endianness) string {
		text, err := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(windows)
		require.NoError(t, err)
		return text
	}
	for name, text := range map[string]string{
		"clean": sample, "CRLF": windows, "BOM": "\ufeff" + sample, "no last newline": strings.TrimSpace(sample),
		"tabs": strings.ReplaceAll(sample, "  ", "\t"), "UTF-16LE": wide(unicode.LittleEndian), "UTF-16BE": wide(unicode.BigEndian),
	} {
		f, err := load(t, text)
		require.NoError(t, err, name)
		assert.Len(t, f.Entries, 3, name)
		assert.Equal(t, sample, string(f.Bytes()), name)
	}
}

func TestACommentGoesWithItsEntry(t *testing.T) {
	f, err := load(t, sample)
	require.NoError(t, err)
	f.Entries = append(f.Entries, Entry{Package: "api", Test: "TestNew", Kind: sched.Panic}, f.Entries[0])
	assert.Equal(t, strings.Replace(sample, "# Ana", "api  TestNew  panic\n# Ana", 1), string(f.Bytes()))
	f.Entries = f.Entries[1:3]
	assert.NotContains(t, string(f.Bytes()), "Ana")
}

func TestAnyLineOfCodeReadsBack(t *testing.T) {
	for _, where := range []string{"", "f:  a\t b ", "f: \x1b[2J\n# x", "f: \xff\u00a0\u2028", strings.Repeat("x", 100_000)} {
		e := EntryOf("shop", "TestA", &wire.Fault{Kind: sched.Assert}, where, false, []string{where})
		f, err := load(t, string(File{Entries: []Entry{e}}.Bytes()))
		require.NoError(t, err)
		assert.Equal(t, []Entry{e}, f.Entries)
	}
}

func TestAccepts(t *testing.T) {
	entry := func(test string, kind sched.Kind, where string, stall bool) Entry {
		return EntryOf("shop", test, &wire.Fault{Kind: kind}, where, stall, nil)
	}
	plain, stalled := entry("TestA", sched.Assert, "here", false), entry("TestA", sched.Assert, "here", true)
	assert.True(t, plain.Accepts(stalled))
	assert.True(t, stalled.Accepts(stalled))
	assert.False(t, stalled.Accepts(plain), "the fault has become worse")
	assert.False(t, plain.Accepts(entry("TestB", sched.Assert, "here", false)))
	assert.False(t, plain.Accepts(entry("TestA", sched.Assert, "there", false)))
	assert.False(t, plain.Accepts(entry("TestA", sched.Panic, "here", false)))
	race := func(test string, where ...wire.Frame) Entry {
		return EntryOf("shop", test, &wire.Fault{Kind: sched.Race, Where: where}, strings.Repeat("here", len(where)), false, nil)
	}
	assert.True(t, race("TestA", wire.Frame{}).Accepts(race("TestB", wire.Frame{})))
	assert.False(t, race("TestA").Accepts(race("TestB")), "with no line, only its test tells it from another")
	assert.True(t, Entry{Package: "shop", Test: "*", Kind: sched.Race}.Accepts(race("TestB")), "as a stored baseline has it")
}

func TestAConflictCountsInPlaceOfTheCheck(t *testing.T) {
	entry := func(test, where string, conflict ...string) Entry {
		return EntryOf("shop", test, &wire.Fault{Kind: sched.Assert}, where, false, conflict)
	}
	known := entry("TestA/one", "here", "Get: n++", "Put: n--")
	assert.True(t, known.Accepts(entry("TestB", "there", "Get: n++", "Put: n--")))
	assert.False(t, known.Accepts(entry("TestA/one", "here", "Get: n++", "Drop: n = 0")), "another bug at the same check")
	assert.True(t, known.Accepts(entry("TestA/one", "here", "Get: calls++", "Get: n++", "Put: n--")), "an edit has put a step before them")
	assert.False(t, known.Accepts(entry("TestB", "there", "Get: calls++", "Get: n++", "Put: n--")), "elsewhere that is another flaw")
	checked := entry("TestA", "TestA: t.Fatal()", "Get: n++", "Put: n--", "TestA: t.Fatal()")
	assert.False(t, checked.Accepts(entry("TestA", "TestA: t.Fatal()", "Get: n++", "Drop: n = 0", "TestA: t.Fatal()")))
	assert.True(t, known.Accepts(entry("TestA/one", "here")), "its cause was not found this time")
	assert.False(t, known.Accepts(entry("TestA/two", "here")))
	assert.True(t, entry("TestA", "here").Accepts(known), "as in older files, a test covers its subtests")
}

func TestBadFiles(t *testing.T) {
	for text, want := range map[string]string{
		header + "<<<<<<< HEAD\n":       "line 3: it needs a package",
		"shop TestA oops here":          `line 1: "oops" is no kind`,
		strings.Repeat("#", maxBytes+1): "larger than 16 MB",
	} {
		_, err := load(t, text)
		assert.ErrorContains(t, err, want)
	}
	missing := filepath.Join(t.TempDir(), Name)
	_, err := Load(missing, false)
	assert.ErrorIs(t, err, os.ErrNotExist)
	_, err = Load(missing, true)
	assert.NoError(t, err)
}
