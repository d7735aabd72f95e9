package planted

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httptrace"
	"os"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

var protocol = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { io.WriteString(w, r.Proto) })

var mainServer *httptest.Server

func TestMain(m *testing.M) {
	mainServer = httptest.NewServer(protocol)
	defer mainServer.Close()
	m.Run()
}

func getTwice(t *testing.T, client *http.Client, url, want string) {
	var requests sync.WaitGroup
	for range 2 {
		requests.Go(func() {
			if got := get(client, url); got != want {
				t.Errorf("got %q, want %q", got, want)
			}
		})
	}
	requests.Wait()
}

// want: pass
func TestHTTP(t *testing.T) {
	server := httptest.NewServer(protocol)
	defer server.Close()
	getTwice(t, http.DefaultClient, server.URL, "HTTP/1.1")
}

// want: pass
func TestTLS(t *testing.T) {
	server := httptest.NewTLSServer(protocol)
	defer server.Close()
	getTwice(t, server.Client(), server.URL, "HTTP/1.1")
}

// want: pass
func TestHTTP2(t *testing.T) {
	server := httptest.NewUnstartedServer(protocol)
	server.EnableHTTP2 = true
	server.StartTLS()
	defer server.Close()
	getTwice(t, server.Client(), server.URL, "HTTP/2.0")
}

// want: pass
func TestSharedServer(t *testing.T) {
	getTwice(t, http.DefaultClient, mainServer.URL, "HTTP/1.1")
}

var sharedClient = &http.Client{Transport: &http.Transport{}}

// want: pass
func TestNoInheritedConnection(t *testing.T) {
	var reused atomic.Bool
	trace := &httptrace.ClientTrace{GotConn: func(info httptrace.GotConnInfo) { reused.Store(info.Reused) }}
	request, err := http.NewRequestWithContext(httptrace.WithClientTrace(t.Context(), trace), "HEAD", mainServer.URL, nil)
	check(t, err)
	response, err := sharedClient.Do(request)
	check(t, err)
	response.Body.Close()
	if reused.Load() {
		t.Error("the first request went over an old connection")
	}
}

var closedAt atomic.Int64

type timedConn struct{ net.Conn }

func (c timedConn) Close() error {
	closedAt.Store(time.Now().Unix())
	return c.Conn.Close()
}

// Idle connections are closed under control, which shows in the clock that Close sees.
//
// want: pass
func TestIdleConnectionsCloseUnderControl(t *testing.T) {
	if at := closedAt.Load(); at != 0 && time.Since(time.Unix(at, 0)).Abs() > time.Hour {
		t.Fatal("the last schedule's connection was closed at", time.Unix(at, 0))
	}
	get(&http.Client{Transport: &http.Transport{Dial: func(network, address string) (net.Conn, error) {
		c, err := net.Dial(network, address)
		return timedConn{c}, err
	}}}, mainServer.URL)
}

var lazyServer = sync.OnceValue(func() string { return httptest.NewServer(protocol).URL })

// want: pass
func TestLazyServer(t *testing.T) { getTwice(t, http.DefaultClient, lazyServer(), "HTTP/1.1") }

var servers atomic.Int64

// serveOwnNumber leaves its server and an idle connection open.
func serveOwnNumber(t *testing.T, address string) {
	l, err := net.Listen("tcp", address)
	check(t, err)
	number := fmt.Sprint(servers.Add(1))
	go http.Serve(l, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { io.WriteString(w, number) }))
	getTwice(t, http.DefaultClient, "http://"+l.Addr().String(), number)
}

// want: pass
func TestServerLeftOpen(t *testing.T) { serveOwnNumber(t, "127.0.0.1:0") }

// want: pass
func TestFixedPortLeftOpen(t *testing.T) {
	if os.Getenv("WORLD_NATIVE") != "" {
		t.Skip("a real port may be taken")
	}
	serveOwnNumber(t, "127.0.0.1:18080")
}

// want: pass
func TestEventStream(t *testing.T) {
	ended := make(chan struct{})
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		io.WriteString(w, "data: hello\n")
		w.(http.Flusher).Flush()
		<-r.Context().Done()
		close(ended)
	}))
	defer server.Close()
	response, err := (&http.Client{Timeout: time.Minute}).Get(server.URL)
	check(t, err)
	if line, err := bufio.NewReader(response.Body).ReadString('\n'); line != "data: hello\n" {
		t.Error(line, err)
	}
	response.Body.Close()
	<-ended
}

// A request may come while the list is empty for its refill.
//
// want: assert
func TestHTTPWindow(t *testing.T) {
	var tools atomic.Value
	tools.Store("search")
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/reload" {
			tools.Store("")
			tools.Store("search")
		}
		io.WriteString(w, tools.Load().(string))
	}))
	defer server.Close()
	var reload sync.WaitGroup
	defer reload.Wait()
	reload.Go(func() { get(server.Client(), server.URL+"/reload") })
	if got := get(server.Client(), server.URL); got != "search" {
		t.Errorf("the tools are %q", got)
	}
}
