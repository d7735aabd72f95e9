package scenarios

import (
	"context"

	"github.com/racehunt/racehunt/pairing"
	"github.com/racehunt/racehunt/scenarios/agent"
)

// One pass runs the runnable calls and a second answers the others, and each
// asks the registry afresh. A tool that returns between the passes leaves its
// call with no result; one that vanishes leaves it with two.
var doubleCheck = Scenario{
	Name:    "double-check",
	Summary: "runnability is tested once to run a call and again to refuse it",
	Variants: []Variant{
		passes("fixed", "each call is looked up once, and both passes use that answer", func(r *run) error {
			return r.converseAmidReloads(r.sharedRegistry(), checkOnce)
		}),
		fails("faulty", "each pass does its own lookup", func(r *run) error {
			return r.converseAmidReloads(r.sharedRegistry(), checkTwice)
		}, pairing.MissingResult, pairing.DuplicateResult),
	},
}

func checkOnce(ctx context.Context, a *agent.Agent, calls []agent.Call) {
	a.Resolve(calls)
	runRunnable(ctx, a, calls)
	refuseTheRest(a, calls)
}

func checkTwice(ctx context.Context, a *agent.Agent, calls []agent.Call) {
	a.Resolve(calls)
	runRunnable(ctx, a, calls)
	a.Resolve(calls)
	refuseTheRest(a, calls)
}

func runRunnable(ctx context.Context, a *agent.Agent, calls []agent.Call) {
	for _, call := range calls {
		if call.Tool.Runnable() {
			a.Answer(call.Run(ctx))
		}
	}
}

func refuseTheRest(a *agent.Agent, calls []agent.Call) {
	for _, call := range calls {
		if !call.Tool.Runnable() {
			a.Answer(call.Unavailable())
		}
	}
}
