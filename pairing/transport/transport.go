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
}

// RoundTrip implements [http.RoundTripper].
func (c *Checked) RoundTrip(req *http.Request) (*http.Response, error) {
	base := c.Base
	if base == nil {
		base = http.DefaultTransport
	}
	format := formatOf(req.URL.Path)
	if format == "" || req.Method != http.MethodPost || req.Body == nil || req.Body == http.NoBody {
		return base.RoundTrip(req)
	}
	body, err := io.ReadAll(req.Body)
	_ = req.Body.Close()
	if err != nil {
		return nil, fmt.Errorf("reading the request body: %w", err)
	}
	if err := c.judge(req, body, format); err != nil {
		return nil, fmt.Errorf("request not sent: %w", err)
	}
	out := req.Clone(req.Context())
	out.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(body)), nil }
	out.Body, _ = out.GetBody()
	return base.RoundTrip(out)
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

// endpoints are matched as suffixes, since gateways and clouds add prefixes.
var endpoints = map[pairing.Format][]string{
	pairing.Anthropic:       {"/messages", ":rawPredict", ":streamRawPredict", "/invoke", "/invoke-with-response-stream"},
	pairing.OpenAIChat:      {"/chat/completions"},
	pairing.OpenAIResponses: {"/responses"},
	pairing.Gemini:          {":generateContent", ":streamGenerateContent"},
	pairing.Bedrock:         {"/converse", "/converse-stream"},
}

func formatOf(path string) pairing.Format {
	for _, format := range pairing.Formats() {
		for _, suffix := range endpoints[format] {
			if strings.HasSuffix(path, suffix) {
				return format
			}
		}
	}
	return ""
}
