package model

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/racehunt/racehunt/pairing"
	"github.com/racehunt/racehunt/scenarios/agent"
)

var anyCall = rapid.Custom(func(t *rapid.T) agent.Call {
	return agent.Call{ID: rapid.SampledFrom([]string{"", "a", "b", "c"}).Draw(t, "id"), Name: "read", Input: `{"text":"@x(y): z"}`}
})

// However the history grows or is rewritten, the incremental verdict is that of
// reading the whole request body.
func TestIncrementalCheckAgreesWithTheBody(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var incremental judge
		history := agent.NewHistory(rapid.IntRange(0, 40).Draw(t, "room"))
		history.Append(agent.Prompt("Hello."))
		for range 12 {
			calls := rapid.SliceOfNDistinct(anyCall, 1, 3, func(c agent.Call) string { return c.ID }).Draw(t, "calls")
			history.Append(agent.Reply(calls))
			for _, c := range calls {
				if c.ID != "" && rapid.IntRange(0, 30).Draw(t, "answer") != 17 {
					history.Append(agent.Results(c.Unavailable()))
				}
			}
			if all := history.Messages(); rapid.IntRange(0, 5).Draw(t, "rewrite") == 3 {
				lost := rapid.IntRange(1, len(all)-1).Draw(t, "lost")
				history.Replace(slices.Concat(all[:lost], []agent.Message{agent.Prompt("Summary.")}, all[lost+1:]))
			}

			var whole *Rejection
			require.ErrorAs(t, Reject(pairing.Finding{}, Encode(history.Messages())), &whole)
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

func TestModelKnowsItsReplyAsTheParserDoes(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		m := Model{Script: Script{
			Calls: 40, Batch: rapid.IntRange(1, 8).Draw(t, "batch"), FirstIter: rapid.IntRange(0, 1<<30).Draw(t, "first"),
			Tools: []string{"read", "a_name_that_outgrows_the_room_for_the_text"},
		}}
		for m.Issued() < m.Calls {
			reply := m.Reply().Text
			structured := slices.DeleteFunc(agent.Parse(nil, reply, agent.ToolFormat), func(c agent.Call) bool { return c.ID == "" })
			require.Equal(t, parsed{reply, structured}, m.judge.own)
		}
	})
}
