package scenarios

import (
	"fmt"

	"github.com/racehunt/racehunt/harness"
	"github.com/racehunt/racehunt/pairing"
	"github.com/racehunt/racehunt/registry"
	"github.com/racehunt/racehunt/scenarios/agent"
)

const offeredToolRuns pairing.Rule = "offered-tool-runs"

// An MCP server changes its tool list while the model is replying. The registry
// is swapped in one step, yet a tool that the request offered is unknown by the
// time it is called. Pairing holds; the call is refused.
var listChanged = Scenario{
	Name:    "list-changed",
	Summary: "the tool list is swapped between offering a tool and executing it",
	Variants: []Variant{
		passes("fixed", "calls run against the snapshot that was offered", func(r *run) error {
			return r.converseAmidListChanges(func(_ registry.Registry, offered []*registry.Tool) registry.Registry {
				return registry.NewSwapped(nil, offered...)
			})
		}),
		fails("faulty", "calls run against the live registry", func(r *run) error {
			return r.converseAmidListChanges(func(live registry.Registry, _ []*registry.Tool) registry.Registry {
				return live
			})
		}, offeredToolRuns),
	},
}

func (r *run) converseAmidListChanges(executeOn func(live registry.Registry, offered []*registry.Tool) registry.Registry) error {
	live, a := registry.NewSwapped(&r.log, r.tools...), r.parent
	r.startRepeating("MCP server", 32, func(name string) {
		live.Reinit(name, r.tools[1:]...)
		live.Reinit(name, r.tools...)
	})
	a.Request = func() []agent.Message {
		offered := live.Tools()
		harness.Event("offered its tools to the model")
		r.model.Tools, a.Registry = toolNames(offered), executeOn(live, offered)
		return a.History.Messages()
	}
	// The model calls only what it was offered, and those tools never fail.
	a.AfterStep = func() error {
		r.cue()
		for _, result := range a.History.Last().Results {
			if result.IsError {
				return &breach{offeredToolRuns, fmt.Sprintf("call %s used a tool that the request offered, and got: %s", result.CallID, result.Output)}
			}
		}
		return nil
	}
	return r.converse()
}
