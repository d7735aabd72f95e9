// Package agent is the loop that every scenario runs: send the history, take
// the reply, execute its calls, log the results. As it stands the loop is
// correct. A scenario swaps one part for the code of a bug report.
package agent

import (
	"context"
	"errors"
	"slices"

	"github.com/racehunt/racehunt/harness"
	"github.com/racehunt/racehunt/internal/probe"
	"github.com/racehunt/racehunt/registry"
)

// API answers a request with the model's reply, or with the reason for rejecting it.
type API interface {
	Send(request []Message) (Message, error)
}

// Agent runs the loop, on one goroutine at a time.
type Agent struct {
	API      API
	Registry registry.Registry
	History  *History
	// Execute answers the calls of one reply.
	Execute Executor

	// The rest may be nil.

	// Request returns the messages to send; by default, the history as it is.
	Request func() []Message
	// Format tells the parser what to recognise; by default, ToolFormat.
	Format func() Format
	// Missed hears of each lookup that failed because the tool had been removed.
	Missed func(*Call, *registry.Miss)
	// AfterStep runs once a reply's results are logged. An error ends the turn.
	AfterStep func() error

	calls   []Call   // of the current reply
	results []Result // not logged yet; the spare capacity serves later replies
}

// Lookup asks the registry for the call's tool. It returns nil if there is none.
func (a *Agent) Lookup(call *Call) *registry.Tool {
	tool, err := a.Registry.Lookup(call.Name)
	if probe.Current.Tracing() {
		harness.Event("looked up `%s`", call.Name)
	}
	if err != nil && a.Missed != nil {
		if miss, ok := errors.AsType[*registry.Miss](err); ok && miss.Removed() {
			a.Missed(call, miss)
		}
	}
	return tool
}

// Turn logs the prompt, then steps until a reply holds no call.
func (a *Agent) Turn(ctx context.Context, prompt string) error {
	a.History.Append(Prompt(prompt))
	a.History.mark("logged a prompt")
	for {
		if more, err := a.Step(ctx); err != nil || !more {
			return err
		}
	}
}

// Step sends one request and deals with the reply. It reports whether the reply
// held calls, so that the turn goes on.
func (a *Agent) Step(ctx context.Context) (more bool, err error) {
	history := a.History
	reply, err := a.API.Send(a.request(history))
	if err != nil {
		return false, err
	}
	history.Append(reply)
	history.mark("logged the reply")
	calls := a.parse(reply.Text)
	if len(calls) == 0 {
		return false, nil
	}

	a.reserveResults(len(calls))
	a.Execute(ctx, a, calls)
	if results := a.results; len(results) > 0 {
		history.Append(Results(slices.Clip(results)...))
		a.results = results[len(results):]
		history.mark("logged the results")
	}
	if a.AfterStep != nil {
		return true, a.AfterStep()
	}
	return true, nil
}

func (a *Agent) request(history *History) []Message {
	if a.Request != nil {
		return a.Request()
	}
	request := history.Messages()
	history.mark("built the request")
	return request
}

func (a *Agent) parse(reply string) []Call {
	format := ToolFormat
	if a.Format != nil {
		format = a.Format()
		harness.Event("parsed the reply")
	}
	a.calls = Parse(a.calls[:0], reply, format)
	return a.calls
}

// reserveResults allocates for many replies at once: under -race an allocation
// costs as much as the rest of a call.
func (a *Agent) reserveResults(n int) {
	if cap(a.results) < n {
		a.results = make([]Result, 0, max(n, 32))
	}
}
