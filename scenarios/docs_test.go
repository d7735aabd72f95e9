package scenarios

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const example = "../examples/scenario"

func readText(t *testing.T, path string) string {
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	return strings.ReplaceAll(string(data), "\r\n", "\n")
}

func TestManualCoversTheCatalogue(t *testing.T) {
	manual := readText(t, "../docs/scenarios.md")
	for _, s := range All() {
		_, row, found := strings.Cut(manual, "\n| `"+s.Name+"` |")
		require.True(t, found, "no row for %s", s.Name)
		row, _, _ = strings.Cut(row, "\n")
		assert.Contains(t, row, "https://", "%s has no source", s.Name)
		for _, v := range s.Variants[2:] {
			assert.Contains(t, row, "`"+v.Name+"`")
		}
	}
}

func TestGuideQuotesItsExample(t *testing.T) {
	_, code, found := strings.Cut(readText(t, "../docs/scenarios.md"), "```go\n")
	require.True(t, found)
	code, _, _ = strings.Cut(code, "```")
	assert.Contains(t, readText(t, example+"/session_test.go"), code)
}

func TestGuideExampleRuns(t *testing.T) {
	if testing.Short() {
		t.Skip("builds a worker")
	}
	cmd := exec.Command("go", "test", "-tags", "faulty", "-count", "1", "-v")
	cmd.Dir = example
	output, err := cmd.CombinedOutput()
	require.Error(t, err)
	for _, want := range []string{"--- PASS: TestFixed", "--- FAIL: TestFaulty", "duplicate-result"} {
		assert.Contains(t, string(output), want)
	}
}
