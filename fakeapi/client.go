package fakeapi

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"net/http"
	"sync"
)

// Client returns a client whose requests go straight to s, whatever their host,
// with no socket and no goroutine. That is what lets racehunt test schedule an
// agent, its SDK and the API as one program.
func (s *Server) Client() *http.Client { return &http.Client{Transport: direct{s}} }

type direct struct{ handler http.Handler }

func (d direct) RoundTrip(req *http.Request) (*http.Response, error) {
	if req.Body != nil {
		defer req.Body.Close()
	}
	if err := req.Context().Err(); err != nil {
		return nil, err
	}
	r := &recording{header: http.Header{}, ctx: req.Context(), end: io.EOF, closed: make(chan struct{})}
	d.handler.ServeHTTP(r, req)
	status := cmp.Or(r.status, http.StatusOK)
	return &http.Response{
		StatusCode: status, Status: fmt.Sprintf("%d %s", status, http.StatusText(status)),
		Proto: "HTTP/1.1", ProtoMajor: 1, ProtoMinor: 1,
		Header: r.header, Body: r, ContentLength: -1, Request: req,
	}, nil
}

// recording is written as a response and then read as its body, one write at a
// time, so that a cancellation can land between any two events of a stream.
type recording struct {
	header http.Header
	status int
	writes [][]byte
	ctx    context.Context
	end    error // nil if the response stalls
	closed chan struct{}
	once   sync.Once
}

func (r *recording) Close() error {
	r.once.Do(func() { close(r.closed) })
	return nil
}

func (r *recording) Header() http.Header    { return r.header }
func (r *recording) WriteHeader(status int) { r.status = status }

func (r *recording) Write(p []byte) (int, error) {
	r.writes = append(r.writes, bytes.Clone(p))
	return len(p), nil
}

func (r *recording) Read(p []byte) (int, error) {
	if len(r.writes) == 0 && r.end != nil {
		return 0, r.end
	}
	if len(r.writes) == 0 {
		select {
		case <-r.ctx.Done():
			return 0, r.ctx.Err()
		case <-r.closed:
			return 0, http.ErrBodyReadAfterClose
		}
	}
	select {
	case <-r.ctx.Done():
		return 0, r.ctx.Err()
	default:
	}
	n := copy(p, r.writes[0])
	if r.writes[0] = r.writes[0][n:]; len(r.writes[0]) == 0 {
		r.writes = r.writes[1:]
	}
	if len(r.writes) == 0 && r.end == io.EOF { //nolint:errorlint // it is ours
		return n, io.EOF // as net/http does when it knows the end
	}
	return n, nil
}

// stall leaves the response open until the client gives up.
func stall(w http.ResponseWriter, req *http.Request) {
	if r, ok := w.(*recording); ok {
		r.end = nil
	} else if done := req.Context().Done(); done != nil {
		_ = http.NewResponseController(w).Flush()
		<-done
	}
}

// dropConnection ends the response as a failing network would.
func dropConnection(w http.ResponseWriter, req *http.Request) {
	if r, ok := w.(*recording); ok {
		r.end = io.ErrUnexpectedEOF
		return
	}
	// Only a real server recovers from this panic; a recorder would not.
	if req.Context().Value(http.ServerContextKey) != nil {
		_ = http.NewResponseController(w).Flush()
		panic(http.ErrAbortHandler)
	}
}
