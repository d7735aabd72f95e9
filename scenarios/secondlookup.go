package scenarios

import (
	"context"

	"github.com/racehunt/racehunt/harness"
	"github.com/racehunt/racehunt/pairing"
	"github.com/racehunt/racehunt/scenarios/agent"
)

// The executor decides once whether each call is runnable, and answers those
// that are not. But to run one it looks the tool up again, and a miss there
// yields nothing.
var secondLookup = Scenario{
	Name:    "second-lookup",
	Summary: "a tool vanishes between the runnability check and execution",
	Variants: []Variant{
		passes("fixed", "execution uses the tool that the check found", func(r *run) error {
			return r.converseAmidReloads(r.sharedRegistry(), agent.Execute)
		}),
		fails("faulty", "execution looks the tool up again, and gives up on a miss", func(r *run) error {
			return r.converseAmidReloads(r.sharedRegistry(), lookUpAgain)
		}, pairing.MissingResult),
	},
}

func lookUpAgain(ctx context.Context, a *agent.Agent, calls []agent.Call) {
	a.Resolve(calls)
	for _, call := range calls {
		if call.Tool.Runnable() {
			if call.Tool = a.Lookup(&call); call.Tool == nil {
				harness.Event("gave up on `%s` without a result", call.Name)
				continue
			}
		}
		a.Answer(call.Run(ctx))
	}
}
