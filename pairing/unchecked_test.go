package pairing_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/racehunt/racehunt/pairing"
)

func TestCallsInUnknownSpellingsAreRefused(t *testing.T) {
	for _, text := range []string{
		`[` + prompt + `,{"role":"assistant","content":"","ToolCalls":[{"Id":"a"}]}]`,
		`[` + prompt + `,{"role":"assistant","content":"","tool_calls":"[{\"id\":\"a\"}]"}]`,
		`[` + prompt + `,{"role":"assistant","content":"","additional_kwargs":{"tool_calls":[{"id":"a"}]}}]`,
		`[` + prompt + `,{"role":"assistant","content":[{"type":"text"},{"type":"step","steps":[{"kind":"tool_call"}]}]}]`,
		`[{"role":"assistant","parts":[{"type":"tool-weather","toolCallId":"a"}]}]`,
		`[{"role":"model","parts":[{"toolRequest":{"name":"f"}}]}]`,
		`[{"kind":"response","parts":[{"part_kind":"tool-call","tool_call_id":"a"}]}]`,
		`[{"type":"ai","data":{"tool_calls":[{"id":"a"}]}}]`,
		`[` + callA + `,{"role":"user","content":[{"type":"toolResult","toolCallId":"a"}]}]`,
		`[` + callA + `,` + resultA + `,{"role":"assistant","tool_calls":[{"id":"b"}]},{"role":"tool","tool_call_id":"b","content":""}]`,
		`{"model":"m","input":[{"type":"teleport_call","call_id":"a"}]}`,
		`{"model":"m","messages":[` + prompt + `],"pending":[{"callId":"a"}]}`,
		callA + "\n" + `{"event":"result","call_id":"a"}` + "\n" + prompt,
		`{"type":"assistant","uuid":"1","parentUuid":null,"message":{"role":"model","parts":[{"functionCall":{"name":"f"}}]}}`,
		`{"type":"response_item","payload":{"type":"teleport_call","call_id":"a"}}`,
		`{"chat":[{"sender":"assistant","text":"Hello."}]}`,
		`{"row":"[{\"role\":\"user\",\"content\":\"hi\"}]"}`,
		dangling[:len(dangling)-len(callA)-3] + "]}\n" + toJSON(object{"body": dangling[:80]}),
		`{"request":{"method":"POST","url":"http://127.0.0.1/v1/messages?beta=true","body":null}}`,
	} {
		found, unchecked, err := said(text)
		require.Error(t, err, text)
		assert.NotErrorIs(t, err, pairing.ErrNoConversation, text)
		assert.NotEmpty(t, unchecked, text)
		assert.Empty(t, found, "what was not understood may be the other half: %s", text)
	}
}

func TestWhatOnlyMentionsACallIsSilent(t *testing.T) {
	for _, text := range []string{
		`{"model":"m","tool_choice":{"type":"tool"},"parallel_tool_calls":true,"metadata":{"call_id":"x"},"tools":[{"input_schema":{"properties":{"call_id":{"type":"string"}}}}],"messages":[` + prompt + `]}`,
		`{"body":{"model":"m","function_call":{"name":"f"},"metadata":{"call_id":"x"},"context_management":{"edits":[{"keep":{"type":"tool_uses"}}]},"messages":[` + prompt + `]}}`,
		lines(claude("m", "A[c:a]"), claude("h<m", "", object{"type": "hook", "toolUseID": "a"}), claude("r<h", "U[r:a]")),
		`[{"role":"assistant","content":"","tool_calls":null,"function_call":null,"toolCalls":[],"tool_call_id":""}]`,
		`[{"role":"assistant","content":[{"type":"tool_use","id":"a","name":"f","input":{}}],"raw":{"toolCalls":[{"id":"a"}]}},` + resultA + `]`,
		`{"contents":[{"parts":[{"text":"hi"}]},{"role":"model","parts":[{"toolCall":{"toolType":"GOOGLE_SEARCH_WEB","id":"a"}},{"toolResponse":{"toolType":"GOOGLE_SEARCH_WEB","id":"a"}}]}]}`,
		`{"model":"m","input":[{"type":"tool_search_call","execution":"server"},{"type":"tool_search_output","execution":"server"},{"type":"image_generation_call","id":"ig_1"},{"type":"program","call_id":"p"},{"type":"item_reference","id":"msg_1"}]}`,
		`{"model":"m","input":[{"type":"local_shell_call","id":"lsh_1","call_id":"a"},{"type":"local_shell_call_output","id":"lsh_1"}]}`,
		`{"type":"response_item","payload":` + prompt + `}` + "\n" + `{"type":"event_msg","payload":{"type":"exec_command_begin","call_id":"a"}}`,
		`{"request":{"model":"m","messages":[` + prompt + `]},"response":{"choices":[{"message":{"tool_calls":[{"id":"a"}]}}]}}`,
	} {
		found, unchecked, err := said(text)
		assert.NoError(t, err, text)
		assert.Empty(t, unchecked, text)
		assert.Empty(t, found, text)
	}
}

func TestAFileThatOnlyNamesACallHoldsNoConversation(t *testing.T) {
	_, _, err := said(`{"agentType":"Explore","toolUseId":"a"}`)
	assert.ErrorIs(t, err, pairing.ErrNoConversation)
}

func lines(records ...any) string {
	var text strings.Builder
	for _, record := range records {
		if _, ok := record.(string); !ok {
			record = toJSON(record)
		}
		fmt.Fprintln(&text, record)
	}
	return text.String()
}

func TestWhatIsLeftOutIsListed(t *testing.T) {
	root, call, result := claude("u", "U[t]"), claude("m<u", "A[c:a]"), claude("r<m", "U[r:a]")
	for want, text := range map[string]string{
		"line 2: a call or result on a branch that does not lead to the last message (a); 2 in all": lines(root, call, result, claude("n<u", "A[t]")),
		"line 2: a call or result from before the last compaction, which is no longer sent (a); 2 in all": lines(
			root, call, result, claude("b", "", object{"type": "system", "subtype": "compact_boundary"}), claude("v<b", "U[t]")),
		"line 1: a call or result from before the last compaction, which is no longer sent (a)": lines(
			`{"type":"response_item","payload":{"type":"function_call","call_id":"a","name":"f","arguments":"{}"}}`, `{"type":"compacted","payload":{}}`),
		"line 1: a request's pairing with earlier turns that only the provider holds (resp_0)": `{"previous_response_id":"resp_0","input":"hi"}`,
		"line 1: an item reference that may stand for a call or an output (fc_1)":              `[{"type":"item_reference","id":"fc_1"}]`,
		"line 1: a legacy function_call, which has no id to pair by":                           `[{"role":"assistant","content":null,"function_call":{"name":"f"}}]`,
		"line 2: a record with no request in it":                                               lines(`{"model":"m","input":"hi"}`, `{"level":"info"}`),
	} {
		_, unchecked, err := said(text)
		require.NoError(t, err, text)
		assert.Equal(t, "["+want+"]", fmt.Sprint(unchecked))
	}
}

func TestAReferenceExcusesOnlyWhatItMayStandFor(t *testing.T) {
	output := func(id string) string { return `,{"type":"function_call_output","output":"","call_id":"` + id + `"}` }
	for _, c := range [][3]string{
		{"fc_1", output("a"), ""},
		{"fc_1", output("a") + output("b"), "orphan-result b"},
		{"msg_1", output("a"), "orphan-result a"},
		{"ctc_1", output("a"), "orphan-result a"},
		{"opaque", output("a"), ""},
		{"fco_1", `,{"type":"function_call","call_id":"a","name":"f","arguments":"{}"}`, ""},
		{"fc_1", `,{"type":"function_call","call_id":"a","name":"f","arguments":"{}"}`, "missing-result a"},
	} {
		assert.Equal(t, c[2], brief(check(t, `[{"type":"item_reference","id":"`+c[0]+`"}`+c[1]+`]`)), c)
	}
}

func TestHeldRepliesAreFollowedWithinAFile(t *testing.T) {
	const (
		start    = `{"model":"m","input":"hi"}`
		response = `{"id":"r1","object":"response","output":[{"type":"function_call","id":"fc_1","call_id":"a","name":"f","arguments":"{}"}]}`
		thread   = `{"model":"m","thread":{"type":"create"},"messages":[` + prompt + `]}`
		message  = `{"id":"m1","role":"assistant","content":[{"type":"tool_use","id":"a","name":"f","input":{}}]}`
	)
	exchange := func(request, reply string) string { return `{"request":` + request + `,"response":` + reply + `}` }
	stream := func(events ...string) string { return toJSON("data: " + strings.Join(events, "\n\ndata: ")) }
	next := func(previous, id string) string {
		return `{"previous_response_id":"` + previous + `","input":[{"type":"function_call_output","output":"","call_id":"` + id + `"}]}`
	}
	resume := func(messages string) string {
		return `{"thread":{"type":"continue","previous_message_id":"m1"},"messages":[` + messages + `]}`
	}
	for _, c := range [][2]string{
		{lines(exchange(start, response), next("r1", "a")), ""},
		{lines(start, response, next("r1", "b")), "missing-result a, orphan-result b"},
		{lines(exchange(start, stream(`{"type":"response.completed","response":`+response+`}`, `{}`)), next("r1", "b")), "missing-result a, orphan-result b"},
		{lines(exchange(start, response), exchange(next("r1", "a"), `{"id":"r2","output":[]}`), next("r2", "a")), "?orphan-result a"},
		{lines(exchange(start, response), `{"model":"m","input":[{"type":"item_reference","id":"fc_1"}]}`), "missing-result a"},
		{lines(exchange(thread, message), resume(resultA)), ""},
		{lines(thread, message, resume(prompt)), "missing-result a"},
		{lines(exchange(thread, stream(`{"type":"message_start","message":{"id":"m1","role":"assistant","content":[]}}`,
			`{"type":"content_block_start","content_block":{"type":"tool_use","id":"a","name":"f","input":{}}}`, `{"type":"message_stop"}`)), resume("")), "missing-result a"},
	} {
		found, unchecked, err := said(c[0])
		require.NoError(t, err, c[0])
		assert.Empty(t, unchecked, c[0])
		assert.Equal(t, c[1], brief(found), c[0])
	}
}
