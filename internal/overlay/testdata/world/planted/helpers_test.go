// Package planted holds correct tests and planted bugs that touch the network,
// pipes and files. The comment above each says what racehunt must make of it.
package planted

import (
	"errors"
	"io"
	"net"
	"net/http"
	"testing"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantIs(t *testing.T, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Fatalf("got %v, want %v", err, want)
	}
}

// wantOp checks the wrapping, which net/http and others depend on.
func wantOp(t *testing.T, err error, op string, want error) {
	t.Helper()
	wantIs(t, err, want)
	if wrapper, ok := err.(*net.OpError); !ok || wrapper.Op != op || wrapper.Addr == nil {
		t.Fatalf("got %#v, want a *net.OpError for %s", err, op)
	}
}

func wantAll(t *testing.T, r io.Reader, want string) {
	t.Helper()
	got, err := io.ReadAll(r)
	if err != nil || string(got) != want {
		t.Fatalf("read %d bytes (%.40q) and %v, want %d (%.40q)", len(got), got, err, len(want), want)
	}
}

func write(t *testing.T, w io.Writer, text string) {
	t.Helper()
	if _, err := io.WriteString(w, text); err != nil {
		t.Error(err)
	}
}

func listen(t *testing.T, address string) *net.TCPListener {
	t.Helper()
	l, err := net.Listen("tcp", address)
	check(t, err)
	t.Cleanup(func() { l.Close() })
	return l.(*net.TCPListener)
}

func connect(t *testing.T) (client, server *net.TCPConn) {
	t.Helper()
	l := listen(t, "127.0.0.1:0")
	client, err := net.DialTCP("tcp", nil, l.Addr().(*net.TCPAddr))
	check(t, err)
	server, err = l.AcceptTCP()
	check(t, err)
	t.Cleanup(func() { client.Close(); server.Close() })
	return client, server
}

func get(client *http.Client, url string) string {
	response, err := client.Get(url)
	if err != nil {
		return err.Error()
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil {
		return err.Error()
	}
	return string(body)
}
