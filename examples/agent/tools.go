package agent

import (
	"context"
	"sync"

	"github.com/anthropics/anthropic-sdk-go/v2"
)

// runTools runs the calls of a reply side by side. A tool that fails or is
// interrupted gets an error result.
func (a *Agent) runTools(ctx context.Context, reply anthropic.Message) []Result {
	results := make(chan Result, len(reply.Content))
	var running sync.WaitGroup
	for _, call := range reply.Content {
		if call.Type != "tool_use" {
			continue
		}
		running.Go(func() {
			output, err := a.run(ctx, call.Name, call.Input)
			if err != nil {
				results <- anthropic.NewToolResultBlock(call.ID, err.Error(), true)
				return
			}
			a.Deliver(ctx, results, anthropic.NewToolResultBlock(call.ID, output, false))
		})
	}
	running.Wait()
	close(results)

	var all []Result
	for result := range results {
		all = append(all, result)
	}
	return all
}

// Racy sends in the usual way for a goroutine that must not outlive its context.
// If the user cancels just after the tool has succeeded, both cases are ready
// and the result may be dropped. Every later request then gets a 400.
func Racy(ctx context.Context, results chan<- Result, result Result) {
	select {
	case results <- result:
	case <-ctx.Done():
	}
}

// Fixed always sends, which cannot block: the channel has room for every result.
func Fixed(_ context.Context, results chan<- Result, result Result) {
	results <- result
}
