package fakeapi_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/racehunt/racehunt/fakeapi"
)

// converse is a correct Anthropic agent loop. It returns all that it was sent.
func converse(t *testing.T, api *fakeapi.Server) string {
	var transcript strings.Builder
	history := []object{{"role": "user", "content": "Go."}}
	tools := []object{{"name": "read"}, {"type": "web_search_20250305", "name": "web_search"}}
	failed := false
	for range 12 {
		request, _ := json.Marshal(object{"model": "m", "tools": tools, "messages": history})
		status, body := post(t, api, messages, string(request))
		fmt.Fprintln(&transcript, status, body)
		require.NoError(t, api.Err())
		require.False(t, failed && status != http.StatusOK, "a retry must get through")
		if failed = status != http.StatusOK; failed {
			continue
		}
		var reply struct {
			Content    []object
			StopReason string `json:"stop_reason"`
		}
		require.NoError(t, json.Unmarshal([]byte(body), &reply))
		history = append(history, object{"role": "assistant", "content": reply.Content})
		if reply.StopReason == "end_turn" {
			request, _ = json.Marshal(object{"model": "m", "messages": append(history, object{"role": "user", "content": "Thanks."})})
			post(t, api, messages, string(request))
			require.NoError(t, api.Err(), "no hosted call may be left pending")
			return transcript.String()
		}
		for _, block := range reply.Content {
			if block["type"] == "tool_use" {
				history = append(history, object{"role": "user", "content": []object{{"type": "tool_result", "tool_use_id": block["id"]}}})
			}
		}
	}
	require.Fail(t, "the conversation does not end")
	return ""
}

func TestACorrectLoopSurvivesEverySeed(t *testing.T) {
	var all strings.Builder
	for seed := range uint64(60) {
		all.WriteString(converse(t, &fakeapi.Server{Seed: seed}))
	}
	for _, awkward := range []string{
		`"type":"tool_use"},{"id":"toolu_`, "no_such_tool", `"type":"tool_use"},{"id":"srvtoolu_`,
		"pause_turn", "web_search_tool_result", "\n429 ", "\n529 ",
	} {
		assert.True(t, strings.Contains(all.String(), awkward), awkward)
	}
}

func TestSeedFixesEveryByte(t *testing.T) {
	assert.Equal(t, converse(t, &fakeapi.Server{Seed: 7}), converse(t, &fakeapi.Server{Seed: 7}))
	assert.NotEqual(t, converse(t, &fakeapi.Server{Seed: 7}), converse(t, &fakeapi.Server{Seed: 8}))
}

func TestChoosingZeroGivesOneCallAndAnAnswer(t *testing.T) {
	transcript := converse(t, &fakeapi.Server{Choose: func(int) int { return 0 }})
	assert.Equal(t, 2, strings.Count(transcript, "\n"))
	assert.Equal(t, 1, strings.Count(transcript, "toolu_"))
}

func TestToolChoiceIsObeyed(t *testing.T) {
	const tools = `,"tools":[{"type":"function","function":{"name":"f"}},{"type":"function","function":{"name":"g"}}]`
	for seed := range uint64(20) {
		reply := func(more string) string {
			_, body := post(t, &fakeapi.Server{Seed: seed}, chat, helloTo(chat, tools+more))
			return body
		}
		assert.NotContains(t, reply(`,"tool_choice":"none"`), "tool_calls")
		assert.Equal(t, 1, strings.Count(reply(`,"parallel_tool_calls":false`), `"id":"call_`))
		forced := reply(`,"tool_choice":{"type":"function","function":{"name":"g"}}`)
		assert.Equal(t, strings.Count(forced, `"id":"call_`), strings.Count(forced, `"name":"g"`))
	}
}

func TestArgumentsFollowTheSchema(t *testing.T) {
	input := func(schema string) string {
		_, body := post(t, &fakeapi.Server{Kinds: []fakeapi.Kind{fakeapi.OneCall}}, messages, helloTo(messages, `,"tools":[{"name":"f","input_schema":`+schema+`}]`))
		var reply struct {
			Content []struct{ Input json.RawMessage }
		}
		require.NoError(t, json.Unmarshal([]byte(body), &reply))
		return string(reply.Content[0].Input)
	}
	assert.JSONEq(t, `{"path":"example","mode":"r","at":[{"line":3}]}`, input(`{
		"type":"object", "required":["path","mode","at"],
		"properties":{"path":{"type":["string","null"]}, "mode":{"enum":["r","w"]}, "optional":{}, "at":{"type":"array","minItems":1,"items":{"$ref":"#/$defs/At"}}},
		"$defs":{"At":{"properties":{"line":{"type":"integer","minimum":3}},"required":["line"]}}}`))
	assert.NotEmpty(t, input(`{"type":"object","required":["a","b"],"properties":{"a":{"$ref":"#"},"b":{"$ref":"#"}}}`), "a schema that requires itself")
}
