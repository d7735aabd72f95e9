package check

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/racehunt/racehunt/scenarios"
)

// brief writes a file's verdict, findings and the lines that were not checked.
func brief(f *File) string {
	parts := []string{f.Verdict}
	for _, found := range f.Findings {
		parts = append(parts, fmt.Sprintf("%s %s %s at %d", found.Severity, found.Rule, found.CallID, found.Line))
	}
	for _, u := range f.Unchecked {
		parts = append(parts, fmt.Sprint("unchecked ", u.Line))
	}
	return strings.Join(parts, ", ")
}

func checked(input string) *File { return Run([]string{"-"}, "", strings.NewReader(input)).Files[0] }

func TestFilesOfAFolder(t *testing.T) {
	report := Run([]string{"testdata"}, "", nil)
	got := map[string]string{}
	for _, f := range report.Files {
		got[filepath.Base(f.Name)] = brief(f)
	}
	assert.Equal(t, map[string]string{
		"camel-case.json":         "incomplete, unchecked 10, unchecked 20",
		"dotnet.json":             "incomplete, unchecked 14",
		"opencode.json":           "incomplete, unchecked 22",
		"pi.jsonl":                "incomplete, unchecked 3",
		"request-body.jsonl":      "fail, error missing-result toolu_1 at 1",
		"chain.jsonl":             "fail, error missing-result call_2 at 2",
		"lost-line.jsonl":         "pass, warning missing-result toolu_1 at 2, unchecked 3",
		"torn-line.jsonl":         "fail, error missing-result toolu_1 at 3, unchecked 2",
		"dangling-reasoning.json": "pass, warning dangling-reasoning rs_1 at 1",
	}, got)
	assert.Equal(t, 2, report.ExitStatus())
}

const (
	call    = `{"role":"assistant","content":[{"type":"tool_use","id":"a","name":"f","input":{}}]}`
	result  = `{"role":"user","content":[{"type":"tool_result","tool_use_id":"a"}]}`
	prompt  = `{"role":"user","content":"see http://127.0.0.1/ /* here */"}`
	request = `{"model":"m","messages":[` + prompt + `,` + call + `]}`
)

func TestCapturedAndPastedRequests(t *testing.T) {
	quoted, _ := json.Marshal(request)
	for name, c := range map[string]struct {
		text string
		line int
	}{
		"string":         {string(quoted), 1},
		"body as string": {`{"request":{"body":` + string(quoted) + `}}`, 1},
		"HAR": {`{"log":{"version":"1.2","entries":[` + "\n" + `{"request":{"method":"POST","postData":{"text":` + string(quoted) +
			`}},"response":{"content":{"text":"{\"type\":\"error\"}"}}}]}}`, 2},
		"cassette":        {"---\ninteractions:\n- request:\n    body: '" + request + "'\n    headers: {1: [.inf]}\nversion: 1\n", 4},
		"parsed cassette": {"interactions:\n- request:\n    parsed_body:\n      messages:\n      - role: assistant\n        content:\n        - {type: tool_use, id: a, name: f, input: {}}\n", 7},
		"Ruby cassette":   {"http_interactions:\n- request:\n    body:\n      string: |\n        " + request + "\n", 4},
		"fence":           {"It fails: why?\n\n```sh\nls\n```\n```json\n" + request + "\n```\nThanks.", 7},
		"fence in a list": {"- Sent:\r\n  ~~~\r\n  " + request + " // this\r\n  ~~~\r\n", 3},
		"comments":        {"// sent\n/* at\nnoon */" + request, 3},
		"trailing comma":  {strings.Replace(request, "]}]}", ",]},\n],}", 1), 1},
	} {
		assert.Equal(t, fmt.Sprint("fail, error missing-result a at ", c.line), brief(checked(c.text)), name)
		var mended strings.Builder
		require.NoError(t, Fix("-", "", strings.NewReader(c.text), &mended, io.Discard), name)
		assert.Equal(t, "pass", brief(checked(mended.String())), name)
	}
}

func TestTornLines(t *testing.T) {
	for cut := 1; cut < len(prompt); cut++ {
		assert.Equal(t, "fail, error missing-result a at 1, unchecked 2", brief(checked(call+"\n"+prompt[:cut]+"\n"+prompt+"\n")), prompt[:cut])
	}
	assert.Equal(t, "pass, unchecked 1", brief(checked(prompt[20:]+"\n"+call+"\n"+result)), "a log that was cut at its start")
	assert.Equal(t, "incomplete, unchecked 1", brief(checked(call[:len(call)-3]+"\n"+prompt+"\n"+prompt)), "a call is in the torn line")
	assert.Contains(t, checked("[\n"+call+"\n"+result+"\n"+prompt+"\n]").Error, "line 3, column 1: broken JSON")
}

func TestYAMLThatIsNoCassette(t *testing.T) {
	folder := t.TempDir()
	for name, text := range map[string]string{
		"template.yaml": "a: {{ .b }\n", "plain.yml": "a: 1\n", "loop.yaml": "messages: &a [*a]\n", "torn.yaml": "interactions:\n- request: 'x\n",
	} {
		require.NoError(t, os.WriteFile(filepath.Join(folder, name), []byte(text), 0o600))
	}
	report := Run([]string{folder}, "", nil)
	assert.Len(t, report.Skipped, 2)
	require.Len(t, report.Files, 2)
	assert.Contains(t, report.Files[0].Error, "past the limit")
	assert.Contains(t, report.Files[1].Error, "yaml: ")
}

// chat writes a history such as "u +a+b a u": prompts, turns of calls, and results.
func chat(history string) string {
	var messages []string
	for word := range strings.FieldsSeq(history) {
		switch {
		case word == "u":
			messages = append(messages, prompt)
		case word[0] == '+':
			const call = `{"function":{"name":"f","arguments":"{}"},"id":"`
			messages = append(messages, `{"role":"assistant","tool_calls":[`+call+strings.ReplaceAll(word[1:], "+", `"},`+call)+`"}]}`)
		default:
			messages = append(messages, `{"role":"tool","content":"","tool_call_id":"`+word+`"}`)
		}
	}
	return "[" + strings.Join(messages, ",") + "]"
}

func TestLeadsFitTheEvidence(t *testing.T) {
	breaks := map[string][]string{}
	for _, scenario := range scenarios.All() {
		for _, variant := range scenario.Variants {
			if variant.Name == "faulty" {
				breaks[scenario.Name] = variant.Rules
			}
		}
	}
	for history, want := range map[string]string{
		"u +a +b b":     "two-writers",
		"u +a u":        "",
		"u +a+b u":      "cancel-batch",
		"u +a+b a u":    "interrupt early-continue parallel-results",
		"u +a+b b u":    "parallel-results subagent",
		"a u":           "compaction stream-retry",
		"u +a a +b b a": "two-writers",
		"u +a a b":      "orphan-result stream-retry compaction",
		"u +a u a":      "prompt-queue two-writers",
		"u +a a a":      "double-check",
	} {
		found := checked(chat(history)).Findings[0]
		assert.Equal(t, want, strings.Join(found.Scenarios, " "), history)
		for _, name := range found.Scenarios {
			assert.True(t, slices.Contains(breaks[name], string(found.Rule)), "%s does not break %s", name, found.Rule)
		}
	}
}

func TestADuplicateIsShownWithItsCallAndFirstResult(t *testing.T) {
	assert.Contains(t, printed(chat("u +a+b+c+d a b c d a")), `
    1 assistant  call a (f)
                 call b (f)
                 call c (f)
                 call d (f)
    2 tool       result a
    (2 messages)
    5 tool       result d
  > 6 tool       result a
`)
}

func TestAFloodIsNotParsed(t *testing.T) {
	for _, value := range []string{"{},", "- {}\n", "- ", ">"} {
		_, err := toJSON([]byte("interactions:\n" + strings.Repeat(value, 2_000_000)))
		assert.ErrorContains(t, err, "too many tiny values", value)
	}
}
