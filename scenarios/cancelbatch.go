package scenarios

import (
	"context"

	"golang.org/x/sync/errgroup"

	"github.com/racehunt/racehunt/harness"
	"github.com/racehunt/racehunt/pairing"
	"github.com/racehunt/racehunt/scenarios/agent"
)

// Tools run in parallel, and their results are recorded once all have returned.
// A cancel unwinds the batch before that, losing even the finished ones.
var cancelBatch = Scenario{
	Name:    "cancel-batch",
	Summary: "a parallel batch is cancelled before its results are recorded",
	Variants: []Variant{
		passes("fixed", "finished results are kept, and the rest are answered as cancelled", func(r *run) error {
			return r.converseAmidInterrupts(func(ctx context.Context, a *agent.Agent, calls []agent.Call) {
				results, err := runBatch(ctx, a, calls)
				for i, result := range results {
					if err != nil && result == (agent.Result{}) {
						result = calls[i].Failed("Cancelled by user")
					}
					a.Answer(result)
				}
			})
		}),
		fails("faulty", "the cancellation is passed up, and nothing is recorded", func(r *run) error {
			return r.converseAmidInterrupts(func(ctx context.Context, a *agent.Agent, calls []agent.Call) {
				results, err := runBatch(ctx, a, calls)
				if err != nil {
					harness.Event("abandoned the batch")
					return
				}
				for _, result := range results {
					a.Answer(result)
				}
			})
		}, pairing.MissingResult),
	},
}

// runBatch leaves the result of a cancelled call empty, and then returns an error.
func runBatch(ctx context.Context, a *agent.Agent, calls []agent.Call) ([]agent.Result, error) {
	a.Resolve(calls)
	results := make([]agent.Result, len(calls))
	var batch errgroup.Group
	for i, call := range calls {
		batch.Go(func() error {
			nameAfter(&call)
			result := call.Run(ctx)
			if result.IsError && ctx.Err() != nil {
				return ctx.Err()
			}
			results[i] = result
			return nil
		})
	}
	return results, batch.Wait()
}
