package pairing_test

import (
	"maps"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/racehunt/racehunt/pairing"
)

func id(length int) string { return strings.Repeat("x", length) }

func answered(id string) string { return "U[t] A[c:" + id + "] U[r:" + id + "]" }

func TestRequestRules(t *testing.T) {
	for format, cases := range map[pairing.Format][][2]string{
		pairing.Anthropic: {
			{"U[t] A[t c:a c:b] U[r:b r:a t]", ""},
			{"U[t] A[c:a] A[c:b] U[r:a] U[r:b] U[t]", ""},
			{"U[t] A[c:a]", "missing-result a"},
			{"U[t] A[c:a c:b] U[r:a t r:b]", "result-not-first b"},
			{"U[t] A[c:a] U[t] U[r:a] A[t]", "result-not-first a"},
			{"U[t] A[c:a] S[t] U[r:a]", "result-not-first a"},
			{"U[t] A[c:a] U[t] A[t] U[r:a]", "missing-result a, orphan-result a"},
			{"U[t] A[c:a] U[r:a] A[t] U[r:a]", "orphan-result a"},
			{"U[t] A[c:a] U[r:a] U[r:a]", "duplicate-result a"},
			{"U[t] A[c:a c:a] U[r:a r:a]", "duplicate-call a"},
			{"U[t] A[c:a r:a] U[r:a]", "orphan-result a"},
			{"U[t] A[c:a] U[r:a] A[c:a] U[r:a]", "?id-reuse a"},
			{"U[t] A[c:a] U[r:a] A[c:a] U[t]", "missing-result a, ?id-reuse a"},
			{answered(""), "bad-id"},
			{answered("é"), "bad-id é"},
			{answered("@Az"), "bad-id @Az"},
			{answered("AZaz09_-" + id(200)), ""},
			{"U[t] A[h:s hr:s t] U[t]", ""},
			{"U[t] A[h:s] A[hr:s t] U[t]", ""},
			{"U[t] A[c:a h:s] U[r:a] A[hr:s t] U[t]", ""},
			{"U[t] A[h:s c:a] U[r:a] A[c:b] U[r:b] A[hr:s]", ""},
			{"U[t] A[h:s] U[t] A[hr:s] U[t]", "server-tool-mismatch s"},
			{"U[t] A[hr:s t] U[t]", "server-tool-mismatch s"},
			{"U[t] A[h:s] U[hr:s]", "server-tool-mismatch s"},
			{"U[t] A[h:s] U[r:s]", "orphan-result s"},
			{"U[t] A[c:srvtoolu_1] U[r:srvtoolu_1]", ""},
			{"U[t] A[c:srvtoolu_1] U[t]", "server-tool-mismatch srvtoolu_1"},
			{"U[t] A[c:a] U[p:a] A[c:b] U[p:a r:b] A[t] U[t r:a]", ""},
			{"U[t] A[c:a] U[p:a] A[t] U[r:a] A[t] U[r:a]", "orphan-result a"},
			{"U[t] A[c:a] U[p:a] A[t] U[r:a r:a]", "duplicate-result a"},
		},
		pairing.OpenAIChat: {
			{"S[t] U[t] A[c:a c:b] U[r:b r:a] S[t] U[t]", ""},
			{"U[t] A[c:a c:b] U[r:a]", "missing-result b"},
			{"U[t] A[c:a c:b] U[r:a] S[t] U[r:b]", "result-not-first b"},
			{"U[t] A[c:a] A[t] U[r:a]", "missing-result a, orphan-result a"},
			{"U[t] A[c:a] U[r:a r:b]", "orphan-result b"},
			{"U[t] A[c:a c:a] U[r:a r:a]", "duplicate-call a"},
			{answered("functions.read:0"), ""},
			{answered(id(40)), ""},
			{answered(id(41)), "?bad-id " + id(41)},
			{answered(id(64)), "?bad-id " + id(64)},
			{answered(id(65)), "bad-id " + id(65)},
		},
		pairing.OpenAIResponses: {
			{"U[t] A[c:a t] U[t] A[t] U[r:a]", ""},
			{"U[t] A[c:a]", "missing-result a"},
			{"U[r:a] A[c:a]", "?orphan-result a"},
			{"U[t] A[c:a] U[r:a r:a]", "?duplicate-result a"},
			{"U[t] A[c:a c:a] U[r:a r:a]", "?duplicate-call a"},
			{"U[t] A[c:a] U[r:a] A[c:a] U[r:a]", "?id-reuse a"},
			{"U[t] A[c:a] U[r:a] A[c:a]", "missing-result a, ?id-reuse a"},
			{answered(id(64)), ""},
			{answered(id(65)), "bad-id " + id(65)},
		},
		pairing.Gemini: {
			{"U[t] A[t c:/f c:/g c:/f] U[r:/g r:/f r:/f]", ""},
			{"U[t] A[c:a/f c:b/f] U[r:b/f r:a/f]", ""},
			{"U[t] A[c:a/f] U[r:/f]", ""},
			{"U[t] A[c:/f] U[r:a/f]", ""},
			{"U[t] A[c:a/f c:b/f] U[r:b/f]", "missing-result a"},
			{"U[t] A[c:a/f] U[r:b/f]", "missing-result a, orphan-result b"},
			{"U[t] A[c:/f] U[r:/f r:/f]", "duplicate-result"},
			{"U[t] A[c:/f] U[r:/f r:/g]", "orphan-result"},
			{"U[t] A[c:a c:a] U[r:a r:a]", "duplicate-call a"},
			{"A[c:/f c:/g] U[r:/f r:/g]", "call-not-after-user"},
			{"U[t] A[c:a c:b] U[r:a] U[r:b]", "split-results b"},
			{"U[t] A[c:a] U[t r:a]", "?text-beside-results a"},
			{"U[t] A[c:a] U[t] A[t]", "missing-result a"},
			{"U[t] A[c:a] U[t] U[r:a]", "result-not-first a"},
			{"U[t] A[t] A[c:a] U[r:a]", "?same-role-twice"},
			{"U[t] A[c:a]", "missing-result a"},
		},
		pairing.Bedrock: {
			{answered("a.b:c-d_e"), ""},
			{answered("a|b"), "bad-id a|b"},
			{answered(""), "bad-id"},
			{answered(id(65)), "bad-id " + id(65)},
			{"U[t] A[c:a c:b] U[r:a] U[r:b]", "missing-result b, ?same-role-twice"},
			{"U[t] A[c:a c:b] U[r:b r:a]", "?result-order a"},
			{"U[t] A[c:a] U[t r:a]", "?text-beside-results a"},
			{"U[t] A[c:a] U[r:a] U[t]", "?same-role-twice"},
			{"U[t] A[c:a c:a] U[r:a]", "duplicate-call a"},
			{"U[t] A[c:a]", "missing-result a"},
		},
	} {
		for _, c := range cases {
			assert.Equal(t, c[1], brief(check(t, toJSON(body(format, sketch(c[0]))))), "%s: %s", format, c[0])
		}
	}
}

func TestRulesThatDependOnTheRestOfTheRequest(t *testing.T) {
	read, wait := object{"name": "read"}, object{"type": "wait_20261101", "name": "wait"}
	tools := func(list ...object) object { return object{"model": "m", "tools": list} }
	search := object{"type": "web_search_20250305", "name": "web_search"}
	for _, c := range []struct {
		format        pairing.Format
		rest          object
		history, want string
	}{
		{pairing.Anthropic, tools(read, wait), "U[t] A[c:a] U[p:a] A[t] U[r:a]", ""},
		{pairing.Anthropic, tools(read), "U[t] A[c:a] U[p:a]", "running-not-allowed a"},
		{pairing.Anthropic, tools(wait, object{"type": "bash_20250124", "name": "bash"}), "U[t] A[c:a/bash] U[p:a]", "running-not-allowed a"},
		{pairing.Anthropic, tools(read, wait), "U[t] A[c:a] U[r:a] A[t] U[p:a]", "orphan-result a"},
		{pairing.Anthropic, tools(search), "U[t] A[h:s/web_search]", ""},
		{pairing.Anthropic, tools(search), "U[t] A[h:s/web_fetch]", "server-tool-mismatch s"},
		{pairing.Anthropic, tools(), "U[t] A[h:s/web_fetch c:a] U[r:a]", "server-tool-mismatch s"},
		{pairing.Anthropic, tools(), "U[t] A[h:s/web_fetch hr:s/web_fetch] U[t]", ""},
		{pairing.Anthropic, tools(object{"type": "code_execution_20250825", "name": "code_execution"}), "U[t] A[h:s/bash_code_execution]", ""},
		{pairing.Anthropic, object{"thread": object{"previous_message_id": "m"}}, "U[r:a] A[t] U[r:b]", "orphan-result b"},
		{pairing.OpenAIResponses, object{"conversation": object{"id": "c"}}, "U[r:a]", ""},
		{pairing.OpenAIResponses, object{"previous_response_id": nil}, "U[r:a]", "orphan-result a"},
		{pairing.OpenAIResponses, object{"previous_response_id": "r"}, "U[r:a] A[c:b]", "missing-result b"},
		{pairing.Gemini, object{"cachedContent": "c"}, "A[c:a] U[r:a]", ""},
	} {
		request := body(c.format, sketch(c.history))
		maps.Copy(request, c.rest)
		assert.Equal(t, c.want, brief(check(t, toJSON(request))), toJSON(request))
	}
}

func TestItemsAndBlocksOfOneFormat(t *testing.T) {
	const call, output = `{"type":"function_call","id":"fc_1","call_id":"a","name":"f","arguments":"{}"}`, `{"type":"function_call_output","call_id":"a","output":""}`
	for _, c := range [][2]string{
		{`[{"type":"item_reference","id":"fc_1"},` + output + `]`, ""},
		{`{"model":"m","input":[{"id":"fc_1"},` + output + `]}`, ""},
		{`{"model":"m","input":"Hello"}`, ""},
		{`[{"type":"function_call","call_id":"a","name":"f","arguments":"","async":true}]`, ""},
		{`[` + call + `,` + call + `,` + output + `]`, "duplicate-call a"},
		{`[` + call + `,` + output + `,` + call + `,` + output + `]`, "duplicate-call a"},
		{`[` + call + `,{"type":"function_call_output","call_id":"fc_1","output":""}]`, "missing-result a, orphan-result fc_1"},
		{`[{"type":"custom_tool_call","call_id":"a"},{"type":"custom_tool_call_output","call_id":"a","output":""}]`, ""},
		{`[{"type":"custom_tool_call","call_id":"a"},` + output + `]`, "missing-result a, orphan-result a"},
		{`[{"type":"mcp_call","id":"m"},{"type":"file_search_call","id":"f"},{"type":"new_kind"}]`, ""},
		{`[{"role":"assistant","content":[{"toolUse":{"toolUseId":"a","name":"f","input":{}}}]},{"role":"user","content":[{"toolResult":{"toolUseId":"a","content":[],"status":"error"}},{"cachePoint":{"type":"default"}}]}]`, ""},
		{`{"model":"m","mcp_servers":[{}],"messages":[{"role":"assistant","content":[{"type":"mcp_tool_use","id":"s","name":"echo"}]}]}`, ""},
		{`[{"role":"assistant","content":[{"type":"tool_use","id":"a","name":"f","input":{"content":[{"type":"tool_use","id":"b","name":"f","input":{}}]}}]},{"role":"user","content":[{"type":"tool_result","tool_use_id":"a","content":[{"type":"tool_result","tool_use_id":"c"}]}]}]`, ""},
		{`{"contents":[{"parts":[{"text":"hi","function_call":null}]},{"role":"model","parts":[{"executableCode":{}},{"codeExecutionResult":{}}]}]}`, ""},
	} {
		assert.Equal(t, c[1], brief(check(t, c[0])), c[0])
	}
}

func TestProvidersOwnTexts(t *testing.T) {
	const chatMissing = "An assistant message with 'tool_calls' must be followed by tool messages responding to each 'tool_call_id'. The following tool_call_ids did not have response messages: a"
	for _, c := range []struct {
		format               pairing.Format
		history, param, text string
	}{
		{pairing.Anthropic, "U[t] A[c:a c:b] U[t]", "", "messages.1: `tool_use` ids were found without `tool_result` blocks immediately after: a, b. Each `tool_use` block must have a corresponding `tool_result` block in the next message."},
		{pairing.Anthropic, "U[t] A[c:a] U[r:a r:b]", "", "messages.2.content.1: unexpected `tool_use_id` found in `tool_result` blocks: b. Each `tool_result` block must have a corresponding `tool_use` block in the previous message."},
		{pairing.Anthropic, "U[t] A[c:a] U[r:a r:a]", "", "each tool_use must have a single result. Found multiple `tool_result` blocks with id: a"},
		{pairing.Anthropic, "U[t] A[t c:a c:a] U[r:a]", "", "messages.1.content.2: `tool_use` ids must be unique"},
		{pairing.Anthropic, answered("a.b"), "", "messages.1.content.0.tool_use.id: String should match pattern '^[a-zA-Z0-9_-]+$'"},
		{pairing.Anthropic, "U[t] A[h:s/web_fetch] U[t]", "", "messages.1: `web_fetch` tool use with id `s` was found without a corresponding `web_fetch_tool_result` block"},
		{pairing.Anthropic, "U[t] A[hr:s/web_search]", "", "messages.1.content.0: unexpected `tool_use_id` found in `web_search_tool_result` blocks: s. Each `web_search_tool_result` block must have a corresponding `server_tool_use` block before it."},
		{pairing.OpenAIChat, "U[t] A[c:a]", "messages", chatMissing},
		{pairing.OpenAIChat, "U[t] A[c:a] A[t]", "messages.[2].role", chatMissing},
		{pairing.OpenAIChat, "U[t] A[c:a c:b] U[r:b t r:a]", "messages.[3].role", chatMissing},
		{pairing.OpenAIChat, "U[t r:a]", "messages.[1].role", "Invalid parameter: messages with role 'tool' must be a response to a preceeding message with 'tool_calls'."},
		{pairing.OpenAIChat, "U[t] A[c:a] U[r:a r:b]", "messages.[3].tool_call_id", "Invalid parameter: 'tool_call_id' of 'b' not found in 'tool_calls' of previous message."},
		{pairing.OpenAIResponses, "U[t] A[c:a]", "input", "No tool output found for function call a."},
		{pairing.OpenAIResponses, "U[r:a]", "input", "No tool call found for function call output with call_id a."},
		{pairing.OpenAIResponses, answered(id(70)), "input[1].call_id", "Invalid 'input[1].call_id': string too long. Expected a string with maximum length 64, but got a string with length 70 instead."},
		{pairing.Gemini, "U[t] A[c:a] U[r:a r:b]", "", "Please ensure that the number of function response parts is equal to the number of function call parts of the function call turn."},
		{pairing.Gemini, "U[t] A[t] U[r:a]", "", "Please ensure that function response turn comes immediately after a function call turn."},
		{pairing.Gemini, "U[t] A[c:a]", "", "Requests ending with a model turn are not supported."},
		{pairing.Bedrock, "U[t] A[c:a c:b] U[t]", "", "Expected toolResult blocks at messages.2.content for the following Ids: a, b"},
		{pairing.Bedrock, "U[t] A[c:a] U[r:a r:a]", "", "The toolResult blocks at messages.2.content contain duplicate Ids: a"},
	} {
		found := check(t, toJSON(body(c.format, sketch(c.history))))
		require.NotEmpty(t, found, c.history)
		assert.Equal(t, c.text, found[0].Message)
		assert.Equal(t, c.param, found[0].Param, c.history)
	}
}
