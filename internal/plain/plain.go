// Package plain runs the user's own go test -race, with nothing hooked, and reads what it says.
//
// That run is the floor under every verdict: no model of Go and Linux is complete,
// so a pass must not rest on one.
package plain

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"strings"
	"time"

	"github.com/racehunt/racehunt/internal/probe"
	"github.com/racehunt/racehunt/internal/runner/host"
)

// A Watcher is told of a run as it goes, by one goroutine. Each of its functions must be set.
type Watcher struct {
	// Printed gets each line that go test -v would print.
	Printed func(p *Package, line string)
	Failed  func(p *Package, f Failure)
	// Waits is told of a test that has been running for long, and again each time that grows tenfold.
	Waits func(p *Package, test string, since time.Duration)
	Ended func(p *Package)
}

const (
	// longWait is how long a test runs before it may be hanging.
	longWait = 3 * time.Second
	// lastWords is how long go test has to end once the user has interrupted it.
	lastWords = time.Second
)

// Run runs cmd, a go test -json that is bound to ctx, to its end. A test or a build that
// fails is no error: the watcher hears of those. Only the end of ctx cuts the run short.
func Run(ctx context.Context, cmd *exec.Cmd, w Watcher) error {
	events, out := io.Pipe()
	var complaint bytes.Buffer
	cmd.Stdout, cmd.Stderr, cmd.WaitDelay = out, &complaint, lastWords
	cmd.Env = append(cmd.Environ(), probe.PlainEnv+"=1")
	host.Isolate(cmd)
	cmd.Cancel = func() error { host.InterruptTree(cmd.Process); return nil }
	if err := cmd.Start(); err != nil {
		return fmt.Errorf("starting go test: %w", err)
	}
	ended := make(chan error, 1)
	go func() {
		ended <- cmd.Wait()
		out.Close()
	}()
	r := newReader(w)
	r.follow(ctx, events)
	err := <-ended
	switch {
	case ctx.Err() != nil:
		host.KillTree(cmd.Process)
		return ctx.Err()
	case err == nil || errors.Is(err, exec.ErrWaitDelay) || r.anyFailed:
		return nil
	}
	return fmt.Errorf("go test -race failed: %w\n%s", err, strings.TrimSpace(complaint.String()+r.stray.String()))
}

// follow reads events until they end, and meanwhile looks for tests that hang.
func (r *reader) follow(ctx context.Context, events io.Reader) {
	lines := make(chan []byte, 256)
	go func() {
		defer close(lines)
		for in := bufio.NewReader(events); ; {
			line, err := in.ReadBytes('\n') // test2json keeps its lines short
			if err != nil {
				return
			}
			lines <- line
		}
	}()
	checks := time.NewTicker(longWait / 10)
	defer checks.Stop()
	for {
		select {
		case line, more := <-lines:
			if !more {
				return
			}
			if ctx.Err() == nil { // what the interruption does to a test is no failure
				r.line(line)
			}
		case <-checks.C:
			r.checkWaits()
		}
	}
}
