package agent

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/racehunt/racehunt/pairing"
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

// However the history grows or is rewritten, the incremental verdict is that of
// reading the whole request body.
func TestIncrementalCheckAgreesWithTheBody(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var incremental judge
		history := NewHistory(rapid.IntRange(0, 40).Draw(t, "room"))
		history.Append(Prompt("Hello."))
		for range 12 {
			calls := rapid.SliceOfNDistinct(anyCall, 1, 3, func(c Call) string { return c.ID }).Draw(t, "calls")
			history.Append(Reply(calls))
			for _, c := range calls {
				if c.ID != "" && rapid.IntRange(0, 30).Draw(t, "answer") != 17 {
					history.Append(Results(c.Unavailable()))
				}
			}
			if all := history.Messages(); rapid.IntRange(0, 5).Draw(t, "rewrite") == 3 {
				lost := rapid.IntRange(1, len(all)-1).Draw(t, "lost")
				history.Replace(slices.Concat(all[:lost], []Message{Prompt("Summary.")}, all[lost+1:]))
			}

			var whole *Rejection
			require.ErrorAs(t, Reject(pairing.Finding{}, encode(history.Messages())), &whole)
			body, err := whole.Body()
			require.NoError(t, err)
			request, err := pairing.ReadRequest(body, pairing.Anthropic)
			require.NoError(t, err)
			want, got := pairing.FirstError(request.Check()), incremental.check(history.Messages())
			if want != nil {
				var finding pairing.Finding
				require.ErrorAs(t, want, &finding)
				require.ErrorContains(t, got, finding.Message)
				require.Same(t, got, incremental.check(nil), "a rejection is final")
				return
			}
			require.NoError(t, got)
		}
	})
}
