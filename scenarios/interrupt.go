package scenarios

import (
	"context"
	"sync/atomic"

	"github.com/racehunt/racehunt/harness"
	"github.com/racehunt/racehunt/internal/probe"
	"github.com/racehunt/racehunt/pairing"
	"github.com/racehunt/racehunt/scenarios/agent"
)

// Ctrl-C surfaces inside a running tool. The executor answers that call and
// leaves the loop, so the rest of the batch gets no result. An interrupt in the
// last call does no harm.
var interrupt = Scenario{
	Name:    "interrupt",
	Summary: "the user interrupts a batch of calls",
	Variants: []Variant{
		passes("fixed", "the calls after the interrupted one are answered as not executed", func(r *run) error {
			return r.converseAmidInterrupts(func(ctx context.Context, a *agent.Agent, calls []agent.Call) {
				for _, call := range runUntilInterrupted(ctx, a, calls) {
					a.Answer(call.Failed("Tool '" + call.Name + "' was not executed (interrupted)."))
				}
			})
		}),
		fails("faulty", "the calls after the interrupted one are forgotten", func(r *run) error {
			return r.converseAmidInterrupts(func(ctx context.Context, a *agent.Agent, calls []agent.Call) {
				runUntilInterrupted(ctx, a, calls)
			})
		}, pairing.MissingResult),
	},
}

// runUntilInterrupted returns the calls that it did not reach.
func runUntilInterrupted(ctx context.Context, a *agent.Agent, calls []agent.Call) []agent.Call {
	a.Resolve(calls)
	for i, call := range calls {
		result := call.Run(ctx)
		if result.IsError && ctx.Err() != nil {
			a.Answer(call.Failed("Interrupted by user"))
			return calls[i+1:]
		}
		a.Answer(result)
	}
	return nil
}

// converseAmidInterrupts has the user press Ctrl-C now and then. That cancels
// the batch that is running, if there is one.
func (r *run) converseAmidInterrupts(execute agent.Executor) error {
	var running atomic.Pointer[context.CancelFunc]
	r.parent.Execute = func(ctx context.Context, a *agent.Agent, calls []agent.Call) {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		running.Store(&cancel)
		if probe.Current.Tracing() {
			harness.Event("started a batch of %d", len(calls))
		}
		execute(ctx, a, calls)
	}
	r.startRepeating("user", 16, func(string) {
		if cancel := running.Load(); cancel != nil {
			(*cancel)()
			harness.Event("pressed Ctrl-C")
		}
	})
	return r.converse()
}
