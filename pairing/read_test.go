package pairing_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"os"
	"path"
	"path/filepath"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/racehunt/racehunt/pairing"
)

type labelled struct {
	file, want string
	format     pairing.Format
	data       []byte
}

func cases(t testing.TB) []labelled {
	table, err := os.ReadFile("testdata/cases/expected.tsv")
	require.NoError(t, err)
	var all []labelled
	for _, row := range strings.Split(strings.TrimSpace(string(table)), "\n")[1:] {
		cells := strings.Split(row, "\t")
		c := labelled{file: cells[0], format: pairing.Format(path.Dir(cells[0]))}
		if cells[1] == "invalid" {
			c.want = strings.TrimSuffix(cells[2]+" "+cells[3], " -")
		}
		c.data, err = os.ReadFile("testdata/cases/" + c.file)
		require.NoError(t, err)
		all = append(all, c)
	}
	files, _ := filepath.Glob("testdata/cases/*/*")
	require.Len(t, all, len(files), "every case needs a row in expected.tsv")
	return all
}

func readErrors(r io.Reader, format pairing.Format) (string, pairing.Summary, error) {
	var found []pairing.Finding
	summary, err := pairing.Read(r, format, func(c *pairing.Conversation) {
		for _, f := range c.Check() {
			if f.Severity == pairing.Error {
				found = append(found, f)
			}
		}
	})
	return brief(found), summary, err
}

// rewrite saves each whole value of data again, with its keys sorted.
func rewrite(data []byte, indent string) []byte {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetIndent("", indent)
	for decoder := json.NewDecoder(bytes.NewReader(data)); ; {
		var value any
		if decoder.Decode(&value) != nil || encoder.Encode(value) != nil {
			return out.Bytes()
		}
	}
}

func TestCases(t *testing.T) {
	for _, c := range cases(t) {
		t.Run(c.file, func(t *testing.T) {
			for name, r := range map[string]io.Reader{
				"as saved":         bytes.NewReader(c.data),
				"a byte at a time": iotest.OneByteReader(bytes.NewReader(c.data)),
				"CRLF and blanks":  bytes.NewReader(bytes.ReplaceAll(c.data, []byte("\n"), []byte("\r\n \r\n"))),
				"compact":          bytes.NewReader(rewrite(c.data, "")),
				"pretty":           bytes.NewReader(rewrite(c.data, "\t")),
			} {
				got, summary, err := readErrors(r, "")
				require.NoError(t, err, name)
				assert.Equal(t, c.want, got, name)
				assert.Equal(t, c.format, summary.Format, name)
			}
			for _, format := range pairing.Formats() {
				got, _, err := readErrors(bytes.NewReader(c.data), format)
				if format != c.format && c.want != "" {
					assert.Error(t, err, "must not pass as %s", format)
				} else if format == c.format {
					require.NoError(t, err)
					assert.Equal(t, c.want, got)
				}
			}
		})
	}
}

const (
	prompt   = `{"role":"user","content":"hi"}`
	callA    = `{"role":"assistant","content":[{"type":"tool_use","id":"a","name":"f","input":{}}]}`
	resultA  = `{"role":"user","content":[{"type":"tool_result","tool_use_id":"a"}]}`
	dangling = `{"model":"m","messages":[` + prompt + `,` + callA + `]}`
)

func TestContainers(t *testing.T) {
	for _, c := range [][2]string{
		{"\ufeff" + dangling, "missing-result a"},
		{"[" + callA + "]", "missing-result a"},
		{"[" + callA + "]\n[" + resultA + "]", "missing-result a, orphan-result a"},
		{"[[" + callA + "],[" + resultA + "]]", "missing-result a, orphan-result a"},
		{dangling + "\n" + callA + "\n" + dangling, "missing-result a, missing-result a"},
		{`[{"custom_id":"1","body":` + dangling + `},{"params":` + dangling + `}]`, "missing-result a, missing-result a"},
		{prompt + "\n" + callA, "?missing-result a"},
		{callA + "\n" + prompt, "missing-result a"},
		{`{"model":"m","input":"hi"}` + "\n" + resultA, "orphan-result a"},
		{`{"model":"m","messages":[{"role":"assistant","content":"@shell(a): {}"},` + prompt + `]}`, ""},
		{`{"role":"assistant","content":"\u0040f(a): {}\u000a@\u00e9(b)\u003a {}","timestamp":""}` + "\n" + `{"role":"assistant","content":"@g\u0028c): {}","timestamp":""}{"role":"user","content":"","timestamp":""}`, "missing-result a, missing-result b, missing-result c"},
		{`[{"r\u006fle":"assistant","content":[{"type":"tool\u005fuse","id":"a","name":"f","input":{}},{"text":"\ud800` + "\xff" + `"}]}]`, "missing-result a"},
	} {
		assert.Equal(t, c[1], brief(check(t, c[0])), c[0])
	}
}

func TestRefusals(t *testing.T) {
	for _, c := range [][2]string{
		{"", "no conversation recognised"},
		{`{"name":"a package"}`, "no conversation recognised"},
		{`{"model":"m","messages":[]}`, "no conversation recognised"},
		{`[{"role":"admin"},7]`, "no conversation recognised"},
		{`{"type":"summary","summary":"a title"}`, "no conversation recognised"},
		{"[\r\n  " + prompt + "\r\n  {}]", "line 3, column 3: broken JSON"},
		{prompt + "\n{\"role\":\"us\n" + prompt, "line 2, column 12: broken JSON"},
		{prompt + "\n{\"content\":[\n" + prompt + "\n", "line 3, column 31: broken JSON: the input ends"},
		{prompt + "\n{\"a\":1,}\n", "line 2, column 7: broken JSON"},
		{prompt + "\nnot JSON", "line 2, column 2: broken JSON"},
		{dangling[:50], "line 1, column 51: broken JSON: the input ends"},
		{strings.Repeat("\n", 70000) + "  ?", "line 70001, column 3"},
		{`{"a":` + strings.Repeat("[", pairing.MaxNesting), "nested deeper than the limit"},
		{strings.Repeat("[", 2*pairing.MaxNesting), "nested deeper than the limit"},
		{"[" + prompt + ",\n" + `{"role":"human","content":"hi"}]`, `line 2: a message has the unknown role "human"`},
		{`[{"role":"assistant","content":[{"type":"tool-call","toolCallId":"a"}]}]`, `"tool-call", which belongs to no supported format`},
		{`{"model":"m","input":[` + callA + `]}`, "looks like anthropic"},
		{`[{"role":"assistant","content":"@shell(a): {}"},` + prompt + `]`, "could be openai-chat or gptme"},
		{`[` + callA + `,` + resultA + `,{"role":"tool","tool_call_id":"b","content":""}]`, "could be anthropic or openai-chat"},
	} {
		_, err := pairing.Check([]byte(c[0]))
		assert.ErrorContains(t, err, c[1], "%.200s", c[0])
	}
}

func TestReadersErrorIsPassedOn(t *testing.T) {
	broken := errors.New("disk on fire")
	_, _, err := readErrors(io.MultiReader(strings.NewReader(prompt+"\n{"), iotest.ErrReader(broken)), "")
	assert.ErrorIs(t, err, broken)
}

func TestLastLineCutAnywhere(t *testing.T) {
	const whole = callA + "\n" + prompt + "\n"
	last := `{"role":"assistant","hide":true,"n":-1.5e3,"x":null,"content":[{"text":"é \u00e9 \ud83d\ude00 \n"}]}`
	for cut := 1; cut < len(last); cut++ {
		for _, ending := range []string{"", "\n", "\r\n\r\n"} {
			got, summary, err := readErrors(strings.NewReader(whole+last[:cut]+ending), "")
			require.NoError(t, err, "%q", last[:cut]+ending)
			assert.Equal(t, "missing-result a", got)
			assert.Equal(t, 3, summary.UnfinishedLine)
		}
	}
}

// endless yields one byte for ever.
type endless byte

func (e endless) Read(p []byte) (int, error) {
	return copy(p, bytes.Repeat([]byte{byte(e)}, len(p))), nil
}

func TestEndlessLineIsRefused(t *testing.T) {
	_, _, err := readErrors(io.MultiReader(strings.NewReader(prompt+"\n{\"a\":\""), endless('x')), "")
	assert.EqualError(t, err, "line 2: a line or value is longer than the limit of 100 MiB")
}

func TestReadRequestTakesOnlyOneObject(t *testing.T) {
	for _, data := range []string{"", "[" + prompt + "]", "[" + dangling + "]", dangling + dangling, dangling + "\n{", "{}"} {
		_, err := pairing.ReadRequest([]byte(data), pairing.Anthropic)
		assert.Error(t, err, data)
	}
}

func FuzzRead(f *testing.F) {
	for _, c := range cases(f) {
		f.Add(rewrite(c.data, ""), uint8(0))
	}
	formats := append([]pairing.Format{""}, pairing.Formats()...)
	f.Fuzz(func(t *testing.T, data []byte, n uint8) {
		format, lines := formats[int(n)%len(formats)], bytes.Count(data, []byte("\n"))+1
		_, _ = pairing.Read(bytes.NewReader(data), format, func(c *pairing.Conversation) {
			for _, found := range c.Check() {
				require.Less(t, found.Index, len(c.Messages))
				require.NotEmpty(t, found.Severity)
				require.NotEmpty(t, found.Message)
				require.True(t, found.Line >= 1 && found.Line <= lines, "line %d of %d", found.Line, lines)
			}
		})
		want, _, wantErr := readErrors(bytes.NewReader(data), format)
		got, _, gotErr := readErrors(iotest.OneByteReader(bytes.NewReader(data)), format)
		require.Equal(t, want, got)
		require.Equal(t, wantErr == nil, gotErr == nil)
	})
}
