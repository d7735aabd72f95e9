package transport_test

import (
	"bytes"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/racehunt/racehunt/fakeapi"
	"github.com/racehunt/racehunt/pairing"
	"github.com/racehunt/racehunt/pairing/transport"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// post sends a case to a server that echoes it, and requires it back unchanged.
func post(t *testing.T, checked transport.Checked, path, file string) error {
	body, err := os.ReadFile("../testdata/cases/" + file)
	require.NoError(t, err)
	echo := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		received, _ := io.ReadAll(r.Body)
		_, _ = w.Write(received)
	}))
	defer echo.Close()
	checked.Base = echo.Client().Transport
	reply, err := (&http.Client{Transport: &checked}).Post(echo.URL+path, "application/json", bytes.NewReader(body))
	if err != nil {
		return err
	}
	defer reply.Body.Close()
	echoed, err := io.ReadAll(reply.Body)
	require.NoError(t, err)
	assert.Equal(t, body, echoed)
	return nil
}

func TestBrokenRequestsAreStopped(t *testing.T) {
	for path, file := range map[string]string{
		"/v1/messages?beta=true":                 "anthropic/parallel-one-cancelled.json",
		"/openai/deployments/d/chat/completions": "openai-chat/cancelled-then-new-prompt.json",
		"/v1/responses":                          "openai-responses/two-outputs-merged-into-one.json",
		"/v1beta/models/m:streamGenerateContent": "gemini/two-calls-one-response.json",
		"/model/m/converse-stream":               "bedrock/restored-after-stop.json",
	} {
		var finding pairing.Finding
		require.ErrorAs(t, post(t, transport.Checked{}, path, file), &finding, path)
		assert.Equal(t, pairing.MissingResult, finding.Rule)
	}
}

func TestOtherRequestsGoThroughUnchanged(t *testing.T) {
	assert.NoError(t, post(t, transport.Checked{}, "/v1/messages", "anthropic/pause-turn-resume.json"))
	assert.NoError(t, post(t, transport.Checked{}, "/v1/files", "anthropic/parallel-one-cancelled.json"))
	assert.NoError(t, post(t, transport.Checked{}, "/chat/messages", "README.md"))
}

func TestJudgeDecides(t *testing.T) {
	var seen []pairing.Finding
	logOnly := transport.Checked{Judge: func(_ *http.Request, found []pairing.Finding) error {
		seen = found
		return nil
	}}
	assert.NoError(t, post(t, logOnly, "/v1/messages", "anthropic/window-starts-at-result.json"))
	require.Len(t, seen, 1)
	assert.Equal(t, pairing.OrphanResult, seen[0].Rule)
}

func TestMendSendsTheRepairedRequest(t *testing.T) {
	broken, err := os.ReadFile("../testdata/cases/anthropic/parallel-one-cancelled.json")
	require.NoError(t, err)
	api := &fakeapi.Server{}
	server := httptest.NewServer(api)
	defer server.Close()
	var changes []pairing.Change
	client := &http.Client{Transport: &transport.Checked{
		Base: server.Client().Transport, Mend: true,
		OnMend: func(_ *http.Request, made []pairing.Change) { changes = made },
	}}
	reply, err := client.Post(server.URL+"/v1/messages", "application/json", bytes.NewReader(broken))
	require.NoError(t, err)
	defer reply.Body.Close()
	assert.Equal(t, http.StatusOK, reply.StatusCode)
	require.Len(t, changes, 1)
	assert.Equal(t, pairing.MissingResult, changes[0].Rule)
}
