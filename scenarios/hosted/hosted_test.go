package hosted

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/racehunt/racehunt/pairing"
)

var (
	local  = Content{Kind: Call, CallID: "l", Name: "read", Text: "{}"}
	search = Content{Kind: Call, CallID: "s", Name: "web_search", Text: "{}", Hosted: true}
	text   = Content{Kind: Text, Text: "Hello."}
)

func result(callID string) Content { return Content{Kind: Result, CallID: callID, Text: "ok"} }
func withID(c Content, id string) Content {
	c.ID = id
	return c
}
func assistant(c ...Content) []Message { return []Message{{Assistant, c}} }
func tool(c ...Content) []Message      { return []Message{{Tool, c}} }
func user(c ...Content) []Message      { return []Message{{User, c}} }

// sketch writes a request as in "A[TU l, STU s] U[TR l]".
func sketch(request []WireMessage) string {
	short := map[string]string{"text": "T", toolUse: "TU ", serverToolUse: "STU ", toolResult: "TR "}
	var messages []string
	for _, m := range request {
		var blocks []string
		for _, b := range m.Content {
			blocks = append(blocks, short[b.Type]+b.ID+b.ToolUseID)
		}
		if m.Content[0].Text == "Continue" {
			messages = append(messages, "CONT")
		} else {
			messages = append(messages, strings.ToUpper(m.Role[:1])+"["+strings.Join(blocks, ", ")+"]")
		}
	}
	return strings.Join(messages, " ")
}

func reloaded(t require.TestingT, history []Message) []Message {
	saved, err := Save(history)
	require.NoError(t, err)
	loaded, err := Load(saved)
	require.NoError(t, err)
	return loaded
}

func TestKnownHistories(t *testing.T) {
	type cell struct {
		request string
		first   pairing.Rule // the checker's first objection
	}
	const valid, dangles, orphan, twins = "", pairing.MissingResult, pairing.OrphanResult, pairing.DuplicateCall
	thrice := func(c cell) [3]cell { return [3]cell{c, c, c} }
	pending := slices.Concat(assistant(local, search), tool(result("l")))
	completed := assistant(search, result("s"), text)
	twice := assistant(withID(search, "1"), withID(search, "2"))

	for name, c := range map[string]struct {
		history []Message
		want    [3]cell // by NonePending, PendingByIDSet and Pending
	}{
		"pending beside local": {pending, [3]cell{
			{"A[TU l, TU s] U[TR l]", dangles}, {"A[TU l, STU s] U[TR l]", valid}, {"A[TU l, STU s] U[TR l]", valid},
		}},
		"completed": {completed, thrice(cell{"A[TU s] U[TR s] A[T] CONT", valid})},
		"completed a turn later": {
			slices.Concat(pending, assistant(result("s"), text)),
			thrice(cell{"A[TU l, TU s] U[TR l] U[TR s] A[T] CONT", valid}),
		},
		"reused id": {slices.Concat(completed, user(text), pending), [3]cell{
			{"A[TU s] U[TR s] A[T] U[T] A[TU l, TU s] U[TR l]", dangles},
			{"A[TU s] U[TR s] A[T] U[T] A[TU l, TU s] U[TR l]", dangles},
			{"A[TU s] U[TR s] A[T] U[T] A[TU l, STU s] U[TR l]", valid},
		}},
		// The checker objects to two tool_use with one id before it misses a result.
		"named occurrence": {slices.Concat(twice, tool(withID(result("s"), "2"))), [3]cell{
			{"A[TU s, TU s] U[TR s]", twins}, {"A[TU s, TU s] U[TR s]", twins}, {"A[STU s, TU s] U[TR s]", valid},
		}},
		"unnamed occurrence": {slices.Concat(twice, tool(result("s"))), [3]cell{
			{"A[TU s, TU s] U[TR s]", twins}, {"A[TU s, TU s] U[TR s]", twins}, {"A[TU s, STU s] U[TR s]", valid},
		}},
		"result first": {slices.Concat(tool(result("s")), assistant(search)), [3]cell{
			{"U[TR s] A[TU s]", orphan}, {"U[TR s] A[TU s]", orphan}, {"U[TR s] A[STU s]", orphan},
		}},
	} {
		t.Run(name, func(t *testing.T) {
			history := slices.Concat(user(text), c.history)
			for i, rule := range []PendingRule{NonePending, PendingByIDSet, Pending} {
				request := Serialise(history, rule)
				assert.Equal(t, "U[T] "+c.want[i].request, sketch(request))
				assert.Equal(t, request, Serialise(reloaded(t, history), rule), "after save and reload")

				var finding pairing.Finding
				if err := Check(request); err != nil {
					require.ErrorAs(t, err, &finding)
				}
				assert.Equal(t, c.want[i].first, finding.Rule, c.want[i].request)
			}
		})
	}
}

func TestReplyGoesBackOnTheWire(t *testing.T) {
	reply, err := ParseReply([]byte(`[
		{"type": "thinking", "thinking": "Hm."},
		{"type": "server_tool_use", "id": "s1", "name": "web_search", "input": {"query": "a"}},
		{"type": "web_search_tool_result", "tool_use_id": "s1", "content": []},
		{"type": "text", "text": "More."},
		{"type": "tool_use", "id": "l", "name": "read", "input": {}},
		{"type": "server_tool_use", "id": "s2", "name": "web_search", "input": {"query": "b"}}]`))
	require.NoError(t, err)
	wire, err := json.Marshal(Serialise(append([]Message{reply}, tool(result("l"))...), Pending))
	require.NoError(t, err)
	assert.JSONEq(t, `[
		{"role": "assistant", "content": [{"type": "tool_use", "id": "s1", "name": "web_search", "input": {"query": "a"}}]},
		{"role": "user", "content": [{"type": "tool_result", "tool_use_id": "s1", "content": [{"type": "text", "text": "[]"}], "is_error": false}]},
		{"role": "assistant", "content": [
			{"type": "text", "text": "More."},
			{"type": "tool_use", "id": "l", "name": "read", "input": {}},
			{"type": "server_tool_use", "id": "s2", "name": "web_search", "input": {"query": "b"}}]},
		{"role": "user", "content": [{"type": "tool_result", "tool_use_id": "l", "content": [{"type": "text", "text": "ok"}], "is_error": false}]}
	]`, string(wire))
}

func TestBadInput(t *testing.T) {
	_, err := ParseReply([]byte(`[{"type": "text", "text": "Hi."}, {"type": "tool_use", "name": "read"}]`))
	require.ErrorContains(t, err, "block 1, a tool_use, has no call id")
	_, err = ParseReply([]byte(`[{"type"`))
	require.ErrorContains(t, err, "parsing a reply")

	var store Store
	store.Append(user(text)[0])
	require.ErrorContains(t, store.Reload([]byte("[")), "loading a history")
	assert.Equal(t, user(text), store.History())
}

func TestReloadKeepsWhatArrivedSinceTheSave(t *testing.T) {
	var store Store
	history := slices.Concat(assistant(local, search), tool(result("l")))
	store.Append(history[0])
	saved, err := Save(store.History())
	require.NoError(t, err)
	store.Append(history[1])
	require.NoError(t, store.Reload(saved))
	assert.Equal(t, history, store.History())
}

// The generator knows which call each result was written for, so it knows what
// is pending without matching anything.
func TestGeneratedHistories(t *testing.T) {
	type occurrence struct {
		Content
		at Position
	}
	rapid.Check(t, func(t *rapid.T) {
		history := []Message{{Role: Assistant}}
		var open []occurrence
		add := func(c Content) Position {
			if rapid.Bool().Draw(t, "new message") {
				history = append(history, Message{Role: rapid.SampledFrom([]string{Assistant, Tool}).Draw(t, "role")})
			}
			last := &history[len(history)-1]
			last.Contents = append(last.Contents, c)
			return Position{len(history) - 1, len(last.Contents) - 1}
		}
		for n := range rapid.IntRange(1, 25).Draw(t, "contents") {
			id := rapid.SampledFrom([]string{"a", "b", "c"}).Draw(t, "call id")
			earliest := slices.IndexFunc(open, func(o occurrence) bool { return o.CallID == id })
			switch rapid.SampledFrom([]string{"call", "call", "result", "named result", "text"}).Draw(t, "kind") {
			case "call":
				c := Content{Kind: Call, CallID: id, Hosted: rapid.Bool().Draw(t, "hosted")}
				if rapid.Bool().Draw(t, "has content id") {
					c.ID = strings.Repeat("#", n+1)
				}
				open = append(open, occurrence{c, add(c)})
			case "result":
				if add(result(id)); earliest >= 0 {
					open = slices.Delete(open, earliest, earliest+1)
				}
			case "named result":
				if last := len(open) - 1; last >= 0 && open[last].ID != "" {
					add(withID(result(open[last].CallID), open[last].ID))
					open = open[:last]
				}
			default:
				add(text)
			}
		}
		var want []Position
		for _, o := range open {
			if o.Hosted {
				want = append(want, o.at)
			}
		}
		require.ElementsMatch(t, want, Pending(history))
		request := Serialise(history, Pending)
		require.Equal(t, len(want), strings.Count(sketch(request), "STU"))
		require.Equal(t, request, Serialise(reloaded(t, history), Pending))
	})
}

func TestEveryRequestOfASoundSessionIsAccepted(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		history := user(text)
		var searching []Content
		for range rapid.IntRange(1, 6).Draw(t, "replies") {
			var reply []Content
			for _, call := range searching {
				reply = append(reply, result(call.CallID))
			}
			searching = nil
			for _, id := range rapid.SliceOfDistinct(rapid.SampledFrom([]string{"s", "t", "u"}), rapid.ID).Draw(t, "searches") {
				searching = append(searching, Content{Kind: Call, CallID: id, Hosted: true})
			}
			history = slices.Concat(history, assistant(slices.Concat(reply, []Content{local}, searching)...), tool(result("l")))
			if rapid.Bool().Draw(t, "reload") {
				history = reloaded(t, history)
			}
			require.NoError(t, Check(Serialise(history, Pending)))
			require.Equal(t, len(searching) > 0, Check(Serialise(history, NonePending)) != nil)
		}
	})
}
