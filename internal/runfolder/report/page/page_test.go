package page

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/racehunt/racehunt/internal/runfolder"
	"github.com/racehunt/racehunt/internal/runfolder/summary"
)

// What the page does in a browser is tested in ./browser.

func written(t *testing.T, folder *runfolder.Folder, f summary.Finding) string {
	require.NoError(t, Write(folder, &summary.Summary{Verdict: summary.Fail, Findings: []summary.Finding{f}},
		Terminal{Fails: func(summary.Finding) bool { return true }}))
	page, err := os.ReadFile(folder.Path(File))
	require.NoError(t, err)
	return string(page)
}

func TestTextCannotEndItsScript(t *testing.T) {
	const hostile = "</script><!--<img>"
	folder := &runfolder.Folder{Dir: t.TempDir()}
	require.NoError(t, folder.Write("trace.json", []byte(`{"failure": "`+hostile+`"}`)))
	page := written(t, folder, summary.Finding{Test: hostile, Message: hostile, Trace: "trace.json"})
	assert.NotContains(t, page, "<img>")
	assert.Equal(t, 2, strings.Count(page, `\u003cimg\u003e`))
}

func TestFilesOutsideTheFolderAreNotRead(t *testing.T) {
	parent := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(parent, "other.json"), []byte(`"private"`), 0o666))
	folder := &runfolder.Folder{Dir: filepath.Join(parent, "run")}
	require.NoError(t, os.Mkdir(folder.Dir, 0o777))
	page := written(t, folder, summary.Finding{Trace: "../other.json"})
	assert.NotContains(t, page, "private")
	assert.Contains(t, page, `"missing":["../other.json"]`)
}

func TestUnpairedCallIsMarked(t *testing.T) {
	messages := conversation([]byte(`{"model": "m", "max_tokens": 1, "messages": [
		{"role": "user", "content": "Go."},
		{"role": "assistant", "content": [
			{"type": "tool_use", "id": "a", "name": "read", "input": {}},
			{"type": "tool_use", "id": "b", "name": "shell", "input": {}}]},
		{"role": "user", "content": [{"type": "tool_result", "tool_use_id": "a", "content": "ok"}]}]}`))
	require.Len(t, messages, 3)
	assert.Equal(t, []block{{Kind: "call", ID: "a", Tool: "read"}, {Kind: "call", ID: "b", Tool: "shell", Fault: "missing-result"}}, messages[1].Blocks)
}

func TestAttachedTextIsOnThePage(t *testing.T) {
	folder := &runfolder.Folder{Dir: t.TempDir()}
	files := map[string]string{"conversation.txt": "the user cancelled", "long.txt": strings.Repeat("x", maxAttachment+1), "core": "\xff\x00"}
	for name, data := range files {
		require.NoError(t, folder.Write(name, []byte(data)))
	}
	e := read(folder, summary.Finding{Files: []string{"conversation.txt", "long.txt", "core"}})
	assert.Equal(t, []attachment{{"conversation.txt", "the user cancelled", false}, {"long.txt", files["long.txt"][1:], true}}, e.Attachments)
}
