package check

import (
	"bytes"
	"fmt"
	"os"
	"strings"
	"testing"
	"unicode"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	utf "golang.org/x/text/encoding/unicode"
)

func printed(input string) string {
	var out bytes.Buffer
	Run([]string{"-"}, "", strings.NewReader(input)).WriteText(&out, &out)
	return out.String()
}

func TestSavedInAnyEncoding(t *testing.T) {
	data, err := os.ReadFile("../../../../pairing/testdata/cases/gptme/unavailable-tool-skipped.jsonl")
	require.NoError(t, err)
	want := printed(string(data))
	require.Contains(t, want, "missing-result")
	assert.Equal(t, want, printed("\ufeff"+strings.ReplaceAll(string(data), "\n", "\r\n")))
	for _, order := range []utf.Endianness{utf.LittleEndian, utf.BigEndian} {
		wide, err := utf.UTF16(order, utf.UseBOM).NewEncoder().String(string(data))
		require.NoError(t, err)
		assert.Equal(t, want, printed(wide))
	}
}

func TestUsersTextStaysText(t *testing.T) {
	const hostile = `\u001b[2J\u009b\u202e\u0007\r\n::error::x ##[error]`
	out := printed(`[{"role":"user","content":"` + hostile + `"},{"role":"assistant","content":[{"type":"tool_use","id":"` + hostile + `","name":"` + hostile + `"}]}]`)
	assert.Contains(t, out, `\x1b[2J\u009b\u202e\a\r\n`)
	assert.NotContains(t, out, "\n::")
	assert.NotContains(t, out, "##[")
	assert.Equal(t, -1, strings.IndexFunc(out, func(r rune) bool { return r != '\n' && !unicode.IsGraphic(r) }))
}

func TestOnlyTheTurnsAroundAFindingArePrinted(t *testing.T) {
	out := printed(`[{"role":"user","content":"SECRET far away"},{"role":"system","content":"SECRET prompt"},
		{"role":"assistant","content":"near ` + strings.Repeat(".", 60) + ` SECRET tail","tool_calls":[{"id":"a","function":{"arguments":"SECRET"}},{"id":"b"}]},
		{"role":"tool","tool_call_id":"a","content":"SECRET output"},{"role":"user","content":"next"},{"role":"user","content":"SECRET later"}]`)
	assert.Contains(t, out, `"near ...`)
	assert.Contains(t, out, `"next"`)
	assert.NotContains(t, out, "SECRET")
}

func TestManyFindingsStayReadable(t *testing.T) {
	var calls []string
	for i := range 5000 {
		calls = append(calls, fmt.Sprintf(`{"id":"call_%d","function":{"name":"f","arguments":"{}"}}`, i))
	}
	input := `[{"role":"assistant","tool_calls":[` + strings.Join(calls, ",") + `]}]`
	out := printed(input)
	assert.Contains(t, out, "4,980 more findings not shown")
	assert.Less(t, strings.Count(out, "\n"), 300)
	assert.Len(t, Run([]string{"-"}, "", strings.NewReader(input)).Files[0].Findings, 5000)
}
