package fakeapi_test

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"
	"golang.org/x/sync/errgroup"

	"github.com/racehunt/racehunt/fakeapi"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

type object = map[string]any

const (
	messages  = "/v1/messages"
	chat      = "/v1/chat/completions"
	responses = "/v1/responses"
	// hello is a request that lacks only its closing brace.
	hello = `{"model":"m","messages":[{"role":"user","content":"hi"}]`
)

func helloTo(endpoint, more string) string {
	if endpoint == responses {
		return `{"model":"m","input":"hi"` + more + "}"
	}
	return hello + more + "}"
}

func post(t *testing.T, api *fakeapi.Server, endpoint, body string) (int, string) {
	t.Helper()
	reply := httptest.NewRecorder()
	api.ServeHTTP(reply, httptest.NewRequest(http.MethodPost, endpoint, strings.NewReader(body)))
	return reply.Code, reply.Body.String()
}

func TestCasesGetTheirVerdict(t *testing.T) {
	const folder = "../pairing/testdata/cases/"
	table, err := os.ReadFile(folder + "expected.tsv")
	require.NoError(t, err)
	endpoints := map[string]string{"anthropic": messages, "openai-chat": chat, "openai-responses": responses}
	tried := 0
	for row := range strings.Lines(string(table)) {
		cells := strings.Split(row, "\t")
		endpoint := endpoints[path.Dir(cells[0])]
		if endpoint == "" {
			continue
		}
		tried++
		body, err := os.ReadFile(folder + cells[0])
		require.NoError(t, err)
		api := &fakeapi.Server{}
		status, _ := post(t, api, endpoint, string(body))
		if cells[1] == "valid" {
			assert.Equal(t, http.StatusOK, status, cells[0])
			assert.NoError(t, api.Err())
		} else {
			assert.Equal(t, http.StatusBadRequest, status, cells[0])
			assert.ErrorContains(t, api.Err(), cells[2]+" "+cells[3])
		}
	}
	assert.GreaterOrEqual(t, tried, 24)
}

func TestEnvelopes(t *testing.T) {
	api := &fakeapi.Server{}
	_, body := post(t, api, messages, `{"messages":[{"role":"assistant","content":[{"type":"tool_use","id":"a.b"}]}]}`)
	assert.Regexp(t, `^{"error":{"message":"messages.0.content.0.tool_use.id: String should .*","type":"invalid_request_error"},"request_id":"req_\w+","type":"error"}$`, body)
	_, body = post(t, api, responses, `{"input":[{"type":"function_call","call_id":"a","name":"f","arguments":"{}"}]}`)
	assert.JSONEq(t, `{"error":{"message":"No tool output found for function call a.","type":"invalid_request_error","param":"input","code":null}}`, body)
}

func TestBadRequests(t *testing.T) {
	api := &fakeapi.Server{}
	for body, want := range map[string]string{
		`{"messages":`:             "line 1, column 13",
		`{"messages":[]}`:          "no messages",
		hello + `,"stream":"yes"}`: "stream cannot be a JSON string",
		`{"messages":[{"role":"tool","tool_call_id":"a","content":""}]}`: "looks like openai-chat",
	} {
		status, text := post(t, api, messages, body)
		assert.Equal(t, http.StatusBadRequest, status)
		assert.Contains(t, text, want)
	}
	for _, length := range []int64{-1, fakeapi.MaxRequestBytes + 1} {
		req := httptest.NewRequest(http.MethodPost, messages, bytes.NewReader(make([]byte, fakeapi.MaxRequestBytes+1)))
		req.ContentLength = length
		reply := httptest.NewRecorder()
		api.ServeHTTP(reply, req)
		assert.Equal(t, http.StatusRequestEntityTooLarge, reply.Code)
		assert.Contains(t, reply.Body.String(), "request_too_large")
	}
	status, _ := post(t, api, "/health", "")
	assert.Equal(t, http.StatusOK, status)
	assert.Len(t, api.Rejections(), 6, "asking whether the server is up is no rejection")
}

func TestPreviousResponseWantsItsOutputs(t *testing.T) {
	api := &fakeapi.Server{Script: []fakeapi.Reply{{Calls: []fakeapi.Call{{Name: "f", ID: "a"}, {Name: "f", ID: "b"}}}}}
	_, body := post(t, api, responses, helloTo(responses, ""))
	var first struct{ ID string }
	require.NoError(t, json.Unmarshal([]byte(body), &first))
	answer := func(ids ...string) string {
		var input []object
		for _, id := range ids {
			input = append(input, object{"type": "function_call_output", "call_id": id, "output": ""})
		}
		request, _ := json.Marshal(object{"previous_response_id": first.ID, "input": input})
		_, body := post(t, api, responses, string(request))
		return body
	}
	assert.Contains(t, answer("a"), "No tool output found for function call b.")
	assert.Contains(t, answer("a", "b", "c"), "No tool call found for function call output with call_id c.")
	assert.Contains(t, answer("b", "a"), "All done.")
}

func TestCutStreamEndsAfterTheFirstCall(t *testing.T) {
	cut := fakeapi.Reply{Calls: []fakeapi.Call{{Name: "first", Input: object{"n": 12345}}, {Name: "second"}}, Cut: true}
	for endpoint, lastEvent := range map[string]string{messages: "content_block_stop", chat: `2345}`, responses: "response.output_item.done"} {
		api := &fakeapi.Server{Script: []fakeapi.Reply{cut, cut}}
		socket := httptest.NewServer(api)
		for _, client := range []*http.Client{api.Client(), socket.Client()} {
			reply, err := client.Post(socket.URL+endpoint, "application/json", strings.NewReader(helloTo(endpoint, `,"stream":true`)))
			require.NoError(t, err)
			stream, err := io.ReadAll(reply.Body)
			require.NoError(t, reply.Body.Close())
			assert.ErrorIs(t, err, io.ErrUnexpectedEOF)
			events := strings.Split(strings.TrimSpace(string(stream)), "\n\n")
			assert.Contains(t, events[len(events)-1], lastEvent)
			assert.NotContains(t, string(stream), "second")
		}
		socket.Close()
	}
}

func TestClientObeysCancellation(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, "http://127.0.0.1"+messages, strings.NewReader(helloTo(messages, `,"stream":true`)))
	require.NoError(t, err)
	client := (&fakeapi.Server{}).Client()
	reply, err := client.Do(req)
	require.NoError(t, err)
	defer reply.Body.Close()
	cancel()
	_, err = io.ReadAll(reply.Body)
	assert.ErrorIs(t, err, context.Canceled)
}

func TestConcurrentClients(t *testing.T) {
	api := &fakeapi.Server{}
	var group errgroup.Group
	for _, endpoint := range []string{messages, chat, responses, responses} {
		group.Go(func() error {
			for range 20 {
				post(t, api, endpoint, helloTo(endpoint, `,"tools":[{"name":"f"}]`))
			}
			return api.Err()
		})
	}
	require.NoError(t, group.Wait())
	assert.Equal(t, 80, api.Requests())
}

func TestParseScript(t *testing.T) {
	want := []fakeapi.Reply{{Calls: []fakeapi.Call{{Name: "f", Input: object{"n": json.Number("9007199254740993")}}}}, {Status: 529}}
	const first, second = `{"calls":[{"name":"f","input":{"n":9007199254740993}}]}`, `{"status":529}`
	for _, text := range []string{" [" + first + "," + second + "]\n", first + "\r\n\r\n" + second} {
		script, err := fakeapi.ParseScript([]byte(text))
		require.NoError(t, err)
		assert.Equal(t, want, script)
	}
	for text, want := range map[string]string{
		"":                    "no replies",
		"[{},\n {]":           "line 2, column 3",
		"[{}] {}":             "more after the array",
		`{"txt":"hi"}`:        `unknown field "txt"`,
		`{"text":1}`:          "text cannot be a JSON number",
		`{} {"status":200}`:   "reply 2: status 200",
		`{"calls":[{}]}`:      "a call has no name",
		`{"text":"cut short"`: "unexpected EOF",
	} {
		_, err := fakeapi.ParseScript([]byte(text))
		assert.ErrorContains(t, err, want, text)
	}
}
