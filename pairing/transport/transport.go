// Package transport checks tool-call pairing in requests on their way to a
// model API. It is apart from package pairing so that pairing needs no net/http.
package transport

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/racehunt/racehunt/pairing"
)

// Checked is an [http.RoundTripper] that checks each request to Anthropic
// Messages, OpenAI Chat Completions or Responses, Gemini or Bedrock Converse.
// Its zero value stops a request that the API would reject, with an error that
// wraps a [pairing.Finding].
//
// Other requests go through untouched, and so does a body that is not a history
// in the endpoint's format: the API has its own answer to that.
type Checked struct {
	// Base sends the requests. If nil, it is [http.DefaultTransport].
	Base http.RoundTripper
	// Judge, if set, is given the findings of each request that has any,
	// warnings included. The request is sent unless Judge returns an error.
	Judge func(*http.Request, []pairing.Finding) error
	// Mend sends a broken request as [pairing.Repair] leaves it. One that cannot
	// be mended is judged as it came, and so is one that is signed for AWS, since
	// the signature covers the body.
	Mend bool
	// OnMend, if set, is told what Mend changed.
	OnMend func(*http.Request, []pairing.Change)
}

// RoundTrip implements [http.RoundTripper].
func (c *Checked) RoundTrip(req *http.Request) (*http.Response, error) {
	base := c.Base
	if base == nil {
		base = http.DefaultTransport
	}
	format := pairing.FormatOfPath(req.URL.Path)
	if format == "" || req.Method != http.MethodPost || req.Body == nil || req.Body == http.NoBody {
		return base.RoundTrip(req)
	}
	body, err := io.ReadAll(req.Body)
	_ = req.Body.Close()
	if err != nil {
		return nil, fmt.Errorf("reading the request body: %w", err)
	}
	body = c.mend(req, body, format)
	if err := c.judge(req, body, format); err != nil {
		return nil, fmt.Errorf("request not sent: %w", err)
	}
	out := req.Clone(req.Context())
	out.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(body)), nil }
	out.Body, _ = out.GetBody()
	out.ContentLength = int64(len(body))
	out.Header.Del("Content-Length")
	return base.RoundTrip(out)
}

func (c *Checked) mend(req *http.Request, body []byte, format pairing.Format) []byte {
	if !c.Mend || strings.HasPrefix(req.Header.Get("Authorization"), "AWS4-") {
		return body
	}
	mended, changes, err := pairing.Repair(body, format)
	if err != nil {
		return body
	}
	if len(changes) > 0 && c.OnMend != nil {
		c.OnMend(req, changes)
	}
	return mended
}

func (c *Checked) judge(req *http.Request, body []byte, format pairing.Format) error {
	var found []pairing.Finding
	if conversation, err := pairing.ReadRequest(body, format); err == nil {
		found = conversation.Check()
	}
	if c.Judge != nil && len(found) > 0 {
		return c.Judge(req, found)
	}
	return pairing.FirstError(found)
}
