// Package serve does the work of racehunt serve: it puts package fakeapi on a
// socket and reports what was rejected.
package serve

import (
	"context"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"os"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/racehunt/racehunt/fakeapi"
	"github.com/racehunt/racehunt/internal/text"
)

// LoadScript reads a file of replies.
func LoadScript(path string) ([]fakeapi.Reply, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	if data, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), data); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	script, err := fakeapi.ParseScript(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return script, nil
}

// Listen opens addr. With no host, as in ":8080" or "8080", it is loopback.
func Listen(addr string) (net.Listener, error) {
	if addr != "" && strings.Trim(addr, "0123456789") == "" {
		addr = ":" + addr
	}
	host, port, err := net.SplitHostPort(addr)
	if err != nil {
		return nil, fmt.Errorf("-addr %q is not HOST:PORT, such as 127.0.0.1:8080", addr)
	}
	if host == "" {
		host = "127.0.0.1"
	}
	return net.Listen("tcp", net.JoinHostPort(host, port))
}

// Run serves api until ctx ends. It prints the address and, at the end, every
// rejection to out; and each rejection to live as it happens.
func Run(ctx context.Context, listener net.Listener, api *fakeapi.Server, out, live io.Writer) error {
	var mu sync.Mutex
	api.OnReject = func(r fakeapi.Rejection, _ []byte) {
		mu.Lock()
		defer mu.Unlock()
		fmt.Fprintln(live, describe(r))
	}
	server := &http.Server{Handler: api, ReadHeaderTimeout: 10 * time.Second, ErrorLog: log.New(live, "racehunt: ", 0)}
	fmt.Fprintf(out, "listening on http://%s\n", listener.Addr())

	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error {
		if err := server.Serve(listener); err != http.ErrServerClosed {
			return err
		}
		return nil
	})
	group.Go(func() error {
		<-ctx.Done()
		grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
		defer cancel()
		if server.Shutdown(grace) != nil {
			return server.Close()
		}
		return nil
	})
	err := group.Wait()

	rejections := api.Rejections()
	fmt.Fprintf(out, "requests: %d, rejected: %d\n", api.Requests(), len(rejections))
	for _, r := range rejections {
		fmt.Fprintf(out, "  %s\n", describe(r))
	}
	if n := api.Trusted(); n > 0 {
		fmt.Fprintf(out, "not checked in full: %s, with state from elsewhere or calls in no known form\n", text.Counted(n, "request"))
	}
	return err
}

func describe(r fakeapi.Rejection) string { return text.ClipLine(r.Error(), 2000) }
