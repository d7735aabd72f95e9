package browser

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var useFirefox = flag.Bool("firefox", false, "read the pages of the Agrees tests in Firefox")

// A reading is what testdata/read.js sees on a page.
type reading struct {
	Headline, Closing string
	Red               int
	Failures          []struct {
		ID, Lead, Failure, Switch, Held string
		Lines                           []string
	}
}

func read(t *testing.T, page string) (r reading) {
	script, err := os.ReadFile("testdata/read.js")
	require.NoError(t, err)
	var seen string
	if *useFirefox {
		seen = inFirefox(t, page, string(script))
	} else {
		seen = get(open(t, page), chromedp.Evaluate[string](string(script), func(p *runtime.EvaluateParams) { p.AwaitPromise = new(true) }))
	}
	require.NoError(t, json.Unmarshal([]byte(seen), &r))
	return r
}

type finding struct {
	Test, Trace string
	Also        []finding
}

// failuresOf returns a run's failures by their addresses on the page.
func failuresOf(t *testing.T, out string) map[string]finding {
	data, err := os.ReadFile(filepath.Join(out, "summary.json"))
	require.NoError(t, err)
	var summary struct{ Findings []finding }
	require.NoError(t, json.Unmarshal(data, &summary))
	failures := map[string]finding{}
	for i, f := range summary.Findings {
		failures[fmt.Sprint(i+1)] = f
		for j, other := range f.Also {
			failures[fmt.Sprint(i+1, ".", j+2)] = other
		}
	}
	return failures
}

var (
	headline    = regexp.MustCompile(`(?m)^racehunt: (\w+, (\d+) findings?.*)`)
	failingLine = regexp.MustCompile(`✗ (\S+:\d+)`)
	switchLine  = regexp.MustCompile(`(?m)^═+  (.*)`)
	heldAt      = regexp.MustCompile(`is preempted at (\S+);`)
)

// agrees holds a run's page against what the terminal showed. It returns how many failing lines and switches that was.
func agrees(t *testing.T, run result) (lines, switches int) {
	page, failures := read(t, run.page()), failuresOf(t, run.out)
	counts := headline.FindStringSubmatch(run.terminal)
	require.NotNil(t, counts, run.terminal)
	assert.Equal(t, counts[1], page.Headline)
	assert.Equal(t, counts[2], fmt.Sprint(page.Red), "red findings")
	assert.Contains(t, run.terminal, page.Closing)
	require.Len(t, page.Failures, len(failures))

	for _, shown := range page.Failures {
		f := failures[shown.ID]
		data, err := os.ReadFile(filepath.Join(run.out, filepath.Dir(f.Trace), "explanation.txt"))
		require.NoError(t, err)
		explanation := string(data)
		assert.Contains(t, explanation, shown.Lead+"\n", f.Test)
		// A run of one goroutine has no table, and names its line only in words.
		for _, line := range shown.Lines {
			assert.Contains(t, explanation, line, f.Test)
		}
		marked := failingLine.FindAllStringSubmatch(explanation, -1)
		for _, m := range marked {
			assert.Contains(t, shown.Lines, m[1], f.Test)
		}
		if len(marked) > 0 {
			assert.Equal(t, marked[len(marked)-1][1], shown.Failure, f.Test)
			lines++
		}
		m := switchLine.FindStringSubmatch(explanation)
		if m == nil {
			assert.Empty(t, shown.Switch, f.Test)
			continue
		}
		switches++
		assert.True(t, strings.HasSuffix(shown.Switch, m[1]), "%s: %q is not %q", f.Test, shown.Switch, m[1])
		if at := heldAt.FindStringSubmatch(m[1]); at != nil {
			assert.Equal(t, at[1], shown.Held, f.Test)
		}
	}
	t.Logf("%d failures, with %d failing lines and %d switches", len(failures), lines, switches)
	return lines, switches
}

var faulty = regexp.MustCompile(`(?m)^// want: (?:invariant|assert|panic|race|deadlock|leak|livelock).*\n(?://.*\n)*func (Test\w+)`)

func TestAgreesOnTheCorpus(t *testing.T) {
	const corpus = "../../../../corpus/testdata"
	files, err := filepath.Glob(corpus + "/p*/*_test.go")
	require.NoError(t, err)
	var tests []string
	for _, file := range files {
		source, err := os.ReadFile(file)
		require.NoError(t, err)
		for _, m := range faulty.FindAllStringSubmatch(string(source), -1) {
			tests = append(tests, m[1])
		}
	}
	run := hunt(t, corpus, 1, "test", "-plain=false", "-runs", "2000", "-prove", "0", "-run", "^("+strings.Join(tests, "|")+")$", "./pairs", "./planted")
	lines, switches := agrees(t, run)
	assert.Greater(t, lines, len(tests)/2)
	assert.Greater(t, switches, len(tests)/2)
}

// The faulty variants are there to fail, so nothing is red.
func TestAgreesOnAllScenarios(t *testing.T) {
	_, switches := agrees(t, hunt(t, ".", 0, "-scenario", "all", "-iters", "10000"))
	assert.Positive(t, switches)
}
