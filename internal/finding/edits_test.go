//go:build replays

package finding_test

import (
	"context"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/racehunt/racehunt/internal/finding/replay"
	"github.com/racehunt/racehunt/internal/runner"
)

// editHelpers is what the edits call.
const editHelpers = `package pairs

import ("math/rand/v2"; "sync"; "time")

func step()      { var mu sync.Mutex; mu.Lock(); mu.Unlock() }
func spawn()     { var wg sync.WaitGroup; wg.Go(func() {}); wg.Wait() }
func draw()      { for range (map[int]int{1: rand.Int(), 2: 2}) {} }
func nap()       { time.Sleep(time.Millisecond) }
func keep(func()) {}
`

func replacing(pattern, with string) func(string) string {
	return func(source string) string { return regexp.MustCompile(pattern).ReplaceAllString(source, with) }
}

func first(statement string) func(string) string {
	return replacing(`(func Test\w+\(t \*testing\.T\) \{)`, "$1 "+statement+";")
}

// edits leave each bug in place.
var edits = map[string]func(string) string{
	"lines move":               replacing(`(?m)^func `, "// A comment.\n\nfunc "),
	"steps in the test":        first("step(); step()"),
	"steps in each closure":    replacing(`(func\(\) \{)`, "$1 step();"),
	"another goroutine":        first("spawn()"),
	"another closure":          first("keep(func() {})"),
	"random numbers":           first("draw()"),
	"a sleep and a log":        first(`nap(); t.Log("awake")`),
	"helpers are renamed":      replacing(`\b(together|want|counter)([([])`, "${1}Renamed$2"),
	"the message is reworded":  replacing(`got %v, want %v`, "expected %[2]v but saw %[1]v"),
	"goroutines change places": replacing(`for _, f := range fs \{`, "for i := range fs { f := fs[len(fs)-1-i];"),
	"the body is extracted":    replacing(`func Test(\w+)\(t \*testing\.T\) \{`, "func Test$1(t *testing.T) { check$1(t) }\n\nfunc check$1(t *testing.T) {"),
}

// fix gives each faulty test's name to its fixed twin.
var fix = strings.NewReplacer("Faulty(", "Fixed(", "Fixed(", "Faulty(").Replace

// edited builds a copy of the corpus's pairs.
func edited(t *testing.T, edit func(string) string) map[string]*runner.Target {
	dir := t.TempDir()
	require.NoError(t, os.CopyFS(dir, os.DirFS(corpus)))
	change := func(file string, edit func(string) string) (changed bool) {
		source, err := os.ReadFile(file)
		require.NoError(t, err)
		require.NoError(t, os.WriteFile(file, []byte(edit(string(source))), 0o666))
		return edit(string(source)) != string(source)
	}
	root, err := filepath.Abs("../..")
	require.NoError(t, err)
	change(filepath.Join(dir, "go.mod"), strings.NewReplacer("../../..", root).Replace)
	files, err := filepath.Glob(filepath.Join(dir, "pairs", "*_test.go"))
	require.NoError(t, err)
	changed := false
	for _, file := range files {
		changed = change(file, edit) || changed
	}
	require.True(t, changed, "the edit changes nothing")
	require.NoError(t, os.WriteFile(filepath.Join(dir, "pairs", "helpers_test.go"), []byte(editHelpers), 0o666))
	return targets(t, filepath.Join(dir, "pairs"))
}

// check does what racehunt replay does, with a count of schedules in place of its seconds.
func check(t *testing.T, file *replay.File, test *runner.Target, schedules int) *replay.Outcome {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	outcome, err := file.Follow(ctx, test)
	require.NoError(t, err)
	if outcome.Likeness == replay.Unlike {
		file.SearchAround(ctx, test, outcome, func(tried int) bool { return tried >= schedules })
	}
	return outcome
}

func TestEditsAndFixes(t *testing.T) {
	var files []*replay.File
	for name, test := range targets(t, corpus+"/pairs") {
		if strings.HasSuffix(name, "Faulty") {
			e, folder := explained(t, test, find(t, test, 1))
			file, err := replay.Load(folder.Path(e.Summary.Replay))
			require.NoError(t, err)
			files = append(files, file)
		}
	}
	require.NotEmpty(t, files)
	for name, edit := range edits {
		t.Run(name, func(t *testing.T) {
			tests := edited(t, edit)
			same, nearby := 0, 0
			for _, file := range files {
				outcome := check(t, file, tests[file.Test], 2*replay.Round)
				assert.NotEqual(t, replay.Unlike, outcome.Likeness, "%s: %+v", file.Test, outcome.Fault)
				if outcome.Likeness == replay.Same {
					same++
				}
				if outcome.Nearby {
					nearby++
				}
			}
			t.Logf("of %d replays, %d are known for the same failure; %d needed another order", len(files), same, nearby)
		})
	}
	t.Run("the fix", func(t *testing.T) {
		tests := edited(t, fix)
		for _, file := range files {
			assert.Nil(t, check(t, file, tests[file.Test], 2*replay.Round).Fault, file.Test)
		}
	})
}
