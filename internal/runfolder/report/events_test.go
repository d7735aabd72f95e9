package report

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/racehunt/racehunt/internal/runfolder/summary"
)

// readEvents returns the events other than output, and the output by test.
func readEvents(t *testing.T, stream []byte) (steps []string, output map[string]string) {
	output, ended := map[string]string{}, map[string]bool{}
	for line := range bytes.Lines(stream) {
		var e event
		require.NoError(t, json.Unmarshal(line, &e))
		name := strings.TrimSpace(e.Package + " " + e.Test)
		require.False(t, ended[name] || ended[e.Package], "%s follows its end", line)
		if e.Action == "output" {
			output[name] += e.Output
			continue
		}
		steps, ended[name] = append(steps, e.Action+" "+name), e.Elapsed != nil
	}
	return steps, output
}

func TestEvents(t *testing.T) {
	var stream bytes.Buffer
	e := NewEvents(&stream)
	fmt.Fprintln(e, "first words")
	e.Say("a", "")
	e.Say("b", "")
	e.End(Outcome{Package: "a",
		Tests: []summary.Test{{Package: "a", Name: "TestA", Verdict: summary.Fail, Subtests: []summary.Subtest{{Name: "TestA/x", Verdict: summary.Pass}}}},
		Findings: []Explanation{
			{summary.Finding{Package: "a", Test: "TestA", Subtest: "TestA/rare"}, "why\n--- PASS: TestA\x1b[2J"},
			{summary.Finding{Package: "a", Test: "TestMain"}, "status 3"},
		}})
	e.End(Outcome{Package: "b", Tests: []summary.Test{{Package: "b", Name: "TestB", Verdict: summary.Incomplete, Reason: "interrupted"}}})
	fmt.Fprintln(e, "last words")
	require.NoError(t, e.Close(false))

	steps, output := readEvents(t, stream.Bytes())
	assert.Equal(t, []string{"start a", "start b", "run a TestA", "run a TestA/x", "run a TestA/rare", "pass a TestA/x", "fail a TestA/rare", "fail a TestA",
		"run a TestMain", "fail a TestMain", "fail a", "run b TestB", "skip b TestB", "fail b"}, steps)
	assert.Equal(t, "=== RUN   TestA/rare\n    why\n    --- PASS: TestA\\x1b[2J\n--- FAIL: TestA/rare (0.00s)\n", output["a TestA/rare"])
	assert.Contains(t, output["b TestB"], "incomplete: interrupted")
	assert.Equal(t, []string{"first words\n", "last words\n"}, []string{output["a"], output["b"]})
}

func TestEventsOfARunThatNeverBegan(t *testing.T) {
	var stream bytes.Buffer
	e := NewEvents(&stream)
	e.Say("a", "")
	require.NoError(t, e.Close(false))
	steps, _ := readEvents(t, stream.Bytes())
	assert.Equal(t, []string{"start a", "fail a"}, steps)
}
