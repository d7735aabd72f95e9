package agent

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func TestParse(t *testing.T) {
	read, shell := Call{ID: "a", Name: "read", Input: "{}"}, Call{Name: "shell", Input: "ls"}
	for reply, want := range map[string][]Call{
		"Let me look.\n@read(a): {}":                           {read},
		"```shell\nls\n```\n\n@read(a): {}\n":                  {shell, read},
		"```shell\n```":                                        {{Name: "shell"}},
		"```shell\n@read(a): {}\n```":                          {{Name: "shell", Input: "@read(a): {}"}},
		"```\n@read(a): {}\n```":                               nil,
		"```shell\nls\n@read(a): {}":                           nil,
		"@\n@read\n@read(): {}\n@(a): {}\n@read(a)\n@a)b(: {}": nil,
	} {
		assert.Equal(t, want, Parse(nil, reply, ToolFormat), "%q", reply)
	}
	assert.Equal(t, []Call{shell}, Parse(nil, Reply([]Call{read, shell}).Text, MarkdownFormat))
}

var anyCall = rapid.Custom(func(t *rapid.T) Call {
	return Call{
		ID:    rapid.SampledFrom([]string{"", "a", "b", "c"}).Draw(t, "id"),
		Name:  rapid.SampledFrom([]string{"read", "shell"}).Draw(t, "name"),
		Input: rapid.SampledFrom([]string{"{}", `{"text":"@x(y): z"}`}).Draw(t, "input"),
	}
})

func TestParseUndoesReply(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		calls := rapid.SliceOfN(anyCall, 1, 8).Draw(t, "calls")
		require.Equal(t, calls, Parse(nil, Reply(calls).Text, ToolFormat))
	})
}
