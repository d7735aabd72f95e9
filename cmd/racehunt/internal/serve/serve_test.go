package serve

import (
	"bytes"
	"context"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"
	"golang.org/x/sync/errgroup"

	"github.com/racehunt/racehunt/fakeapi"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func TestNoHostMeansLoopback(t *testing.T) {
	for _, addr := range []string{":0", "0"} {
		listener, err := Listen(addr)
		require.NoError(t, err)
		assert.True(t, listener.Addr().(*net.TCPAddr).IP.IsLoopback())
		require.NoError(t, listener.Close())
	}
}

func TestRunReportsRejectionsAndNoKeys(t *testing.T) {
	listener, err := Listen(":0")
	require.NoError(t, err)
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	var out, live bytes.Buffer
	var group errgroup.Group
	group.Go(func() error { return Run(ctx, listener, &fakeapi.Server{}, &out, &live) })

	url := "http://" + listener.Addr().String()
	req, err := http.NewRequest(http.MethodPost, url+"/v1/responses?key=sk-SECRET",
		strings.NewReader(`{"input":[{"type":"function_call","call_id":"a\u001b[2J","name":"read"}]}`))
	require.NoError(t, err)
	req.Header.Set("Authorization", "Bearer sk-SECRET")
	reply, err := (&http.Client{Transport: &http.Transport{}}).Do(req)
	require.NoError(t, err)
	_, _ = io.Copy(io.Discard, reply.Body)
	require.NoError(t, reply.Body.Close())
	stop()
	require.NoError(t, group.Wait())

	const rejection = `request 1 to /v1/responses got 400: missing-result a\x1b[2J (read): No tool output found for function call a\x1b[2J.` + "\n"
	assert.Equal(t, rejection, live.String())
	assert.Equal(t, "listening on "+url+"\nrequests: 1, rejected: 1\n  "+rejection, out.String())
}
