// Package fakeapi is a model API that is as strict about tool-call pairing as
// the real ones. It serves Anthropic's Messages, OpenAI's Chat Completions and
// Responses, and Gemini's generateContent, plain and streamed.
//
// A broken history gets the provider's status, envelope and text. A sound one
// gets a scripted reply, or a seeded awkward one made from the request's tools.
// No key is needed, and headers are never read.
package fakeapi

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"

	"github.com/racehunt/racehunt/pairing"
)

// MaxRequestBytes is the largest body accepted, as at Anthropic.
const MaxRequestBytes = 32 << 20

// Server is the API, as an [http.Handler]. Its zero value gives awkward replies.
// Set its fields before the first request.
type Server struct {
	// Script holds the replies to the accepted requests, in order. After its
	// last, every reply is plain text. If it is empty, replies are generated.
	Script []Reply
	// Seed fixes the generated replies and all ids.
	Seed uint64
	// Kinds limits the generated replies; empty allows all.
	Kinds []Kind
	// Choose, if set, picks generated replies in place of Seed. It returns a
	// number in [0, n), and 0 gives the plainest reply. With harness.Choose,
	// racehunt searches over replies as it does over schedules.
	Choose func(n int) int
	// Respond, if set, gives the reply to each accepted request, in place of all
	// the above. It may be called from several goroutines at once.
	Respond func(*Request) Reply
	// OnReject, if set, is called with each rejected request and its body,
	// possibly from several goroutines at once.
	OnReject func(r Rejection, body []byte)

	mu         sync.Mutex
	requests   int
	accepted   int
	rejections []Rejection
	faulted    map[uint64]bool // hashes of the bodies whose last reply was a fault
	played     map[string]int  // how far each conversation has got in the script
	trusted    int
	memory     memory
}

// Rejection is a request that the API refused for a fault of the client's, or
// could not serve and so did not check.
type Rejection struct {
	Request int // its number among all requests, from 1
	Path    string
	Status  int
	Message string // as sent to the client
	// Findings are its pairing errors, if that is why it was refused.
	Findings []pairing.Finding
	Code     string // the provider's code for the error, if it has one
}

// CodeNotServed is the [Rejection.Code] of a request to an endpoint that the server lacks.
const CodeNotServed = "not_served"

func (r Rejection) Error() string {
	why := r.Message
	if len(r.Findings) > 0 {
		why = r.Findings[0].Error()
	}
	return fmt.Sprintf("request %d to %s got %d: %s", r.Request, r.Path, r.Status, why)
}

// Requests returns how many requests have come, rejected ones included.
func (s *Server) Requests() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.requests
}

// Rejections returns the requests refused so far. Scripted and generated
// faults, such as a 429, are not among them.
func (s *Server) Rejections() []Rejection {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.rejections)
}

// Trusted returns how many accepted requests could be checked only in part: they
// rely on a reply, conversation or item from elsewhere, or hold calls that the API
// would pass over.
func (s *Server) Trusted() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.trusted
}

// Err returns the first [Rejection], or nil.
func (s *Server) Err() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.rejections) == 0 {
		return nil
	}
	return s.rejections[0]
}

// dialect is one endpoint's way of writing things.
type dialect struct {
	format   pairing.Format
	envelope func(problem, *ids) object
	whole    func(*turn) object
	events   func(*turn) []event
	count    func(tokens int) object // set if the endpoint only counts tokens
}

var dialects = map[pairing.Format]*dialect{
	pairing.Anthropic:       {format: pairing.Anthropic, envelope: anthropicError, whole: anthropicMessage, events: anthropicEvents},
	pairing.OpenAIChat:      {format: pairing.OpenAIChat, envelope: openAIError, whole: chatCompletion, events: chatEvents},
	pairing.OpenAIResponses: {format: pairing.OpenAIResponses, envelope: openAIError, whole: response, events: responseEvents},
	pairing.Gemini:          {format: pairing.Gemini, envelope: geminiError, whole: geminiResponse, events: geminiEvents},
}

var counters = []struct {
	suffix string
	dialect
}{
	{"/messages/count_tokens", dialect{format: pairing.Anthropic, envelope: anthropicError, count: anthropicCount}},
	{"/responses/input_tokens", dialect{format: pairing.OpenAIResponses, envelope: openAIError, count: responsesCount}},
	{":countTokens", dialect{format: pairing.Gemini, envelope: geminiError, count: geminiCount}},
}

// dialectOf knows an endpoint by the end of its path, since gateways and clouds
// add prefixes. It returns nil for one that is not served.
func dialectOf(path string) *dialect {
	path = strings.TrimSuffix(path, "/")
	for i := range counters {
		if strings.HasSuffix(path, counters[i].suffix) {
			return &counters[i].dialect
		}
	}
	if strings.HasSuffix(path, "/invoke-with-response-stream") {
		return nil // Bedrock's streams are binary
	}
	return dialects[pairing.FormatOfPath(path)]
}

// problem is an error reply, before it is put in an envelope.
type problem struct {
	status      int
	message     string
	param, code string
	findings    []pairing.Finding
}

// ServeHTTP implements [http.Handler].
func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	d := dialectOf(r.URL.Path)
	if d == nil || r.Method != http.MethodPost {
		s.turnAway(w, r, d)
		return
	}
	body, err := readBody(w, r)
	_, tooLarge := errors.AsType[*http.MaxBytesError](err)
	if err != nil && !tooLarge {
		// The client went away, so there is no request to judge.
		writeProblem(w, d, problem{status: http.StatusBadRequest, message: "The request body could not be read."}, &ids{})
		return
	}

	id := s.number()
	var req *request
	refusal := &problem{
		status:  http.StatusRequestEntityTooLarge,
		message: fmt.Sprintf("Request exceeds the maximum size of %d MiB.", MaxRequestBytes>>20),
	}
	if !tooLarge {
		req, refusal = s.admit(body, d, r.URL)
	}
	if refusal != nil {
		s.reject(r, body, refusal, id)
		writeProblem(w, d, *refusal, id)
		return
	}
	s.answer(w, r, d, req, id)
}

func (s *Server) number() *ids {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.requests++
	return &ids{seed: s.Seed, request: s.requests}
}

// turnAway answers a request that is not served. That is a rejection, lest a test
// pass with nothing checked, unless the request only asks whether the server is up.
func (s *Server) turnAway(w http.ResponseWriter, r *http.Request, d *dialect) {
	if r.ContentLength == 0 && slices.Contains([]string{"/", "/health", "/healthz"}, r.URL.Path) {
		w.WriteHeader(http.StatusOK)
		return
	}
	p := problem{status: http.StatusMethodNotAllowed, code: CodeNotServed, message: "Method not allowed. Use POST."}
	if d == nil {
		d, p.status = dialects[pairing.Anthropic], http.StatusNotFound
		p.message = "Not found. This server takes POST to a path that ends in /messages, /chat/completions, /responses, " +
			":generateContent or :streamGenerateContent."
	} else {
		w.Header().Set("Allow", http.MethodPost)
	}
	id := s.number()
	s.reject(r, nil, &p, id)
	writeProblem(w, d, p, id)
}

func readBody(w http.ResponseWriter, r *http.Request) ([]byte, error) {
	switch {
	case r.ContentLength > MaxRequestBytes:
		return nil, &http.MaxBytesError{Limit: MaxRequestBytes}
	case r.Body == nil:
		return nil, nil
	}
	return io.ReadAll(http.MaxBytesReader(w, r.Body, MaxRequestBytes))
}

// admit returns the request, or else why it is refused.
func (s *Server) admit(body []byte, d *dialect, at *url.URL) (*request, *problem) {
	if d.format == pairing.Gemini && d.count != nil {
		body = unwrapCount(body)
	}
	req, err := s.memory.read(body, d.format, at)
	if err != nil {
		return nil, &problem{status: http.StatusBadRequest, message: "Invalid request body: " + err.Error()}
	}
	if refusal := s.memory.notStored(req); refusal != nil {
		return nil, refusal
	}
	if found := errorsOf(req.history.Check()); len(found) > 0 {
		first := found[0]
		return nil, &problem{http.StatusBadRequest, first.Message, first.Param, first.Code, found}
	}
	if refusal := req.unsigned(); refusal != nil {
		return nil, refusal
	}
	if refusal := s.memory.claim(req); refusal != nil {
		return nil, refusal
	}
	if len(req.history.Unchecked) > 0 {
		s.mu.Lock()
		s.trusted++
		s.mu.Unlock()
	}
	return req, nil
}

func errorsOf(found []pairing.Finding) []pairing.Finding {
	return slices.DeleteFunc(found, func(f pairing.Finding) bool { return f.Severity != pairing.Error })
}

func (s *Server) reject(req *http.Request, body []byte, p *problem, id *ids) {
	r := Rejection{id.request, req.URL.Path, p.status, p.message, p.findings, p.code}
	s.mu.Lock()
	s.rejections = append(s.rejections, r)
	s.mu.Unlock()
	if s.OnReject != nil {
		s.OnReject(r, body)
	}
}

func (s *Server) answer(w http.ResponseWriter, r *http.Request, d *dialect, req *request, id *ids) {
	w.Header().Set("Request-Id", id.requestID())
	if d.count != nil {
		s.memory.release(req)
		writeJSON(w, http.StatusOK, d.count(req.tokens()))
		return
	}
	var reply Reply
	switch {
	case s.Respond != nil:
		reply = s.Respond(&Request{Number: id.request, Context: r.Context(), req: req})
	case len(s.Script) > 0:
		reply = s.scripted(req)
	default:
		reply = s.generated(req, id)
	}
	if reply.Stop == StopError && !req.Stream {
		reply = Reply{Status: req.overloadedStatus()}
	}
	if reply.Status != 0 || reply.breaksOff() {
		s.memory.release(req)
	}
	if reply.Status != 0 {
		writeProblem(w, d, problem{status: reply.Status, message: faultText(reply)}, id)
		return
	}
	t := newTurn(req, reply, id)
	whole := d.whole(t)
	// Only a script of several conversations, or Respond, can ask what was said before.
	s.memory.remember(t, whole, s.Respond != nil || req.text != "")
	if req.Stream {
		t.writeEvents(w, t.breakOff(d.events(t)))
	} else {
		w.Header().Set("Content-Type", "application/json")
		body := encode(whole)
		if reply.breaksOff() {
			body = body[:len(body)/2]
		}
		_, _ = w.Write(body)
	}
	if reply.Cut || reply.Stop == StopDrop {
		dropConnection(w, r)
	} else if reply.Stop == StopStall {
		stall(w, r)
	}
}

func faultText(reply Reply) string {
	switch {
	case reply.Text != "":
		return reply.Text
	case reply.Status == http.StatusTooManyRequests:
		return "Rate limit reached. Please try again later."
	case reply.Status == statusOverloaded:
		return "Overloaded"
	}
	return http.StatusText(reply.Status)
}

const statusOverloaded = 529

type object = map[string]any

func encode(v any) []byte {
	data, err := json.Marshal(v)
	if err != nil {
		panic("fakeapi: a reply cannot be written as JSON: " + err.Error())
	}
	return data
}

func writeJSON(w http.ResponseWriter, status int, v object) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_, _ = w.Write(encode(v))
}

func writeProblem(w http.ResponseWriter, d *dialect, p problem, id *ids) {
	w.Header().Set("Request-Id", id.requestID())
	if p.status == http.StatusTooManyRequests || p.status >= 500 {
		// The SDKs prefer the second, which keeps their retries quick.
		w.Header().Set("Retry-After", "1")
		w.Header().Set("Retry-After-Ms", "10")
	}
	writeJSON(w, p.status, d.envelope(p, id))
}
