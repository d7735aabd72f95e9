package fakeapi_test

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/racehunt/racehunt/fakeapi"
)

const gemini = "/v1beta/models/gemini-3-pro:generateContent"

var oneCall = []fakeapi.Reply{{Calls: []fakeapi.Call{{Name: "f", ID: "a", Input: object{"path": "README.md"}}}}}

func find(t *testing.T, pattern, text string) string {
	t.Helper()
	found := regexp.MustCompile(pattern).FindString(text)
	require.NotEmpty(t, found, "%s in %s", pattern, text)
	return found
}

func TestEndpointsAreKnownByTheirEnds(t *testing.T) {
	const unanswered = `{"messages":[{"role":"user","content":"a"},
		{"role":"assistant","tool_calls":[{"id":"c","function":{"name":"f","arguments":"{}"}}]},{"role":"user","content":"b"}]}`
	for _, path := range []string{"/api/v1/chat/completions", "/openai/deployments/d/chat/completions?api-version=1"} {
		api := &fakeapi.Server{}
		post(t, api, path, unanswered)
		assert.ErrorContains(t, api.Err(), "missing-result c")
	}
}

func TestWhatIsNotServedIsARejection(t *testing.T) {
	api := &fakeapi.Server{}
	api.ServeHTTP(httptest.NewRecorder(), httptest.NewRequest(http.MethodGet, "/", nil))
	require.NoError(t, api.Err(), "it only asked whether the server is up")
	post(t, api, "/model/m/converse", "{}")
	assert.ErrorContains(t, api.Err(), "request 1 to /model/m/converse got 404")
}

func TestToolsThatAreAddedAreCalled(t *testing.T) {
	const late = `{"name":"late","input_schema":{"type":"object"}}`
	for _, c := range [][2]string{
		{messages, `{"model":"m","tools":[{"name":"early"}],"messages":[{"role":"user","content":"a"},{"role":"system","content":[
			{"type":"tool_addition","tool":{"type":"tool_definition","definition":` + late + `}},
			{"type":"tool_removal","tool":{"type":"tool_reference","name":"early"}}]}]}`},
		{responses, `{"model":"m","input":[{"role":"user","content":"a"},{"type":"tool_search_call","call_id":"s","execution":"client"},
			{"type":"tool_search_output","call_id":"s","tools":[{"type":"function","name":"late"}]},{"role":"user","content":"b"}]}`},
	} {
		for seed := range uint64(5) {
			_, reply := post(t, &fakeapi.Server{Seed: seed, Kinds: []fakeapi.Kind{fakeapi.OneCall}}, c[0], c[1])
			assert.Contains(t, reply, `"name":"late"`)
		}
	}
}

func TestWhatWasNotStoredCannotBeNamed(t *testing.T) {
	api := &fakeapi.Server{Script: oneCall}
	_, reply := post(t, api, responses, `{"model":"m","store":false,"reasoning":{"effort":"low"},"input":"a"}`)
	const call, output = `{"type":"function_call","call_id":"a","name":"f","arguments":"{}"}`, `{"type":"function_call_output","call_id":"a","output":""}`
	reasoning := `{"type":"reasoning","summary":[],"id":"` + find(t, `rs_\w+`, reply) + `"`
	for input, want := range map[string]int{
		`[{"type":"item_reference","id":"` + find(t, `fc_\w+`, reply) + `"},` + output + `]`:                     404,
		`[` + output + `],"previous_response_id":"` + find(t, `resp_\w+`, reply) + `"`:                           400,
		`[` + reasoning + `},` + call + `,` + output + `]`:                                                       404,
		`[` + reasoning + `,` + find(t, `"encrypted_content":"[^"]+"`, reply) + `},` + call + `,` + output + `]`: 200,
	} {
		status, _ := post(t, api, responses, `{"model":"m","store":false,"input":`+input+`}`)
		assert.Equal(t, want, status, input)
	}
}

func TestAThreadGoesOnOnceFromEachReply(t *testing.T) {
	api := &fakeapi.Server{Script: []fakeapi.Reply{{Text: "a"}, {Status: 529}, {Text: "b"}}}
	_, reply := post(t, api, messages, helloTo(messages, `,"thread":{"type":"create"}`))
	sequel := helloTo(messages, `,"thread":{"type":"continue","previous_message_id":"`+find(t, `msg_\w+`, reply)+`"}`)
	var status int
	for _, want := range []int{529, 200, 400} {
		status, reply = post(t, api, messages, sequel)
		assert.Equal(t, want, status)
	}
	assert.Contains(t, reply, `"details":{"error_code":"thread_already_continued"}`)
}

func TestThinkingMustComeBackSigned(t *testing.T) {
	api := &fakeapi.Server{Script: []fakeapi.Reply{{Text: "a"}}}
	_, reply := post(t, api, messages, helloTo(messages, `,"thinking":{"type":"adaptive"}`))
	block := find(t, `\{"signature[^}]+\}`, reply)
	for thinking, want := range map[string]string{
		block: "All done.",
		strings.Replace(block, "signature", "other", 1): "signature: Field required",
		strings.Replace(block, "Let me", "I", 1):        "Invalid `signature`",
	} {
		_, reply := post(t, api, messages, `{"model":"m","messages":[{"role":"assistant","content":[`+thinking+`]},{"role":"user","content":"b"}]}`)
		assert.Contains(t, reply, want)
	}
}

func TestGemini(t *testing.T) {
	const start = `{"tools":[{"function_declarations":[{"name":"f","parameters":{"type":"OBJECT","required":["n"],"properties":{"n":{"type":"INTEGER"}}}}]}],
		"contents":[{"role":"user","parts":[{"text":"a"}]}`
	api := &fakeapi.Server{Kinds: []fakeapi.Kind{fakeapi.OneCall}}
	_, reply := post(t, api, gemini, start+"]}")
	assert.Regexp(t, `"args":\{"n":\d`, reply)
	call := "," + find(t, `\{"parts".*"role":"model"\}`, reply)
	const result = `,{"role":"user","parts":[{"functionResponse":{"name":"f","response":{}}}]}`
	for history, want := range map[string]string{
		call + result: `"candidates"`,
		strings.Replace(call, "thoughtSignature", "other", 1) + result: "is missing a `thought_signature`",
		call + `,{"role":"user","parts":[{"text":"b"}]}`:               `function call turn.","status":"INVALID_ARGUMENT"`,
	} {
		_, reply := post(t, api, gemini, start+history+"]}")
		assert.Contains(t, reply, want)
	}
	_, reply = post(t, api, strings.Replace(gemini, ":g", ":streamG", 1), start+"]}")
	assert.NoError(t, json.Unmarshal([]byte(reply), new([]object)), "without alt=sse, a stream is an array")
}

func TestEachConversationHasItsScript(t *testing.T) {
	api := &fakeapi.Server{Script: []fakeapi.Reply{
		{Conversation: "Zoë", Text: "z1"}, {Text: "any1"}, {Conversation: "Bob", Text: "b1"}, {Conversation: "Zoë", Text: "z2"},
	}}
	say := func(prompt, more string) string {
		_, reply := post(t, api, responses, `{"model":"m","input":"`+prompt+`"`+more+`}`)
		return reply
	}
	assert.Contains(t, say("Bob here", ""), `"b1"`)
	first := say(`Zo\u00eb here`, "")
	assert.Contains(t, first, `"z1"`)
	assert.Contains(t, say("Bob here", ""), "All done.")
	assert.Contains(t, say("More", `,"previous_response_id":"`+find(t, `resp_\w+`, first)+`"`), `"z2"`)
	assert.Contains(t, say("Someone", ""), `"any1"`)
}

func TestStreamsThatStopWithinACall(t *testing.T) {
	for stop, want := range map[fakeapi.Stop]error{fakeapi.StopEOF: nil, fakeapi.StopDrop: io.ErrUnexpectedEOF, fakeapi.StopStall: context.DeadlineExceeded} {
		for _, endpoint := range []string{messages, chat, responses} {
			api := &fakeapi.Server{Script: []fakeapi.Reply{{Calls: oneCall[0].Calls, Stop: stop}}}
			synctest.Test(t, func(t *testing.T) {
				ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
				defer cancel()
				req := httptest.NewRequestWithContext(ctx, http.MethodPost, endpoint, strings.NewReader(helloTo(endpoint, `,"stream":true`)))
				resp, err := api.Client().Transport.RoundTrip(req)
				require.NoError(t, err)
				body, err := io.ReadAll(resp.Body)
				assert.Equal(t, want, err, "%s to %s", stop, endpoint)
				assert.Contains(t, string(body), "path")
				assert.NotContains(t, string(body), ".md")
			})
		}
	}
}
