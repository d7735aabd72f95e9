package agent

import "context"

// Executor runs the calls of one reply and answers them, by [Agent.Answer] or by
// writing to the history itself. The calls are only valid until it returns.
type Executor func(ctx context.Context, a *Agent, calls []Call)

// Execute is the correct executor. It looks each tool up once, before running
// any, runs the tool that it found, and answers every call whatever happens.
func Execute(ctx context.Context, a *Agent, calls []Call) {
	a.Resolve(calls)
	for i := range calls {
		result := calls[i].Run(ctx)
		if result.Output == "" {
			result.Output = "(no output)"
		}
		a.Answer(result)
	}
}

// Resolve looks up the tool of each call and keeps it in the call.
func (a *Agent) Resolve(calls []Call) {
	for i := range calls {
		calls[i].Tool = a.Lookup(&calls[i])
	}
}

// Answer adds a result to those that the step will log. A markdown call has no
// id to answer, so its result is left out.
func (a *Agent) Answer(result Result) {
	if result.CallID != "" {
		a.results = append(a.results, result)
	}
}

// Run executes the call's Tool. If that cannot run, or fails, the result is an error.
func (c *Call) Run(ctx context.Context) Result {
	tool := c.Tool
	if !tool.Runnable() {
		return c.Unavailable()
	}
	output, err := tool.Run(ctx, c.Input)
	if err != nil {
		return c.Failed(err.Error())
	}
	return Result{CallID: c.ID, Output: output}
}

// Unavailable returns the result for a call whose tool cannot run.
func (c *Call) Unavailable() Result {
	return c.Failed("Tool '" + c.Name + "' is not available for execution.")
}

// Failed returns an error result.
func (c *Call) Failed(why string) Result { return Result{CallID: c.ID, Output: why, IsError: true} }
