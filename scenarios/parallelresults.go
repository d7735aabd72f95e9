package scenarios

import (
	"context"
	"slices"
	"sync"

	"github.com/racehunt/racehunt/harness"
	"github.com/racehunt/racehunt/pairing"
	"github.com/racehunt/racehunt/scenarios/agent"
)

// Tools run in parallel, and their results share one stored message. Each reads
// that message, adds its part and writes it back, so the later write erases the
// earlier result. Every access is locked; the three together are not.
var parallelResults = Scenario{
	Name:    "parallel-results",
	Summary: "parallel tools each read, patch and write back the same message",
	Variants: []Variant{
		passes("fixed", "results are applied one at a time", func(r *run) error {
			var applying sync.Mutex
			return r.converseInParallel(func(history *agent.History, result agent.Result) {
				applying.Lock()
				defer applying.Unlock()
				applyResult(history, result)
			})
		}),
		fails("faulty", "results are applied as they arrive", func(r *run) error {
			return r.converseInParallel(applyResult)
		}, pairing.MissingResult),
	},
}

func applyResult(history *agent.History, result agent.Result) {
	message := history.Last()
	harness.Event("read the stored message")
	message.Results = append(slices.Clip(message.Results), result)
	history.SetLast(message)
	harness.Event("wrote the message back")
}

func (r *run) converseInParallel(apply func(*agent.History, agent.Result)) error {
	r.parent.History.Share()
	r.parent.Execute = func(ctx context.Context, a *agent.Agent, calls []agent.Call) {
		a.Resolve(calls)
		a.History.Append(agent.Results())
		var batch sync.WaitGroup
		for _, call := range calls {
			batch.Go(func() {
				nameAfter(&call)
				if result := call.Run(ctx); call.ID != "" {
					apply(a.History, result)
				}
			})
		}
		batch.Wait()
	}
	return r.converse()
}
