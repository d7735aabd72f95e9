// Package fakeapi is a model API that is as strict about tool-call pairing as
// the real ones. It serves Anthropic's /v1/messages and OpenAI's
// /v1/chat/completions and /v1/responses, plain and streamed.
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
	// OnReject, if set, is called with each rejected request and its body,
	// possibly from several goroutines at once.
	OnReject func(r Rejection, body []byte)

	mu         sync.Mutex
	requests   int
	accepted   int
	rejections []Rejection
	faulted    map[uint64]bool // hashes of the bodies whose last reply was a fault
	trusted    int
	memory     memory
}

// Rejection is a request that the API refused for a fault of the client's.
type Rejection struct {
	Request int // its number among all requests, from 1
	Path    string
	Status  int
	Message string // as sent to the client
	// Findings are its pairing errors, if that is why it was refused.
	Findings []pairing.Finding
}

func (r Rejection) Error() string {
	why := r.Message
	if len(r.Findings) > 0 {
		why = r.Findings[0].Error()
	}
	return fmt.Sprintf("request %d to %s got %d: %s", r.Request, r.Path, r.Status, why)
}

// Requests returns how many requests have reached one of the endpoints.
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

var dialects = map[string]*dialect{
	"/v1/messages":         {format: pairing.Anthropic, envelope: anthropicError, whole: anthropicMessage, events: anthropicEvents},
	"/v1/chat/completions": {format: pairing.OpenAIChat, envelope: openAIError, whole: chatCompletion, events: chatEvents},
	"/v1/responses":        {format: pairing.OpenAIResponses, envelope: openAIError, whole: response, events: responseEvents},

	"/v1/messages/count_tokens":  {format: pairing.Anthropic, envelope: anthropicError, count: anthropicCount},
	"/v1/responses/input_tokens": {format: pairing.OpenAIResponses, envelope: openAIError, count: responsesCount},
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
	d := dialects[strings.TrimSuffix(r.URL.Path, "/")]
	if d == nil {
		writeJSON(w, http.StatusNotFound, anthropicError(problem{
			status:  http.StatusNotFound,
			message: "Not found. This server has POST /v1/messages, /v1/chat/completions and /v1/responses.",
		}, &ids{}))
		return
	}
	if r.Method != http.MethodPost {
		w.Header().Set("Allow", http.MethodPost)
		writeProblem(w, d, problem{status: http.StatusMethodNotAllowed, message: "Method not allowed. Use POST."}, &ids{})
		return
	}
	body, err := readBody(w, r)
	_, tooLarge := errors.AsType[*http.MaxBytesError](err)
	if err != nil && !tooLarge {
		// The client went away, so there is no request to judge.
		writeProblem(w, d, problem{status: http.StatusBadRequest, message: "The request body could not be read."}, &ids{})
		return
	}

	s.mu.Lock()
	s.requests++
	id := &ids{seed: s.Seed, request: s.requests}
	s.mu.Unlock()

	var req *request
	refusal := &problem{
		status:  http.StatusRequestEntityTooLarge,
		message: fmt.Sprintf("Request exceeds the maximum size of %d MiB.", MaxRequestBytes>>20),
	}
	if !tooLarge {
		req, refusal = s.admit(body, d.format)
	}
	if refusal != nil {
		s.reject(Rejection{id.request, r.URL.Path, refusal.status, refusal.message, refusal.findings}, body)
		writeProblem(w, d, *refusal, id)
		return
	}
	s.answer(w, r, d, req, id)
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
func (s *Server) admit(body []byte, format pairing.Format) (*request, *problem) {
	req, err := s.memory.read(body, format)
	if err != nil {
		return nil, &problem{status: http.StatusBadRequest, message: "Invalid request body: " + err.Error()}
	}
	if found := errorsOf(req.history.Check()); len(found) > 0 {
		first := found[0]
		return nil, &problem{http.StatusBadRequest, first.Message, first.Param, first.Code, found}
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

func (s *Server) reject(r Rejection, body []byte) {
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
		writeJSON(w, http.StatusOK, d.count(req.tokens()))
		return
	}
	reply := s.nextReply(req, id)
	if reply.Stop == StopError && !req.Stream {
		reply = Reply{Status: req.overloadedStatus()}
	}
	if reply.Status != 0 {
		writeProblem(w, d, problem{status: reply.Status, message: faultText(reply)}, id)
		return
	}
	t := newTurn(req, reply, id)
	whole := encode(d.whole(t))
	s.memory.remember(t, whole)
	if req.Stream {
		writeEvents(w, t.breakOff(d.events(t)))
	} else {
		w.Header().Set("Content-Type", "application/json")
		if reply.Cut {
			whole = whole[:len(whole)/2]
		}
		_, _ = w.Write(whole)
	}
	if reply.Cut {
		dropConnection(w, r)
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
