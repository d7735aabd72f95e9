package pairing_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/racehunt/racehunt/pairing"
)

// exchanges are requests with holes for a call's members, its result's, and one more message.
var exchanges = map[pairing.Format]string{
	pairing.Anthropic: `{"model":"m","messages":[{"role":"user","content":"go"},{"role":"assistant","content":[{"type":"tool_use",%s}]},
		{%s,"content":[{"type":"tool_result","tool_use_id":"a"}]}%s]}`,
	pairing.OpenAIChat: `{"model":"m","messages":[{"role":"user","content":"go"},{"role":"assistant","tool_calls":[{%s}]},{"role":"tool",%s}%s]}`,
	pairing.OpenAIResponses: `{"model":"m","input":[{"role":"user","content":"go"},{"type":"function_call",%s},
		{"type":"function_call_output",%s}%s]}`,
	pairing.Gemini: `{"contents":[{"role":"user","parts":[{"text":"go"}]},{"role":"model","parts":[{"function_call":{%s}}]},
		{"role":"user","parts":[{"function_response":{%s}}]}%s]}`,
	pairing.Bedrock: `{"messages":[{"role":"user","content":[{"text":"go"}]},{"role":"assistant","content":[{"toolUse":{%s}}]},
		{"role":"user","content":[{"toolResult":{%s}}]}%s]}`,
}

func TestMalformedToolTrafficIsFoundAndMended(t *testing.T) {
	const (
		chatCall, chatResult = `"id":"a","function":{"name":"f","arguments":"{}"}`, `"tool_call_id":"a","content":""`
		itemCall, itemResult = `"call_id":"a","name":"f","arguments":"{}"`, `"call_id":"a","output":""`
	)
	for _, c := range []struct {
		format             pairing.Format
		call, result, more string
		want, mended       string // no mended text means that it is refused
	}{
		{pairing.Anthropic, `"id":"a","name":"f"`, `"role":"user"`, "", "missing-arguments a", `"name":"f","input":{}`},
		{pairing.Anthropic, `"id":"a","name":"","input":{}`, `"role":"user"`, "", "missing-name a", `"name":"unknown_tool"`},
		{pairing.Anthropic, `"id":"a","name":"f","input":{}`, `"role":"tool"`, "", "unknown-role a", `{"role":"user","content":[`},
		{pairing.OpenAIChat, chatCall, `"tool_call_id":"a"`, "", "missing-content a", chatResult},
		{pairing.OpenAIChat, chatCall, `"tool_call_id":"a","content":null`, "", "missing-content a", chatResult},
		{pairing.OpenAIChat, `"id":"a","function":{"name":"f"}`, chatResult, "", "missing-arguments a", chatCall},
		{pairing.OpenAIChat, `"id":"a","function":{"name":"","arguments":""}`, chatResult, "", "missing-name a", "unknown_tool"},
		{pairing.OpenAIChat, chatCall, chatResult, `,{"role":"assistant","tool_calls":[],"content":"x"}`, "empty-tool-calls", `{"role":"assistant","content":"x"}`},
		{pairing.OpenAIChat, chatCall, chatResult, `,{"tool_calls":[],"role":"assistant"}`, "empty-tool-calls", chatResult + "}]}"},
		{pairing.OpenAIChat, `"id":"","function":{"name":"f","arguments":"{}"}`, `"content":"x"`, "", "bad-id", `"content":"x","tool_call_id":"_`},
		{pairing.OpenAIResponses, itemCall, `"call_id":"a"`, "", "missing-content a", itemResult},
		{pairing.OpenAIResponses, `"call_id":"a","name":"f"`, itemResult, "", "missing-arguments a", itemCall},
		{pairing.OpenAIResponses, `"call_id":"","name":"f","arguments":""`, `"call_id":"","output":""`, "", "bad-id", `"call_id":"_`},
		{pairing.OpenAIResponses, itemCall, itemResult, `,{"role":"tool","content":"x"}`, "unknown-role", ""},
		{pairing.Gemini, `"name":"f"`, `"name":"f"`, "", "missing-content", `"name":"f","response":{}`},
		{pairing.Gemini, `"name":"f"`, `"name":"f","response":{}`, `,{"role":"assistant","parts":[{"text":"x"}]}`, "unknown-role", `"model","parts":[{"text":"x"`},
		{pairing.Bedrock, `"toolUseId":"a","name":"f"`, `"toolUseId":"a"`, "", "missing-arguments a, missing-content a", "(no output)"},
	} {
		request := fmt.Sprintf(exchanges[c.format], c.call, c.result, c.more)
		found := check(t, request)
		assert.Equal(t, c.want, brief(found), request)
		mended, _, err := pairing.Repair([]byte(request), "")
		if c.mended == "" {
			assert.ErrorIs(t, err, pairing.ErrBeyondRepair, request)
			continue
		}
		require.NoError(t, err, request)
		assert.Contains(t, string(mended), c.mended)
		assert.Empty(t, check(t, string(mended)), "%s", mended)
	}
}

func TestFloodsOfTinyValuesAreRefusedWhileReading(t *testing.T) {
	flood := strings.Repeat("{},", 2_500_000) + "{}"
	quoted := `{"body":"[` + flood[:3*900_000] + `{}]"}`
	for name, text := range map[string]string{
		"in a member":     `{"choices":[` + flood + flood,
		"after a message": `[{"role":"user","content":"go"},` + flood + flood,
		"spaced out":      `{"messages":[` + strings.Repeat("{     },", 2_000_000),
		"within strings":  `{"requests":[` + strings.Repeat(quoted+",", 6),
	} {
		in := strings.NewReader(text)
		_, err := pairing.Read(in, "", func(*pairing.Conversation) {})
		assert.ErrorContains(t, err, "too many", name)
		assert.Greater(t, in.Len(), len(text)/3, "%s: it must stop early", name)
	}
}
