package scenarios

import (
	"context"

	"github.com/racehunt/racehunt/harness"
	"github.com/racehunt/racehunt/pairing"
	"github.com/racehunt/racehunt/registry"
	"github.com/racehunt/racehunt/scenarios/agent"
)

// A result is whatever the tool says, so a tool that says nothing leaves its
// call unanswered. This needs no second goroutine.
var silentTool = Scenario{
	Name:    "silent-tool",
	Summary: "a tool finishes without any output",
	Variants: []Variant{
		passes("fixed", "a call with no output gets a placeholder", func(r *run) error {
			return r.converseOverEmptyFile(agent.Execute)
		}),
		fails("faulty", "no output means no result", func(r *run) error {
			return r.converseOverEmptyFile(logOnlyOutput)
		}, pairing.MissingResult),
	},
}

func logOnlyOutput(ctx context.Context, a *agent.Agent, calls []agent.Call) {
	a.Resolve(calls)
	for _, call := range calls {
		result := call.Run(ctx)
		if result.Output == "" {
			harness.Event("got no output from `%s`", call.Name)
			continue
		}
		a.Answer(result)
	}
}

func (r *run) converseOverEmptyFile(execute agent.Executor) error {
	tools := append([]*registry.Tool{newTool("read", "")}, r.tools[1:]...)
	r.parent.Registry, r.parent.Execute = registry.NewPerAgent(&r.log, tools...), execute
	return r.converse()
}
