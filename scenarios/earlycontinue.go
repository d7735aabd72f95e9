package scenarios

import (
	"context"
	"time"

	"github.com/racehunt/racehunt/harness"
	"github.com/racehunt/racehunt/pairing"
	"github.com/racehunt/racehunt/scenarios/agent"
)

// Tools run in parallel. The first result starts a 40 ms timer, meant to let
// the others catch up, and then the next request goes out. A slower sibling is
// still unanswered.
var earlyContinue = Scenario{
	Name:    "early-continue",
	Summary: "the next request goes out on a timer that the first result starts",
	Variants: []Variant{
		passes("fixed", "the loop continues when the whole batch is answered", func(r *run) error {
			return r.converseContinuing(func(answered <-chan struct{}, calls int) {
				for range calls {
					<-answered
				}
			})
		}),
		fails("faulty", "the loop continues 40 ms after the first result", func(r *run) error {
			return r.converseContinuing(func(answered <-chan struct{}, _ int) {
				<-answered
				<-time.After(40 * time.Millisecond)
				harness.Event("continued when its timer fired")
			})
		}, pairing.MissingResult),
	},
}

func (r *run) converseContinuing(await func(answered <-chan struct{}, calls int)) error {
	r.parent.History.Share()
	r.parent.Execute = func(ctx context.Context, a *agent.Agent, calls []agent.Call) {
		a.Resolve(calls)
		answered := make(chan struct{}, len(calls))
		for _, call := range calls {
			r.others.Go(func() error {
				nameAfter(&call)
				if result := call.Run(ctx); call.ID != "" {
					a.History.Append(agent.Results(result))
					harness.Event("logged its result")
				}
				answered <- struct{}{}
				return nil
			})
		}
		await(answered, len(calls))
	}
	return r.converse()
}
