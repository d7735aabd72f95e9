package fakeapi_test

import (
	"encoding/json"
	"net/http"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/racehunt/racehunt/fakeapi"
)

// accepted posts a request that must succeed, and returns the reply and its id.
func accepted(t *testing.T, api *fakeapi.Server, endpoint, request string) (body, id string) {
	t.Helper()
	status, body := post(t, api, endpoint, request)
	require.Equal(t, http.StatusOK, status, body)
	var reply struct{ ID string }
	_ = json.Unmarshal([]byte(body), &reply) // a stream has none
	return body, reply.ID
}

func resume(id, messages string) string {
	return `{"model":"m","thread":{"type":"continue","previous_message_id":"` + id + `"},"messages":[` + messages + `]}`
}

func TestThreadWantsItsResults(t *testing.T) {
	api := &fakeapi.Server{Script: []fakeapi.Reply{{Calls: []fakeapi.Call{{Name: "f", ID: "a"}, {Name: "f", ID: "b"}}}}}
	_, id := accepted(t, api, messages, helloTo(messages, `,"thread":{"type":"create"}`))
	result := func(id string) string {
		return `{"role":"user","content":[{"type":"tool_result","tool_use_id":"` + id + `"}]}`
	}
	post(t, api, messages, resume(id, result("a")))
	assert.ErrorContains(t, api.Err(), "missing-result b")
	accepted(t, api, messages, resume(id, result("a")+","+result("b")))
	assert.Zero(t, api.Trusted())
	accepted(t, api, messages, resume("msg_elsewhere", result("c")))
	assert.Equal(t, 1, api.Trusted())
}

func TestPausedThreadResumesWithNoMessages(t *testing.T) {
	api := &fakeapi.Server{Script: []fakeapi.Reply{{Calls: []fakeapi.Call{{Name: "web_search", ID: "s", Hosted: true}}, Pause: true}}}
	_, id := accepted(t, api, messages, helloTo(messages, `,"thread":{"type":"create"},"tools":[{"type":"web_search_20250305","name":"web_search"}]`))
	body, id := accepted(t, api, messages, resume(id, ""))
	assert.Contains(t, body, `"tool_use_id":"s"`)
	accepted(t, api, messages, resume(id, `{"role":"user","content":"Thanks."}`))
}

func TestReferencesToItsOwnItems(t *testing.T) {
	api := &fakeapi.Server{Script: []fakeapi.Reply{{Text: "Reading.", Calls: []fakeapi.Call{{Name: "f", ID: "a"}}}}}
	body, _ := accepted(t, api, responses, helloTo(responses, `,"stream":true`))
	refer := func(prefix, more string) string {
		id := regexp.MustCompile(prefix + `_\w+`).FindString(body)
		_, reply := post(t, api, responses, `{"model":"m","input":[{"type":"item_reference","id":"`+id+`"}`+more+`]}`)
		return reply
	}
	const output = `,{"type":"function_call_output","call_id":"a","output":""}`
	assert.Contains(t, refer("msg", output), "No tool call found")
	assert.Contains(t, refer("fc", ""), "No tool output found")
	assert.Contains(t, refer("fc", output), "All done.")
}

func TestUnknownSpellingsAreReadAsTheAPIWould(t *testing.T) {
	api := &fakeapi.Server{}
	const foreignCall = `{"messages":[{"role":"assistant","content":"","toolCalls":[{"id":"a"}]}`
	accepted(t, api, chat, foreignCall+`]}`)
	assert.Equal(t, 1, api.Trusted())
	_, body := post(t, api, chat, foreignCall+`,{"role":"tool","toolCallId":"a","content":""}]}`)
	assert.Contains(t, body, "must be a response to")
	_, body = post(t, api, messages, `{"messages":[{"role":"assistant","content":[{"type":"tool-call"}]}]}`)
	assert.Contains(t, body, "no supported format")
}

func TestOrdinaryRequests(t *testing.T) {
	const schema = `{"type":"object","required":["n"],"properties":{"n":{"type":"integer"}}}`
	const twoTools = `,"tools":[{"type":"function","name":"f"},{"type":"function","name":"g"}]`
	for _, c := range [][3]string{
		{responses, `{"prompt":{"id":"pmpt_1"},"input":"Hello."}`, "All done."},
		{responses, `{"prompt":{"id":"pmpt_1"}}`, "All done."},
		{messages + "/count_tokens", helloTo(messages, ""), `{"input_tokens":`},
		{responses + "/input_tokens", helloTo(responses, ""), `{"input_tokens":`},
		{messages, helloTo(messages, `,"output_config":{"format":{"type":"json_schema","schema":`+schema+`}}`), `"{\"n\":1}"`},
		{chat, helloTo(chat, `,"response_format":{"type":"json_schema","json_schema":{"schema":`+schema+`}}`), `"{\"n\":1}"`},
		{chat, helloTo(chat, `,"response_format":{"type":"json_object"}`), `"content":"{}"`},
		{responses, helloTo(responses, `,"text":{"format":{"type":"json_schema","schema":`+schema+`}}`), `"{\"n\":1}"`},
		{responses, helloTo(responses, twoTools+`,"tool_choice":{"type":"allowed_tools","mode":"auto","tools":[{"type":"function","name":"g"}]}`), `"name":"g"`},
		{chat, helloTo(chat, twoTools+`,"tool_choice":{"type":"allowed_tools","allowed_tools":{"mode":"required","tools":[{"type":"function","function":{"name":"g"}}]}}`), `"name":"g"`},
		{messages, helloTo(messages, `,"tools":[{"type":"bash_20250124","name":"bash"}]`), `"input":{"command":"echo example"},"name":"bash"`},
		{chat, helloTo(chat, `,"tools":[{"type":"custom","custom":{"name":"sql"}}]`), `"custom":{"input":"example","name":"sql"}`},
		{responses, helloTo(responses, `,"tools":[{"type":"custom","name":"sql","format":{"syntax":"regex","definition":"^\\d{3}$"}}]`), `"input":"111"`},
		{responses, helloTo(responses, `,"tools":[{"type":"namespace","name":"crm","tools":[{"type":"function","name":"f"}]}]`), `"name":"f","namespace":"crm"`},
		{responses, helloTo(responses, `,"tools":[{"type":"shell"}]`), `"type":"shell_call"`},
		{responses, helloTo(responses, `,"tools":[{"type":"shell","environment":{"type":"container_auto"}}]`), "All done."},
		{responses, helloTo(responses, `,"tools":[{"type":"apply_patch"}]`), `"type":"apply_patch_call"`},
	} {
		body, _ := accepted(t, &fakeapi.Server{Choose: func(int) int { return 0 }}, c[0], c[1])
		assert.Contains(t, body, c[2], c[1])
	}
}

func TestEveryKindOfClientCallWantsItsOutput(t *testing.T) {
	for _, offered := range []string{`"shell"`, `"local_shell"`, `"apply_patch"`, `"computer"`, `"custom","name":"f"`, `"tool_search","execution":"client"`} {
		api := &fakeapi.Server{Kinds: []fakeapi.Kind{fakeapi.OneCall}}
		_, id := accepted(t, api, responses, helloTo(responses, `,"tools":[{"type":`+offered+`}]`))
		post(t, api, responses, helloTo(responses, `,"previous_response_id":"`+id+`"`))
		assert.ErrorContains(t, api.Err(), "missing-result", offered)
	}
}

func TestRepliesThatEndEarly(t *testing.T) {
	calls := []fakeapi.Call{{Name: "f", Input: object{"path": "a-long-name"}}}
	for _, c := range []struct {
		stop                    fakeapi.Stop
		endpoint, plain, stream string
	}{
		{fakeapi.StopMaxTokens, messages, `"input":{},.*"stop_reason":"max_tokens"`, `"stop_reason":"max_tokens"`},
		{fakeapi.StopMaxTokens, chat, `"finish_reason":"length".*"arguments":"{\\"path\\":\\"a-"`, `"finish_reason":"length"`},
		{fakeapi.StopMaxTokens, responses, `max_output_tokens.*"status":"incomplete"`, `event: response.incomplete`},
		{fakeapi.StopRefusal, messages, `"tool_use".*"stop_reason":"refusal"`, `"stop_reason":"refusal"`},
		{fakeapi.StopRefusal, chat, `content_filter`, `content_filter`},
		{fakeapi.StopRefusal, responses, `content_filter`, `event: response.incomplete`},
		{fakeapi.StopError, messages, `overloaded_error`, `content_block_stop"}\s+event: error\n.*overloaded_error.*\s+$`},
		{fakeapi.StopError, chat, `server_error`, `data: {"error":.*\s+$`},
		{fakeapi.StopError, responses, `server_error`, `output_item.done"}\s+event: error\n.*\s+$`},
	} {
		reply := fakeapi.Reply{Calls: calls, Stop: c.stop}
		api := &fakeapi.Server{Script: []fakeapi.Reply{reply, reply}}
		_, body := post(t, api, c.endpoint, helloTo(c.endpoint, ""))
		assert.Regexp(t, c.plain, body)
		body, _ = accepted(t, api, c.endpoint, helloTo(c.endpoint, `,"stream":true`))
		assert.Regexp(t, c.stream, body)
	}
}

func TestArgumentsFitTheirConstraints(t *testing.T) {
	for schema, want := range map[string]string{
		`{"type":"string","format":"date-time"}`:                      `"2026-01-01T00:00:00Z"`,
		`{"type":"string","minLength":9}`:                             `"examplexx"`,
		`{"type":"string","maxLength":2}`:                             `"ex"`,
		`{"type":"string","pattern":"^[A-Z]{2}-\\d+$","minLength":6}`: `"AA-111"`,
		`{"type":"string","pattern":"^(red|blue)\\.[^a-z]?$"}`:        `"red."`,
		`{"type":"string","format":"email","pattern":"@"}`:            `"user@example.com"`,
		`{"type":"integer","exclusiveMinimum":10,"multipleOf":5}`:     `15`,
		`{"type":"number","exclusiveMinimum":0,"exclusiveMaximum":1}`: `0.5`,
		`{"type":"integer","maximum":-3}`:                             `-4`,
		`{"type":"array","minItems":2,"items":{"enum":["a","b"]}}`:    `["a","b"]`,
		`{"allOf":[{"type":"string"},{"minLength":8}]}`:               `"examplex"`,
		`{"anyOf":[{"$ref":"#"},{"type":"null"}]}`:                    `null`,
	} {
		body, _ := accepted(t, &fakeapi.Server{Kinds: []fakeapi.Kind{fakeapi.OneCall}}, messages,
			helloTo(messages, `,"tools":[{"name":"f","input_schema":{"type":"object","required":["v"],"properties":{"v":`+schema+`}}}]`))
		assert.Contains(t, body, `"input":{"v":`+want+`}`, schema)
	}
}
